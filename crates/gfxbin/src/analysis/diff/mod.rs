//! What changed between two builds, and whether any of it is a regression.

mod baseline;
mod code;
mod inventory;
mod policy;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

pub use code::{CodePair, code};
use foldhash::HashMap;
pub use inventory::{Figures, Inventory};
pub use policy::{Policy, Regression};
use serde::Serialize;

use self::inventory::Record;
use super::support::{Fit, modes};
use crate::isa::Processor;
use crate::{KernelFilter, TargetId};

/// How a kernel or a target differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// Both sides have it, with different figures.
    Changed,
    /// Only the old side has it.
    Removed,
    /// Only the new side has it.
    Added,
}

/// A kernel that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelChange {
    /// The GPU.
    pub target: Option<TargetId>,
    /// The mangled name, on the new side if it is there.
    pub name: Arc<str>,
    /// How it differs.
    pub change: Change,
    /// Whether it came or went with its whole target.
    pub whole_target: bool,
    /// What the policy holds against it.
    pub regressions: Vec<Regression>,
    /// The file, on the new side if it is there.
    pub file: Arc<str>,
    /// The old figures, unless it was added.
    pub old: Option<Figures>,
    /// The new figures, unless it was removed.
    pub new: Option<Figures>,
}

/// A target that only one side has kernels for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TargetChange {
    /// The target.
    pub target: TargetId,
    /// Added or removed.
    pub change: Change,
    /// How many kernels it has.
    pub kernels: usize,
    /// Whether a GPU that it served is left with no code. A target that gave way to a generic one,
    /// or to other feature variants, is not lost.
    pub is_lost: bool,
}

/// The differences between two [`Inventory`]s.
///
/// ```
/// use gfxbin::analysis::diff::{Diff, Inventory, Policy};
///
/// # std::env::set_current_dir("../..")?;
/// let build = Inventory::read(&gfxbin::Walk::new(["examples/libdemo.so"]))?;
/// let compare = |old, new| Diff::between(old, new, &Default::default(), &Policy::default());
/// assert_eq!(compare(&build, &build).unchanged, 12);
///
/// let nothing = Inventory::default();
/// assert!(compare(&build, &nothing).has_regressions());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// The targets that came or went.
    pub targets: Vec<TargetChange>,
    /// The kernels that differ, worst first.
    pub kernels: Vec<KernelChange>,
    /// How many kernels are the same on both sides.
    pub unchanged: usize,
}

impl Diff {
    /// Pairs the kernels that `filter` keeps by target and mangled name, whatever their files are
    /// called. The hashes that compilers add to the names of static kernels are ignored.
    pub fn between(
        old: &Inventory,
        new: &Inventory,
        filter: &KernelFilter,
        policy: &Policy,
    ) -> Self {
        let targets = [
            only_in(old, new, Change::Removed, |target| {
                is_lost(target, new) && !policy.ignores_target(target)
            }),
            only_in(new, old, Change::Added, |_| false),
        ];
        let mut diff = Self { targets: targets.concat(), ..Self::default() };
        for [old, new] in namesakes(old, new) {
            if new.iter().chain(&old).take(1).all(|record| filter.matches(&record.name.text)) {
                diff.pair(old, new, policy);
            }
        }
        diff.kernels.sort_by_cached_key(KernelChange::rank);
        diff
    }

    /// Whether a CI gate should fail.
    pub fn has_regressions(&self) -> bool {
        self.targets.iter().any(|target| target.is_lost)
            || self.kernels.iter().any(|kernel| !kernel.regressions.is_empty())
    }

