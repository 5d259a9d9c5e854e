//! Finding the files under a directory.

use std::collections::HashSet;
#[cfg(feature = "packages")]
use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "packages")]
use walkdir::{DirEntry, WalkDir};

use crate::base::platform::FileId;
#[cfg(feature = "packages")]
use crate::base::platform::{file_id, listed_file_id};
use crate::base::{Error, Result};

/// The regular files under `root`, by name, leaving out those in `seen` and adding the rest to it.
///
/// Links are followed, but a file that is under `root` anyway is listed by its real name. Pipes,
/// devices, dangling links and link loops are passed over.
#[cfg(feature = "packages")]
pub(crate) fn files(root: &Path, seen: &mut HashSet<FileId>) -> Vec<Result<PathBuf>> {
    let real_root = canonical_or_given(root);
    // The order is that of the names, but no path is taken apart to find them.
    let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    let entries = WalkDir::new(root).follow_links(true).sort_by(by_name).into_iter();
    let mut ids = FileIds::default();
    let mut files = Vec::new();
    let is_new = |entry: &DirEntry| {
        !is_alias(entry, &real_root) && ids.of(entry).is_none_or(|id| seen.insert(id))
    };
    for entry in entries.filter_entry(is_new) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => files.extend(worth_reporting(error, root).map(Err)),
        }
    }
    files
}

#[cfg(not(feature = "packages"))]
pub(crate) fn files(root: &Path, _: &mut HashSet<FileId>) -> Vec<Result<PathBuf>> {
    let directory = crate::base::Location::of_file(root, 0);
    vec![Err(Error::needs_feature("packages", "a directory").within(&directory))]
}

/// The canonical form of `path`; the path itself if it has none.
pub(crate) fn canonical_or_given(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

#[cfg(feature = "packages")]
fn is_alias(entry: &DirEntry, real_root: &Path) -> bool {
    entry.depth() > 0
        && entry.path_is_symlink()
        && entry.path().canonicalize().is_ok_and(|real| real.starts_with(real_root))
}

/// Tells the IDs of a tree's files, asking the system about only one file of each directory.
#[cfg(feature = "packages")]
#[derive(Default)]
struct FileIds {
    /// The depth and the ID of the last entry, if it is a file whose listed ID was the true one.
    neighbour: Option<(usize, FileId)>,
}

#[cfg(feature = "packages")]
impl FileIds {
    fn of(&mut self, entry: &DirEntry) -> Option<FileId> {
        if !entry.file_type().is_file() || entry.path_is_symlink() {
            self.neighbour = None;
            return file_id(entry.path()).ok();
        }
        if let Some((depth, neighbour)) = &self.neighbour
            && *depth == entry.depth()
        {
            return listed_file_id(entry, neighbour);
        }
        let id = file_id(entry.path()).ok()?;
        let is_listed_truly = listed_file_id(entry, &id).as_ref() == Some(&id);
        self.neighbour = is_listed_truly.then(|| (entry.depth(), id.clone()));
        Some(id)
    }
}

/// `None` for a link loop or a dangling link.
#[cfg(feature = "packages")]
fn worth_reporting(error: walkdir::Error, root: &Path) -> Option<Error> {
    let path = error.path().unwrap_or(root).to_owned();
    let error = error.into_io_error()?;
    if path.is_symlink() && error.kind() != io::ErrorKind::PermissionDenied {
        return None;
    }
    Some(Error::io(&path, error))
}
