//! Answers about images, as owned values that serialise to the command line's JSON rows.

mod images;
mod kernels;
pub mod support;

pub use images::{ImageRow, images};
pub use kernels::{KernelRow, kernels};
