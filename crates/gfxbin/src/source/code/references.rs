//! The addresses that code makes from the program counter, as expressions.
//!
//! The graph finds the sums of the counter and a constant. What is proved here is that the code has
//! no other use for the counter, and jumps to no other sum.

use foldhash::HashSet;
use gfxbin_isa::{Class, Constant, Flow, Instruction, RegisterId, Value};

use super::uses::{self, Walker};
use super::{AroundLiteral, Scanner, WORD};
use crate::code::{Graph, Reference, Target};
use crate::code_object::builder::RelocationKind;
use crate::source::Doubt;
use crate::source::expression::{Counter, Expression, Form, Referent};
use crate::source::sections::Place;
use crate::source::symbols::Scope;

/// How many instructions before a sum its constant is looked for.
const CONSTANT_DISTANCE: usize = 16;

/// The instruction that holds the constant of a sum.
#[derive(Clone, Copy)]
struct Carrier {
    step: usize,
    /// The literal, if there is one.
    value: i64,
    /// A second constant that it adds. Tensile writes `s_add_i32 s4, label, 4`.
    extra: i64,
}

/// A [`Carrier`] whose constant is known to be a distance from this counter.
#[derive(PartialEq, Eq, Hash)]
struct Proof {
    get_pc: usize,
    carrier: usize,
}

impl Scanner<'_, '_> {
    pub(super) fn follow_addresses(&mut self, graph: &Graph) {
        let mut walker = Walker::new(graph);
        let mut proofs = HashSet::default();
        for reference in graph.references() {
            if let Some(carrier) = carrier_of(graph, reference.low)
                && self.lift(graph, reference, carrier, &mut walker).is_some()
            {
                proofs.insert(Proof { get_pc: reference.get_pc, carrier: carrier.step });
            }
        }

        let mut sums = HashSet::default();
        for offset in std::mem::take(&mut self.counters) {
            let is_followed = graph.step_at(offset).is_some_and(|get_pc| {
                // `s_add_pc_i64` is its own sum.
                if graph.steps()[get_pc].flow != Flow::Next {
                    return proofs.contains(&Proof { get_pc, carrier: get_pc });
                }
                walker.readers(get_pc).is_some_and(|readers| {
                    readers.into_iter().all(|reader| {
                        let proof = carrier_of(graph, reader)
                            .map(|carrier| Proof { get_pc, carrier: carrier.step });
                        let is_sum = proof.is_some_and(|proof| proofs.contains(&proof));
                        sums.extend(is_sum.then_some(reader));
                        is_sum || graph.steps()[reader].flow != Flow::Next
                    })
                })
            });
            if !is_followed {
                self.doubt(offset, Doubt::ProgramCounter);
            }
        }
        // The return address of a call is a program counter too.
        for call in graph.calls().iter().filter(|call| !call.is_tail) {
            if let Target::Address(address) = call.target
                && let Some(callee) = graph.step_at(address)
                && walker.is_used_as_base(call.step, callee)
            {
                self.doubt(graph.address(call.step), Doubt::ProgramCounter);
            }
        }
        if let Some(jump) = uses::computed_jump(graph, &sums) {
            self.doubt(graph.address(jump), Doubt::ComputedJump);
        }
    }

    /// Makes the constants of one sum follow its target, or pins that. `None` if neither is sure.
    fn lift(
        &mut self,
        graph: &Graph,
        reference: &Reference,
        carrier: Carrier,
        walker: &mut Walker,
    ) -> Option<()> {
        let size = graph.steps().get(reference.get_pc)?.size;
        let counter = Counter { place: self.place(graph.address(reference.get_pc)), size };
        let high = reference.high.filter(|&high| is_upper_half(graph, reference.low, high));
        if self.rebase(graph.address(carrier.step), counter, carrier.extra).is_some() {
            high.and_then(|high| self.rebase(graph.address(high), counter, 0));
            return Some(());
        }

        let is_direct = carrier.step == reference.low;
        let is_reversed =
            is_direct && graph.instruction(reference.low)?.mnemonic().starts_with("s_sub");
        let constant = carrier.value.wrapping_add(carrier.extra);
        let from_end = if is_reversed { constant.wrapping_neg() } else { constant };
        let distance = from_end.wrapping_add(size.into());
        let offset = counter.place.offset.wrapping_add_signed(distance);
        if matches!(reference.target, Target::Address(found) if found != offset) {
            return None;
        }
        let target = self.input.sections.reach(counter.place, distance)?;
        if self.is_unnamed_code(target) && walker.is_used_as_base(reference.low, reference.low + 1)
        {
            return None;
        }

        let lower =
            Half { step: carrier.step, addend: carrier.extra.wrapping_neg(), is_upper: false };
        let upper = high.filter(|_| is_direct).map(|step| Half { step, addend: 0, is_upper: true });
        if let Some(upper) = &upper
            && constants(&graph.instruction(upper.step)?).ne([constant >> 32])
        {
            return None;
        }
        let sum = Sum { counter, target, is_reversed };
        // The lower half needs its label even if the upper one then fails.
        self.anchors.push(counter.place.offset);
        match self.expression(graph, &sum, &lower) {
            Some(value) => self.set_literal(graph.address(lower.step), value)?,
            None => self.pin_target(counter.place.offset, target, distance),
        }
        // An inline 0 or -1 can stay: it is only the distance's sign.
        if let Some(upper) = upper
            && let Some(value) = self.expression(graph, &sum, &upper)
        {
            self.set_literal(graph.address(upper.step), value)?;
        }
        Some(())
    }

