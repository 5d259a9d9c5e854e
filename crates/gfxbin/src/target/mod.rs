//! Target IDs and entry IDs: parsing every spelling, printing one, and matching.

mod entry;
mod filter;
mod id;

pub use entry::EntryId;
pub use filter::TargetFilter;
pub(crate) use filter::parse_name;
pub use id::TargetId;
pub(crate) use id::{feature_name, is_gfx_number, processor_name};

/// The processor's name in the ID of SPIR-V code.
pub(crate) const SPIRV_TARGET: &str = "amdgcnspirv";
