//! The checks of the instructions.
//!
//! `waits`, `hazards` and `control` look at one function's graph at a time. `registers` needs those
//! of a kernel's callees too.

mod control;
mod fault;
mod hazards;
mod registers;
mod waits;

use std::mem::{replace, take};
use std::ops::Range;

use gfxbin_isa::{Family, Processor};

use super::cores::Cores;
use super::log::Log;
use super::{Check, Severity};
use crate::base::{Result, parallel};
use crate::code::{Block, Callee, Function, Graph, Program};
use crate::code_object::descriptor::{Descriptor, Field};
use crate::code_object::{CodeObject, Kernel};
use crate::image::KernelFilter;
use fault::Fault;
use hazards::Hazards;
use registers::Usage;

/// Checks the functions that `filter` keeps, and all that they call.
pub(super) fn check(
    object: &CodeObject,
    kernels: &[Kernel],
    filter: &KernelFilter,
    cores: &Cores,
    log: &mut Log,
) -> Result<()> {
    let Some(functions) = log.readable(object.functions_of(kernels))? else { return Ok(()) };
    let sizes = functions.iter().map(|function| function.bytes.len() as u64);
    if log.readable(object.elf().check_reuse("functions", 0, sizes))?.is_none() {
        return Ok(());
    }
    let mut is_kept = Vec::from_iter(functions.iter().map(|it| filter.matches(&it.name)));
    let mut pending = Vec::from_iter((0..functions.len()).filter(|&index| is_kept[index]));
    if pending.is_empty() {
        return Ok(());
    }
    let Some(gpu) = covered_gpu(object, log) else { return Ok(()) };

    let program = Program::of(object, functions);
    let descriptors = descriptors(object, kernels, gpu);
    let checker = Checker {
        object,
        gpu,
        program: &program,
        descriptors: &descriptors,
        is_any_split: descriptors.iter().flatten().any(is_split),
        replay: xnack_severity(object),
        cores,
    };
    let mut usages = vec![Usage::default(); is_kept.len()];
    while !pending.is_empty() {
        for Checked { index, faults, usage } in checker.check_halves(&take(&mut pending))? {
            fault::report(&program.functions()[index], faults, log);
            pending.extend(usage.callees.iter().filter(|&&it| !replace(&mut is_kept[it], true)));
            usages[index] = usage;
        }
    }
    registers::check(program.functions(), &usages, &descriptors, log);
    Ok(())
}

/// What the checks of one code object's functions share.
struct Checker<'a, 'data> {
    object: &'a CodeObject<'data>,
    gpu: &'static Processor,
    program: &'a Program<'data>,
    descriptors: &'a [Option<Descriptor>],
    is_any_split: bool,
    replay: Option<Severity>,
    cores: &'a Cores,
}

/// What came of checking the function with this index.
struct Checked {
    index: usize,
    faults: Vec<Fault>,
    usage: Usage,
}

impl Checker<'_, '_> {
    /// A library may be a single image, so much code is halved again and again, for any idle core.
    fn check_halves(&self, indices: &[usize]) -> Result<Vec<Checked>> {
        let sizes = indices.iter().map(|&index| self.program.functions()[index].bytes.len() as u64);
        let half = sizes.clone().sum::<u64>() / 2;
        if indices.len() < 2 || half < parallel::WORTH_A_THREAD {
            return self.check_all(indices);
        }
        let totals = sizes.scan(0, |total, size| Some(replace(total, *total + size)));
        let middle = totals.take_while(|&before| before < half).count();
        let (front, back) = indices.split_at(middle.min(indices.len() - 1));
        let (front, back) = match self.cores.spare() {
            Some(lease) => parallel::join(
                half,
                || self.check_halves(front),
                move || {
                    let _lease = lease;
                    self.check_halves(back)
                },
            ),
            None => (self.check_halves(front), self.check_halves(back)),
        };
        Ok(front?.into_iter().chain(back?).collect())
    }

