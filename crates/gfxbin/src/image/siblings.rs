//! The other files of the directory or archive that a file is in.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::io::Bytes;

/// What a file can see around it. Nothing is listed or read until it is asked for.
///
/// A name is a path on the disk, or a member's whole name in its archive.
pub(crate) trait Siblings: fmt::Debug + Send + Sync {
    /// The name of the file itself.
    fn own_name(&self) -> &Path;

    /// The names to try for the file that differs from this one only in having `extension`, in
    /// whatever letter case. It lists no directory.
    fn namesakes(&self, extension: &str) -> Vec<PathBuf>;

    /// The contents of a sibling, if it is there, is intact and has at most `largest` bytes. The
    /// walk reports a damaged one when it comes to it.
    fn open(&self, name: &Path, largest: u64) -> Option<Bytes>;
}

/// The extension of the file that Triton leaves beside a code object: `tile.json` for `tile.hsaco`.
pub(crate) const SIDECAR_EXTENSION: &str = "json";

/// Triton writes about a kilobyte. A file of more than this is some other data.
pub(crate) const LARGEST_SIDECAR: u64 = 1 << 20;

pub(super) fn read_sidecar(siblings: &dyn Siblings) -> Option<Bytes> {
    let names = siblings.namesakes(SIDECAR_EXTENSION);
    names.iter().find_map(|name| siblings.open(name, LARGEST_SIDECAR))
}
