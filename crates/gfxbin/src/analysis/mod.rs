//! Answers about images, as owned values that serialise to the command line's JSON rows.

mod images;
mod kernels;
pub mod metadata;
mod occupancy;
pub mod support;
pub mod verify;

pub use images::{ImageRow, images};
pub use kernels::{KernelRow, kernels};
pub use occupancy::{Demand, Limiter, Occupancy, Saving};
