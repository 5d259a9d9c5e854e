//! Words that are no instruction, branches that lead nowhere, and jumps that cannot be followed.

use std::cell::LazyCell;
use std::mem::replace;

use gfxbin_isa::{Access, Family, Flow};

use super::fault::{Fault, quote};
use super::{is_reachable, is_trap, known_steps};
use crate::analysis::verify::Check;
use crate::code::{
    Block, Call, Callee, Exit, Graph, LINK_REGISTER, Program, Target, Unresolved, UnresolvedKind,
};
use crate::code_object::CodeObject;

/// Zero, `s_nop 0` and `s_code_end`, which fill the room between functions.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

pub(super) fn check(graph: &Graph, program: &Program, object: &CodeObject) -> Vec<Fault> {
    let mut faults = Vec::new();
    for block in graph.blocks().iter().filter(|block| block.is_reachable) {
        let known = known_steps(graph, block);
        if known != block.steps {
            faults.push(not_an_instruction(graph, known.end));
            continue;
        }
        faults.extend(match block.exit {
            Some(Exit::Unknown) => branch_into_instruction(graph, block.last()),
            Some(Exit::FallsOff) => missing_end(graph, block, program),
            _ => None,
        });
    }
    let calls = graph.calls().iter().filter(|call| is_reachable(graph, call.step));
    faults.extend(calls.filter_map(|call| leads_nowhere(graph, call, program, object)));
    faults.extend(not_followed(graph));
    faults.extend(lost_returns(graph));
    faults
}

/// Every function is checked in its own right, so an unknown address matters if it may be in this one.
/// In a device function whose code is all reached, a jump to one is a return or a tail call.
fn not_followed(graph: &Graph) -> Option<Fault> {
    let has_unreached_code = LazyCell::new(|| has_unreached_code(graph));
    let matters = |unresolved: &&Unresolved| match unresolved.kind {
        UnresolvedKind::IndirectJump => graph.function().is_kernel || *has_unreached_code,
        UnresolvedKind::IndirectCall => *has_unreached_code,
        _ => false,
    };
    let mut reachable = graph.unresolved().iter().filter(|it| is_reachable(graph, it.step));
    let step = reachable.find(matters)?.step;
    let what = "leads to an address that is not known, so the code behind it was not checked";
    Some(Fault::new(Check::Input.note("unknown address"), graph, step, what))
}

fn has_unreached_code(graph: &Graph) -> bool {
    let unreached = graph.blocks().iter().filter(|block| !block.is_reachable);
    unreached.flat_map(|block| block.steps.clone()).any(|step| !is_padding(word_of(graph, step)))
}

/// The returns whose register still has the address of a long jump. LLVM can write such code for a
/// function that is too large for its branches.
fn lost_returns(graph: &Graph) -> Vec<Fault> {
    let blocks = graph.blocks();
    let has_link = |access: &Access| access.indices().contains(&LINK_REGISTER.index());
    let jumps_through_link = |block: &Block| {
        graph.steps()[block.last()].flow == Flow::Jump
            && graph.accesses(block.last()).iter().any(has_link)
    };
    let mut faults = Vec::new();
    let mut is_seen = vec![false; blocks.len()];
    for jump in blocks.iter().filter(|block| block.is_reachable && jumps_through_link(block)) {
        let mut pending = Vec::from_iter(jump.taken);
        while let Some(index) = pending.pop() {
            let block = &blocks[index];
            let mut accesses = block.steps.clone().flat_map(|step| graph.accesses(step));
            if replace(&mut is_seen[index], true)
                || accesses.any(|access| access.role.writes() && has_link(access))
            {
                continue;
            }
            pending.extend(block.successors());
            if block.exit == Some(Exit::Return) && jumps_through_link(block) {
                let what = format_args!(
                    "has lost its return address to the long jump {}; give that other registers",
                    quote(graph, jump.last()),
                );
                let rule = Check::Instruction.error("return address");
                faults.push(Fault::new(rule, graph, block.last(), what).after(graph, jump.last()));
            }
        }
    }
    faults
}

fn not_an_instruction(graph: &Graph, step: usize) -> Fault {
    let word = word_of(graph, step).unwrap_or_default();
    let gpu = graph.function().processor().map_or("its GPU", |gpu| gpu.name);
    let what = format_args!(
        "is {word:#010x}, which is no instruction of {gpu}; replace it, or branch past it"
    );
    Fault::new(Check::Instruction.error("no instruction"), graph, step, what)
}

