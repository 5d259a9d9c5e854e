//! The files that list other files, with their hashes and sizes, and so must follow them.

use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::base::Result;
use crate::format::archive::ledger::{FileChange, without_gone_paths};
use crate::format::archive::wheel::{self, Digest, RowChange};
use crate::format::archive::{conda, deb};
use crate::io::Bytes;
use crate::rewrite::listing::{Entry, Kind};
use crate::rewrite::plan::Fate;

/// A library has three names at most.
const MOST_LINKS: usize = 8;
const DPKG_DATABASE: &str = "var/lib/dpkg/info/";

/// A list of files.
pub(super) struct Ledger {
    /// Its own place among the members.
    pub index: usize,
    kind: LedgerKind,
    /// What its paths count from.
    root: PathBuf,
    contents: Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LedgerKind {
    Record,
    Md5sums,
    /// A path on each line.
    Paths,
    CondaPaths,
    CondaPrefixes,
}

impl Ledger {
    /// `None` if the member `name` is no such list.
    pub fn of(index: usize, name: &str, contents: &Bytes) -> Option<Self> {
        let (folder, file) = name.rsplit_once('/')?;
        let (above, folder) = folder.rsplit_once('/').unwrap_or(("", folder));
        let dpkg_root = name.strip_suffix(file).and_then(|path| path.strip_suffix(DPKG_DATABASE));
        let (kind, root) = match (folder, file) {
            (_, "RECORD") if folder.ends_with(".dist-info") => (LedgerKind::Record, above),
            _ if file.ends_with(".md5sums") => (LedgerKind::Md5sums, dpkg_root?),
            _ if file.ends_with(".list") => (LedgerKind::Paths, dpkg_root?),
            ("info", "files") => (LedgerKind::Paths, above),
            ("info", "paths.json") => (LedgerKind::CondaPaths, above),
            ("info", "has_prefix") => (LedgerKind::CondaPrefixes, above),
            _ => return None,
        };
        Some(Self { index, kind, root: normal(Path::new(root)), contents: contents.clone() })
    }

    pub fn is_record(&self) -> bool {
        self.kind == LedgerKind::Record
    }

    /// What it must become; `None` if it lists nothing that changes.
    pub fn updated(&self, changes: &Changes) -> Result<Option<Bytes>> {
        if !changes.folders.contains(&self.root) && (!self.is_record() || changes.files.is_empty())
        {
            return Ok(None);
        }
        let old = &self.contents;
        let change_of = |path: &str| changes.of(&self.root.join(path.trim_start_matches('/')));
        let new = match self.kind {
            LedgerKind::Record => {
                wheel::updated_record(old, |path| Ok(row_change(change_of(path))))?
            }
            LedgerKind::Md5sums => deb::updated_md5sums(old, change_of),
            LedgerKind::Paths => without_gone_paths(old, |line| line, change_of),
            LedgerKind::CondaPaths => conda::updated_paths(old, change_of)?,
            LedgerKind::CondaPrefixes => {
                without_gone_paths(old, conda::path_with_prefix, change_of)
            }
        };
        Ok((new != **old).then(|| new.into()))
    }
}

fn row_change(change: Option<&FileChange>) -> RowChange {
    match change {
        None => RowChange::None,
        Some(FileChange::Gone) => RowChange::Gone,
        Some(FileChange::New(contents)) => RowChange::New(Digest::of(contents, |_| {})),
    }
}

/// What becomes of the names in a package.
#[derive(Default)]
pub(super) struct Changes {
    files: HashMap<PathBuf, FileChange>,
    /// All that have any of those under them.
    folders: HashSet<PathBuf>,
    links: HashMap<PathBuf, PathBuf>,
}

impl Changes {
    pub fn among<Report>(entries: &[Entry<Report, Bytes>]) -> Self {
        let mut changes = Self::default();
        if entries.iter().all(|entry| entry.plan.fate.is_keep()) {
            return changes;
        }
        for Entry { path, kind, plan } in entries {
            match (&plan.fate, kind) {
                (Fate::Drop, _) => changes.insert(path, FileChange::Gone),
                (Fate::Replace(contents), _) => changes.replace(path, contents.clone()),
                (Fate::Keep, Kind::HardLink(target)) => {
                    changes.links.insert(normal(path), normal(target));
                }
                (Fate::Keep, Kind::SymbolicLink(target)) => {
                    changes
                        .links
                        .insert(normal(path), normal(&path.with_file_name("").join(target)));
                }
                (Fate::Keep, _) => {}
            }
        }
        changes
    }

    pub fn replace(&mut self, path: &Path, contents: Bytes) {
        self.insert(path, FileChange::New(contents));
    }

    fn insert(&mut self, path: &Path, change: FileChange) {
        let path = normal(path);
        for folder in path.ancestors().skip(1) {
            if !self.folders.insert(folder.to_owned()) {
                break;
            }
        }
        self.files.insert(path, change);
    }

    /// What has become of the name `path`, or of the file that it is a link to.
    pub fn of(&self, path: &Path) -> Option<&FileChange> {
        let path = normal(path);
        let names = std::iter::successors(Some(&path), |name| self.links.get(*name));
        names.take(MOST_LINKS).find_map(|name| self.files.get(name))
    }
}

/// `path` from the top of the package, without `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => _ = normal.pop(),
            Component::CurDir | Component::RootDir | Component::Prefix(_) => {}
        }
    }
    normal
}
