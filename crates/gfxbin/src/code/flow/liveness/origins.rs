//! The instructions that made the values in some registers.

use std::collections::VecDeque;
use std::ops::Range;

use gfxbin_isa::RegisterId;

use crate::code::flow::Graph;

/// Where the value in a register comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The register.
    pub register: RegisterId,
    /// The step that wrote it; `None` if the function was given it, or a callee made it.
    pub step: Option<usize>,
}

impl Graph<'_> {
    /// For each of `registers`, the last write before `step`. Where paths meet, it is the one that
    /// is the fewest blocks away, and that in a loop before that ahead of it.
    pub fn origins(
        &self,
        step: usize,
        registers: impl IntoIterator<Item = RegisterId>,
    ) -> Vec<Origin> {
        let mut origins =
            Vec::from_iter(registers.into_iter().map(|register| Origin { register, step: None }));
        // By register, the index of the origin that is still to be found.
        let mut wanted = vec![None; RegisterId::COUNT];
        for (index, origin) in origins.iter().enumerate() {
            wanted[origin.register.index()] = Some(index as u32);
        }
        let mut missing = origins.len();

        let start = self.block_of(step);
        let mut is_seen = vec![false; self.blocks().len()];
        let mut queue = VecDeque::<(usize, Range<usize>)>::from([(
            start,
            self.blocks()[start].steps.start..step,
        )]);
        while let Some((block, steps)) = queue.pop_front().filter(|_| missing > 0) {
            for earlier in steps.rev() {
                let writes = self.accesses(earlier).iter().filter(|access| access.role.writes());
                for register in writes.flat_map(|access| access.indices()) {
                    if let Some(index) = wanted[register].take() {
                        origins[index as usize].step = Some(earlier);
                        missing -= 1;
                    }
                }
            }
            for &from in self.predecessors(block).iter().rev() {
                if !std::mem::replace(&mut is_seen[from], true) {
                    queue.push_back((from, self.blocks()[from].steps.clone()));
                }
            }
        }
        origins
    }
}
