//! One header of a tar or cpio archive. These have no table, so they are read from front to back.

use std::sync::Arc;

use crate::base::Span;

/// A name in the archive, and what it stands for.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// As it is stored.
    pub path: Box<[u8]>,
    pub kind: EntryKind,
    /// The bytes that follow the header.
    pub contents: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "packages"), expect(dead_code, reason = "cpio has only some kinds"))]
pub(crate) enum EntryKind {
    File,
    /// A file whose holes are left out, so that its contents are not what is stored.
    Sparse,
    Directory,
    /// cpio has the target as the contents, so here it is empty.
    SymbolicLink(Box<[u8]>),
    /// Another name for the earlier entry with this path.
    HardLink(Box<[u8]>),
    /// A device, a pipe, or a header for the whole archive.
    Other,
}

impl Entry {
    /// The name that it is shown by.
    pub fn name(&self) -> Arc<str> {
        String::from_utf8_lossy(self.path.strip_prefix(b"./").unwrap_or(&self.path)).into()
    }

    /// The length of its own path or, if that is more, of a link's target.
    pub fn longest_path(&self) -> usize {
        match &self.kind {
            EntryKind::SymbolicLink(target) | EntryKind::HardLink(target) => target.len(),
            _ => 0,
        }
        .max(self.path.len())
    }

    pub fn is_file(&self) -> bool {
        self.kind == EntryKind::File
    }
}
