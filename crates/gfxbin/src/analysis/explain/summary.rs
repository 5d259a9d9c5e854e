//! All that is said of one function.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use gfxbin_isa::RegisterId;
use serde::Serialize;

use super::tally::Tally;
use super::{LoopSummary, Owner, SpillCounts, Subject};
use crate::code::{Callee, Liveness, Mix, Spill, UnresolvedKind, register_ranges};
use crate::disasm::SourceLine;

/// The loops, the spills and the register pressure of one function, without those of its callees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Which function it is.
    #[serde(flatten)]
    pub owner: Owner,
    /// The name under which a store keeps the image.
    pub variant: Option<String>,
    /// False for a device function.
    pub is_kernel: bool,
    /// That of its first instruction; in a relocatable object, the offset in its section.
    pub address: u64,
    /// The count of its instructions.
    pub instructions: u64,
    /// Those by class.
    pub mix: Mix,
    /// The count of its basic blocks.
    pub blocks: u64,
    /// Each loop before those inside it, and otherwise by address.
    pub loops: Vec<LoopSummary>,
    /// Its spills, in loops or not.
    #[serde(flatten)]
    pub spills: SpillCounts,
    /// Those by source line and depth in loops, the deepest first, without the private data. It is
    /// empty if there are no lines.
    pub spill_lines: Vec<LineSpills>,
    /// The vector registers that a kernel's metadata states.
    pub vgprs: Option<u64>,
    /// The most that are live at once. As `vgprs` does, it includes the AGPRs from gfx90a on.
    pub peak_vgprs: u16,
    /// The AGPRs that are live there.
    pub peak_agprs: u16,
    /// The most scalar registers that are live at once, anywhere.
    pub peak_sgprs: u16,
    /// The first instruction before which `peak_vgprs` are live.
    pub peak_address: Option<u64>,
    /// Its source file.
    pub peak_file: Option<Arc<str>>,
    /// Its source line.
    pub peak_line: Option<u32>,
    /// The header of the innermost loop that it is in.
    pub peak_loop: Option<u64>,
    /// The registers that are live there, by the line that wrote them, the most first.
    pub peak_values: Vec<LineValues>,
    /// The functions that it calls, in the order of their first calls.
    pub callees: Vec<CalleeRow>,
    /// What could not be followed.
    pub unresolved: Vec<Unfollowed>,
}

/// The spills of one source line at one depth in loops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineSpills {
    /// The line.
    #[serde(flatten)]
    pub source: SourceLine,
    /// The count of the loops that they are in.
    pub depth: u32,
    /// How many it has.
    #[serde(flatten)]
    pub spills: SpillCounts,
}

/// The live registers whose values one source line made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineValues {
    /// The line's file; `None` without debug information, or for values that the function is given.
    pub file: Option<Arc<str>>,
    /// Its number.
    pub line: Option<u32>,
    /// Without a line, the mnemonic of the instructions that made them.
    pub mnemonic: Option<&'static str>,
    /// The first of the instructions; `None` for values that the function is given.
    pub address: Option<u64>,
    /// How many registers there are.
    pub count: usize,
    /// Their names, such as `v0 v[4:7]`.
    pub registers: String,
}

/// A function that another calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CalleeRow {
    /// The mangled name.
    pub name: Arc<str>,
    /// Whether it is in the same code object, and so has a row of its own.
    pub is_defined: bool,
    /// The count of the calls.
    pub calls: u64,
    /// The depth in loops of the deepest.
    pub depth: u32,
}

/// Instructions of one kind that could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unfollowed {
    /// What they are.
    pub kind: UnresolvedKind,
    /// Where the first is.
    pub address: u64,
    /// How many there are.
    pub count: u64,
}

impl Explanation {
    pub(super) fn of(subject: &Subject) -> Self {
        Self::with(subject, &subject.graph().liveness())
    }

    /// For a caller that has more use for the liveness.
    #[doc(hidden)]
    pub fn with(subject: &Subject, liveness: &Liveness) -> Self {
        let graph = subject.graph();
        let spills = graph.spills();
        let Tally { loops, whole } = Tally::of(subject, liveness, &spills);
        let peak = liveness.peak();
        let peak_source = peak.and_then(|step| subject.line(step));
        let peak_loop = peak.and_then(|step| graph.blocks()[graph.block_of(step)].innermost_loop);
        Self {
            owner: subject.owner(),
            variant: subject.code.image.variant().map(|variant| variant.name().to_owned()),
            is_kernel: graph.function().is_kernel,
            address: graph.function().address,
            instructions: whole.instructions,
            mix: whole.mix,
            blocks: whole.blocks,
            loops,
            spills: whole.spills,
            spill_lines: spills_by_line(subject, &spills),
            vgprs: subject.resources().and_then(|resources| resources.vgprs),
            peak_vgprs: whole.peak_vgprs,
            peak_agprs: peak.map_or(0, |step| liveness.pressure()[step].agprs),
            peak_sgprs: liveness.pressure().iter().map(|counts| counts.sgprs).max().unwrap_or(0),
            peak_address: peak.map(|step| graph.address(step)),
            peak_line: peak_source.as_ref().map(|source| source.line),
            peak_file: peak_source.map(|source| source.file),
            peak_loop: peak_loop.map(|index| graph.header_address(index)),
            peak_values: peak.map(|step| values_at(subject, liveness, step)).unwrap_or_default(),
            callees: callees(subject),
            unresolved: unfollowed(subject),
        }
    }
}

