//! Registers that are used, or overwritten, before their load was waited for.
//!
//! The loads that may be under way flow forward through the graph until nothing changes. After a
//! fault, the analysis goes on as if the missing wait were there, so each fault needs its own fix.

mod loads;

use std::collections::{BTreeMap, BTreeSet};

use gfxbin_isa::{
    Access, Class, Constant, Counter, Event, Family, Flow, Instruction, Processor, Raise,
    RegisterId, Value,
};

use super::fault::{Fault, quote, shared_register};
use super::{is_trap, known_steps};
use crate::analysis::verify::Check;
use crate::base::limits;
use crate::code::{Block, Exit, Graph};
use loads::{Load, Loads};

pub(super) fn covers(gpu: &Processor) -> bool {
    (Family::Gfx8..=Family::Gfx125).contains(&gpu.family)
}

/// `has_lds` says whether a flat address may be in the LDS.
pub(super) fn check(graph: &Graph, family: Family, has_lds: bool) -> Vec<Fault> {
    // Before gfx9, global memory is reached by flat instructions too, and nearly all do that.
    let has_lds = has_lds && family > Family::Gfx8;
    let mut analysis = Analysis { graph, family, has_lds, missing: BTreeMap::new(), work: 0 };
    let is_complete = analysis.run();
    let missing = analysis.missing.iter();
    let mut faults = Vec::from_iter(missing.map(|(&step, wait)| wait.fault(graph, step, family)));
    if !is_complete {
        let what = "starts code whose waits were not all checked: too many loads are under way";
        faults.push(Fault::new(Check::Input.note("too many loads"), graph, 0, what));
    }
    faults
}

struct Analysis<'a> {
    graph: &'a Graph<'a>,
    family: Family,
    has_lds: bool,
    /// By the step that it must come before.
    missing: BTreeMap<usize, MissingWait>,
    /// How many loads have been carried from one block to another.
    work: usize,
}

struct MissingWait {
    /// The latest of the loads.
    load: Load,
    register: RegisterId,
    verb: &'static str,
    counts: BTreeMap<Counter, u8>,
}

