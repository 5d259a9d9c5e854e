//! A file or member that is being rewritten.

use std::num::NonZero;
use std::path::Path;

use crate::base::{Error, Result};
use crate::io::{Bytes, FileState};
use crate::walk::{Input, Node, Walk};

pub(super) struct Source {
    pub node: Node,
    /// Its part of the run's threads.
    pub threads: usize,
    /// Whether it is the input itself, and in no directory or archive.
    pub is_input: bool,
    /// Whether the directory or package that it is in can do without a file.
    pub is_removable: bool,
    /// From before it was read, if it is a regular file.
    pub state: Option<FileState>,
}

impl Source {
    /// An input that is no directory.
    pub fn of_input(input: &Input, threads: usize) -> Result<Self> {
        let node = match input {
            Input::Path(path) if input.member_path().is_none() => {
                return Ok(Self::open(path, threads)?.into_input());
            }
            Input::Stdin => Node::in_memory("-", input.read()?),
            _ => Node::in_memory(&input.to_string(), input.read()?),
        };
        Ok(Self::new(node, threads).into_input())
    }

    fn into_input(self) -> Self {
        Self { is_input: true, is_removable: false, ..self }
    }

    pub fn open(path: &Path, threads: usize) -> Result<Self> {
        let (node, state) = Node::open_with_state(path)?;
        Ok(Self { state, ..Self::new(node, threads) })
    }

    pub fn new(node: Node, threads: usize) -> Self {
        Self { node, threads, is_input: false, is_removable: true, state: None }
    }

    /// Other bytes, as a file of their own under the same name.
    pub fn with_data(&self, data: Bytes) -> Self {
        Self::new(Node::in_memory(&self.name(), data), self.threads)
    }

    /// The path, with any members after a `!`.
    pub fn name(&self) -> String {
        self.node.location.file()
    }

    pub fn data(&self) -> &Bytes {
        &self.node.data
    }

    pub fn locate(&self, error: Error) -> Error {
        self.node.locate(error)
    }

    /// A walk over these bytes alone, which has an allowance of its own.
    pub fn walk(&self) -> Walk {
        Walk::new(self.as_input()).threads(NonZero::new(self.threads))
    }

    /// These bytes under their name. A stream could not be read again.
    pub fn as_input(&self) -> Input {
        Input::Memory(self.name(), self.data().clone())
    }
}

/// The threads for a part of `size` bytes, out of `total` bytes that are worked on side by side.
pub(super) fn threads_for_part(threads: usize, size: u64, total: u64) -> usize {
    let in_proportion = threads as f64 * size as f64 / total.max(1) as f64;
    (in_proportion.ceil() as usize).clamp(1, threads)
}
