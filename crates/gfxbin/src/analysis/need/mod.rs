//! Which code, and which files, some GPUs need.
//!
//! `slim` removes the rest and `size` says how much that is, so both ask here.

mod choice;
mod doubt;
mod file;
mod naming;

pub(crate) use choice::{Choice, Need};
pub(crate) use file::{FileNeed, Traces, library_of};
pub(crate) use naming::{Namer, Naming};
