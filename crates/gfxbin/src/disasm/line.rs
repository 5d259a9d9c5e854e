//! The lines of a listing, as values.

use std::fmt;

use gfxbin_isa::Instruction;

use super::Source;
use crate::code::LiveRegisters;

/// One line of a listing.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The address of the code that it shows, or that follows it.
    pub address: u64,
    /// The kernel or device function that it is part of.
    pub function: &'a str,
    /// What it shows.
    pub content: Content<'a>,
    /// The registers that are live before an instruction, if [`Options::live`](super::Options) is
    /// set. Padding has none.
    pub live: Option<&'a LiveRegisters<'a>>,
    /// Where the line table has it.
    pub(super) place: u64,
}

/// What a [`Line`] shows.
#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    /// The start of the listing.
    Heading,
    /// The start of a section, by name.
    Section(&'a str),
    /// A symbol.
    Symbol(&'a str),
    /// A branch target with no symbol, if [`Options::labels`](super::Options) is set.
    Label(&'a str),
    /// The source line of the instructions that follow.
    Source(Source<'a>),
    /// An instruction.
    Instruction {
        /// The decoded value.
        instruction: &'a Instruction,
        /// Its text, with any label in the place of a branch's distance. It is UTF-8.
        text: &'a [u8],
        /// Where a branch with no label leads.
        target: Option<BranchTarget<'a>>,
    },
    /// A word that is no instruction, or fewer bytes at the end of a section.
    Data(&'a [u8]),
    /// A run of this many zero bytes.
    Zeros(usize),
    /// The `amd_kernel_code_t` that starts a kernel in code object v2.
    KernelHeader,
}

/// A place in the code. It displays as LLVM writes it, such as `kernel+0x1c`.
#[derive(Clone, Copy, Debug)]
pub struct BranchTarget<'a> {
    /// The last symbol at or before it.
    pub(super) symbol: &'a str,
    /// The bytes from that symbol.
    pub(super) distance: u64,
}

impl BranchTarget<'_> {
    /// Appends the text. Most of it is a long name, which is copied with no formatting.
    pub(super) fn print(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.symbol.as_bytes());
        if self.distance > 0 {
            out.extend_from_slice(b"+0x");
            let digit =
                |index: u32| b"0123456789abcdef"[(self.distance >> (4 * index) & 15) as usize];
            out.extend((0..=self.distance.ilog2() / 4).rev().map(digit));
        }
    }
}

impl fmt::Display for BranchTarget<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.print(&mut text);
        f.pad(&String::from_utf8_lossy(&text))
    }
}
