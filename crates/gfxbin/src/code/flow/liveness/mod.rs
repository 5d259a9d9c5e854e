//! Which registers hold a value that is still needed, at each instruction.
//!
//! A vector instruction writes only the active lanes, so liveness is solved for the paths that lanes
//! take, which `lanes` finds. A register is live if an active lane or a waiting one will read it,
//! and something may have written it: an undefined value would otherwise look live from the start.

mod arguments;
mod bits;
mod lanes;
mod masks;
mod origins;
mod solver;

use gfxbin_isa::{Access, Family, RegisterFile, RegisterId, Role};

pub(crate) use bits::register_ranges;
pub use bits::{LiveRegisters, Pressure};
pub use origins::Origin;

use super::Graph;
use super::graph::PRELOAD_ENTRY;
use super::search::Lists;
use arguments::Passed;
use bits::{Bits, Layout, SCALAR_WORDS, Sets, unite};
use lanes::Lanes;
use solver::{Cargo, Link};

/// A kernel is given the three coordinates of its work-item.
const WORKITEM_VGPRS: u8 = 3;

/// The live registers of one function.
///
/// A register is live before an instruction if its value may be read there or later. A write under
/// a partial EXEC mask does not end the life of a value that the other lanes will read. A call is
/// taken to read the arguments that were made for it, and to end no life.
///
/// ```
/// # std::env::set_current_dir("../..")?;
/// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
/// let functions = image.code_object()?.unwrap().functions()?;
/// let graph = functions[0].graph()?.unwrap();
/// let liveness = graph.liveness();
/// let peak = liveness.peak().unwrap();
/// println!("{:#x}: {}", graph.address(peak), liveness.sets_of(peak..peak + 1).get(peak));
/// assert!(liveness.pressure()[peak].vgprs > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Liveness<'g> {
    graph: &'g Graph<'g>,
    layout: Layout,
    lanes: Lanes,
    passed: Passed,
    /// By node: what the lanes that leave it will read.
    needed: Sets,
    /// By segment: what the lanes that wait during it will read.
    kept: Sets,
    /// By node: what may have been written before it.
    defined: Sets,
    /// The first write to each register in each segment, in the order of the steps.
    first_writes: Vec<FirstWrite>,
    pressure: Vec<Pressure>,
}

#[derive(Clone, Copy)]
struct FirstWrite {
    step: usize,
    bits: Bits,
}

/// The live registers before each of some steps. It borrows nothing.
#[derive(Clone, Debug)]
pub struct LiveSets {
    layout: Layout,
    first_step: usize,
    sets: Sets,
}

impl LiveSets {
    /// Those before a step, which must be one of those that were asked for.
    pub fn get(&self, step: usize) -> LiveRegisters<'_> {
        LiveRegisters { layout: self.layout, set: self.sets.get(step - self.first_step) }
    }
}

/// What each segment does by itself.
struct Transfers {
    /// What it reads before it writes that.
    read: Sets,
    /// What it writes whole.
    replaced: Sets,
    written: Sets,
}

impl Graph<'_> {
    /// Works out which registers are live.
    pub fn liveness(&self) -> Liveness<'_> {
        let layout = Layout::new(self.steps.vgprs, self.steps.agprs);
        let lanes = Lanes::new(self);
        let mut liveness = Liveness {
            graph: self,
            layout,
            passed: arguments::find(self),
            needed: Sets::empty(lanes.node_count(), layout.words),
            kept: Sets::empty(lanes.segments.len(), layout.words),
            defined: Sets::empty(lanes.node_count(), layout.words),
            lanes,
            first_writes: Vec::new(),
            pressure: Vec::new(),
        };
        let transfers = liveness.transfers();
        liveness.solve_needed(&transfers);
        liveness.solve_defined(&transfers);
        liveness.gather_kept();

        let mut pressure = vec![Pressure::default(); self.steps().len()];
        liveness.walk(0..pressure.len(), |step, _, counts| pressure[step] = counts);
        Liveness { pressure, ..liveness }
    }
}

