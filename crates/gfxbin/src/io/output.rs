//! Writing one file safely: beside its destination, then renamed into place.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Rope;
use super::staged::Staged;
use crate::base::{Error, Result, platform};

/// A file that is being written. Its destination is untouched until [`Output::commit`], and
/// dropping it leaves nothing behind. A device or a pipe is written directly, never replaced.
///
/// ```
/// use std::io::Write;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("kernel.hsaco");
/// let mut output = gfxbin::plumbing::Output::create(&path)?;
/// output.write_all(b"code")?;
/// assert!(!path.exists());
/// output.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"code");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Output {
    file: File,
    /// `None` for a device or a pipe.
    staged: Option<Staged>,
    destination: PathBuf,
}

impl Output {
    /// Starts a file for `path`. If that is a link, the file that it leads to is replaced. A file
    /// that is replaced passes on its permissions.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| Error::io(path, error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let direct = |file| Self { file, staged: None, destination: path.to_owned() };
        if let Some(stream) = platform::standard_stream(path) {
            return stream.map(direct);
        }
        let existing = fs::metadata(path).ok();
        if is_stream(path, existing.as_ref()) {
            return File::options().write(true).open(path).map(direct);
        }
        let destination = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let directory = destination.parent().unwrap_or(Path::new(""));
        let (file, staged) = Staged::create(directory)?;
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { file, staged: Some(staged), destination })
    }

    /// Where the bytes are until they are committed, so that they can be checked first.
    pub(crate) fn current_path(&self) -> &Path {
        self.staged.as_ref().map_or(&self.destination, Staged::path)
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Says how long the file will be, which makes writing it quicker.
    pub(crate) fn reserve(&self, len: u64) {
        if self.staged.is_some() {
            platform::reserve(&self.file, len);
        }
    }

    /// Describes a failed write to this file.
    pub fn error(&self, error: io::Error) -> Error {
        Error::io(&self.destination, error)
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        self.close().commit()
    }

    pub(crate) fn close(self) -> Closed {
        Closed { staged: self.staged, destination: self.destination }
    }
}

/// Whether `path` is no name of a regular file, but of a device, a pipe or a standard stream.
pub(crate) fn is_stream(path: &Path, metadata: Option<&fs::Metadata>) -> bool {
    platform::is_device_name(path)
        || platform::standard_stream(path).is_some()
        || metadata.is_some_and(|metadata| !metadata.is_file())
}

impl Write for Output {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.file.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A finished [`Output`] that waits for its place, and holds no file open meanwhile.
pub(crate) struct Closed {
    staged: Option<Staged>,
    destination: PathBuf,
}

impl Closed {
    pub fn current_path(&self) -> &Path {
        self.staged.as_ref().map_or(&self.destination, Staged::path)
    }

    pub fn commit(self) -> Result<()> {
        match self.staged {
            Some(staged) => staged.rename(&self.destination),
            None => Ok(()),
        }
    }
}

impl Rope {
    /// Writes the bytes to an output for `path`, and leaves it to the caller to commit that.
    pub(crate) fn stage(&self, path: &Path) -> Result<Output> {
        let mut output = Output::create(path)?;
        output.reserve(self.len());
        self.write_to(&mut output).map_err(|error| output.error(error))?;
        Ok(output)
    }

    /// Writes the bytes to `path`. If that fails, what was there stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.stage(path.as_ref())?.commit()
    }
}
