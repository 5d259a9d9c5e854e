//! Answers about images, as owned values that serialise to the command line's JSON rows.

mod descriptors;
mod details;
pub mod diff;
mod images;
mod kernels;
pub mod metadata;
mod occupancy;
mod size;
pub mod support;
pub mod verify;

pub use descriptors::{DescriptorRow, Descriptors, descriptor_sources, descriptors};
pub use details::{ArgumentRow, KernelDetails, kernel_details};
pub use images::{ImageRow, images};
pub use kernels::{KernelRow, kernels};
pub use occupancy::{Demand, Limiter, Occupancy, Saving};
pub use size::{Measure, SizeKey, SizeReport, SizeRow, size};
