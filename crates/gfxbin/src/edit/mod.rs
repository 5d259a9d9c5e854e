//! Writing files.

mod destination;
mod extract;
mod output;
mod rope;
pub mod sections;
pub mod slim;

pub(crate) use destination::MAX_OPEN_FILES;
pub use destination::{Destination, save_all};
pub use extract::{Extracted, Extraction};
pub use output::{Output, discard_unfinished};
pub use rope::Rope;

pub use crate::container::ar::write as archive;