fn spills_by_line(subject: &Subject, spills: &[Spill]) -> Vec<LineSpills> {
    let mut by_line = BTreeMap::<_, LineSpills>::new();
    for spill in spills.iter().filter(|spill| !spill.is_private) {
        let Some(source) = subject.line(spill.step) else { continue };
        let depth = subject.graph().depth_at(spill.step);
        let row = by_line.entry((source.clone(), depth));
        let row = row.or_insert(LineSpills { source, depth, spills: SpillCounts::default() });
        row.spills.count(spill);
    }
    let mut rows = Vec::from_iter(by_line.into_values());
    rows.sort_by_key(|row| Reverse((row.depth, row.spills.total())));
    rows
}

/// What the values of one row of [`Explanation::peak_values`] have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Maker {
    Line(SourceLine),
    Mnemonic(&'static str),
    Caller,
}

struct Made {
    first_step: Option<usize>,
    registers: Vec<RegisterId>,
}

fn values_at(subject: &Subject, liveness: &Liveness, step: usize) -> Vec<LineValues> {
    let graph = subject.graph();
    let sets = liveness.sets_of(step..step + 1);
    let live = sets.get(step);
    let mut by_maker = BTreeMap::<Maker, Made>::new();
    for origin in graph.origins(step, live.iter().filter(|register| register.is_per_lane())) {
        let maker = origin.step.and_then(|step| {
            let mnemonic = || Some(Maker::Mnemonic(graph.instruction(step)?.mnemonic()));
            subject.line(step).map(Maker::Line).or_else(mnemonic)
        });
        let made = by_maker.entry(maker.unwrap_or(Maker::Caller));
        let made = made.or_insert(Made { first_step: origin.step, registers: Vec::new() });
        made.first_step = made.first_step.min(origin.step);
        made.registers.push(origin.register);
    }

    let mut rows = Vec::new();
    for (maker, made) in by_maker {
        let source = if let Maker::Line(source) = &maker { Some(source) } else { None };
        rows.push(LineValues {
            file: source.map(|source| source.file.clone()),
            line: source.map(|source| source.line),
            mnemonic: if let Maker::Mnemonic(mnemonic) = maker { Some(mnemonic) } else { None },
            address: made.first_step.map(|step| graph.address(step)),
            count: made.registers.len(),
            registers: register_ranges(made.registers),
        });
    }
    rows.sort_by_key(|row| Reverse(row.count));
    rows
}

fn callees(subject: &Subject) -> Vec<CalleeRow> {
    let mut rows = Vec::<CalleeRow>::new();
    let mut positions = foldhash::HashMap::default();
    for call in subject.graph().real_calls() {
        let callee = subject.callee(call);
        let position = match positions.get(&callee) {
            Some(&position) => position,
            None => {
                let Some(name) = subject.name_of(&callee, call) else { continue };
                let is_defined = matches!(callee, Callee::Function(_));
                rows.push(CalleeRow { name: name.into(), is_defined, calls: 0, depth: 0 });
                positions.insert(callee, rows.len() - 1);
                rows.len() - 1
            }
        };
        rows[position].calls += 1;
        rows[position].depth = rows[position].depth.max(subject.graph().depth_at(call.step));
    }
    rows
}

fn unfollowed(subject: &Subject) -> Vec<Unfollowed> {
    let graph = subject.graph();
    let own = graph.unresolved().iter().map(|unresolved| (unresolved.step, unresolved.kind));
    let lost = graph.real_calls().filter_map(|call| match subject.callee(call) {
        Callee::Nowhere => Some((call.step, UnresolvedKind::NoFunction)),
        Callee::Unknown if call.target != crate::code::Target::Unknown => {
            Some((call.step, UnresolvedKind::IndirectCall))
        }
        _ => None,
    });
    let mut by_kind = BTreeMap::new();
    for (step, kind) in own.chain(lost) {
        let address = graph.address(step);
        by_kind.entry(kind).or_insert(Unfollowed { kind, address, count: 0 }).count += 1;
    }
    by_kind.into_values().collect()
}
