//! Telling the scratch accesses with a fixed address from those whose index is in a scalar register.
//!
//! A spill's address is a constant, or a constant away from a pointer to the frame. If it is too
//! large for the instruction, the compiler works it out in the same block.

use gfxbin_isa::{Access, Class};

use super::Graph;
use super::operation::Operation;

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
}

fn scalars<'a>(accesses: impl Iterator<Item = &'a Access>) -> Scalars {
    let indices = accesses.filter(|access| !access.first.is_per_lane()).flat_map(Access::indices);
    let bits = indices.map(|index| 1 << index.min(Scalars::BITS as usize - 1));
    bits.fold(0, |set, bit: Scalars| set | bit)
}
