//! Natural loops, as LLVM defines them.

use super::blocks::Block;
use super::dominators::Dominators;
use super::search::{Lists, Search};

/// The blocks on the cycles through a header, where every path into them passes that header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The index of the block by which it is entered.
    pub header: usize,
    /// The index of the loop that it is in, which is less than its own.
    pub parent: Option<usize>,
    /// 1 for a loop that is in no other.
    pub depth: u32,
}

#[derive(Default)]
pub(super) struct Loops {
    /// Each before those inside it, and otherwise by address.
    pub list: Vec<Loop>,
    /// The blocks that close a cycle with several ways in, which is no loop.
    pub irreducible: Vec<usize>,
}

/// Finds the loops, and gives each block its innermost one.
pub(super) fn find(blocks: &mut [Block], search: &Search, predecessors: &Lists<usize>) -> Loops {
    let goes_back = |(index, block): (usize, &Block)| block.taken.is_some_and(|to| to <= index);
    if !blocks.iter().enumerate().any(goes_back) {
        return Loops::default();
    }
    let dominators = Dominators::new(search, predecessors);
    let mut nest = Nest::new(blocks.len());
    let mut irreducible = Vec::new();
    let mut pending = Vec::new();
    // Inner headers are found later than outer ones.
    for &header in search.preorder.iter().rev() {
        for &from in
            predecessors.of(header).iter().filter(|&&from| search.is_retreating(from, header))
        {
            let list =
                if dominators.dominates(header, from) { &mut pending } else { &mut irreducible };
            list.push(from);
        }
        nest.is_header[header] = !pending.is_empty();
        while let Some(block) = pending.pop() {
            let outermost = nest.outermost(block);
            if outermost != header && search.is_one_tree(outermost, header) {
                nest.enclosing[outermost] = Some(header);
                nest.shortcuts[outermost] = header;
                pending.extend(predecessors.of(outermost));
            }
        }
    }
    Loops { list: nest.number(blocks), irreducible }
}

/// The loops that have been found so far, each named by its header.
struct Nest {
    is_header: Vec<bool>,
    /// The innermost loop around each block, other than its own.
    enclosing: Vec<Option<usize>>,
    /// Some loop around each block, or itself.
    shortcuts: Vec<usize>,
}

impl Nest {
    fn new(count: usize) -> Self {
        Self {
            is_header: vec![false; count],
            enclosing: vec![None; count],
            shortcuts: (0..count).collect(),
        }
    }

    /// The header of the outermost loop around a block, or else the block.
    fn outermost(&mut self, mut block: usize) -> usize {
        while self.shortcuts[block] != block {
            self.shortcuts[block] = self.shortcuts[self.shortcuts[block]];
            block = self.shortcuts[block];
        }
        block
    }

    fn number(&self, blocks: &mut [Block]) -> Vec<Loop> {
        let top = blocks.len();
        let headers = (0..top).rev().filter(|&block| self.is_header[block]);
        let pairs = headers.map(|header| (self.enclosing[header].unwrap_or(top), header));
        let children = Lists::new(top + 1, pairs);

        let mut loops: Vec<Loop> = Vec::new();
        let mut pending = children.of(top).to_vec();
        while let Some(header) = pending.pop() {
            let parent = self.enclosing[header].and_then(|outer| blocks[outer].innermost_loop);
            blocks[header].innermost_loop = Some(loops.len());
            loops.push(Loop {
                header,
                parent,
                depth: parent.map_or(1, |outer| loops[outer].depth + 1),
            });
            pending.extend(children.of(header));
        }
        for block in (0..top).filter(|&block| !self.is_header[block]) {
            let header = self.enclosing[block];
            blocks[block].innermost_loop = header.and_then(|header| blocks[header].innermost_loop);
        }
        loops
    }
}
