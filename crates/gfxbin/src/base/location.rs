//! Where some bytes are: a file, the steps into it, and their exact range.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Error, Result, Uri, platform};

/// A range of bytes, as binary formats state it. It need not lie inside anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
}

impl Span {
    /// `size` bytes from `offset`.
    #[inline]
    pub fn new(offset: u64, size: u64) -> Self {
        Self { offset, size }
    }

    /// The bytes from `start` up to `end`.
    pub(crate) fn between(start: u64, end: u64) -> Self {
        Self::new(start, end.saturating_sub(start))
    }

    /// The offset after the last byte.
    #[inline]
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    pub(crate) fn encloses(self, inner: Span) -> bool {
        self.offset <= inner.offset && inner.end() <= self.end()
    }

    pub(crate) fn shifted(self, by: u64) -> Self {
        Self::new(self.offset.saturating_add(by), self.size)
    }

    /// These bytes of `data`, or an error that says `what` runs past the end.
    #[inline]
    pub fn of(self, data: &[u8], what: impl fmt::Display) -> Result<&[u8]> {
        self.check(data.len() as u64, what)?;
        Ok(&data[self.offset as usize..self.end() as usize])
    }

    #[inline]
    pub(crate) fn check(self, len: u64, what: impl fmt::Display) -> Result<()> {
        if self.end() <= len { Ok(()) } else { Err(self.overrun(len, &what)) }
    }

    #[cold]
    fn overrun(self, len: u64, what: &dyn fmt::Display) -> Error {
        let Self { offset, size } = self;
        match len.checked_sub(offset) {
            Some(left) => Error::truncated(
                offset,
                format_args!("{what} needs {size} bytes, but {left} are left"),
            ),
            None => Error::truncated(
                len,
                format_args!("{what} starts {} bytes after the end", offset - len),
            ),
        }
    }
}

/// One step from a file towards an image inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// A member of an archive or a package.
    Member(Arc<str>),
    /// A section of a host file.
    Section(Arc<str>),
    /// A bundle, counted from 0 in its file, member or entry.
    Bundle(usize),
    /// A bundle's entry, by its ID.
    Entry(Arc<str>),
    /// From an entry into the bundles or code objects that it holds.
    Contents,
}

/// The path to some bytes, however deeply they are nested.
///
/// It prints as `pkg.whl!lib/libfoo.so: section .hip_fatbin, bundle 2, entry hipv4-…`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    path: Arc<Path>,
    origin: Origin,
    steps: Vec<Step>,
    /// The compressed data that these bytes are inside of, outermost first.
    compressed: Vec<Span>,
    span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Origin {
    File,
    /// The path is that of a container image's folder, and the bytes are in this file of it.
    Blob(Arc<Path>),
    Stdin,
    Memory,
}

impl Location {
    /// The whole of a file of `size` bytes.
    pub fn of_file(path: &Path, size: u64) -> Self {
        Self {
            path: path.into(),
            origin: Origin::File,
            steps: Vec::new(),
            compressed: Vec::new(),
            span: Span::new(0, size),
        }
    }

    pub(crate) fn of_stdin(size: u64) -> Self {
        Self { origin: Origin::Stdin, ..Self::of_file(Path::new("-"), size) }
    }

    pub(crate) fn of_memory(name: &str, size: u64) -> Self {
        Self { origin: Origin::Memory, ..Self::of_file(Path::new(name), size) }
    }

    /// A part of these bytes.
    pub(crate) fn part(&self, span: Span) -> Self {
        Self { span: span.shifted(self.span.offset), ..self.clone() }
    }

    pub(crate) fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// The `size` bytes that these bytes inflate to.
    pub(crate) fn inflated(&self, size: u64) -> Self {
        let mut inflated = Self { span: Span::new(0, size), ..self.clone() };
        inflated.compressed.push(self.span);
        inflated
    }

    /// The same bytes of a layer, under the name of the `image` that has it.
    pub(crate) fn shown_as(self, image: &Self) -> Self {
        let origin = if self.path == image.path { self.origin } else { Origin::Blob(self.path) };
        Self { path: image.path.clone(), origin, steps: image.steps.clone(), ..self }
    }

    /// The path of the outermost file, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The steps from that file to here.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The range in the file or, if [`Location::is_inflated`], in the innermost inflated data.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Whether these bytes are inside something compressed, so that no range of the file has them.
    pub fn is_inflated(&self) -> bool {
        !self.compressed.is_empty()
    }

    /// The range in the file, then the range in each layer of inflated data.
    pub(crate) fn spans(&self) -> impl Iterator<Item = Span> {
        self.compressed.iter().copied().chain([self.span])
    }

    /// Whether this is a file of the file system, and not a member, a stream or memory.
    pub(crate) fn is_real_file(&self) -> bool {
        self.origin == Origin::File && self.steps.is_empty() && !self.is_inflated()
    }

    /// Whether the innermost file is one of the file system.
    pub(crate) fn is_on_disk(&self) -> bool {
        self.origin == Origin::File && self.members().next().is_none()
    }

    /// The file of the file system that has these bytes; `None` for a stream or memory.
    pub(crate) fn file_on_disk(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File => Some(&self.path),
            Origin::Blob(file) => Some(file),
            Origin::Stdin | Origin::Memory => None,
        }
    }

    /// The names of the archive members that lead here, outermost first.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Member(name) => Some(&**name),
            _ => None,
        })
    }

    /// The name of the enclosing section of a host file.
    pub fn section(&self) -> Option<&str> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Section(name) => Some(&**name),
            _ => None,
        })
    }

    /// The index of the enclosing bundle in its file or member; the outermost, if they are nested.
    pub fn bundle(&self) -> Option<usize> {
        self.steps.iter().find_map(|step| match step {
            Step::Bundle(index) => Some(*index),
            _ => None,
        })
    }

    /// Whether these bytes were found inside an entry that [holds bundles](crate::Image::is_container).
    pub fn is_nested(&self) -> bool {
        self.steps.contains(&Step::Contents)
    }

    /// The name of the innermost file: the path, then `!` and each member's name.
    pub fn file(&self) -> String {
        let path = platform::path_text(&self.path).into_owned();
        self.members().fold(path, |name, member| name + "!" + member)
    }

    /// A URI with an absolute path that leads back here. Bytes given in memory have none.
    pub fn uri(&self) -> Option<Uri> {
        let path = match &self.origin {
            Origin::File => std::path::absolute(&self.path).ok()?,
            Origin::Blob(file) => std::path::absolute(file).ok()?,
            Origin::Stdin => "/dev/stdin".into(),
            Origin::Memory => return None,
        };
        let mut spans = self.spans();
        let Span { offset, size } = spans.next()?;
        Some(Uri::File { path, offset, size: Some(size), inflated: spans.collect() })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file())?;
        let mut separator = ": ";
        for step in &self.steps {
            match step {
                Step::Member(_) | Step::Contents => continue,
                Step::Section(name) => write!(f, "{separator}section {name}")?,
                Step::Bundle(index) => write!(f, "{separator}bundle {index}")?,
                Step::Entry(id) => write!(f, "{separator}entry {id}")?,
            }
            separator = ", ";
        }
        Ok(())
    }
}
