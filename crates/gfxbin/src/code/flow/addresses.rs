//! Following the addresses that code makes from its own: `s_getpc_b64`, and then an addition.
//!
//! Only the lower half of an address is followed, since nothing in a code object is 2 GiB away.

use std::collections::{BTreeMap, VecDeque};

use gfxbin_isa::{Constant, Flow, RegisterFile, RegisterId, Value};

use super::blocks::Block;
use super::operation::Operation;
use super::search::Search;
use super::step::Steps;
use crate::code::cursor::WORD_SIZE;

/// The values that are followed at once. The oldest gives way to a new one.
const MOST_VALUES: usize = 48;
/// The steps after the addition of the lower half among which that of the upper half is.
const CARRY_DISTANCE: usize = 4;

/// Where the calling convention has the return address.
pub(crate) const LINK_REGISTER: RegisterId = RegisterId::new(RegisterFile::Scalar, 30);

/// Where a call, a jump or a [`Reference`] leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// This address, counted as [`Function::address`](crate::code::Function::address) is.
    Address(u64),
    /// The address that is stored at this one, as in the global offset table.
    StoredAt(u64),
    /// What the relocation of the literal at this address says. The literal is still 0.
    Relocated(u64),
    /// It depends on the path that was taken, or on data.
    Unknown,
}

/// An address of code or data that is made by adding a constant to the program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The step that reads the counter, which is the address after it. `s_add_pc_i64` is both this
    /// and `low`.
    pub get_pc: usize,
    /// The step that adds or subtracts the lower half, or all 64 bits.
    pub low: usize,
    /// The step that does the upper half.
    pub high: Option<usize>,
    /// The result.
    pub target: Target,
}

/// What a jump or a call finds in its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    /// The result of the `s_getpc_b64` with this index.
    Pc(usize),
    Address(Target),
    /// The address that the function was given to return to.
    Return,
    Constant(i64),
}

#[derive(Default)]
pub(super) struct Addresses {
    /// In the order of their `low`.
    pub references: Vec<Reference>,
    /// By the index of the jump or the call.
    pub operands: BTreeMap<usize, Known>,
}

/// A scalar register, or the lane of a vector register to which one is spilled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    register: RegisterId,
    lane: Option<i64>,
}

impl Place {
    /// What a copy writes, and what it reads.
    pub fn of_copy(steps: &Steps, index: usize) -> Option<[Self; 2]> {
        let operation = steps.list[index].operation;
        let place = |operand, has_lane| {
            let lane = if has_lane { Some(steps.constant(index, 2)?) } else { None };
            Some(Self { register: steps.register(index, operand)?, lane })
        };
        Some([
            place(0, operation == Operation::WriteLane)?,
            place(1, operation == Operation::ReadLane)?,
        ])
    }

    pub fn whole(register: RegisterId) -> Self {
        Self { register, lane: None }
    }

    /// The register, unless this is one of its lanes.
    pub fn scalar(self) -> Option<RegisterId> {
        self.lane.is_none().then_some(self.register)
    }
}

#[derive(Clone, Default)]
struct State(Vec<(Place, Known)>);

pub(super) fn follow(
    steps: &Steps,
    blocks: &[Block],
    search: &Search,
    is_kernel: bool,
) -> Addresses {
    let mut states: Vec<Option<State>> = vec![None; blocks.len()];
    let mut queue = VecDeque::new();
    let mut is_queued = vec![false; blocks.len()];
    for &root in &search.preorder {
        if states[root].is_some() {
            continue;
        }
        let link =
            (root == 0 && !is_kernel).then_some((Place::whole(LINK_REGISTER), Known::Return));
        states[root] = Some(State(link.into_iter().collect()));
        queue.push_back(root);
        // A state only loses values, so a block is queued at most once for each.
        while let Some(block) = queue.pop_front() {
            is_queued[block] = false;
            let mut state = states[block].clone().unwrap_or_default();
            state.run(steps, &blocks[block], &mut Addresses::default());
            for next in blocks[block].successors().filter(|&next| search.is_one_tree(block, next)) {
                if state.join_into(&mut states[next]) && !is_queued[next] {
                    is_queued[next] = true;
                    queue.push_back(next);
                }
            }
        }
    }
    let mut found = Addresses::default();
    for (block, state) in blocks.iter().zip(states) {
        state.unwrap_or_default().run(steps, block, &mut found);
    }
    found
}

impl State {
    /// Keeps in `other` only what this agrees with, and returns whether that changed it.
    fn join_into(&self, other: &mut Option<State>) -> bool {
        let Some(State(values)) = other else {
            *other = Some(self.clone());
            return true;
        };
        let count = values.len();
        values.retain(|value| self.0.contains(value));
        values.len() < count
    }

