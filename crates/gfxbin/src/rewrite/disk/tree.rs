//! Listing a directory that is to be rewritten.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::installed::is_record;
use super::io_error_at;
use crate::base::{Error, Result};
use crate::io::directory::canonical_or_given;

/// What a directory holds, as paths from it. Links are never followed, and no file is looked at.
#[derive(Default)]
pub(super) struct DirectoryTree {
    pub root: PathBuf,
    /// Parents first, starting with the directory itself.
    pub directories: Vec<TreeDirectory>,
    pub symbolic_links: Vec<TreeLink>,
    /// A file with hard links is here once for each.
    pub files: Vec<PathBuf>,
    /// Pipes, sockets and devices.
    pub others: Vec<PathBuf>,
}

pub(super) struct TreeDirectory {
    pub path: PathBuf,
    pub metadata: fs::Metadata,
}

pub(super) struct TreeLink {
    pub path: PathBuf,
    /// Where it leads, with `/` for the directory itself; `None` if that is outside.
    pub target: Option<PathBuf>,
}

impl DirectoryTree {
    pub fn read(root: &Path) -> Result<Self> {
        let mut tree = Self { root: root.to_owned(), ..Self::default() };
        let real_root = canonical_or_given(root);
        // Neighbours differ only in their names, and whole paths compare without being parsed.
        let by_name =
            WalkDir::new(root).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_ref()));
        for entry in by_name {
            let entry = entry.map_err(|error| listing_error(error, root))?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
            // The root itself may be a link.
            if entry.file_type().is_dir() || entry.depth() == 0 {
                let metadata = fs::metadata(entry.path()).map_err(io_error_at(entry.path()))?;
                tree.directories.push(TreeDirectory { path, metadata });
            } else if entry.file_type().is_symlink() {
                let target = target_within(&real_root, entry.path())?;
                tree.symbolic_links.push(TreeLink { path, target });
            } else if entry.file_type().is_file() {
                tree.files.push(path);
            } else {
                tree.others.push(path);
            }
        }
        Ok(tree)
    }

    /// The symbolic links that lead to something outside the directory.
    pub fn outward_links(&self) -> impl Iterator<Item = PathBuf> {
        let outward = self.symbolic_links.iter().filter(|link| link.target.is_none());
        outward.map(|link| self.root.join(&link.path))
    }

    /// The `RECORD` of each installed package.
    pub fn records(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|path| is_record(path))
    }
}

fn target_within(real_root: &Path, link: &Path) -> Result<Option<PathBuf>> {
    let Ok(real) = link.canonicalize() else {
        // In a tree that is yet to be installed, an absolute link counts from the tree's top.
        return fs::read_link(link).map(Some).map_err(io_error_at(link));
    };
    Ok(real.strip_prefix(real_root).ok().map(|inside| Path::new("/").join(inside)))
}

fn listing_error(error: walkdir::Error, root: &Path) -> Error {
    let path = error.path().unwrap_or(root).to_owned();
    Error::io(&path, error.into_io_error().unwrap_or(io::ErrorKind::Other.into()))
}