    /// Pairs the copies of one kernel: a template is compiled once in each unit that uses it.
    fn pair<'a>(&mut self, mut old: Vec<&'a Record>, mut new: Vec<&'a Record>, policy: &Policy) {
        if old.iter().map(|r| r.figures).eq(new.iter().map(|r| r.figures)) {
            self.unchanged += old.len();
            return;
        }
        // Equal copies cancel out. One that is left over is no news if its like is on both sides.
        let mut balance: HashMap<Figures, [usize; 2]> = HashMap::default();
        for (side, records) in [&old, &new].into_iter().enumerate() {
            records.iter().for_each(|record| balance.entry(record.figures).or_default()[side] += 1);
        }
        let is_shared = |record: &Record| balance[&record.figures].iter().all(|&count| count > 0);
        let mut cancelled: HashMap<Figures, [usize; 2]> = HashMap::default();
        self.unchanged += balance.values().map(|[old, new]| old.min(new)).sum::<usize>();
        for (side, records) in [&mut old, &mut new].into_iter().enumerate() {
            records.retain(|record| {
                let count = &mut cancelled.entry(record.figures).or_default()[side];
                *count += 1;
                *count > balance[&record.figures][1 - side]
            });
            records.sort_by_key(|record| is_shared(record));
        }

        for index in 0..old.len().max(new.len()) {
            let (old, new) = (old.get(index).copied(), new.get(index).copied());
            let (record, change) = match (old, new) {
                (Some(_), Some(new)) => (new, Change::Changed),
                (Some(old), None) if !is_shared(old) => (old, Change::Removed),
                (None, Some(new)) if !is_shared(new) => (new, Change::Added),
                _ => continue,
            };
            let target = self.targets.iter().find(|t| Some(&t.target) == record.target.as_ref());
            let mut kernel = KernelChange {
                target: record.target.clone(),
                name: record.name.text.clone(),
                change,
                whole_target: target.is_some(),
                regressions: Vec::new(),
                file: record.file.clone(),
                old: old.map(|record| record.figures),
                new: new.map(|record| record.figures),
            };
            kernel.regressions = policy.judge(&kernel, target.is_some_and(|t| t.is_lost));
            self.kernels.push(kernel);
        }
    }
}

impl KernelChange {
    /// How much a figure grew; 0 unless both sides state it.
    pub fn growth(&self, figure: fn(&Figures) -> Option<u32>) -> i64 {
        let (old, new) = (self.old.as_ref().and_then(figure), self.new.as_ref().and_then(figure));
        old.zip(new).map_or(0, |(old, new)| i64::from(new) - i64::from(old))
    }

    fn rank(&self) -> impl Ord + use<> {
        let harm = [
            self.growth(Figures::spills),
            self.growth(|f| f.scratch),
            -self.growth(|f| f.occupancy),
            self.growth(|f| f.vgprs),
            self.growth(|f| f.lds),
            self.growth(|f| f.code_size),
        ];
        (self.regressions.is_empty(), self.whole_target, self.change, Reverse(harm))
    }
}

/// The old and the new kernels of each target and name, in file order.
fn namesakes<'a>(old: &'a Inventory, new: &'a Inventory) -> Vec<[Vec<&'a Record>; 2]> {
    let (mut groups, mut indices) = (Vec::<[Vec<&Record>; 2]>::new(), HashMap::default());
    for (side, inventory) in [(1, new), (0, old)] {
        for record in inventory.records() {
            let index =
                *indices.entry((&record.target, record.name.identity)).or_insert(groups.len());
            groups.resize_with(groups.len().max(index + 1), Default::default);
            groups[index][side].push(record);
        }
    }
    groups
}

fn only_in(
    side: &Inventory,
    other: &Inventory,
    change: Change,
    is_lost: impl Fn(&TargetId) -> bool,
) -> Vec<TargetChange> {
    let others = other.targets();
    let own = side.targets().into_iter().filter(|(target, _)| !others.contains_key(target));
    own.map(|(target, kernels)| TargetChange { is_lost: is_lost(&target), target, change, kernels })
        .collect()
}

fn is_lost(old: &TargetId, new: &Inventory) -> bool {
    let members = Processor::all()
        .iter()
        .filter(|gpu| gpu.generic().is_some() && gpu.generic() == old.processor());
    let members: Vec<_> =
        members.map(|gpu| TargetId::new(gpu.name, old.sramecc(), old.xnack())).collect();
    let gpus = if members.is_empty() { std::slice::from_ref(old) } else { &members };
    let remaining: &BTreeSet<TargetId> = &new.survey().targets;
    gpus.iter()
        .flat_map(modes)
        .any(|device| remaining.iter().all(|t| Fit::of(t, &device).is_none()))
}
