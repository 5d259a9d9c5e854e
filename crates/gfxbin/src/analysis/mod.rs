//! Answers about images, as owned values that serialise to the command line's JSON rows.
//!
//! Each analysis takes a [`Walk`](crate::Walk), and a [`KernelFilter`](crate::KernelFilter) or a
//! query that holds one. There are two shapes of answer:
//!
//! - [`images()`], [`kernels()`], [`descriptors()`] and [`metadata()`] stream
//!   [`Results`](crate::Results): a batch of rows for each image, and an error for each damaged part.
//!   [`verify::verify`] streams its findings one by one.
//! - [`size()`] and [`diff::Inventory::read`] answer for a whole input, with a value that has its
//!   `errors` and the walk's `survey`.

mod condition;
pub(crate) mod descriptors;
pub(crate) mod details;
pub mod diff;
pub mod explain;
mod images;
mod kernels;
mod launch;
pub(crate) mod metadata;
#[cfg_attr(
    not(feature = "edit"),
    allow(dead_code, unused_imports, reason = "the rest is for `slim`")
)]
pub(crate) mod need;
pub(crate) mod occupancy;
mod order;
pub(crate) mod size;
pub(crate) mod spilling;
mod templates;
pub mod verify;

pub use condition::Condition;
pub use descriptors::{DescriptorRow, descriptors};
pub use images::{ImageRow, images};
pub use kernels::{KernelQuery, KernelRow, kernels};
pub use launch::Launch;
pub use metadata::metadata;
pub use occupancy::{Demand, Limiter, Occupancy, Saving};
pub use order::{SortKey, Sortable};
pub use size::{SizeKey, SizeQuery, SizeReport, SizeRow, size};
pub use templates::{TemplateRow, by_template};

use crate::base::{Error, Result};

/// What was read of one image, and the damage that was passed over on the way.
struct Batch<T> {
    rows: Vec<T>,
    errors: Vec<Error>,
}

impl<T> Batch<T> {
    fn new() -> Self {
        Self { rows: Vec::new(), errors: Vec::new() }
    }

    /// The errors come first, so that a caller who stops at one has not taken a part for the whole.
    fn into_results(batch: Result<Self>) -> Vec<Result<Vec<T>>> {
        match batch {
            Ok(batch) => batch.errors.into_iter().map(Err).chain([Ok(batch.rows)]).collect(),
            Err(error) => vec![Err(error)],
        }
    }
}

/// A figure from the metadata, where any number can stand, as the 32 bits that hardware has for it.
fn saturate(figure: u64) -> u32 {
    u32::try_from(figure).unwrap_or(u32::MAX)
}