    fn check_all(&self, indices: &[usize]) -> Result<Vec<Checked>> {
        let mut hazards = Hazards::new(self.gpu, self.replay);
        let mut checked = Vec::with_capacity(indices.len());
        for &index in indices {
            let Some(graph) = self.program.functions()[index].graph()? else { continue };
            let mut faults = control::check(&graph, self.program, self.object);
            if waits::covers(self.gpu) {
                // A callee may be part of any kernel.
                let descriptor = self.descriptors.get(index).and_then(Option::as_ref);
                let has_lds = !descriptor.map_or(self.is_any_split, is_split);
                faults.extend(waits::check(&graph, self.gpu.family, has_lds));
            }
            if let Some(hazards) = &mut hazards {
                faults.extend(hazards.check(&graph));
            }
            let usage = Usage::of(&graph, callees(&graph, self.program));
            checked.push(Checked { index, faults, usage });
        }
        Ok(checked)
    }
}

/// The GPU, if its instructions are known. Logs what cannot be checked for it.
fn covered_gpu(object: &CodeObject, log: &mut Log) -> Option<&'static Processor> {
    let Some(gpu) = object.processor() else {
        let message = "the instructions were not checked: the GPU is not known";
        log.add(Check::Input.error("unknown GPU"), message);
        return None;
    };
    let is_decoded = gpu.family >= Family::Gfx8;
    let omitted = if !is_decoded {
        "the instructions"
    } else if !waits::covers(gpu) {
        "waits and wait states"
    } else if !hazards::covers(gpu) {
        "wait states"
    } else {
        return Some(gpu);
    };
    let message = format_args!("{omitted} were not checked: {gpu} is not covered");
    log.add(Check::Input.rule(Severity::error_if(!is_decoded), gpu.name), message);
    is_decoded.then_some(gpu)
}

/// Those of the first functions, which are the kernels. Damage to one has been reported before.
fn descriptors(
    object: &CodeObject,
    kernels: &[Kernel],
    gpu: &'static Processor,
) -> Vec<Option<Descriptor>> {
    let with_code = kernels.iter().filter(|it| Function::of_kernel(object, it, None).is_some());
    with_code.map(|kernel| object.descriptor(kernel.descriptor.as_ref()?, gpu).ok()).collect()
}

/// Whether a workgroup may be split among compute units, and so has no LDS.
fn is_split(descriptor: &Descriptor) -> bool {
    descriptor.get(Field::TgSplit) == 1
}

/// How much a fault matters that shows only with XNACK on; `None` if the code needs it off.
fn xnack_severity(object: &CodeObject) -> Option<Severity> {
    match object.target()?.xnack() {
        Some(true) => Some(Severity::Error),
        Some(false) => None,
        None => Some(Severity::Note),
    }
}

/// The functions that reachable code calls or branches to.
fn callees(graph: &Graph, program: &Program) -> Vec<usize> {
    let calls = graph.calls().iter().filter(|call| is_reachable(graph, call.step));
    let callees = calls.filter_map(|call| match program.callee(graph.function(), call.target) {
        Callee::Function(index) => Some(index),
        _ => None,
    });
    callees.collect()
}

/// The steps of a block before any word that is no instruction. What follows such a word may be
/// the rest of it, so nothing is said of that.
fn known_steps(graph: &Graph, block: &Block) -> Range<usize> {
    let unknown = block.steps.clone().find(|&step| graph.steps()[step].class.is_none());
    block.steps.start..unknown.unwrap_or(block.steps.end)
}

fn is_reachable(graph: &Graph, step: usize) -> bool {
    graph.blocks().get(graph.block_of(step)).is_some_and(|block| block.is_reachable)
}

/// Whether a step is `s_trap`. A compiler takes it that nothing runs after that, and lays out
/// unrelated code there.
fn is_trap(graph: &Graph, step: usize) -> bool {
    graph.instruction(step).is_some_and(|instruction| instruction.mnemonic() == "s_trap")
}
