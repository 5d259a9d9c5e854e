//! Every other system, Windows among them, with only what the standard library has.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapMut};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(PathBuf);

pub(crate) fn file_id(path: &Path) -> io::Result<FileId> {
    path.canonicalize().map(FileId)
}

pub(crate) fn file_id_from(path: &Path, _: &std::fs::Metadata) -> io::Result<FileId> {
    file_id(path)
}

#[cfg(feature = "packages")]
pub(crate) fn listed_file_id(_: &walkdir::DirEntry, _: &FileId) -> Option<FileId> {
    None
}

pub(crate) fn stdin_id() -> Option<FileId> {
    None
}

/// `C:\x` is `/C:/x` in a URI.
pub(crate) fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    let root = if path.is_absolute() { "/" } else { "" };
    format!("{root}{}", path.display()).replace('\\', "/").into_bytes().into()
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    let start = usize::from(matches!(bytes[..], [b'/', _, b':', ..]));
    String::from_utf8_lossy(&bytes[start..]).into_owned().into()
}

#[cfg(feature = "files")]
pub(crate) fn use_ordinary_mode(_: &mut tempfile::Builder<'_, '_>) {}

#[cfg(feature = "edit")]
pub(crate) fn copy_properties(
    _: &Path,
    metadata: &std::fs::Metadata,
    copy: &Path,
) -> io::Result<Vec<String>> {
    std::fs::set_permissions(copy, metadata.permissions()).map(|()| Vec::new())
}

pub(crate) fn link_count(_: &Path) -> u64 {
    1
}

pub(crate) fn sync_directory(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Making a link needs a privilege here, so the file that it leads to is copied.
pub(crate) fn copy_link(original: &Path, copy: &Path) -> io::Result<()> {
    std::fs::copy(original, copy).map(drop)
}

pub(crate) fn release_pages(_: &Mmap, _: usize, _: usize) {}

pub(crate) fn populate_pages(_: &Mmap, _: usize, _: usize) {}

#[cfg(feature = "files")]
pub(crate) fn reserve(_: &std::fs::File, _: u64) {}

pub(crate) fn prefer_huge_pages(_: &MmapMut) {}
