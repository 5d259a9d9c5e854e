//! What the engine did.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::Location;
use crate::io::Bytes;

/// For a whole input.
pub(crate) struct Outcome<Report> {
    pub size_before: u64,
    pub size_after: u64,
    /// What the policy said of each file, in order.
    pub reports: Vec<Report>,
    /// The `RECORD` of each installed Python package that was brought up to date.
    pub records: Vec<String>,
    pub caveats: Vec<Caveat>,
}

impl<Report> Outcome<Report> {
    pub(super) fn new(size_before: u64, size_after: u64, reports: Vec<Report>) -> Self {
        Self { size_before, size_after, reports, records: Vec::new(), caveats: Vec::new() }
    }
}

/// For one file or member. The size of its location is the size before.
pub(crate) struct FileOutcome<'a, Note> {
    pub location: &'a Location,
    pub size_after: u64,
    /// Whether it goes as a whole.
    pub is_removed: bool,
    pub sets: Vec<SetOutcome<Note>>,
}

impl<'a, Note> FileOutcome<'a, Note> {
    /// For a link that goes without being read.
    pub(super) fn removed(location: &'a Location) -> Self {
        Self { location, size_after: 0, is_removed: true, sets: Vec::new() }
    }
}

/// The input, or a file or link under it, that the result has otherwise or not at all.
pub(crate) struct ChangedFile {
    pub path: PathBuf,
    /// What was written for it; `None` if it goes.
    pub contents: Option<Bytes>,
}

/// For one bundle or bare image.
pub(crate) struct SetOutcome<Note> {
    pub note: Note,
    /// Whether it was a plain bundle, and is now a compressed one.
    pub was_compressed: bool,
}

/// Something that an edit could not or would not do to the file system.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caveat {
    /// A file was replaced or removed, but other hard links keep its old bytes, so no space is freed.
    HardLinks {
        /// The file.
        file: String,
        /// How many names still lead to the old bytes.
        others: u64,
    },
    /// A symbolic link leads out of the directory. What it leads to was not changed.
    LinkNotFollowed {
        /// The link.
        file: String,
    },
    /// A file was replaced, and could not be given all its extended attributes.
    LostAttributes {
        /// The file.
        file: String,
        /// The attributes.
        names: Vec<String>,
    },
    /// A `RECORD` lists a replaced or removed file, but is a symbolic link, and so was left as it is.
    StaleRecord {
        /// The link.
        file: String,
    },
}
