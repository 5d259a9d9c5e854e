//! From paired kernels to changes, each with the policy's verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::coverage::Coverage;
use super::ignore::Ignored;
use super::pairing::{Entry, Pairing};
use super::{
    Change, Diff, Figures, Gap, Inventory, KernelChange, Policy, Regression, Side, Sides,
    first_format,
};
use crate::image::KernelFilter;
use crate::target::TargetId;

/// What a new kernel is compared with.
const NOTHING: Figures = Figures {
    vgprs: None,
    agprs: None,
    sgprs: None,
    vgpr_spills: Some(0),
    sgpr_spills: Some(0),
    scratch: Some(0),
    lds: None,
    wavefront_size: None,
    code_size: None,
    occupancy: None,
    dynamic_stack: Some(false),
    max_workgroup_size: None,
    launch_lds: None,
    launch_workgroup_size: None,
};

struct Comparison<'p, 'a> {
    policy: &'p Policy,
    ignored: Ignored,
    coverage: Coverage<'a>,
    diff: Diff,
    /// For each figure's key, the kernels that lack it.
    missing: BTreeMap<&'static str, Vec<Arc<str>>>,
}

pub(super) fn compare(builds: Sides<&Inventory>, filter: &KernelFilter, policy: &Policy) -> Diff {
    let pairing = Pairing::new(builds, filter);
    let ignored = Ignored::new(&policy.ignore);
    let coverage = Coverage::new(builds, &pairing, &ignored);
    let mut comparison =
        Comparison { policy, ignored, coverage, diff: Diff::default(), missing: BTreeMap::new() };

    for &pair in &pairing.pairs {
        if pair.both().any(|entry| entry.unit.is_selected) {
            comparison.add_pair(pair);
        }
    }
    let singles = pairing.singles();
    let twins = Twins::new(&pairing, &singles);
    comparison.add_all_removed(&pairing.entries.old, &singles.old, &twins);

    let is_first_format = builds.old.records.iter().any(|record| record.is_first_format);
    let listed_units: HashSet<usize> = pairing.pairs.iter().map(|p| p.new.record.unit).collect();
    for &entry in singles.new.iter().filter(|entry| twins.is_news(entry)) {
        let may_be_unlisted = entry.record.figures.are_a_descriptors()
            || (entry.unit.may_be_unlisted && !listed_units.contains(&entry.record.unit));
        let may_be_old = twins.has(&entry) || (is_first_format && may_be_unlisted);
        comparison.add_added(entry, may_be_old);
    }
    comparison.finish(builds)
}

impl Comparison<'_, '_> {
    fn add_pair(&mut self, pair: Sides<Entry>) {
        self.diff.compared += 1;
        let Sides { old, new } = comparable_figures(pair);
        let fingerprints = pair.old.record.fingerprint.zip(pair.new.record.fingerprint);
        let same_code = fingerprints.map(|(old, new)| old == new);
        let is_renamed = pair.old.record.identity != pair.new.record.identity;
        let is_unchanged = old.agree_with(&new) && same_code != Some(false) && !is_renamed;
        if is_unchanged {
            self.diff.unchanged += 1;
            self.diff.same_code += usize::from(same_code.is_some());
        }
        let regressions = self.policy.judge(Some(&old), &new);
        let missing_keys = self.policy.missing_keys(Some(&old), &new, pair.new.record);
        if is_unchanged && regressions.is_empty() && missing_keys.is_empty() {
            return;
        }
        let change = if is_unchanged { Change::Unchanged } else { Change::Changed };
        let kernel = KernelChange {
            regressions,
            old: Some(old),
            new: Some(new),
            same_code,
            old_target: pair.old.target().filter(|&old| Some(old) != pair.new.target()).cloned(),
            old_name: is_renamed.then(|| pair.old.record.name.clone()),
            ..KernelChange::of(pair.new, change)
        };
        self.push(kernel, &missing_keys);
    }

