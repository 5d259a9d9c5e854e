//! The registers in which a call passes its arguments, and a return its results.
//!
//! The instruction does not name them. They are the registers of the calling convention that have
//! been written, and that nothing has read since.

use std::collections::BTreeMap;

use gfxbin_isa::{Access, Flow, RegisterFile, RegisterId, Role};

use super::bits::Sets;
use super::solver::{self, Cargo, Link};
use crate::code::flow::search::Lists;
use crate::code::flow::{Exit, Graph};

const VECTOR_ARGUMENTS: u16 = 32;
/// The next two have the return address.
const SCALAR_ARGUMENTS: u16 = 30;

/// For each step that passes values, its accesses to them.
pub(super) type Passed = BTreeMap<usize, Vec<Access>>;

pub(super) fn find(graph: &Graph) -> Passed {
    let blocks = graph.blocks();
    let mut passed = Passed::new();
    if graph.calls().is_empty() && blocks.iter().all(|block| block.exit != Some(Exit::Return)) {
        return passed;
    }

    let mut added = Sets::empty(blocks.len(), 1);
    let mut removed = Sets::empty(blocks.len(), 1);
    for block in 0..blocks.len() {
        added.get_mut(block)[0] = unread_after(graph, block, 0, None);
        removed.get_mut(block)[0] = !unread_after(graph, block, u64::MAX, None);
    }
    let links = (0..blocks.len()).flat_map(|from| {
        let successors = [blocks[from].next, blocks[from].taken].into_iter().flatten();
        successors.map(move |to| (from, Link { to: to as u32, cargo: Cargo::All }))
    });
    let links = Lists::new(blocks.len(), links);
    let mut unread = Sets::empty(blocks.len(), 1);
    solver::solve(&mut unread, &links, &added, Some(&removed), graph.reverse_postorder());
    for block in 0..blocks.len() {
        unread_after(graph, block, unread.get(block)[0], Some(&mut passed));
    }
    passed
}

/// Takes a bit for each register of the convention through a block.
fn unread_after(
    graph: &Graph,
    block: usize,
    mut unread: u64,
    mut passed: Option<&mut Passed>,
) -> u64 {
    let block = &graph.blocks()[block];
    for step in block.steps.clone() {
        let accesses = graph.accesses(step);
        for access in accesses.iter().filter(|access| access.role.reads()) {
            unread &= !bits_of(access);
        }
        let is_call = graph.steps.list[step].flow == Flow::Call
            && !(step == block.last() && block.taken.is_some());
        let leaves =
            step == block.last() && matches!(block.exit, Some(Exit::Return | Exit::TailCall));
        if is_call || leaves {
            if let Some(passed) = passed.as_deref_mut() {
                passed.insert(step, accesses_of(unread, is_call));
            }
            unread = 0;
        }
        for access in accesses.iter().filter(|access| access.role.writes()) {
            unread |= bits_of(access);
        }
    }
    unread
}

/// The vector registers are the lower half of the word.
fn bits_of(access: &Access) -> u64 {
    let (number, limit, shift) = match access.first.number_in(RegisterFile::Vector) {
        Some(number) => (number, VECTOR_ARGUMENTS, 0),
        None => (access.first.index() as u16, SCALAR_ARGUMENTS, VECTOR_ARGUMENTS),
    };
    let below = |end: u16| (1u64 << end.min(limit)) - 1;
    (below(number + u16::from(access.count)) & !below(number)) << shift
}

fn accesses_of(unread: u64, is_call: bool) -> Vec<Access> {
    let registers = (0..u64::BITS as u16).filter(|bit| unread >> bit & 1 == 1);
    let registers = registers.map(|bit| match bit.checked_sub(VECTOR_ARGUMENTS) {
        Some(number) => RegisterId::new(RegisterFile::Scalar, number),
        None => RegisterId::new(RegisterFile::Vector, bit),
    });
    let mut accesses =
        Vec::from_iter(registers.map(|first| Access::implicit(first, 1, Role::Read)));
    if is_call {
        // The results may be in any of them, and a caller may know that its callee spares some.
        let first = RegisterId::new(RegisterFile::Vector, 0);
        accesses.push(Access::implicit(first, VECTOR_ARGUMENTS as u8, Role::Merge));
    }
    accesses
}
