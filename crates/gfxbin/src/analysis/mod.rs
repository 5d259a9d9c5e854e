//! Answers about images, as owned values that serialise to the command line's JSON rows.

mod images;
mod kernels;
mod occupancy;
pub mod support;

pub use images::{ImageRow, images};
pub use kernels::{KernelRow, kernels};
pub use occupancy::{Demand, Limiter, Occupancy, Saving};