    /// Adds all of each unit that went with its target, and then the other old `singles`.
    fn add_all_removed<'a>(&mut self, old: &[Entry], singles: &[Entry<'a>], twins: &Twins<'a>) {
        for &entry in old {
            if self.went_with_target(&entry) {
                self.add_removed(entry);
            }
        }
        for &entry in singles {
            if twins.is_news(&entry) && !self.went_with_target(&entry) {
                self.add_removed(entry);
            }
        }
    }

    fn went_with_target(&self, old: &Entry) -> bool {
        self.coverage.whole_units.old.contains(&old.record.unit)
    }

    fn add_removed(&mut self, entry: Entry) {
        let is_lost = self.coverage.lost_units.contains(&entry.record.unit);
        let kernel = KernelChange {
            whole_target: self.went_with_target(&entry),
            regressions: is_lost.then_some(Regression::LostGpu).into_iter().collect(),
            old: Some(entry.record.figures),
            ..KernelChange::of(entry, Change::Removed)
        };
        self.push(kernel, &[]);
    }

    fn add_added(&mut self, entry: Entry, may_be_old: bool) {
        let new = entry.record.figures;
        let whole_target = self.coverage.whole_units.new.contains(&entry.record.unit);
        // A new kernel starts from nothing, but a new target has nothing to be worse than.
        let start = (!whole_target && !may_be_old).then_some(&NOTHING);
        let kernel = KernelChange {
            whole_target,
            regressions: self.policy.judge(start, &new),
            new: Some(new),
            ..KernelChange::of(entry, Change::Added)
        };
        self.push(kernel, &self.policy.missing_keys(None, &new, entry.record));
    }

    fn push(&mut self, mut kernel: KernelChange, missing_keys: &[&'static str]) {
        let has_faults = !kernel.regressions.is_empty() || !missing_keys.is_empty();
        if has_faults && self.ignored.has_kernel(&kernel) {
            kernel.regressions.clear();
        } else {
            for key in missing_keys {
                self.missing.entry(key).or_default().push(kernel.name.clone());
            }
        }
        if kernel.change != Change::Unchanged || !kernel.regressions.is_empty() {
            self.diff.kernels.push(kernel);
        }
    }

    fn finish(mut self, builds: Sides<&Inventory>) -> Diff {
        let mut gaps = std::mem::take(&mut self.coverage.gaps);
        gaps.extend(gap_of(Side::Old, builds.old));
        gaps.extend(gap_of(Side::New, builds.new));
        if self.diff.compared == 0 && gaps.is_empty() {
            gaps.insert(Gap::NothingCompared);
        }
        gaps.extend(self.missing.into_iter().map(|(key, names)| Gap::MissingFigure {
            key,
            kernels: names.len(),
            example: names[0].clone(),
        }));
        self.diff.kernels.sort_by_cached_key(KernelChange::rank);
        Diff {
            targets: self.coverage.into_changes(),
            gaps: gaps.into_iter().collect(),
            unmatched_rules: self.ignored.unmatched(builds),
            ..self.diff
        }
    }
}

fn gap_of(side: Side, build: &Inventory) -> Option<Gap> {
    let survey = &build.survey;
    if !build.errors.is_empty() {
        return Some(Gap::Unread(side));
    }
    let is_filtered = survey.kept < survey.images;
    (build.is_empty() && !is_filtered).then_some(Gap::NoKernels(side))
}

/// Both sides' figures by today's model, and on the same GPU.
fn comparable_figures(pair: Sides<Entry>) -> Sides<Figures> {
    Sides { old: figures_beside(pair.old, pair.new), new: figures_beside(pair.new, pair.old) }
}

fn figures_beside(own: Entry, other: Entry) -> Figures {
    let mut figures = own.record.figures;
    if figures == other.record.figures {
        return figures;
    }
    let gpu = own.target().and_then(TargetId::processor);
    if own.record.is_first_format && !other.record.is_first_format {
        figures = first_format::updated(own.record, other.record, gpu);
    }
    let Some(gpu) = gpu else { return figures };
    figures = figures.launched_like(&other.record.figures, gpu);
    match other.target().and_then(TargetId::processor) {
        Some(member) if member.generic() == Some(gpu) => figures.moved(gpu, member),
        _ => figures,
    }
}

/// The kernels that both sides have with equal figures, of which one more copy or one less is no
/// news. Each has the libraries that it is in.
struct Twins<'a>(HashMap<Likeness<'a>, HashSet<usize>>);

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    identity: u64,
    target: Option<&'a TargetId>,
    figures: Figures,
}

impl<'a> Likeness<'a> {
    fn of(entry: &Entry<'a>) -> Self {
        let figures = entry.record.figures.stated();
        Self { identity: entry.record.identity, target: entry.target(), figures }
    }
}

impl<'a> Twins<'a> {
    fn new(pairing: &Pairing<'a>, singles: &Sides<Vec<Entry>>) -> Self {
        let wanted: HashSet<u64> = singles.both().flatten().map(|e| e.record.identity).collect();
        let mut twins: HashMap<_, HashSet<_>> = HashMap::default();
        for pair in pairing.pairs.iter().filter(|pair| wanted.contains(&pair.new.record.identity)) {
            if pair.map(|entry| entry.record.figures.stated()).are_equal() {
                for entry in pair.both() {
                    twins.entry(Likeness::of(entry)).or_default().insert(entry.library);
                }
            }
        }
        Self(twins)
    }

    fn has(&self, entry: &Entry<'a>) -> bool {
        self.0.contains_key(&Likeness::of(entry))
    }

    /// Whether a kernel with no partner is worth telling of: its library has no twin of it.
    fn is_news(&self, entry: &Entry<'a>) -> bool {
        if !entry.unit.is_selected {
            return false;
        }
        let libraries = self.0.get(&Likeness::of(entry));
        !libraries.is_some_and(|libraries| libraries.contains(&entry.library))
    }
}

impl KernelChange {
    fn of(entry: Entry, change: Change) -> Self {
        Self {
            target: entry.target().cloned(),
            name: entry.record.name.clone(),
            change,
            whole_target: false,
            regressions: Vec::new(),
            file: entry.unit.file.clone(),
            old: None,
            new: None,
            same_code: None,
            old_target: None,
            old_name: None,
            variant: entry.unit.variant.clone(),
        }
    }
}
