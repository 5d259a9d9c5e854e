//! The kernels that spill most, with their loops and their register pressure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;

use serde::Serialize;

use crate::analysis::KernelRow;
use crate::analysis::explain::{Explanation, Subject, for_functions};
use crate::base::parallel::{self, Work};
use crate::base::text::printable;
use crate::base::{Error, Monitor};
use crate::code::{Graph, Liveness, SpillKind};
use crate::image::KernelFilter;
use crate::io::Bytes;
use crate::target::TargetFilter;
use crate::walk::{Input, Results, Walk};

const MOST_KERNELS: usize = 20;
/// A plot has about a column for every three pixels.
const MOST_COLUMNS: usize = 256;

/// The kernels that spill most so far. It keeps their images, so that none is inflated twice.
#[derive(Default)]
pub(super) struct Spillers {
    worst: BTreeSet<Spiller>,
    images: BTreeMap<u32, Input>,
}

/// The worst is the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Spiller {
    vector_spills: Reverse<u64>,
    scalar_spills: Reverse<u64>,
    kernel: usize,
    image: u32,
    name: String,
}

#[derive(Serialize)]
pub(super) struct HotSpot {
    /// Its index in the kernels' columns.
    kernel: usize,
    explanation: Explanation,
    plot: Vec<PlotColumn>,
}

/// An equal share of a kernel's instructions.
#[derive(Clone, Default, Serialize)]
struct PlotColumn {
    /// That of the first.
    address: u64,
    /// The most that are live.
    vgprs: u16,
    /// The deepest in loops.
    depth: u32,
    scratch: u32,
    lanes: u32,
}

impl Spillers {
    pub fn consider(&mut self, kernel: usize, image: u32, row: &KernelRow) {
        if !row.resources.spills() {
            return;
        }
        self.worst.insert(Spiller {
            vector_spills: Reverse(row.resources.vgpr_spills),
            scalar_spills: Reverse(row.resources.sgpr_spills),
            kernel,
            image,
            name: row.name.clone(),
        });
        if self.worst.len() > MOST_KERNELS {
            self.worst.pop_last();
        }
    }

    /// Call it when all kernels of `image` have been considered.
    pub fn keep_if_needed(&mut self, image: u32, file: &str, data: &[u8]) {
        let needed = BTreeSet::from_iter(self.worst.iter().map(|spiller| spiller.image));
        self.images.retain(|image, _| needed.contains(image));
        if needed.contains(&image) {
            // A copy, since the original keeps its whole bundle in memory.
            self.images.insert(image, Input::Memory(file.to_owned(), Bytes::from(data.to_vec())));
        }
    }

    /// In their order. Code that cannot be disassembled is left out.
    pub fn explain(self, walk: &Walk, errors: &mut Vec<Error>) -> Vec<HotSpot> {
        let spillers = &self;
        let threads = walk.thread_count();
        let for_each = NonZero::new(threads / self.images.len().clamp(1, threads));
        let tasks = self.images.iter().map(|(&image, input)| {
            let walk = walk.over(vec![input.clone()]).targets(TargetFilter::default());
            let walk = walk.threads(for_each);
            Work::task(0, move || spillers.explain_image(image, &walk).map(Work::done).collect())
        });
        let mut explained = BTreeMap::new();
        parallel::read_scoped(threads, tasks.collect(), Monitor::default(), |results| {
            for result in results {
                match result {
                    Ok(spots) => explained.extend(spots.into_iter().map(|it| (it.kernel, it))),
                    Err(error) => errors.push(error),
                }
            }
        });
        self.worst.iter().filter_map(|spiller| explained.remove(&spiller.kernel)).collect()
    }

    fn explain_image(&self, image: u32, walk: &Walk) -> Results<Vec<HotSpot>> {
        let spillers = Vec::from_iter(self.worst.iter().filter(|it| it.image == image));
        let filter = KernelFilter::new(spillers.iter().map(|spiller| &spiller.name));
        let wanted = BTreeMap::from_iter(spillers.iter().map(|it| (it.name.clone(), it.kernel)));
        for_functions(walk, filter, move |subject, spots| {
            let kernel = wanted.get(&*subject.owner().name);
            spots.extend(kernel.map(|&kernel| HotSpot::of(kernel, subject)));
        })
    }
}

impl HotSpot {
    fn of(kernel: usize, subject: &Subject) -> Self {
        let liveness = subject.graph().liveness();
        let mut explanation = Explanation::with(subject, &liveness);
        for file in explanation.loops.iter_mut().filter_map(|each| each.source_file.as_mut()) {
            *file = printable(file).into();
        }
        Self { kernel, explanation, plot: plot(subject.graph(), &liveness) }
    }
}

fn plot(graph: &Graph, liveness: &Liveness) -> Vec<PlotColumn> {
    let steps = graph.steps().len();
    let count = steps.min(MOST_COLUMNS);
    let mut columns = vec![PlotColumn::default(); count];
    // Backwards, so that each column ends with the address of its first step.
    for step in (0..steps).rev() {
        let column = &mut columns[step * count / steps];
        column.address = graph.address(step);
        column.vgprs = column.vgprs.max(liveness.vector_registers(liveness.pressure()[step]));
        column.depth = column.depth.max(graph.depth_at(step));
    }
    for spill in graph.spills() {
        let column = &mut columns[spill.step * count / steps];
        match spill.kind {
            SpillKind::ScratchLoad | SpillKind::ScratchStore => column.scratch += 1,
            SpillKind::LaneRead | SpillKind::LaneWrite => column.lanes += 1,
        }
    }
    columns
}
