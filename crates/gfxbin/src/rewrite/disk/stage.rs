//! Writing one file under a temporary name, with the properties of the file that it comes from.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::io_error_at;
use crate::base::{Result, platform};
use crate::io::output::Closed;
use crate::io::staged::Staged;
use crate::io::{Bytes, Output, Rope};
use crate::rewrite::engine::Engine;
use crate::rewrite::plan::Change;
use crate::rewrite::source::Source;
use crate::rewrite::{Policy, WriteMode};

/// A result under its temporary name.
pub(super) struct Written {
    pub file: Closed,
    /// The extended attributes of the source that it could not be given.
    pub lost_attributes: Vec<String>,
}

/// A file that has been written and checked, and waits for its place.
pub(super) struct Pending {
    /// The path that it was written for, and then its hard links.
    pub names: Vec<PathBuf>,
    pub written: Written,
}

impl<P: Policy> Engine<'_, P> {
    /// Writes what `source` becomes beside `path`, and checks what was written.
    pub(super) fn stage(
        &self,
        source: &Source,
        change: Option<&Change>,
        path: &Path,
    ) -> Result<Written> {
        let Some(change) = change else { return self.stage_copy(source, path) };
        let output = change.contents.stage(path)?;
        change.expected.check(source, Bytes::open(output.current_path())?)?;
        self.finish(source, output)
    }

    /// Writes new `contents` for the `RECORD` at `original` beside `path`.
    pub(super) fn stage_record(
        &self,
        original: &Path,
        contents: &Rope,
        path: &Path,
    ) -> Result<Written> {
        self.finish(&Source::open(original, 1)?, contents.stage(path)?)
    }

    fn stage_copy(&self, source: &Source, path: &Path) -> Result<Written> {
        let output = Rope::from(source.data().clone()).stage(path)?;
        // Caches such as Python's go by the time of a file that has not changed.
        if let Some(state) = &source.state {
            output.file().set_modified(state.modified()).map_err(|error| output.error(error))?;
        }
        self.finish(source, output)
    }

    /// Gives `output` the owner, mode and extended attributes of `source`.
    fn finish(&self, source: &Source, output: Output) -> Result<Written> {
        let mut lost_attributes = Vec::new();
        if let Some(state) = &source.state {
            state.check()?;
            lost_attributes =
                platform::copy_properties(state.path(), state.metadata(), output.current_path())
                    .map_err(|error| output.error(error))?;
        }
        // It will be the only copy.
        if *self.mode == WriteMode::InPlace {
            output.file().sync_all().map_err(|error| output.error(error))?;
        }
        self.options.monitor.check()?;
        Ok(Written { file: output.close(), lost_attributes })
    }
}

impl Pending {
    pub fn path(&self) -> &Path {
        &self.names[0]
    }

    pub fn commit(self) -> Result<()> {
        self.written.file.commit()?;
        for link in &self.names[1..] {
            stage_link(&self.names[0], link).map_err(io_error_at(link))?.rename(link)?;
        }
        Ok(())
    }
}

/// A hard link to `file` beside `link`, which can then take that name in one step.
fn stage_link(file: &Path, link: &Path) -> io::Result<Staged> {
    let (_, staged) = Staged::create(&link.with_file_name(""))?;
    fs::remove_file(staged.path())?;
    fs::hard_link(file, staged.path())?;
    Ok(staged)
}
