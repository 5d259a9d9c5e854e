//! Noticing that a file was written to while it was mapped.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::platform::{FileId, file_id_from};
use crate::base::{Error, Result};

/// What the file system said of a regular file at one moment. Clones are cheap.
#[derive(Clone)]
pub(crate) struct FileState(Arc<Snapshot>);

struct Snapshot {
    path: PathBuf,
    id: FileId,
    modified: SystemTime,
    metadata: fs::Metadata,
}

impl FileState {
    /// `None` for anything but a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        Self::from_metadata(path, fs::metadata(path).ok()?)
    }

    pub fn from_metadata(path: &Path, metadata: fs::Metadata) -> Option<Self> {
        if !metadata.is_file() {
            return None;
        }
        Some(Self(Arc::new(Snapshot {
            path: path.to_owned(),
            id: file_id_from(path, &metadata).ok()?,
            modified: metadata.modified().ok()?,
            metadata,
        })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn id(&self) -> FileId {
        self.0.id.clone()
    }

    pub fn modified(&self) -> SystemTime {
        self.0.modified
    }

    pub fn metadata(&self) -> &fs::Metadata {
        &self.0.metadata
    }

    /// Fails if the file has been written to since. One that was removed or renamed over is fine:
    /// the mapping still has the old one.
    pub fn check(&self) -> Result<()> {
        let Some(now) = Self::of(self.path()) else { return Ok(()) };
        let has_changed =
            now.modified() != self.modified() || now.metadata().len() != self.metadata().len();
        if now.0.id == self.0.id && has_changed {
            let cause = "the file changed while it was being read, so the results may be wrong";
            return Err(Error::io(self.path(), std::io::Error::other(cause)));
        }
        Ok(())
    }
}