    fn run(&mut self, steps: &Steps, block: &Block, found: &mut Addresses) {
        for index in block.steps.clone() {
            let step = &steps.list[index];
            if self.0.is_empty() && !matches!(step.operation, Operation::GetPc | Operation::AddPc) {
                continue;
            }
            if matches!(step.flow, Flow::Jump | Flow::Call) {
                let operand = self.operand(steps, index, u8::from(step.flow == Flow::Call));
                found.operands.extend(operand.map(|known| (index, known)));
                // LLVM may take the return address's register for a long jump, and not restore it.
                // The next jump through that is still meant as a return.
                if step.flow == Flow::Jump && steps.register(index, 0) == Some(LINK_REGISTER) {
                    self.set(Place::whole(LINK_REGISTER), None);
                }
            }
            let result = self.evaluate(steps, index, found);
            for access in steps.accesses(step) {
                // A register with spills in its lanes is itself saved and restored whole.
                if access.role.writes() && !access.first.is_per_lane() {
                    self.0.retain(|(place, _)| !access.indices().contains(&place.register.index()));
                }
            }
            if let Some((place, known)) = result {
                self.set(place, known);
            }
        }
    }

    /// The place that a step writes, if it may hold an address, and what it then holds.
    fn evaluate(
        &self,
        steps: &Steps,
        index: usize,
        found: &mut Addresses,
    ) -> Option<(Place, Option<Known>)> {
        let known = match steps.list[index].operation {
            Operation::GetPc => Known::Pc(index),
            Operation::Move | Operation::ReadLane | Operation::WriteLane => {
                let [to, from] = Place::of_copy(steps, index)?;
                return Some((to, self.get(from)));
            }
            Operation::Add | Operation::Subtract => self.sum(steps, index, found)?,
            Operation::AddPc => {
                let target = Target::Address(
                    steps.end(index).wrapping_add_signed(steps.constant(index, 0)?),
                );
                found.references.push(Reference { get_pc: index, low: index, high: None, target });
                found.operands.insert(index, Known::Address(target));
                return None;
            }
            // Code that tests the sign of a distance comes here only if it is negative.
            Operation::Absolute => match self.operand(steps, index, 1)? {
                Known::Constant(value @ ..0) => Known::Constant(value.wrapping_neg()),
                _ => return None,
            },
            Operation::LoadPointer => match self.operand(steps, index, 1)? {
                Known::Address(Target::Address(address)) => {
                    let offset = steps
                        .constant(index, 2)
                        .or(steps.register(index, 2).is_none().then_some(0))?;
                    Known::Address(Target::StoredAt(address.wrapping_add_signed(offset)))
                }
                relocated @ Known::Address(Target::Relocated(_)) => relocated,
                _ => return None,
            },
            _ => return None,
        };
        Some((Place::whole(steps.register(index, 0)?), Some(known)))
    }

    fn sum(&self, steps: &Steps, index: usize, found: &mut Addresses) -> Option<Known> {
        // Nothing else is of interest, and constants would crowd the addresses out.
        if !self.0.iter().any(|(_, known)| matches!(known, Known::Pc(_))) {
            return None;
        }
        let is_addition = steps.list[index].operation == Operation::Add;
        let operand = |operand| {
            self.operand(steps, index, operand)
                .or_else(|| steps.constant(index, operand).map(Known::Constant))
        };
        let (get_pc, distance) = match (operand(1)?, operand(2)?) {
            (Known::Pc(step), Known::Constant(value)) if !is_addition => {
                (step, value.wrapping_neg())
            }
            _ if !is_addition => return None,
            (Known::Pc(step), Known::Constant(value))
            | (Known::Constant(value), Known::Pc(step)) => (step, value),
            (Known::Constant(one), Known::Constant(other)) => {
                return Some(Known::Constant(one.wrapping_add(other)));
            }
            _ => return None,
        };
        let target = if has_empty_literal(steps, index) {
            Target::Relocated(steps.address(index).wrapping_add(WORD_SIZE as u64))
        } else {
            Target::Address(steps.end(get_pc).wrapping_add_signed(distance))
        };
        let is_whole = steps.operand(index, 0).is_some_and(|sum| sum.count == 2);
        let mut later = (index + 1..steps.list.len()).take(CARRY_DISTANCE);
        let high =
            later.find(|&later| !is_whole && steps.list[later].operation == Operation::Carry);
        found.references.push(Reference { get_pc, low: index, high, target });
        Some(Known::Address(target))
    }

    fn operand(&self, steps: &Steps, index: usize, operand: u8) -> Option<Known> {
        self.get(Place::whole(steps.register(index, operand)?))
    }

    fn get(&self, wanted: Place) -> Option<Known> {
        self.0.iter().find(|(place, _)| *place == wanted).map(|(_, known)| *known)
    }

    fn set(&mut self, place: Place, known: Option<Known>) {
        self.0.retain(|(other, _)| *other != place);
        self.0.extend(known.map(|known| (place, known)));
        if self.0.len() > MOST_VALUES {
            self.0.remove(0);
        }
    }
}

/// A zero needs no literal, so such a one is there for a relocation to fill.
fn has_empty_literal(steps: &Steps, index: usize) -> bool {
    steps.instruction(index).is_some_and(|instruction| {
        instruction.operands().any(|operand| {
            matches!(
                operand.value,
                Value::Constant(Constant::Literal(0, _) | Constant::Literal64(0, _))
            )
        })
    })
}
