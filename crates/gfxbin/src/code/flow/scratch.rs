//! Telling spills from the other uses of scratch memory, by their addresses.
//!
//! A spill's address is a constant, or a constant away from a pointer to the frame. If it is too
//! large for the instruction, the compiler works it out in the same block.

use std::ops::Range;

use foldhash::HashSet;
use gfxbin_isa::{Access, Class};

use super::operation::Operation;
use super::{Graph, Spill, SpillKind};

/// The bytes of scratch memory that one register takes.
const REGISTER_SIZE: i64 = 4;

/// A bit for each scalar register, of which the last stands for all the rest.
type Scalars = u128;

const STACK_POINTER: Scalars = 1 << 32;
/// The stack pointer, the frame pointer and the base pointer.
const FRAME_POINTERS: Scalars = 0b111 << 32;

impl Graph<'_> {
    /// The `scratch_*` steps with a scalar address that depends on data, in order.
    pub(super) fn indexed_by_scalars(&self) -> Vec<usize> {
        let mut indexed = Vec::new();
        let mut frame = if self.function.is_kernel { 0 } else { STACK_POINTER };
        for block in self.blocks() {
            let mut fixed = frame;
            for index in block.steps.clone() {
                let step = &self.steps.list[index];
                let accesses = self.accesses(index);
                // A large offset is added with a carry where SCC must be kept.
                let is_input = |access: &&Access| {
                    access.role.reads()
                        && (access.operand.is_some()
                            || (step.class == Some(Class::Scalar)
                                && step.operation != Operation::Carry))
                };
                let varies = scalars(accesses.iter().filter(is_input)) & !fixed != 0;
                if varies && step.class == Some(Class::Scratch) {
                    indexed.push(index);
                }
                let written = scalars(accesses.iter().filter(|access| access.role.writes()));
                fixed &= !written;
                if !varies && step.class == Some(Class::Scalar) {
                    fixed |= written;
                }
            }
            // What an epilogue restores says nothing of the blocks that are laid out after it.
            if block.exit.is_none() {
                frame = fixed & FRAME_POINTERS;
            }
        }
        indexed
    }

    /// A spill's slot is both stored and loaded at a fixed address. What only goes one way is
    /// private data: it fills an indexed array, or it is an argument on the stack.
    pub(super) fn mark_unpaired(&self, spills: &mut [Spill]) {
        let is_fixed = |spill: &&mut Spill| spill.kind.is_scratch() && !spill.is_private;
        let fixed = spills.iter_mut().filter(is_fixed);
        let placed = fixed.map(|spill| Some((self.slots_of(spill)?, spill)));
        // One that is worked out in a register could be the partner of any other.
        let Some(placed) = placed.collect::<Option<Vec<_>>>() else { return };
        let slots_used_by = |kind| {
            let users = placed.iter().filter(|(_, spill)| spill.kind == kind);
            HashSet::from_iter(users.flat_map(|(slots, _)| slots.clone()))
        };
        let stored = slots_used_by(SpillKind::ScratchStore);
        let loaded = slots_used_by(SpillKind::ScratchLoad);
        for (mut slots, spill) in placed {
            let is_paired = slots.any(|slot| stored.contains(&slot) && loaded.contains(&slot));
            spill.is_private = !is_paired && !spill.is_save;
        }
    }

    /// The words of the frame that an access has, if the instruction itself tells.
    fn slots_of(&self, spill: &Spill) -> Option<Range<i64>> {
        let frame = if self.function.is_kernel { 0 } else { FRAME_POINTERS };
        // A buffer's descriptor has four registers.
        let is_base = |access: &&Access| access.operand.is_some() && access.count == 1;
        if scalars(self.accesses(spill.step).iter().filter(is_base)) & !frame != 0 {
            return None;
        }
        let offset = self.instruction(spill.step)?.modifiers().find(|it| it.name() == "offset");
        let first = offset.map_or(0, |offset| offset.value()).div_euclid(REGISTER_SIZE);
        Some(first..first + i64::from(spill.registers))
    }
}

fn scalars<'a>(accesses: impl Iterator<Item = &'a Access>) -> Scalars {
    let indices = accesses.filter(|access| !access.first.is_per_lane()).flat_map(Access::indices);
    let bits = indices.map(|index| 1 << index.min(Scalars::BITS as usize - 1));
    bits.fold(0, |set, bit: Scalars| set | bit)
}
