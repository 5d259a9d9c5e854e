//! The paths that single lanes take through a function.
//!
//! A lane that EXEC turns off skips the code up to where it is turned on again, and its values
//! wait for it. So a block is cut into *segments* at each write to EXEC, and the code in which some
//! lanes wait is a *region*. Each region has a node for those lanes, with edges from where they stop
//! and to where they go on.

use std::ops::Range;

use super::masks::{Change, Mask, Masks};
use super::solver::Cargo;
use crate::code::flow::Graph;
use crate::code::flow::operation::Operation;

/// The region in which no lane waits.
const ROOT: usize = 0;
/// Deeper regions count as one with the region around them. Lives then only get longer.
const MAX_DEPTH: usize = 64;

/// Steps that run with the same active lanes. It may have none.
pub(super) struct Segment {
    pub steps: Range<usize>,
    pub region: usize,
    pub innermost_loop: Option<usize>,
}

pub(super) struct Region {
    /// It is less than the region's own index, except for the root's.
    pub parent: usize,
    depth: usize,
    /// Whether a register has had its lanes, so that code can come back to it.
    is_saved: bool,
}

/// The nodes are the segments, and then the waiting lanes of each region.
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub cargo: Cargo,
}

/// A region whose lanes have left a loop, and wait while it goes round again.
pub(super) struct LoopExit {
    pub exited_loop: usize,
    pub region: usize,
}

pub(super) struct Lanes {
    /// In the order of their steps.
    pub segments: Vec<Segment>,
    /// The first segment of each block, and then the count of segments.
    pub first_segments: Vec<usize>,
    pub regions: Vec<Region>,
    pub edges: Vec<Edge>,
    pub loop_exits: Vec<LoopExit>,
}

impl Lanes {
    pub fn new(graph: &Graph) -> Self {
        let mut lanes = Self::cut(graph);
        if lanes.segments.len() > graph.blocks().len() {
            lanes.follow_masks(graph);
        }
        for block in 0..graph.blocks().len() {
            lanes.connect(graph, block);
        }
        lanes
    }

    pub fn node_count(&self) -> usize {
        self.segments.len() + self.regions.len()
    }

