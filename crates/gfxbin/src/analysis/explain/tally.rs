//! Counting what each loop has.

use serde::Serialize;

use super::Subject;
use crate::code::{Liveness, Mix, Spill, SpillKind};

/// The instructions of the kinds that a compiler spills with. Each counts once, however often it
/// runs and however many registers it moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SpillCounts {
    /// Loads from scratch memory.
    pub scratch_loads: u64,
    /// Stores to it.
    pub scratch_stores: u64,
    /// Those of both that move private data, such as the elements of arrays, and are no spills.
    #[serde(rename = "scratch_indexed")]
    pub scratch_private: u64,
    /// Scalar registers that are taken out of the lanes of vector registers.
    pub lane_reads: u64,
    /// Those that are put there.
    pub lane_writes: u64,
}

impl SpillCounts {
    pub(in crate::analysis) fn count(&mut self, spill: &Spill) {
        self.scratch_private += u64::from(spill.is_private);
        *match spill.kind {
            SpillKind::ScratchLoad => &mut self.scratch_loads,
            SpillKind::ScratchStore => &mut self.scratch_stores,
            SpillKind::LaneRead => &mut self.lane_reads,
            SpillKind::LaneWrite => &mut self.lane_writes,
        } += 1;
    }

    pub(in crate::analysis) fn add(&mut self, other: &Self) {
        self.scratch_loads += other.scratch_loads;
        self.scratch_stores += other.scratch_stores;
        self.scratch_private += other.scratch_private;
        self.lane_reads += other.lane_reads;
        self.lane_writes += other.lane_writes;
    }

    /// The count of all the instructions.
    pub fn total(&self) -> u64 {
        self.scratch_loads + self.scratch_stores + self.lane_reads + self.lane_writes
    }
}

/// One loop. Its figures include those of the loops inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopSummary {
    /// The address of the block by which it is entered.
    pub header: u64,
    /// 1 for a loop that is in no other.
    pub depth: u32,
    /// The header of the loop that it is in.
    pub parent: Option<u64>,
    /// The count of its blocks.
    pub blocks: u64,
    /// The count of its instructions.
    pub instructions: u64,
    /// Those by class.
    pub mix: Mix,
    /// Its spills.
    #[serde(flatten)]
    pub spills: SpillCounts,
    /// The count of its calls.
    pub calls: u64,
    /// The most vector registers that are live in it.
    pub peak_vgprs: u16,
    /// The file of the branch that closes it, which is usually that of its `for` or `while`.
    pub source_file: Option<std::sync::Arc<str>>,
    /// The line of that branch.
    pub source_line: Option<u32>,
}

impl LoopSummary {
    fn add(&mut self, inner: &Self) {
        self.blocks += inner.blocks;
        self.instructions += inner.instructions;
        self.mix.add(&inner.mix);
        self.spills.add(&inner.spills);
        self.calls += inner.calls;
        self.peak_vgprs = self.peak_vgprs.max(inner.peak_vgprs);
    }
}

/// The figures of each loop, and of the whole function as if it were one.
pub(super) struct Tally {
    pub loops: Vec<LoopSummary>,
    pub whole: LoopSummary,
}

impl Tally {
    pub fn of(subject: &Subject, liveness: &Liveness, spills: &[Spill]) -> Self {
        let graph = subject.graph();
        let loops = graph.loops().iter().enumerate().map(|(index, _)| outline(subject, index));
        let mut tally = Self { loops: loops.collect(), whole: LoopSummary::default() };
        let mut spills = spills.iter().peekable();
        let mut calls = graph.real_calls().peekable();
        for block in graph.blocks() {
            let own = tally.at(block.innermost_loop);
            own.blocks += 1;
            own.instructions += block.steps.len() as u64;
            for step in block.steps.clone() {
                own.mix.count_one(graph.steps()[step].class);
                own.peak_vgprs =
                    own.peak_vgprs.max(liveness.vector_registers(liveness.pressure()[step]));
            }
            while let Some(spill) = spills.next_if(|spill| spill.step < block.steps.end) {
                own.spills.count(spill);
            }
            while calls.next_if(|call| call.step < block.steps.end).is_some() {
                own.calls += 1;
            }
        }
        for (index, each) in graph.loops().iter().enumerate().rev() {
            let inner = tally.loops[index].clone();
            tally.at(each.parent).add(&inner);
        }
        tally
    }

    fn at(&mut self, index: Option<usize>) -> &mut LoopSummary {
        match index {
            Some(index) => &mut self.loops[index],
            None => &mut self.whole,
        }
    }
}

/// Where a loop is, with nothing counted yet.
fn outline(subject: &Subject, index: usize) -> LoopSummary {
    let graph = subject.graph();
    let each = &graph.loops()[index];
    let source = subject.line(graph.closing_step(index));
    LoopSummary {
        header: graph.header_address(index),
        depth: each.depth,
        parent: each.parent.map(|parent| graph.header_address(parent)),
        source_line: source.as_ref().map(|source| source.line),
        source_file: source.map(|source| source.file),
        ..LoopSummary::default()
    }
}
