//! Writing files.

mod extract;
mod output;
mod rope;
pub mod sections;

pub use extract::{Extracted, Extraction};
pub use output::{Output, discard_unfinished};
pub use rope::Rope;

pub use crate::container::ar::write as archive;