    /// The nodes, each before those that it leads to, except along a cycle.
    pub fn order(&self, graph: &Graph) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.node_count());
        order.push(self.waiting(ROOT));
        // The regions were opened in this same order.
        let mut unlisted = ROOT + 1;
        for &block in graph.reverse_postorder() {
            for segment in self.first_segments[block]..self.first_segments[block + 1] {
                if self.segments[segment].region == unlisted {
                    order.push(self.waiting(unlisted));
                    unlisted += 1;
                }
                order.push(segment);
            }
        }
        order
    }

    /// The node of the lanes that wait during a region.
    pub fn waiting(&self, region: usize) -> usize {
        self.segments.len() + region
    }

    fn cut(graph: &Graph) -> Self {
        let mut segments = Vec::with_capacity(2 * graph.blocks().len());
        let mut first_segments = Vec::with_capacity(graph.blocks().len() + 1);
        for block in graph.blocks() {
            first_segments.push(segments.len());
            let changes = block.steps.clone().filter(|&step| graph.steps.list[step].writes_exec);
            let mut start = block.steps.start;
            for end in changes.map(|step| step + 1).chain([block.steps.end]) {
                segments.push(Segment {
                    steps: start..end,
                    region: ROOT,
                    innermost_loop: block.innermost_loop,
                });
                start = end;
            }
        }
        first_segments.push(segments.len());
        let root = Region { parent: ROOT, depth: 0, is_saved: true };
        Self {
            segments,
            first_segments,
            regions: vec![root],
            edges: Vec::new(),
            loop_exits: Vec::new(),
        }
    }

    fn follow_masks(&mut self, graph: &Graph) {
        let steps = &graph.steps;
        let mut masks = Masks::new(graph.function.wavefront_size.unwrap_or(64));
        for &block in graph.reverse_postorder() {
            let mut region = self.region_on_entry(graph, block);
            for segment in self.first_segments[block]..self.first_segments[block + 1] {
                self.segments[segment].region = region;
                for step in self.segments[segment].steps.clone() {
                    if !steps.list[step].writes_exec {
                        self.regions[region].is_saved |= masks.follow(steps, step, region);
                        continue;
                    }
                    let change = masks.change(steps, step);
                    let outer;
                    (outer, region) = self.apply(change, segment, region);
                    self.regions[outer].is_saved |= masks.note_copy(steps, step, outer);
                }
            }
        }
    }

    /// The deepest of the regions that come before. Lanes that wait in any other go on when its do.
    fn region_on_entry(&mut self, graph: &Graph, block: usize) -> usize {
        let earlier = graph
            .predecessors(block)
            .iter()
            .filter(|&&from| !graph.search.is_retreating(from, block));
        let regions = earlier.clone().map(|&from| self.region_at_end(from));
        let deepest = regions.max_by_key(|&region| self.regions[region].depth).unwrap_or(ROOT);
        for &from in earlier {
            let mut region = self.region_at_end(from);
            while !self.encloses(region, deepest) {
                self.add_edge(self.waiting(region), self.waiting(deepest), Cargo::Vectors);
                region = self.regions[region].parent;
            }
        }
        deepest
    }

    /// Adds the edges for a change at the end of `segment`. Returns the innermost region that the
    /// change does not leave, and the region after it.
    fn apply(&mut self, change: Change, segment: usize, region: usize) -> (usize, usize) {
        let after = segment + 1;
        let known = |mask| match mask {
            Some(Mask::Full) => Some(ROOT),
            Some(Mask::Saved(outer)) => self.encloses(outer, region).then_some(outer),
            None => None,
        };
        let (outer, opens) = match change {
            Change::None => (region, false),
            Change::Narrow => (region, true),
            Change::Widen(mask) => {
                (known(mask).unwrap_or(self.saved_around(self.regions[region].parent)), false)
            }
            Change::Swap(mask) => {
                (known(mask).unwrap_or(self.saved_around(self.regions[region].parent)), true)
            }
            Change::Replace(mask) => {
                known(mask).map_or((self.saved_around(region), true), |outer| (outer, false))
            }
        };
        let inner = if opens { self.open(outer) } else { outer };
        // Only in a swap of known lanes does every active lane stop, and every waiting one start.
        let is_else = matches!(change, Change::Swap(mask @ Some(Mask::Saved(_))) if outer != region && mask == Some(Mask::Saved(outer)));
        self.add_edge(segment, after, if is_else { Cargo::Scalars } else { Cargo::All });
        if opens {
            self.add_edge(segment, self.waiting(inner), Cargo::Vectors);
        }
        let mut left = region;
        while left != outer {
            self.add_edge(self.waiting(left), after, Cargo::Vectors);
            let parent = self.regions[left].parent;
            if opens && !(is_else && parent == outer) {
                self.add_edge(self.waiting(left), self.waiting(inner), Cargo::Vectors);
            }
            left = parent;
        }
        (outer, inner)
    }

    /// Adds the edges to a block's successors.
    fn connect(&mut self, graph: &Graph, index: usize) {
        let block = &graph.blocks()[index];
        let region = self.region_at_end(index);
        let without_lanes = match graph.steps.list[block.last()].operation {
            _ if region == ROOT || block.taken == block.next => None,
            Operation::BranchIfNoLanes => block.taken,
            Operation::BranchIfLanes => block.next,
            _ => None,
        };
        for next in block.successors() {
            let first = self.first_segments[next];
            let cargo = if Some(next) == without_lanes { Cargo::Scalars } else { Cargo::All };
            self.add_edge(self.first_segments[index + 1] - 1, first, cargo);
            if graph.search.is_retreating(index, next)
                && !self.encloses(region, self.segments[first].region)
                && let Some(exited_loop) = graph.blocks()[next].innermost_loop
            {
                self.loop_exits.push(LoopExit { exited_loop, region });
            }
        }
    }

    fn region_at_end(&self, block: usize) -> usize {
        self.segments[self.first_segments[block + 1] - 1].region
    }

    fn open(&mut self, parent: usize) -> usize {
        let depth = self.regions[parent].depth + 1;
        if depth > MAX_DEPTH {
            return parent;
        }
        self.regions.push(Region { parent, depth, is_saved: false });
        self.regions.len() - 1
    }

    /// The innermost region that code can come back to, from `region` outwards.
    fn saved_around(&self, mut region: usize) -> usize {
        while !self.regions[region].is_saved {
            region = self.regions[region].parent;
        }
        region
    }

    /// Whether `inner` is `outer`, or is within it.
    fn encloses(&self, outer: usize, mut inner: usize) -> bool {
        while inner > outer {
            inner = self.regions[inner].parent;
        }
        inner == outer
    }

    fn add_edge(&mut self, from: usize, to: usize, cargo: Cargo) {
        self.edges.push(Edge { from, to, cargo });
    }
}
