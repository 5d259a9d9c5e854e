//! Metadata documents: one ordered [`Value`], two syntaxes for it, and typed views on top.
//!
//! - [`msgpack`] and [`yaml`] read and write a [`Value`]; it also serialises, as to JSON.
//! - [`hsa`] has the kernels and arguments of compute code, and the schema that they must follow.
//! - [`pal`] has the pipelines, stages and registers of graphics code.

pub mod hsa;
pub mod msgpack;
pub mod pal;
mod path;
mod value;
pub mod yaml;

pub use path::{KeyPath, PathStep};
pub use value::Value;
