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
mod ranges;
mod solver;
mod touches;

use gfxbin_isa::{Access, Family, RegisterFile, RegisterId, Role};

pub use bits::{LiveRegisters, Pressure};
pub use origins::Origin;
pub(crate) use ranges::register_ranges;

use super::Graph;
use super::graph::PRELOAD_ENTRY;
use super::search::Lists;
use bits::{Bits, Layout, SCALAR_WORDS, Sets, unite};
use lanes::Lanes;
use solver::{Cargo, Link};
use touches::{TouchKind, Touches};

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
    touches: Touches,
    /// By node: what the lanes that leave it will read.
    needed: Sets,
    /// By segment: what the lanes that wait during it will read.
    kept: Sets,
    /// By node: what may have been written before it.
    defined: Sets,
    pressure: Vec<Pressure>,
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

impl Graph<'_> {
    /// Works out which registers are live.
    pub fn liveness(&self) -> Liveness<'_> {
        let layout = Layout::new(self.steps.vgprs, self.steps.agprs);
        let lanes = Lanes::new(self);
        let mut liveness = Liveness {
            graph: self,
            layout,
            touches: Touches::new(self, &lanes, layout),
            needed: Sets::empty(lanes.node_count(), layout.words),
            kept: Sets::empty(lanes.segments.len(), layout.words),
            defined: Sets::empty(lanes.node_count(), layout.words),
            lanes,
            pressure: Vec::new(),
        };
        let mut order = liveness.lanes.order(self);
        liveness.solve_defined(&order);
        order.reverse();
        liveness.solve_needed(&order);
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

    fn solve_needed(&mut self, order: &[usize]) {
        let edges = self.lanes.edges.iter();
        let links = edges.map(|edge| (edge.to, Link { to: edge.from as u32, cargo: edge.cargo }));
        let links = Lists::new(order.len(), links);
        let Touches { read, replaced, .. } = &self.touches;
        solver::solve(&mut self.needed, &links, read, Some(replaced), order);
    }

    fn solve_defined(&mut self, order: &[usize]) {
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
        let links = Lists::new(order.len(), links);
        solver::solve(&mut self.defined, &links, &self.touches.written, None, order);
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
        let segments = &self.lanes.segments;
        let first = segments.partition_point(|segment| segment.steps.end <= steps.start);
        let end = segments.partition_point(|segment| segment.steps.start < steps.end);
        let mut walker = Walker {
            layout: self.layout,
            live: vec![0; self.layout.words],
            defined: vec![0; self.layout.words],
            pressure: Pressure::default(),
        };
        // One segment mostly starts with what the one before it ends with, which spares recounting.
        for index in (first..end).rev() {
            let defined_before = self.defined.get(index);
            let kept = self.kept.get(index);
            let needed = self.needed.get(index);
            let written = self.touches.written.get(index);
            for word in 0..self.layout.words {
                walker.defined[word] = if word < SCALAR_WORDS {
                    u64::MAX
                } else {
                    defined_before[word] | written[word]
                };
                let live = (needed[word] | kept[word]) & walker.defined[word];
                walker.set(word, walker.live[word] & live);
                walker.set(word, live);
            }

            let mut touches = self.touches.of(index);
            for step in segments[index].steps.clone().rev() {
                while let [earlier @ .., touch] = touches
                    && touch.step as usize == step
                {
                    let word = usize::from(touch.word);
                    let live = walker.live[word];
                    let new = match touch.kind {
                        TouchKind::Read => live | touch.mask & walker.defined[word],
                        TouchKind::Replace => live & (!touch.mask | kept[word]),
                        TouchKind::FirstWrite => {
                            walker.defined[word] &= !touch.mask | defined_before[word];
                            live & walker.defined[word]
                        }
                    };
                    walker.set(word, new);
                    touches = earlier;
                }
                visit(step, &walker.live, walker.pressure);
            }
        }
    }
}

/// The state at one point of a [walk](Liveness::walk).
struct Walker {
    layout: Layout,
    live: Vec<u64>,
    defined: Vec<u64>,
    pressure: Pressure,
}

impl Walker {
    /// `bits` are a subset or a superset of the word's.
    #[inline(always)]
    fn set(&mut self, word: usize, bits: u64) {
        if bits != self.live[word] {
            self.layout.recount(&mut self.pressure, word, self.live[word], bits);
            self.live[word] = bits;
        }
    }
}

impl std::fmt::Debug for Liveness<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Liveness({})", self.graph.function.name)
    }
}
