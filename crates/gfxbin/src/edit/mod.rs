//! Writing files.

mod extract;
mod output;

pub use extract::{Extracted, Extraction};
pub use output::{Output, discard_unfinished};
