//! Writing several files as one step.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs, io};

use super::Rope;
use super::output::{Closed, is_stream};
use crate::base::{Error, ErrorKind, Result, parallel};

/// How many outputs may be open at once. Some systems allow a process only 256 files.
pub(crate) const MAX_OPEN_FILES: usize = 128;

/// Where some bytes are to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A file, which is replaced, or a device or a pipe, which is written to.
    Path(PathBuf),
    /// Standard output.
    Stdout,
}

impl Destination {
    /// The path, unless what is written there is seen at once and cannot be taken back.
    pub fn replaceable_file(&self) -> Option<&Path> {
        let Self::Path(path) = self else { return None };
        (!is_stream(path, fs::metadata(path).ok().as_ref())).then_some(path)
    }

    /// Refuses two names for one file, since one output would be lost. Devices can be shared.
    pub(crate) fn check_distinct(destinations: &[Self]) -> Result<()> {
        if destinations.len() < 2 {
            return Ok(());
        }
        let mut files = HashSet::new();
        let mut uses_stdout = false;
        for destination in destinations {
            if let Some(path) = destination.replaceable_file() {
                if !files.insert(real_path(path)) {
                    return Err(given_twice(path.display()));
                }
            } else if *destination == Self::Stdout {
                if uses_stdout {
                    return Err(given_twice("standard output"));
                }
                uses_stdout = true;
            }
        }
        Ok(())
    }

    /// Writes to standard output, a device or a pipe.
    fn write_to_stream(&self, contents: &Rope) -> Result<()> {
        let written = match self {
            Self::Path(path) => contents.save(path),
            Self::Stdout => contents.write_to(&mut io::stdout().lock()).map_err(Error::from),
        };
        match written {
            // A reader that has seen enough is no reason to withhold the other outputs.
            Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => Ok(()),
            written => written,
        }
    }
}

fn given_twice(name: impl fmt::Display) -> Error {
    Error::invalid(format_args!("{name} is given for two outputs"))
}

impl<P: AsRef<Path>> From<P> for Destination {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

/// The one name of a file that may not exist yet, once its missing directories are made.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut real = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}

/// Refuses any number of destinations but one for each of `count` entries.
pub(crate) fn check_one_each(count: usize, destinations: &[Destination]) -> Result<()> {
    if count != destinations.len() {
        return Err(Error::invalid("each entry needs one destination"));
    }
    Ok(())
}

/// Writes each of `contents` to its destination. No file is replaced until all are written.
///
/// It is an error if there are not as many destinations as contents.
pub fn save_all(contents: &[Rope], destinations: &[Destination]) -> Result<()> {
    check_one_each(contents.len(), destinations)?;
    Destination::check_distinct(destinations)?;
    let mut files = Vec::new();
    let mut streams = Vec::new();
    for (contents, destination) in contents.iter().zip(destinations) {
        match destination.replaceable_file() {
            Some(path) => files.push(NewFile { contents, path }),
            None => streams.push((destination, contents)),
        }
    }

    let staged = stage_on_two_threads(&files)?;
    for (stream, contents) in streams {
        stream.write_to_stream(contents)?;
    }
    staged.into_iter().try_for_each(Closed::commit)
}

struct NewFile<'a> {
    contents: &'a Rope,
    path: &'a Path,
}

fn stage_on_two_threads(files: &[NewFile]) -> Result<Vec<Closed>> {
    let (front, back) = files.split_at(files.len().div_ceil(2));
    let back_size = back.iter().map(|file| file.contents.len()).sum();
    let (front, back) = parallel::join(back_size, || stage(front), || stage(back));
    let mut staged = front?;
    staged.extend(back?);
    Ok(staged)
}

fn stage(files: &[NewFile]) -> Result<Vec<Closed>> {
    files.iter().map(|file| Ok(file.contents.stage(file.path)?.close())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_saved_unless_each_item_has_a_destination() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("only");
        let error = save_all(&[Rope::default(), Rope::default()], &[(&path).into()]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(!path.exists());
    }
}
