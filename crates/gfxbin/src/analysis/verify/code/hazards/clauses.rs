//! Memory instructions in a row, which XNACK may replay together. None of them may then overwrite a
//! register that one of them reads.

use std::ops::Range;

use gfxbin_isa::RegisterId;

use super::kinds::{Kinds, SCALAR_MEMORY, VECTOR_MEMORY};
use crate::analysis::verify::code::fault::{Fault, quote, shared_register};
use crate::analysis::verify::{Check, Severity};
use crate::code::Graph;

/// How many instructions back LLVM looks. Its output has longer clauses that break the rule.
const LOOK_BACK: usize = 5;

pub(super) fn check(
    graph: &Graph,
    steps: Range<usize>,
    kinds: &[Kinds],
    severity: Severity,
    faults: &mut Vec<Fault>,
) {
    let memory_of = |step: usize| kinds[step] & (SCALAR_MEMORY | VECTOR_MEMORY);
    let mut start = steps.start;
    for step in steps {
        if memory_of(step) == 0 || memory_of(step) != memory_of(start) {
            start = step;
            continue;
        }
        let first = start.max(step.saturating_sub(LOOK_BACK));
        if let Some(fault) = conflict(graph, first, step, severity) {
            faults.push(fault);
            start = step;
        }
    }
}

/// What goes wrong if `step` joins the clause that starts at `first`.
fn conflict(graph: &Graph, first: usize, step: usize, severity: Severity) -> Option<Fault> {
    let is_load = |step| graph.accesses(step).iter().any(|access| access.role.writes());
    let first_load = (first..step).find(|&earlier| is_load(earlier))?;
    let (earlier, register) = (first..step)
        .find_map(|earlier| Some((earlier, overwritten(graph, earlier, step)?)))
        .or_else(|| Some((first_load, overwritten(graph, step, step)?)))
        .or_else(|| Some((first_load, overwritten(graph, first_load, first_load)?)))?;
    let what = format_args!(
        "is in one clause with {}, which XNACK may replay after {register} was overwritten; \
         put `s_nop 0` before it",
        quote(graph, earlier),
    );
    Some(
        Fault::new(Check::Hazard.rule(severity, "clause"), graph, step, what).after(graph, earlier),
    )
}

/// A source of `reader` that `writer` loads.
fn overwritten(graph: &Graph, reader: usize, writer: usize) -> Option<RegisterId> {
    let mut sources = graph.accesses(reader).iter().filter(|access| !access.role.writes());
    sources.find_map(|source| {
        let mut results = graph.accesses(writer).iter().filter(|access| access.role.writes());
        results.find_map(|result| shared_register(source, result))
    })
}