fn branch_into_instruction(graph: &Graph, step: usize) -> Option<Fault> {
    let target = graph.instruction(step)?.branch_target(graph.address(step))?;
    let longest = 5 * size_of::<u32>() as u64;
    let around = (1..longest).find_map(|back| graph.step_at(target.wrapping_sub(back)))?;
    // Data that the code branches past can look like the start of a long instruction.
    is_reachable(graph, around).then(|| {
        let around = quote(graph, around);
        let what = format_args!("leads to {target:#x}, inside {around}; branch to a label");
        Fault::new(Check::Instruction.error("into an instruction"), graph, step, what)
    })
}

/// A compiler puts nothing where it knows that control never gets to. So this speaks only of code
/// that runs into padding, or that has no other way to end.
fn missing_end(graph: &Graph, block: &Block, program: &Program) -> Option<Fault> {
    let steps = graph.steps();
    let last = (0..steps.len()).rfind(|&step| !is_padding(word_of(graph, step)))?;
    let is_padded = last < block.last();
    let has_other_exit = graph.blocks().iter().any(|other| other.exit.is_some() && other != block);
    let has_other_end = has_other_exit && can_leave(graph);
    let may_stop = block.steps.clone().any(|it| steps[it].flow == Flow::Call || is_trap(graph, it));
    let following = program.callee(graph.function(), Target::Address(end_of(graph)));
    let runs_into_function = matches!(following, Callee::Function(_)) && !is_padded;
    if may_stop || runs_into_function || is_only_a_prologue(graph) || (has_other_end && !is_padded)
    {
        return None;
    }
    let end = if graph.function().is_kernel { "`s_endpgm`" } else { "a return" };
    let what = format_args!("is the last instruction, and control runs on past it; add {end}");
    Some(Fault::new(Check::Instruction.error("no end"), graph, last, what))
}

/// Whether any instruction can end or leave the function, other than by branching to its very end.
fn can_leave(graph: &Graph) -> bool {
    let leaves = |step: usize| {
        matches!(graph.steps()[step].flow, Flow::End | Flow::Jump) || is_trap(graph, step)
    };
    graph.real_calls().next().is_some() || (0..graph.steps().len()).any(leaves)
}

/// From gfx125 on, even a kernel that is never run starts by setting the wave's mode.
fn is_only_a_prologue(graph: &Graph) -> bool {
    let mut accesses = (0..graph.steps().len()).flat_map(|step| graph.accesses(step));
    graph.function().processor().is_some_and(|gpu| gpu.family >= Family::Gfx125)
        && !accesses.any(|access| access.role.writes() && access.first.is_per_lane())
}

fn leads_nowhere(
    graph: &Graph,
    call: &Call,
    program: &Program,
    object: &CodeObject,
) -> Option<Fault> {
    let Target::Address(target) = call.target else { return None };
    let function = graph.function();
    // A compiler's block that is never reached is empty, and may be the last.
    if target == end_of(graph) || program.callee(function, call.target) != Callee::Nowhere {
        return None;
    }
    // Stripping leaves functions with no symbol.
    let word = word_in_code(object, function.place_of(target));
    (word.is_none() || is_padding(word)).then(|| {
        let what = format_args!("leads to {target:#x}, where there is no code; branch to a label");
        Fault::new(Check::Instruction.error("nowhere"), graph, call.step, what)
    })
}

fn end_of(graph: &Graph) -> u64 {
    let function = graph.function();
    function.address.wrapping_add(function.bytes.len() as u64)
}

fn is_padding(word: Option<u32>) -> bool {
    word.is_some_and(|word| PADDING.contains(&word))
}

fn word_of(graph: &Graph, step: usize) -> Option<u32> {
    let function = graph.function();
    word_at(function.bytes, graph.address(step).wrapping_sub(function.address))
}

fn word_in_code(object: &CodeObject, place: u64) -> Option<u32> {
    object.sections().iter().filter(|section| section.is_executable()).find_map(|section| {
        let start = object.place_of(section.address, section.span.offset);
        word_at(object.bytes_in(section.span)?, place.checked_sub(start)?)
    })
}

fn word_at(bytes: &[u8], offset: u64) -> Option<u32> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    rest.first_chunk().copied().map(u32::from_le_bytes)
}
