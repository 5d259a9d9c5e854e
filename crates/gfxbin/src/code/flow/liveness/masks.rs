//! What a write to EXEC does to the lanes, as far as the saved copies of EXEC tell.

use foldhash::HashMap;
use gfxbin_isa::{Class, RegisterId};

use crate::code::flow::addresses::Place;
use crate::code::flow::operation::Operation;
use crate::code::flow::step::Steps;

/// What a scalar register is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mask {
    /// Lanes that make up those of this region, once they are added to the active ones.
    Saved(usize),
    /// Every lane.
    Full,
}

/// What happens to the active lanes. Where a mask is `None`, nothing is known of it.
#[derive(Clone, Copy)]
pub(super) enum Change {
    None,
    /// Some of them stop.
    Narrow,
    /// The lanes of a mask join them.
    Widen(Option<Mask>),
    /// They stop, and the other lanes of a mask start, as at an `else`.
    Swap(Option<Mask>),
    /// EXEC becomes a mask.
    Replace(Option<Mask>),
}

/// The masks in the scalar registers.
///
/// There is one table for the whole function, which is read in reverse postorder. A compiler keeps a
/// saved mask from its `if` to its `endif`, so that finds it as a table for each block would.
pub(super) struct Masks {
    registers: [Option<Mask>; RegisterId::SCALAR_COUNT],
    spilled: HashMap<Place, Option<Mask>>,
    /// The registers in a mask.
    size: u8,
    /// The second instruction of an `else` whose first has done the work of both.
    merged: Option<usize>,
}

impl Masks {
    pub fn new(wavefront_size: u32) -> Self {
        Self {
            registers: [None; RegisterId::SCALAR_COUNT],
            spilled: HashMap::default(),
            size: (wavefront_size / u32::BITS) as u8,
            merged: None,
        }
    }

    /// Follows a step that leaves EXEC alone. Returns whether it saves the lanes of `region`.
    #[inline]
    pub fn follow(&mut self, steps: &Steps, index: usize, region: usize) -> bool {
        let operand = |operand| self.operand(steps, index, operand);
        let saved = |mask: &Mask| *mask != Mask::Full;
        let mask = match steps.list[index].operation {
            Operation::Move if steps.register(index, 1) == Some(RegisterId::EXEC_LO) => {
                self.write(steps, index, Some(Mask::Saved(region)));
                return true;
            }
            Operation::Move => operand(1),
            // This makes the lanes of the `else` from the saved ones.
            Operation::Xor => operand(1).filter(saved).or_else(|| operand(2).filter(saved)),
            Operation::ReadLane => {
                Place::of_copy(steps, index).and_then(|[_, from]| *self.spilled.get(&from)?)
            }
            Operation::WriteLane => {
                if let Some([to, from]) = Place::of_copy(steps, index) {
                    self.spilled.insert(to, from.scalar().and_then(|register| self.get(register)));
                }
                None
            }
            _ => None,
        };
        self.write(steps, index, mask);
        false
    }

    /// What a step that writes EXEC does.
    pub fn change(&mut self, steps: &Steps, index: usize) -> Change {
        let step = &steps.list[index];
        if self.merged == Some(index) {
            return Change::None;
        }
        if step.class == Some(Class::Vector) {
            return Change::Narrow;
        }
        let is_whole = steps.operand(index, 0).is_some_and(|first| first.count >= self.size);
        let source = self.operand(steps, index, 1).filter(|_| is_whole);
        let other =
            other_than_exec(steps, index).map(|operand| self.operand(steps, index, operand));
        match (step.operation, other) {
            (Operation::Move, _) => Change::Replace(source),
            (Operation::And, Some(_)) | (Operation::SaveOther, _) => Change::Narrow,
            (Operation::AndNot, Some(_)) if other_than_exec(steps, index) == Some(2) => {
                Change::Narrow
            }
            (Operation::Or, Some(mask)) => Change::Widen(mask),
            (Operation::Xor, Some(mask)) => Change::Swap(mask),
            (Operation::SaveAndNot, _) => Change::Swap(source),
            // A compiler turns on every lane just to save or to load a whole register.
            (Operation::SaveOr, _) if steps.constant(index, 1).is_some() => Change::None,
            (Operation::SaveOr, _) if completes_else(steps, index) => {
                self.merged = Some(index + 1);
                Change::Swap(source)
            }
            (Operation::SaveOr, _) => Change::Widen(source),
            _ => Change::Replace(None),
        }
    }

    /// Notes the copy that a write to EXEC leaves behind, with which code can come back to `region`.
    /// Returns whether there is one.
    pub fn note_copy(&mut self, steps: &Steps, index: usize, region: usize) -> bool {
        let holder = match steps.list[index].operation {
            Operation::SaveOr | Operation::SaveAndNot | Operation::SaveOther => {
                steps.register(index, 0)
            }
            // The lanes that have left a loop.
            Operation::AndNot => steps.register(index, 2),
            _ => None,
        };
        self.write(steps, index, None);
        let Some(slot) = holder.and_then(|holder| self.registers.get_mut(holder.index())) else {
            return false;
        };
        *slot = Some(Mask::Saved(region));
        true
    }

    /// Gives a step's first operand `mask`, and forgets whatever else it overwrites.
    #[inline]
    fn write(&mut self, steps: &Steps, index: usize, mask: Option<Mask>) {
        for access in steps.accesses(&steps.list[index]) {
            if access.role.writes()
                && let Some(written) = self.registers.get_mut(access.indices())
            {
                written.fill(None);
                if let (Some(0), Some(first)) = (access.operand, written.first_mut()) {
                    *first = mask;
                }
            }
        }
    }

    fn operand(&self, steps: &Steps, index: usize, operand: u8) -> Option<Mask> {
        match steps.register(index, operand) {
            Some(register) => self.get(register),
            None => (steps.constant(index, operand) == Some(-1)).then_some(Mask::Full),
        }
    }

    fn get(&self, register: RegisterId) -> Option<Mask> {
        *self.registers.get(register.index()).filter(|_| register != RegisterId::EXEC_LO)?
    }
}

/// Of two sources of which one is EXEC, the other.
fn other_than_exec(steps: &Steps, index: usize) -> Option<u8> {
    let is_exec = |operand| steps.register(index, operand) == Some(RegisterId::EXEC_LO);
    if is_exec(1) { Some(2) } else { is_exec(2).then_some(1) }
}

/// Whether the next step takes the lanes that `s_or_saveexec` has saved out of EXEC again.
fn completes_else(steps: &Steps, index: usize) -> bool {
    let next = index + 1;
    steps.list.get(next).is_some_and(|step| step.operation == Operation::Xor && step.writes_exec)
        && other_than_exec(steps, next)
            .is_some_and(|operand| steps.register(next, operand) == steps.register(index, 0))
}