    /// Makes the relocation of an instruction's literal, if it has one, count from `counter`.
    fn rebase(&mut self, offset: u64, counter: Counter, extra: i64) -> Option<()> {
        let relocation = self.input.relocations.at(self.place(offset + WORD))?;
        let literal = self.literals.get_mut(&offset)?;
        if relocation.is_relative() {
            *literal = relocation.expression_from(counter, extra, self.input);
            self.anchors.push(counter.place.offset);
        }
        Some(())
    }

    /// `None` if the constant is inline, or no expression gives it.
    fn expression(&self, graph: &Graph, sum: &Sum, half: &Half) -> Option<Expression> {
        let Sum { counter, target, is_reversed } = *sum;
        let text = AroundLiteral::of(&graph.instruction(half.step)?, &self.encoder)?;
        let kind = match text.instruction_size - WORD {
            8 => RelocationKind::Rel64,
            _ if half.is_upper => RelocationKind::Rel32Hi,
            _ => RelocationKind::Rel32Lo,
        };
        let form = if target.section == counter.place.section {
            Form::Distance { counter, is_reversed, is_upper_half: half.is_upper }
        } else if is_reversed {
            return None;
        } else {
            Form::Relocated { kind, counter: Some(counter) }
        };
        Some(Expression {
            referent: Referent::Place(target, Scope::Any),
            addend: half.addend,
            form,
        })
    }

    /// `None` if another sum has given the literal another meaning.
    fn set_literal(&mut self, offset: u64, value: Expression) -> Option<()> {
        (*self.literals.entry(offset).or_insert(value) == value).then_some(())
    }

    /// Whether a place is among instructions, and is no variable.
    fn is_unnamed_code(&self, place: Place) -> bool {
        let symbol = self.input.symbols.at(place, Scope::Any);
        self.input.sections.list[place.section].is_code()
            && symbol.is_none_or(|symbol| symbol.record.kind != object::elf::STT_OBJECT)
    }
}

struct Sum {
    counter: Counter,
    target: Place,
    is_reversed: bool,
}

/// One of the two constants of a [`Sum`].
struct Half {
    step: usize,
    addend: i64,
    is_upper: bool,
}

fn is_upper_half(graph: &Graph, low: usize, high: usize) -> bool {
    let index = |step| uses::destination(graph, step).map(RegisterId::index);
    index(low).is_some_and(|low| index(high) == Some(low + 1))
}

/// Where the constant is that the addition or subtraction at `sum` takes.
fn carrier_of(graph: &Graph, sum: usize) -> Option<Carrier> {
    let instruction = graph.instruction(sum)?;
    let mnemonic = instruction.mnemonic();
    let is_sum = mnemonic.starts_with("s_add") || mnemonic.starts_with("s_sub");
    if !is_sum || !matches!(instruction.class(), Class::Scalar | Class::Branch) {
        return None;
    }
    if let Some(value) = constants(&instruction).next() {
        return Some(Carrier { step: sum, value, extra: 0 });
    }
    uses::sources(graph, sum).find_map(|source| earlier_constant(graph, sum, source.first))
}

/// The sum of two constants that `register` gets shortly before `step`, perhaps without its sign.
fn earlier_constant(graph: &Graph, step: usize, mut register: RegisterId) -> Option<Carrier> {
    for step in (0..step).rev().take(CONSTANT_DISTANCE) {
        if !uses::writes(graph, step, register) {
            continue;
        }
        let instruction = graph.instruction(step)?;
        if instruction.mnemonic() == "s_abs_i32" {
            register = uses::sources(graph, step).next()?.first;
            continue;
        }
        let [first, second] = Vec::from_iter(constants(&instruction))[..] else { return None };
        let literal = instruction.words().get(1).map(|&word| i64::from(word as i32));
        let [value, extra] =
            if literal == Some(second) { [second, first] } else { [first, second] };
        return instruction.mnemonic().starts_with("s_add").then_some(Carrier {
            step,
            value,
            extra,
        });
    }
    None
}

fn constants(instruction: &Instruction) -> impl Iterator<Item = i64> {
    instruction.operands().filter_map(|operand| match operand.value {
        Value::Constant(Constant::Integer(value)) => Some(value.into()),
        Value::Constant(Constant::Literal(value, _)) => Some((value as i32).into()),
        Value::Constant(Constant::Literal64(value, _)) => Some(value as i64),
        _ => None,
    })
}