impl Analysis<'_> {
    /// Returns false if it gave up.
    fn run(&mut self) -> bool {
        let graph = self.graph;
        let blocks = graph.blocks();
        let order = graph.reverse_postorder();
        let mut positions = vec![0; blocks.len()];
        for (position, &block) in order.iter().enumerate() {
            positions[block] = position;
        }
        let allowance = limits::CARRIED_LOADS * graph.steps().len().max(1 << 14);
        let mut at_starts = vec![Loads::default(); blocks.len()];
        let mut outdated =
            BTreeSet::from_iter((0..order.len()).filter(|&it| blocks[order[it]].is_reachable));
        let mut loads = Loads::default();
        let mut position = 0;
        // Whole sweeps, since going back at each loop's end would repeat the code before it.
        while let Some(&next) = outdated.range(position..).next().or(outdated.first()) {
            position = next;
            outdated.remove(&position);
            let block = &blocks[order[position]];
            loads.clear();
            loads.merge(&at_starts[order[position]]);
            self.pass_through(block, &mut loads);

            let ends_in_call = graph.steps()[block.last()].flow == Flow::Call;
            for successor in block.successors() {
                let is_after_call = ends_in_call && block.taken != Some(successor);
                if !is_after_call && at_starts[successor].merge(&loads) {
                    outdated.insert(positions[successor]);
                }
            }
            self.work += block.steps.len() + loads.as_slice().len();
            if self.work > allowance {
                return false;
            }
        }
        true
    }

    fn pass_through(&mut self, block: &Block, loads: &mut Loads) {
        let known = known_steps(self.graph, block);
        for step in known.clone() {
            self.execute(step, loads);
            // By the calling convention, a function waits for everything as it starts and ends.
            let is_subroutine = step == block.last() && block.taken.is_some();
            if self.graph.steps()[step].flow == Flow::Call && !is_subroutine {
                loads.clear();
            }
        }
        if known != block.steps {
            loads.clear();
        }
        if block.exit == Some(Exit::Return) && !loads.is_empty() && self.keeps_the_convention() {
            for load in loads.as_slice() {
                self.record(block.last(), load, load.destination.first, "returns");
            }
        }
    }

    /// Hand-written functions may leave it to their callers to wait.
    fn keeps_the_convention(&self) -> bool {
        let first = self.graph.instruction(0).filter(|_| !self.graph.function().is_kernel);
        first.is_some_and(|first| first.waits().any(|wait| wait.count == 0))
    }

    fn execute(&mut self, step: usize, loads: &mut Loads) {
        let graph = self.graph;
        let Some(class) = graph.steps()[step].class else { return };
        let is_request = matches!(class, Class::Memory | Class::Lds | Class::Scratch)
            // Some scalar instructions get their result from a message.
            || (class == Class::Scalar && self.family >= Family::Rdna3)
            // Before that, the clocks are scalar memory, whose encoding has two words.
            || (class == Class::Scalar && graph.steps()[step].size > 4)
            // Some barriers answer in SCC.
            || (class == Class::Wait && !graph.accesses(step).is_empty());
        if !loads.is_empty() {
            if may_wait(class, loads) {
                let waits = graph.instruction(step).into_iter().flat_map(|it| it.waits());
                waits.for_each(|wait| loads.wait(wait));
                loads.finish(|load| self.is_answered_by_barrier(load, step));
            }
            self.check_accesses(step, loads);
            if matches!(class, Class::Scalar | Class::Branch) && is_trap(graph, step) {
                loads.clear();
            }
        }
        if is_request && let Some(instruction) = graph.instruction(step) {
            self.issue(step, &instruction, loads);
        }
    }

    /// A wait at a barrier also waits for the SCC of the signal to that barrier. One that M0 names
    /// may be any.
    fn is_answered_by_barrier(&self, load: &Load, step: usize) -> bool {
        if load.destination.first != RegisterId::SCC {
            return false;
        }
        let signal = self.graph.instruction(load.step as usize);
        signal.zip(self.graph.instruction(step)).is_some_and(|(signal, wait)| {
            signal.mnemonic() == "s_barrier_signal_isfirst"
                && wait.mnemonic() == "s_barrier_wait"
                && barrier_of(&signal).is_none_or(|barrier| Some(barrier) == barrier_of(&wait))
        })
    }

    /// What an instruction raises here. Where there is no LDS, a flat one is vector memory alone.
    fn raises(&self, instruction: &Instruction) -> impl Iterator<Item = Raise> + use<> {
        let is_global = !self.has_lds && instruction.encoding() == "flat";
        instruction.raises().filter_map(move |mut raise| {
            raise.is_in_order |= is_global;
            (!is_global || raise.event != Event::Lds).then_some(raise)
        })
    }

    fn issue(&self, step: usize, instruction: &Instruction, loads: &mut Loads) {
        // ROCm 4.0 counts a flat request of gfx8 among those to the LDS, wherever it goes.
        if self.family == Family::Gfx8 && instruction.encoding() == "flat" {
            for mut raise in instruction.raises().filter(|raise| raise.event == Event::Lds) {
                raise.is_in_order = true;
                loads.follow_with(raise, self.family);
            }
        }
        for raise in self.raises(instruction) {
            loads.follow_with(raise, self.family);
            for access in self.graph.accesses(step) {
                let is_result = access.operand.is_some() || access.first == RegisterId::SCC;
                if access.role.writes() && is_result {
                    loads.add(Load {
                        step: step as u32,
                        destination: *access,
                        raise,
                        followers: 0,
                        age: 0,
                    });
                }
            }
        }
    }

    fn check_accesses(&mut self, step: usize, loads: &mut Loads) {
        let mut is_missing = false;
        for access in self.graph.accesses(step) {
            for load in loads.as_slice().iter().filter(|load| load.is_touched_by(access)) {
                if !self.is_harmless(step, access, load)
                    && let Some(register) = shared_register(access, &load.destination)
                {
                    let verb = if access.role.reads() { "reads" } else { "overwrites" };
                    self.record(step, load, register, verb);
                    is_missing = true;
                }
            }
        }
        if is_missing {
            for (&counter, &count) in &self.missing[&step].counts {
                loads.wait_for(counter, count.into());
            }
        }
    }

    /// Whether an access to the register of a load that is under way is no fault, or may be none.
    fn is_harmless(&self, step: usize, access: &Access, load: &Load) -> bool {
        let Some(instruction) = self.graph.instruction(step) else { return true };
        // A flat load may go through either of its queues.
        let is_queued_behind = || {
            let mut raises = self.raises(&instruction).peekable();
            raises.peek().is_some() && raises.all(|raise| load.writes_before(raise, self.family))
        };
        // From gfx11 on the halves are registers of their own, and not every form names its half.
        let may_use_other_half = self.family >= Family::Rdna3
            && load.destination.half.is_some()
            && access.half.is_none()
            && ["16", "_b8"].iter().any(|width| instruction.mnemonic().contains(width));
        access.is_indexed || may_use_other_half || (!access.role.reads() && is_queued_behind())
    }

    fn record(&mut self, step: usize, load: &Load, register: RegisterId, verb: &'static str) {
        let found = MissingWait { load: *load, register, verb, counts: BTreeMap::new() };
        let missing = self.missing.entry(step).or_insert(found);
        if load.followers < missing.load.followers {
            missing.load = *load;
            missing.register = register;
            missing.verb = verb;
        }
        let count = missing.counts.entry(load.raise.counter).or_insert(u8::MAX);
        *count = load.followers.min(*count);
    }
}

fn barrier_of(instruction: &Instruction) -> Option<i16> {
    match instruction.operands().next()?.value {
        Value::Constant(Constant::Integer(number)) => Some(number as i16),
        Value::Field(field) => Some(field.value() as i16),
        _ => None,
    }
}

/// An interpolation has a wait for its parameters built in.
fn may_wait(class: Class, loads: &Loads) -> bool {
    let is_parameter = |load: &Load| load.raise.event == Event::Parameter;
    class == Class::Wait || (class == Class::Vector && loads.as_slice().iter().any(is_parameter))
}

impl MissingWait {
    fn fault(&self, graph: &Graph, step: usize, family: Family) -> Fault {
        let Self { register, verb, .. } = self;
        let load = self.load.step as usize;
        let what = format_args!(
            "{verb} {register} before {} has loaded it; put {} before it",
            quote(graph, load),
            self.instructions(family),
        );
        Fault::new(Check::Wait.error("missing"), graph, step, what).after(graph, load)
    }

    fn instructions(&self, family: Family) -> String {
        let counts = self.counts.iter().map(|(counter, count)| (counter.name(), count));
        if family >= Family::Rdna4 {
            let waits = counts.map(|(name, count)| format!("`s_wait_{name} {count:#x}`"));
            return Vec::from_iter(waits).join(" and ");
        }
        let operands = counts.map(|(name, count)| format!(" {name}({count})"));
        format!("`s_waitcnt{}`", String::from_iter(operands))
    }
}
