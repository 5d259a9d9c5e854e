//! Where a file is, however its path was spelled.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use crate::base::Location;
use crate::base::platform::{path_text, plain_path};

/// A file or a folder, on the disk or in an archive. Every spelling of its path gives the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    archive: Option<Arc<Place>>,
    /// From the root of the archive or of the disk, with no `.` or `..`.
    path: PathBuf,
}

impl Place {
    /// The member `name` of the archive that is here.
    pub fn member(self, name: &str) -> Self {
        let path = resolve(PathBuf::new(), Path::new(installed_name(name)));
        Self { archive: Some(Arc::new(self)), path }
    }

    /// The innermost archive that it is in.
    pub fn archive(&self) -> Option<&Place> {
        self.archive.as_deref()
    }

    /// Its path in that archive, or its absolute path on the disk.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last part of its path. A root has an empty one.
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }

    /// The folder that it is in. A root is in itself.
    pub fn folder(&self) -> Self {
        self.at(self.path.parent().unwrap_or(&self.path))
    }

    /// Where `path` leads from this folder. It never leads out of the archive.
    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        let mut path = path.as_ref();
        let mut start = self.path.clone();
        if self.archive.is_some()
            && let Ok(from_root) = path.strip_prefix("/")
        {
            start.clear();
            path = from_root;
        }
        self.at(resolve(start, path))
    }

    /// Where it is once every link on the disk is followed.
    pub fn real(self) -> Self {
        if self.archive.is_some() { self } else { self.at(real_path(&self.path)) }
    }

    /// Another path of the same archive or disk.
    pub(super) fn at(&self, path: impl Into<PathBuf>) -> Self {
        Self { archive: self.archive.clone(), path: path.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(archive) = &self.archive {
            write!(f, "{archive}!")?;
        }
        path_text(&self.path).fmt(f)
    }
}

/// Finds places, and asks the file system only once for each folder.
#[derive(Debug, Default)]
pub(crate) struct Places {
    real_folders: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Places {
    /// The place of the innermost file of `location`.
    pub fn of(&self, location: &Location) -> Place {
        location.members().fold(self.on_disk(location.path()), Place::member)
    }

    /// Links to folders are followed. A link to a file is a file, which is found by its own name.
    pub fn on_disk(&self, file: &Path) -> Place {
        let folder = file.parent().unwrap_or(file);
        let mut known = self.real_folders.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(folder) {
            known.insert(folder.to_owned(), real_path(folder));
        }
        Place { archive: None, path: known[folder].join(file.file_name().unwrap_or_default()) }
    }
}

/// What is not there has no links.
fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    match path.canonicalize() {
        Ok(real) => plain_path(&real).into_owned(),
        Err(_) => resolve(PathBuf::new(), &std::path::absolute(&path).unwrap_or(path)),
    }
}

/// `start`, then `path`, with each `.` and `..` carried out.
fn resolve(mut start: PathBuf, path: &Path) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            // What is above an archive's root is not in it.
            Component::ParentDir if start.file_name().is_some() || start.has_root() => {
                start.pop();
            }
            other => start.push(other),
        }
    }
    start
}

/// An installer puts a wheel's `NAME.data/purelib/` and `NAME.data/platlib/` beside the rest.
fn installed_name(member: &str) -> &str {
    let member = member.trim_start_matches('/');
    match member.split_once('/') {
        Some((top, rest)) if top.ends_with(".data") => {
            rest.strip_prefix("purelib/").or(rest.strip_prefix("platlib/")).unwrap_or(member)
        }
        _ => member,
    }
}

/// No layout has a name that is not UTF-8, so such a name counts as empty.
pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
