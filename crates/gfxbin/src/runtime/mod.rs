//! What the HIP runtime would load on a GPU.
//!
//! [`ImageSet::image_for`](crate::ImageSet::image_for) gives the image that it takes from one
//! bundle, and [`runs_on`] answers for each library of a whole input, by that library's own rule.

mod answer;
mod attempt;
mod choice;
mod devices;
mod flaw;
#[cfg(windows)]
mod hip_devices;
mod inventory;
mod libraries;
pub(crate) mod matcher;
pub(crate) mod modes;
mod overrides;
mod reason;
mod release;
mod support;
mod unknown;

pub use answer::Answer;
pub use choice::Fit;
pub(crate) use choice::could_load;
#[cfg(feature = "edit")]
pub(crate) use devices::overriding_gpus;
pub use devices::{TOPOLOGY, named_gpus, parse_gpu};
pub(crate) use flaw::{Flaw, is_module};
pub(crate) use inventory::{Inventory, store_of};
pub use matcher::Obstacle;
pub(crate) use matcher::{PLAIN_TABLE_LIMIT, table_row_ends};
pub(crate) use modes::modes;
pub use overrides::Override;
pub use reason::{Caveat, Reason, Refusal, Verdict};
pub use release::{Ability, Release};
pub use support::{LibraryAnswer, Support, SupportQuery, runs_on};
pub(crate) use unknown::might_load;
