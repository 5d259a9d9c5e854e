//! Keeping the `RECORD` of an installed Python package true when its files change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::io_error_at;
use super::removal::Removal;
use crate::base::Result;
use crate::base::platform::{FileId, file_id};
use crate::format::archive::wheel::{self, Digest, RowChange};
use crate::io::output::Closed;
use crate::io::{Bytes, Rope};

/// The files that are about to be replaced or removed.
pub(super) struct ChangedFiles {
    replaced: HashMap<FileId, NewBytes>,
    /// For each name that goes, the real paths of the folders that it leaves.
    removed: HashMap<OsString, HashSet<PathBuf>>,
}

struct NewBytes {
    /// The real paths that get the new bytes. Any other hard link keeps the old ones.
    names: Vec<PathBuf>,
    /// Where the new bytes wait.
    staged: PathBuf,
    /// Made when a row first asks for it, since most files are in no package.
    digest: Option<Digest>,
}

impl ChangedFiles {
    /// Starts with what `removal` takes away.
    pub fn without(removal: &Removal) -> Result<Self> {
        let mut removed: HashMap<OsString, HashSet<PathBuf>> = HashMap::new();
        for path in removal.names() {
            let folder = real_folder(path).map_err(io_error_at(path))?;
            removed.entry(path.file_name().unwrap_or_default().into()).or_default().insert(folder);
        }
        Ok(Self { replaced: HashMap::new(), removed })
    }

    /// Adds a file by all the `names` under which `new` replaces it. There is at least one.
    pub fn add(&mut self, names: &[PathBuf], new: &Closed) -> Result<()> {
        let names = names.iter().map(|name| name.canonicalize().map_err(io_error_at(name)));
        let names: Vec<_> = names.collect::<Result<_>>()?;
        let id = file_id(&names[0]).map_err(io_error_at(&names[0]))?;
        self.replaced
            .insert(id, NewBytes { names, staged: new.current_path().to_owned(), digest: None });
        Ok(())
    }

    /// The real path of each `RECORD` that may list a changed file: those of the packages in any
    /// directory above it, and in any environment whose prefix is above it.
    pub fn records_around(&self) -> BTreeSet<PathBuf> {
        let names = self.replaced.values().flat_map(|change| &change.names);
        let left = self.removed.values().flatten().map(PathBuf::as_path);
        let folders: HashSet<&Path> = names.filter_map(|name| name.parent()).chain(left).collect();
        let above: BTreeSet<&Path> = folders.into_iter().flat_map(Path::ancestors).collect();
        let mut records = BTreeSet::new();
        for site in above.into_iter().flat_map(site_directories) {
            for child in children(&site) {
                let record = child.join("RECORD");
                if is_record(&record) {
                    records.extend(readable_real_path(&record));
                }
            }
        }
        records
    }

    /// What `record` must become; `None` if it lists no changed file.
    pub fn updated_record(&mut self, record: &Path) -> Result<Option<Rope>> {
        if self.replaced.is_empty() && self.removed.is_empty() {
            return Ok(None);
        }
        // Rows count from the directory that holds the `.dist-info`.
        let site = record.with_file_name("..");
        let old = Bytes::open(record)?;
        let new = wheel::updated_record(&old, |row| self.change_of(&site.join(row)))?;
        Ok((new != *old).then(|| new.into()))
    }

    fn change_of(&mut self, path: &Path) -> Result<RowChange> {
        if let Some(folders) = path.file_name().and_then(|name| self.removed.get(name))
            && real_folder(path).is_ok_and(|folder| folders.contains(&folder))
        {
            return Ok(RowChange::Gone);
        }
        let Some(change) = file_id(path).ok().and_then(|id| self.replaced.get_mut(&id)) else {
            return Ok(RowChange::None);
        };
        if !path.canonicalize().is_ok_and(|real| change.names.contains(&real)) {
            return Ok(RowChange::None);
        }
        let digest = match change.digest {
            Some(digest) => digest,
            None => *change.digest.insert(Digest::of(&Bytes::open(&change.staged)?, |_| {})),
        };
        Ok(RowChange::New(digest))
    }
}

/// The folder that `path` is in, even if `path` is a link.
fn real_folder(path: &Path) -> std::io::Result<PathBuf> {
    path.with_file_name(".").canonicalize()
}

pub(super) fn is_record(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::extension);
    path.ends_with("RECORD") && folder.is_some_and(|extension| extension == "dist-info")
}

/// `record` in its real directory. One that we may not read belongs to somebody else's package.
fn readable_real_path(record: &Path) -> Option<PathBuf> {
    if !record.is_file() || fs::File::open(record).is_err() {
        return None;
    }
    Some(record.parent()?.canonicalize().ok()?.join("RECORD"))
}

/// `directory` itself, and where packages go if it is an environment's prefix. Those list their
/// programs and data as `../../../bin/name`.
fn site_directories(directory: &Path) -> Vec<PathBuf> {
    let mut sites = vec![directory.to_owned(), directory.join("Lib/site-packages")];
    for python in children(&directory.join("lib")) {
        if python.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")) {
            sites.extend([python.join("site-packages"), python.join("dist-packages")]);
        }
    }
    sites
}

/// A directory that cannot be listed has no package that could be kept true.
fn children(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
