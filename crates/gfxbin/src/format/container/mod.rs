//! Container images, as `docker save` writes them and as the OCI image specification lays them out.
//!
//! [`layout`] follows the manifests to the layers, [`merge`] stacks the layers into one file system,
//! and `update` makes the manifests true of new layers.

mod digest;
mod document;
mod layout;
mod merge;
#[cfg(feature = "edit")]
mod update;

pub(crate) use digest::is_blob_path;
#[cfg(feature = "edit")]
pub(crate) use digest::{Sha256Writer, check_named_digest};
pub(crate) use document::{Blob, Blobs};
pub(crate) use layout::{Layout, MARKERS, Stack, TOP_FILES};
#[cfg(feature = "edit")]
pub(crate) use merge::{Covered, EntryId, is_whiteout, whiteout_for};
pub(crate) use merge::{Placement, merge};
#[cfg(feature = "edit")]
pub(crate) use update::{BlobChange, NewLayer, Update};
