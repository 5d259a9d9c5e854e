//! Temporary files and directories that are renamed into place, or else leave nothing behind.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{TempDir, TempPath};

use crate::base::{Error, Result, platform};

/// The temporary files and directories that exist right now.
static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary file of every [`Output`](super::Output), for a process that is about to
/// exit without dropping them, as on Ctrl-C. Any thread that touches an output afterwards waits
/// forever.
pub fn discard_unfinished() {
    let paths = unfinished();
    for path in &*paths {
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    // The lock stays taken, so that no thread can make another.
    std::mem::forget(paths);
}

/// A temporary file that has no final name yet.
#[derive(Debug)]
pub(crate) struct Staged(TempPath);

impl Staged {
    pub fn create(directory: &Path) -> io::Result<(File, Self)> {
        let mut paths = unfinished();
        // `tempfile`'s own files are private, and Windows would go on taking them for temporary.
        let file = hidden_name().make_in(directory, |path| File::create_new(path));
        let (file, path) = file.map_err(without_temporary_name)?.into_parts();
        paths.insert(path.to_path_buf());
        Ok((file, Self(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn rename(mut self, destination: &Path) -> Result<()> {
        // On Windows it may take two steps, and Ctrl-C must not come between them.
        let uninterrupted = cfg!(windows).then(unfinished);
        let renamed = platform::rename_over(self.path(), destination);
        drop(uninterrupted);
        renamed.map_err(|error| Error::io(destination, error))?;
        self.0.disable_cleanup(true);
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        unfinished().remove(self.path());
    }
}

/// A temporary directory that has no final name yet. Dropping it removes all that it holds.
pub(crate) struct StagedDirectory(TempDir);

impl StagedDirectory {
    pub fn create(parent: &Path) -> io::Result<Self> {
        let mut paths = unfinished();
        let directory = hidden_name().tempdir_in(parent).map_err(|error| error.kind())?;
        paths.insert(directory.path().to_owned());
        Ok(Self(directory))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn rename(mut self, destination: &Path) -> Result<()> {
        fs::rename(self.path(), destination).map_err(|error| Error::io(destination, error))?;
        self.0.disable_cleanup(true);
        Ok(())
    }
}

impl Drop for StagedDirectory {
    fn drop(&mut self) {
        unfinished().remove(self.path());
    }
}

fn hidden_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".gfxbin-").suffix(".tmp");
    builder
}

/// `tempfile`'s own message names the temporary file, which means nothing to anyone.
fn without_temporary_name(error: io::Error) -> io::Error {
    match error.kind() {
        kind @ io::ErrorKind::NotFound => io::Error::new(kind, "its directory does not exist"),
        kind => kind.into(),
    }
}
