//! What a walk starts from.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::member_path::MemberPath;
use super::one_file;
use crate::base::platform::{FileId, path_text};
use crate::base::{Error, Result, Uri};
use crate::io::{Bytes, directory};

/// Something to search for GPU code. Its kind is told from its contents, never from its name.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file, or a directory with everything under it. Unless a file has that very name,
    /// `pkg.whl!lib/libfoo.so` is a member of a package, and `pkg.whl!lib` a folder of them.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// The bytes that a code object URI names.
    Uri(Uri),
    /// Bytes in memory, with a name to show for them.
    Memory(String, Bytes),
    /// A code object in memory, with its [sidecar](crate::Image::sidecar).
    WithSidecar {
        /// What to call it.
        name: String,
        /// The code object.
        code: Bytes,
        /// The JSON that Triton would leave beside it, which has its launch.
        sidecar: Bytes,
    },
}

impl Input {
    /// Reads a command line argument: `-`, a URI or a path.
    pub fn parse(argument: impl AsRef<OsStr>) -> Result<Self> {
        match argument.as_ref().to_str() {
            Some("-") => Ok(Self::Stdin),
            Some(text) if Uri::has_scheme(text) => text.parse().map(Self::Uri),
            _ => Ok(Self::Path(argument.as_ref().into())),
        }
    }

    /// Fails if the file, the directory or the package that this names is not there.
    pub fn check(&self) -> Result<()> {
        match &self.outermost() {
            Self::Path(path) | Self::Uri(Uri::File { path, .. }) => {
                path.metadata().map(drop).map_err(|error| Error::io(path, error))
            }
            _ => Ok(()),
        }
    }

    /// All its bytes: those of a file, a member, a stream or a URI's range.
    pub fn read(&self) -> Result<Bytes> {
        if let Some(member) = self.member_path() {
            return Ok(one_file::open_member(member)?.data);
        }
        match self {
            Self::Path(path) => Bytes::open(path),
            Self::Stdin => Bytes::read(std::io::stdin().lock()),
            Self::Uri(uri) => super::uri_bytes(uri),
            Self::Memory(_, data) | Self::WithSidecar { code: data, .. } => Ok(data.clone()),
        }
    }

    /// The size of a regular file, or of bytes in memory.
    pub(super) fn known_size(&self) -> Option<u64> {
        match self {
            Self::Path(path) => Some(path.metadata().ok().filter(|it| it.is_file())?.len()),
            Self::Memory(_, data) | Self::WithSidecar { code: data, .. } => Some(data.len() as u64),
            Self::Stdin | Self::Uri(_) => None,
        }
    }

    /// The package, if this names a member, and otherwise itself.
    pub(crate) fn outermost(&self) -> Self {
        self.member_path().map_or_else(|| self.clone(), |member| member.package)
    }

    pub(crate) fn member_path(&self) -> Option<MemberPath> {
        if let Self::Path(path) = self { MemberPath::of(path) } else { None }
    }

    /// The bytes of a file or a stream, and an input that gives them again, as a stream cannot.
    pub(crate) fn peek(&self) -> Result<Option<(Bytes, Input)>> {
        let data = match self {
            Self::Path(path) if path.is_file() => {
                return Ok(Some((Bytes::open(path)?, self.clone())));
            }
            Self::Path(_) if self.member_path().is_some() => return Ok(None),
            Self::Path(path) if !path.is_dir() => Bytes::open(path)?,
            Self::Stdin => Bytes::read(std::io::stdin().lock())?,
            Self::Memory(_, data) => data.clone(),
            Self::Path(_) | Self::Uri(_) | Self::WithSidecar { .. } => return Ok(None),
        };
        Ok(Some((data.clone(), Self::Memory(self.to_string(), data))))
    }

    pub(super) fn files(&self, seen: &mut HashSet<FileId>) -> Vec<Result<PathBuf>> {
        match &self.outermost() {
            Self::Path(path) if path.is_dir() => directory::files(path, seen),
            Self::Path(path) | Self::Uri(Uri::File { path, .. }) => vec![Ok(path.clone())],
            _ => Vec::new(),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path_text(path).fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Uri(uri) => uri.fmt(f),
            Self::Memory(name, _) | Self::WithSidecar { name, .. } => name.fmt(f),
        }
    }
}
