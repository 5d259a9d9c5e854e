//! Some bytes on the way down, with where they are and how they were reached.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::allowance::Allowance;
use super::siblings::{InDirectory, Sidecar};
use crate::base::{Error, Location, Result, Span, Step, limits};
use crate::image::Siblings;
use crate::io::{Bytes, FileState};

/// A file, a member of an archive, or a part of either.
#[derive(Clone)]
pub(crate) struct Node {
    pub data: Bytes,
    pub location: Location,
    pub discovery: Discovery,
    /// What is left for the outermost file to inflate to.
    pub allowance: Arc<Allowance>,
    /// Those of the innermost file that these bytes are in. A stream has none.
    pub siblings: Option<Arc<dyn Siblings>>,
    /// What counts against [`limits::NESTING`].
    pub(super) depth: u64,
}

/// How the walk came to a file.
#[derive(Clone)]
pub(crate) enum Discovery {
    /// The caller named it, or it is a member of an `ar` archive: it is meant to be code.
    Named,
    /// It is under the directory of this canonical path.
    UnderDirectory(Arc<Path>),
    /// It is in a zip, tar or RPM file.
    InPackage,
}

impl Node {
    /// An outermost file that the caller named.
    pub fn new(data: Bytes, location: Location) -> Self {
        Self {
            allowance: Arc::new(Allowance::for_file_of(data.len() as u64)),
            data,
            location,
            discovery: Discovery::Named,
            siblings: None,
            depth: 0,
        }
    }

    pub fn in_memory(name: &str, data: Bytes) -> Self {
        let location = Location::of_memory(name, data.len() as u64);
        Self::new(data, location)
    }

    pub fn with_sidecar(name: &str, code: Bytes, sidecar: Bytes) -> Self {
        let siblings = Sidecar { own_name: name.into(), contents: sidecar };
        Self { siblings: Some(Arc::new(siblings)), ..Self::in_memory(name, code) }
    }

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::on_disk(path, Bytes::open(path)?))
    }

    /// Also returns the file's state from before it was read, if it is a regular file.
    pub fn open_with_state(path: &Path) -> Result<(Self, Option<FileState>)> {
        let (data, state) = Bytes::open_with_state(path)?;
        Ok((Self::on_disk(path, data), state))
    }

    fn on_disk(path: &Path, data: Bytes) -> Self {
        let location = Location::of_file(path, data.len() as u64);
        Self { siblings: Some(Arc::new(InDirectory::new(path))), ..Self::new(data, location) }
    }

    pub fn size(&self) -> u64 {
        self.data.len() as u64
    }

    /// `error` as one in these bytes, unless it has its place already.
    pub fn locate(&self, error: Error) -> Error {
        error.within(&self.location)
    }

    pub fn part(&self, span: Span, what: impl fmt::Display) -> Result<Self> {
        let data = self.data.slice(span, what).map_err(|error| self.locate(error))?;
        Ok(self.leading_to(data, self.location.part(span)))
    }

    /// Everything from `offset` on.
    pub fn rest(&self, offset: u64) -> Result<Self> {
        self.part(Span::between(offset, self.size()), "the rest")
    }

    /// The offset of the first byte at or after `offset` that is not zero.
    pub fn skip_zeros(&self, offset: u64) -> Option<u64> {
        let zeros = self.data.get(offset as usize..)?.iter().position(|&byte| byte != 0)?;
        Some(offset + zeros as u64)
    }

    /// The same bytes, counted as one more level of nesting.
    pub fn deeper(self) -> Result<Self> {
        let depth = self.depth + 1;
        limits::NESTING.check(depth).map_err(|error| self.locate(error.at(0)))?;
        Ok(Self { depth, ..self })
    }

    pub fn then(self, step: Step) -> Self {
        Self { location: self.location.then(step), ..self }
    }

    /// `data` as what this node inflates to.
    pub fn inflated(&self, data: Bytes) -> Self {
        let location = self.location.inflated(data.len() as u64);
        self.leading_to(data, location)
    }

    /// Other bytes that were reached through these.
    pub fn leading_to(&self, data: Bytes, location: Location) -> Self {
        Self {
            data,
            location,
            discovery: self.discovery.clone(),
            allowance: self.allowance.clone(),
            siblings: self.siblings.clone(),
            depth: self.depth,
        }
    }
}
