//! A row for each loop, block or instruction.

use std::sync::Arc;

use gfxbin_isa::{Access, Role};
use serde::Serialize;

use super::tally::Tally;
use super::{LoopSummary, SpillCounts, Subject};
use crate::code::{Exit, Graph, SpillKind, register_ranges};
use crate::target::TargetId;

/// The function that a row is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Owner {
    /// The file; a member of a package is `package!member`.
    pub file: Arc<str>,
    /// The GPU that the image is for.
    pub target: Option<TargetId>,
    /// The function's mangled name.
    pub name: Arc<str>,
}

/// One loop of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopRow {
    /// The function.
    #[serde(flatten)]
    pub owner: Owner,
    /// The loop.
    #[serde(flatten)]
    pub summary: LoopSummary,
}

/// One basic block of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BlockRow {
    /// The function.
    #[serde(flatten)]
    pub owner: Owner,
    /// That of its first instruction.
    pub address: u64,
    /// The count of its instructions.
    pub instructions: usize,
    /// The addresses of the blocks that it leads to.
    pub successors: Vec<u64>,
    /// How control leaves the function from here, if it can.
    pub exit: Option<Exit>,
    /// Whether a known path leads here.
    pub is_reachable: bool,
    /// The header of the innermost loop that it is in.
    #[serde(rename = "loop")]
    pub innermost_loop: Option<u64>,
    /// The count of the loops that it is in.
    pub depth: u32,
    /// Its spills.
    #[serde(flatten)]
    pub spills: SpillCounts,
    /// The most vector registers that are live in it.
    pub peak_vgprs: u16,
    /// The source file of its first instruction.
    pub source_file: Option<Arc<str>>,
    /// The line.
    pub source_line: Option<u32>,
}

/// One instruction of one function, or a word that is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstructionRow {
    /// The function.
    #[serde(flatten)]
    pub owner: Owner,
    /// Where it is.
    pub address: u64,
    /// Its mnemonic; `None` if it is no instruction.
    pub mnemonic: Option<&'static str>,
    /// Its text.
    pub text: Option<String>,
    /// The name of its class.
    pub class: Option<&'static str>,
    /// The address of its block.
    pub block: u64,
    /// The header of the innermost loop that it is in.
    #[serde(rename = "loop")]
    pub innermost_loop: Option<u64>,
    /// The count of the loops that it is in.
    pub depth: u32,
    /// The registers that it reads, such as `exec_lo v0 v[4:7]`.
    pub reads: String,
    /// Those that it writes.
    pub writes: String,
    /// Those that are live before it.
    pub live: String,
    /// The count of live vector registers, without the AGPRs.
    pub live_vgprs: u16,
    /// That of AGPRs.
    pub live_agprs: u16,
    /// That of scalar registers.
    pub live_sgprs: u16,
    /// What it does, if it is of a kind that a compiler spills with.
    pub spill: Option<SpillKind>,
    /// Its source file, or its neighbour's if it has none.
    pub source_file: Option<Arc<str>>,
    /// The line.
    pub source_line: Option<u32>,
}

impl LoopRow {
    pub(super) fn push_all(subject: &Subject, rows: &mut Vec<Self>) {
        let graph = subject.graph();
        if graph.loops().is_empty() {
            return;
        }
        let owner = subject.owner();
        let loops = Tally::of(subject, &graph.liveness(), &graph.spills()).loops;
        rows.extend(loops.into_iter().map(|summary| Self { owner: owner.clone(), summary }));
    }
}

impl BlockRow {
    /// Appends those of one function.
    #[doc(hidden)]
    pub fn push_all(subject: &Subject, rows: &mut Vec<Self>) {
        let graph = subject.graph();
        let owner = subject.owner();
        let liveness = graph.liveness();
        let mut spills = graph.spills().into_iter().peekable();
        for (index, block) in graph.blocks().iter().enumerate() {
            let mut counts = SpillCounts::default();
            while let Some(spill) = spills.next_if(|spill| spill.step < block.steps.end) {
                counts.count(&spill);
            }
            let pressure = liveness.pressure()[block.steps.clone()].iter();
            let source = subject.line(block.steps.start);
            rows.push(Self {
                owner: owner.clone(),
                address: graph.block_address(index),
                instructions: block.steps.len(),
                successors: block.successors().map(|next| graph.block_address(next)).collect(),
                exit: block.exit,
                is_reachable: block.is_reachable,
                innermost_loop: block.innermost_loop.map(|index| graph.header_address(index)),
                depth: graph.depth_at(block.steps.start),
                spills: counts,
                peak_vgprs: pressure
                    .map(|&counts| liveness.vector_registers(counts))
                    .max()
                    .unwrap_or(0),
                source_line: source.as_ref().map(|source| source.line),
                source_file: source.map(|source| source.file),
            });
        }
    }
}

impl InstructionRow {
    pub(super) fn push_all(subject: &Subject, rows: &mut Vec<Self>) {
        let graph = subject.graph();
        let owner = subject.owner();
        let liveness = graph.liveness();
        let live = liveness.sets_of(0..graph.steps().len());
        let mut spills = graph.spills().into_iter().peekable();
        for (index, block) in graph.blocks().iter().enumerate() {
            for step in block.steps.clone() {
                let instruction = graph.instruction(step);
                let pressure = liveness.pressure()[step];
                let source = subject.line(step);
                rows.push(Self {
                    owner: owner.clone(),
                    address: graph.address(step),
                    mnemonic: instruction.map(|instruction| instruction.mnemonic()),
                    text: instruction.map(|instruction| instruction.to_string()),
                    class: instruction.map(|instruction| instruction.class().name()),
                    block: graph.block_address(index),
                    innermost_loop: block.innermost_loop.map(|index| graph.header_address(index)),
                    depth: block.innermost_loop.map_or(0, |index| graph.loops()[index].depth),
                    reads: registers_with(graph, step, Role::reads),
                    writes: registers_with(graph, step, Role::writes),
                    live: live.get(step).to_string(),
                    live_vgprs: pressure.vgprs,
                    live_agprs: pressure.agprs,
                    live_sgprs: pressure.sgprs,
                    spill: spills.next_if(|spill| spill.step == step).map(|spill| spill.kind),
                    source_line: source.as_ref().map(|source| source.line),
                    source_file: source.map(|source| source.file),
                });
            }
        }
    }
}

fn registers_with(graph: &Graph, step: usize, has: fn(Role) -> bool) -> String {
    let accesses = graph.accesses(step).iter().filter(|access| has(access.role));
    let mut registers = Vec::from_iter(accesses.flat_map(Access::registers));
    registers.sort_unstable_by_key(|&register| (!register.is_per_lane(), register));
    registers.dedup();
    register_ranges(registers)
}
