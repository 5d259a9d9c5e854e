//! The folder of skopeo's `dir:` transport: one manifest or index, with every blob beside it.

use super::digest;
use super::document::{Blob, Blobs};
use crate::base::Result;

pub(super) const VERSION_FILE: &str = "version";
pub(super) const MANIFEST: &str = "manifest.json";
const VERSION_START: &[u8] = b"Directory Transport Version:";

/// Whether `blobs` are laid out in this way.
pub(super) fn is_layout(blobs: &dyn Blobs) -> Result<bool> {
    Ok(blobs.find(VERSION_FILE)?.is_some_and(|file| file.data.starts_with(VERSION_START)))
}

/// The manifest or the index at the top, if `blobs` are laid out in this way.
pub(super) fn top_manifest(blobs: &dyn Blobs) -> Result<Option<Blob>> {
    let Some(manifest) = blobs.find(MANIFEST)? else { return Ok(None) };
    Ok(is_layout(blobs)?.then_some(manifest))
}

/// A blob is named after its hash alone, and a manifest that an index lists has a suffix.
pub(super) fn path_of(blobs: &dyn Blobs, hash: &str) -> Result<String> {
    let manifest = format!("{hash}.{MANIFEST}");
    Ok(if blobs.find(&manifest)?.is_some() { manifest } else { hash.to_owned() })
}

/// The hash that `path` states, if it is a name that [`path_of`] gives.
pub(super) fn hash_in_path(path: &str) -> Option<&str> {
    let stem = path.strip_suffix(MANIFEST).and_then(|stem| stem.strip_suffix('.')).unwrap_or(path);
    digest::hash_in_name(stem).filter(|hash| *hash == stem)
}

/// The files that sign the manifest at `path`. They are numbered from 1.
pub(super) fn signatures(blobs: &dyn Blobs, path: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    let Some(prefix) = path.strip_suffix(MANIFEST) else { return Ok(paths) };
    while let Some(file) = blobs.find(&format!("{prefix}signature-{}", paths.len() + 1))? {
        paths.push(file.path);
    }
    Ok(paths)
}
