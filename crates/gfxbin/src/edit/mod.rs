//! Writing files: taking images out, putting them back, and making smaller copies.

#[cfg(feature = "edit")]
mod extract;
#[cfg(all(feature = "asm", feature = "edit"))]
pub mod kernel;
#[cfg(feature = "edit")]
pub mod replace;
#[cfg(feature = "edit")]
pub mod slim;

#[cfg(feature = "edit")]
pub use extract::{ExtractOptions, Extracted, Extraction, extract};

#[cfg(feature = "files")]
pub use crate::io::Destination;
pub use crate::io::Rope;
#[cfg(feature = "edit")]
pub use crate::io::overwrite::OutputIsInput;
