//! Container images: what `docker save` writes, OCI layouts, and skopeo's folders.
//!
//! [`layout`] follows the manifests to the layers, [`merge`] stacks the layers into one file system,
//! and `update` makes the manifests true of new layers.

mod digest;
mod document;
mod layout;
mod merge;
mod skopeo;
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