impl Liveness<'_> {
    /// The count of live registers before each step.
    pub fn pressure(&self) -> &[Pressure] {
        &self.pressure
    }

    /// The vector registers of `pressure` as a kernel's metadata counts them: with the accumulators
    /// where both come from one file, as they do from gfx90a on.
    #[inline]
    pub fn vector_registers(&self, pressure: Pressure) -> u16 {
        let is_separate = self.graph.function.gpu.is_some_and(|gpu| gpu.family == Family::Cdna1);
        if is_separate {
            pressure.vgprs.max(pressure.agprs)
        } else {
            pressure.vgprs + pressure.agprs
        }
    }

    /// The first step before which the most [vector registers](Self::vector_registers) are live.
    pub fn peak(&self) -> Option<usize> {
        (0..self.pressure.len())
            .rev()
            .max_by_key(|&step| self.vector_registers(self.pressure[step]))
    }

    /// The live registers before each of `steps`.
    pub fn sets_of(&self, steps: std::ops::Range<usize>) -> LiveSets {
        let mut sets = Sets::empty(steps.len(), self.layout.words);
        self.walk(steps.clone(), |step, live, _| {
            if steps.contains(&step) {
                sets.get_mut(step - steps.start).copy_from_slice(live);
            }
        });
        LiveSets { layout: self.layout, first_step: steps.start, sets }
    }

    /// Calls `visit` for each access of a step, and of the values that it passes.
    #[inline(always)]
    fn for_accesses(&self, step: usize, visit: impl FnMut(&Access)) {
        let is_transfer = self.graph.steps.list[step].flow != gfxbin_isa::Flow::Next;
        let passed = if is_transfer { self.passed.get(&step) } else { None };
        self.graph.accesses(step).iter().chain(passed.into_iter().flatten()).for_each(visit);
    }

    fn transfers(&mut self) -> Transfers {
        let empty = Sets::empty(self.lanes.node_count(), self.layout.words);
        let mut all = Transfers { read: empty.clone(), replaced: empty.clone(), written: empty };
        let mut first_writes = Vec::new();
        for (index, segment) in self.lanes.segments.iter().enumerate() {
            let read = all.read.get_mut(index);
            let replaced = all.replaced.get_mut(index);
            let written = all.written.get_mut(index);
            for step in segment.steps.clone() {
                self.for_accesses(step, |access| {
                    if access.role.reads() {
                        self.layout.for_bits(access, |Bits { word, mask }| {
                            read[word] |= mask & !replaced[word]
                        });
                    }
                });
                self.for_accesses(step, |access| {
                    if !access.role.writes() {
                        return;
                    }
                    self.layout.for_bits(access, |Bits { word, mask }| {
                        if ends_life(access) {
                            replaced[word] |= mask;
                        }
                        let mask = mask & !written[word];
                        if mask != 0 && word >= SCALAR_WORDS {
                            written[word] |= mask;
                            first_writes.push(FirstWrite { step, bits: Bits { word, mask } });
                        }
                    });
                });
            }
        }
        self.first_writes = first_writes;
        all
    }

    fn solve_needed(&mut self, transfers: &Transfers) {
        let edges = self.lanes.edges.iter();
        let links = edges.map(|edge| (edge.to, Link { to: edge.from as u32, cargo: edge.cargo }));
        let nodes = self.lanes.node_count();
        let segments = self.lanes.segments.len();
        let order = (0..segments).rev().chain(segments..nodes);
        solver::solve(
            &mut self.needed,
            &Lists::new(nodes, links),
            &transfers.read,
            Some(&transfers.replaced),
            order,
        );
    }

    fn solve_defined(&mut self, transfers: &Transfers) {
        let graph = self.graph;
        let workitem =
            Access::implicit(RegisterId::new(RegisterFile::Vector, 0), WORKITEM_VGPRS, Role::Write);
        for &entry in graph.entries() {
            let offset = graph.steps.list[graph.blocks()[entry].steps.start].offset;
            let defined = self.defined.get_mut(self.lanes.first_segments[entry]);
            if graph.function.is_compute_kernel && [0, PRELOAD_ENTRY].contains(&offset.into()) {
                self.layout.for_bits(&workitem, |Bits { word, mask }| defined[word] |= mask);
            } else {
                defined.fill(u64::MAX);
            }
        }
        let edges = self.lanes.edges.iter().filter(|edge| edge.cargo != Cargo::Vectors);
        let links = edges.map(|edge| (edge.from, Link { to: edge.to as u32, cargo: Cargo::All }));
        let nodes = self.lanes.node_count();
        solver::solve(
            &mut self.defined,
            &Lists::new(nodes, links),
            &transfers.written,
            None,
            0..nodes,
        );
    }

    /// Lanes wait in a segment's region and in those around it, and likewise for its loops.
    fn gather_kept(&mut self) {
        let Lanes { segments, regions, loop_exits, .. } = &self.lanes;
        let mut by_region = Sets::empty(regions.len(), self.layout.words);
        for (index, region) in regions.iter().enumerate().skip(1) {
            by_region.get_mut(index).copy_from_slice(self.needed.get(self.lanes.waiting(index)));
            by_region.merge(region.parent, index);
        }
        let loops = self.graph.loops();
        let mut by_loop = Sets::empty(loops.len(), self.layout.words);
        for exit in loop_exits {
            unite(by_loop.get_mut(exit.exited_loop), by_region.get(exit.region));
        }
        for (index, each) in loops.iter().enumerate() {
            by_loop.merge(each.parent.unwrap_or(index), index);
        }
        for (index, segment) in segments.iter().enumerate() {
            unite(self.kept.get_mut(index), by_region.get(segment.region));
            if let Some(innermost) = segment.innermost_loop {
                unite(self.kept.get_mut(index), by_loop.get(innermost));
            }
        }
    }

    /// Goes backwards through the segments that have any of `steps`, and calls `visit` with each of
    /// their steps and what is live before it.
    #[inline]
    fn walk(&self, steps: std::ops::Range<usize>, mut visit: impl FnMut(usize, &[u64], Pressure)) {
        let layout = &self.layout;
        let segments = &self.lanes.segments;
        let first = segments.partition_point(|segment| segment.steps.end <= steps.start);
        let end = segments.partition_point(|segment| segment.steps.start < steps.end);
        let mut live = vec![0; layout.words];
        let mut defined = vec![0; layout.words];
        for index in first..end {
            let range = segments[index].steps.clone();
            let position = |step| self.first_writes.partition_point(|write| write.step < step);
            let mut first_writes = &self.first_writes[position(range.start)..position(range.end)];
            let defined_before = self.defined.get(index);
            let kept = self.kept.get(index);
            defined.copy_from_slice(defined_before);
            defined[..SCALAR_WORDS].fill(u64::MAX);
            first_writes.iter().for_each(|write| defined[write.bits.word] |= write.bits.mask);
            for (word, needed) in self.needed.get(index).iter().enumerate() {
                live[word] = (needed | kept[word]) & defined[word];
            }

            let mut pressure = layout.count(&live);
            for step in range.rev() {
                let mut change = |word: usize, removed: u64, added: u64| {
                    let new = live[word] & !removed | added;
                    if new != live[word] {
                        layout.recount(&mut pressure, word, live[word], new);
                        live[word] = new;
                    }
                };
                while let [earlier @ .., FirstWrite { step: at, bits }] = first_writes
                    && *at == step
                {
                    let undefined = bits.mask & !defined_before[bits.word];
                    defined[bits.word] &= !undefined;
                    change(bits.word, undefined, 0);
                    first_writes = earlier;
                }
                self.for_accesses(step, |access| {
                    if ends_life(access) {
                        layout.for_bits(access, |Bits { word, mask }| {
                            change(word, mask & !kept[word], 0)
                        });
                    }
                });
                self.for_accesses(step, |access| {
                    if access.role.reads() {
                        layout.for_bits(access, |Bits { word, mask }| {
                            change(word, 0, mask & defined[word])
                        });
                    }
                });
                visit(step, &live, pressure);
            }
        }
    }
}

/// Whether an active lane cannot need the old value after the access.
#[inline(always)]
fn ends_life(access: &Access) -> bool {
    access.role == Role::Write && !access.is_indexed
}

impl std::fmt::Debug for Liveness<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Liveness({})", self.graph.function.name)
    }
}
