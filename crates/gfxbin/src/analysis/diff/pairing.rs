//! Which kernel of the new build is which kernel of the old one.
//!
//! Each pass groups the kernels that are still alone by a looser key, so the work is linear.

use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::gpus::{self, Offer};
use super::inventory::{Record, Unit};
use super::libraries::{Libraries, sole_owners};
use super::{Figures, Inventory, Sides, names};
use crate::image::KernelFilter;
use crate::target::TargetId;

/// A kernel, with where it is.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// An index into [`Inventory::records`].
    pub index: usize,
    pub record: &'a Record,
    pub unit: &'a Unit,
    pub library: usize,
}

impl<'a> Entry<'a> {
    pub fn target(&self) -> Option<&'a TargetId> {
        self.unit.target.as_ref()
    }

    /// What is the same for a kernel that stayed in its library, on whichever GPU.
    pub fn in_library(&self) -> KernelInLibrary {
        KernelInLibrary { library: self.library, identity: self.record.identity }
    }

    fn is_kept_by(&self, filter: &KernelFilter) -> bool {
        filter.matches_variant(self.unit.variant.as_ref()) || filter.matches(&self.record.name)
    }

    fn target_name(&self) -> Option<&'a str> {
        self.target().map(TargetId::as_str)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct KernelInLibrary {
    library: usize,
    identity: u64,
}

pub(super) struct Pairing<'a> {
    pub libraries: Libraries,
    /// Every kernel that the filter keeps, in file order.
    pub entries: Sides<Vec<Entry<'a>>>,
    /// In the new side's file order. A kernel is in several if its target was split or merged.
    pub pairs: Vec<Sides<Entry<'a>>>,
    is_paired: Sides<Vec<bool>>,
    /// A library has few sets of targets, and many kernels with each.
    successions: HashMap<Sides<Vec<&'a TargetId>>, BTreeSet<Sides<&'a TargetId>>>,
}

impl<'a> Pairing<'a> {
    pub fn new(inventories: Sides<&'a Inventory>, filter: &KernelFilter) -> Self {
        let libraries = Libraries::pair(inventories);
        let entries = inventories.zip(libraries.of_unit.as_ref()).map(|(inventory, libraries)| {
            let entry = |(index, record): (usize, &'a Record)| Entry {
                index,
                record,
                unit: &inventory.units[record.unit],
                library: libraries[record.unit],
            };
            let entries = inventory.records.iter().enumerate().map(entry);
            entries.filter(|entry| entry.is_kept_by(filter)).collect::<Vec<_>>()
        });
        let mut pairing = Self {
            libraries,
            entries,
            pairs: Vec::new(),
            is_paired: inventories.map(|inventory| vec![false; inventory.records.len()]),
            successions: HashMap::default(),
        };
        pairing.pair_all();
        pairing.pairs.sort_unstable_by_key(|pair| (pair.new.index, pair.old.index));
        pairing
    }

    /// The kernels that have no partner, in file order.
    pub fn singles(&self) -> Sides<Vec<Entry<'a>>> {
        self.entries.as_ref().zip(self.is_paired.as_ref()).map(|(entries, is_paired)| {
            entries.iter().filter(|entry| !is_paired[entry.index]).copied().collect()
        })
    }

    fn pair_all(&mut self) {
        self.pair_by(self.singles(), |entry| entry.in_library());
        if self.singles().both().any(Vec::is_empty) {
            return;
        }
        let known: HashSet<_> = self.entries.old.iter().map(Entry::in_library).collect();
        let functions = Functions::of(&self.newcomers(&known));

        let renamed = functions.candidates(self.newcomers(&known));
        self.pair_by(renamed, |entry| (entry.library, functions.number(entry)));

        let moved = self.newcomers(&known);
        self.pair_by(moved, |entry| entry.record.identity);

        let moved_and_renamed = functions.candidates(self.newcomers(&known));
        self.pair_by(moved_and_renamed, |entry| functions.number(entry));
    }

    /// The singles, but for new ones that their library had before: a kernel that stayed where it
    /// was has not come from elsewhere, for whichever GPU.
    fn newcomers(&self, known: &HashSet<KernelInLibrary>) -> Sides<Vec<Entry<'a>>> {
        let mut singles = self.singles();
        singles.new.retain(|entry| !known.contains(&entry.in_library()));
        singles
    }

    fn pair_by<K: Hash + Eq>(&mut self, entries: Sides<Vec<Entry<'a>>>, key: impl Fn(&Entry) -> K) {
        let mut groups: HashMap<K, Sides<Vec<Entry>>> = HashMap::default();
        for entry in entries.old {
            groups.entry(key(&entry)).or_default().old.push(entry);
        }
        for entry in entries.new {
            if let Some(group) = groups.get_mut(&key(&entry)) {
                group.new.push(entry);
            }
        }
        for group in groups.into_values().filter(|group| !group.new.is_empty()) {
            self.pair_targets(group);
        }
    }

    /// Pairs one kernel's code for each GPU with the code that this GPU gets now.
    fn pair_targets(&mut self, mut group: Sides<Vec<Entry<'a>>>) {
        group.old.sort_by_key(Entry::target_name);
        group.new.sort_by_key(Entry::target_name);
        let runs = group
            .as_ref()
            .map(|entries| entries.chunk_by(|a, b| a.target() == b.target()).collect::<Vec<_>>());
        let targets = runs.as_ref().map(|runs| runs.iter().map(|run| run[0].target()));
        if targets.old.clone().eq(targets.new.clone()) {
            for (&old, &new) in runs.old.iter().zip(&runs.new) {
                self.pair_copies(Sides { old, new });
            }
            return;
        }
        let known = targets.map(|targets| targets.flatten().collect::<Vec<_>>());
        let successions = self.successions.entry(known).or_insert_with_key(|known| {
            let offers = known.as_ref().map(|targets| Offer::from_iter(targets.iter().copied()));
            gpus::successions(&offers.old, &offers.new)
        });
        let wanted = successions.iter().map(|pair| pair.map(|target| Some(target.as_str())));
        for targets in wanted.chain([Sides::default()]).collect::<Vec<_>>() {
            self.pair_copies(runs.as_ref().zip(targets).map(|(runs, target)| {
                let found = runs.binary_search_by_key(&target, |run| run[0].target_name());
                found.map_or(&[][..], |index| runs[index])
            }));
        }
    }

    /// Pairs the copies for one target: a template is compiled in each unit that uses it, and
    /// static kernels of different units can have one name.
    fn pair_copies(&mut self, copies: Sides<&[Entry<'a>]>) {
        match copies {
            Sides { old: [], .. } | Sides { new: [], .. } => return,
            Sides { old: &[old], new: &[new] } => return self.link(Sides { old, new }),
            _ => {}
        }
        let mut left = self.pair_same_units(copies);
        if !are_namesakes_in_order(&left) {
            let stated = |entry: &Entry| entry.record.figures.stated();
            let sets = left.as_ref().map(|left| left.iter().map(stated).collect::<HashSet<_>>());
            self.pair_equal(&mut left, |entry| (entry.record.figures, entry.record.fingerprint));
            self.pair_equal(&mut left, |entry| entry.record.figures);
            self.pair_equal(&mut left, stated);
            // One more or less of a copy that both sides have is the least likely to be a change.
            left.old.sort_by_key(|entry| sets.new.contains(&stated(entry)));
            left.new.sort_by_key(|entry| sets.old.contains(&stated(entry)));
        }
        for (old, new) in left.old.into_iter().zip(left.new) {
            self.link(Sides { old, new });
        }
    }

    /// Pairs the copies whose units are known by their other kernels, and returns the rest.
    fn pair_same_units(&mut self, copies: Sides<&[Entry<'a>]>) -> Sides<Vec<Entry<'a>>> {
        let keyed = copies.map(|copies| copies.iter().map(|entry| entry.unit.contents).zip(0..));
        let mut left = copies.map(|copies| copies.iter().copied().map(Some).collect::<Vec<_>>());
        for pair in sole_owners(keyed) {
            self.link(Sides { old: copies.old[pair.old], new: copies.new[pair.new] });
            left.old[pair.old] = None;
            left.new[pair.new] = None;
        }
        left.map(|left| left.into_iter().flatten().collect())
    }

    /// Pairs the copies that are equal by `key`, and takes them out of `left`.
    fn pair_equal<K: Hash + Eq>(
        &mut self,
        left: &mut Sides<Vec<Entry<'a>>>,
        key: impl Fn(&Entry) -> K,
    ) {
        let mut waiting: HashMap<K, VecDeque<Entry>> = HashMap::default();
        for entry in left.old.drain(..) {
            waiting.entry(key(&entry)).or_default().push_back(entry);
        }
        left.new.retain(|&new| {
            let old = waiting.get_mut(&key(&new)).and_then(VecDeque::pop_front);
            old.map(|old| self.link(Sides { old, new })).is_none()
        });
        left.old.extend(waiting.into_values().flatten());
        left.old.sort_unstable_by_key(|entry| entry.index);
    }

    fn link(&mut self, pair: Sides<Entry<'a>>) {
        self.is_paired.old[pair.old.index] = true;
        self.is_paired.new[pair.new.index] = true;
        self.pairs.push(pair);
    }
}

/// Whether these are different kernels of one name in one library, which only their order tells
/// apart. Equal figures are then chance, unless all are equal and the units were only reordered.
fn are_namesakes_in_order(copies: &Sides<Vec<Entry>>) -> bool {
    let Some(first) = copies.old.first() else { return false };
    copies.old.len() == copies.new.len()
        && copies.both().flatten().all(|entry| entry.library == first.library)
        && names::has_internal_linkage(&first.record.name)
        && count_by_figures(&copies.old) != count_by_figures(&copies.new)
}

fn count_by_figures(entries: &[Entry]) -> HashMap<Figures, usize> {
    let mut counts = HashMap::default();
    for entry in entries {
        *counts.entry(entry.record.figures.stated()).or_default() += 1;
    }
    counts
}

/// A kernel's name, with that of its template.
struct Instance<'a> {
    identity: u64,
    name: &'a str,
    variant: u64,
    template: String,
}

/// Each name among `entries`, once.
fn instances<'a>(entries: &[Entry<'a>]) -> Vec<Instance<'a>> {
    let distinct: HashMap<u64, &Entry> =
        entries.iter().map(|entry| (entry.record.identity, entry)).collect();
    let instances = distinct.into_iter().map(|(identity, entry)| Instance {
        identity,
        name: &entry.record.name,
        variant: entry.unit.variant_identity(),
        template: names::without_arguments(&entry.record.name),
    });
    instances.collect()
}

/// A number for each kernel that is the same whatever its parameters are.
struct Functions(HashMap<u64, usize>);

impl Functions {
    /// Demangling is slow, so only the instances of templates that both sides have get a number.
    fn of(entries: &Sides<Vec<Entry>>) -> Self {
        let instances = entries.as_ref().map(|entries| instances(entries));
        let templates: Sides<HashSet<&str>> =
            instances.as_ref().map(|side| side.iter().map(|one| &*one.template).collect());
        let mut numbers = HashMap::default();
        let mut by_identity = HashMap::default();
        for instance in instances.both().flatten() {
            if templates.both().all(|templates| templates.contains(&*instance.template)) {
                let next = numbers.len();
                let function = (names::without_parameters(instance.name), instance.variant);
                by_identity.insert(instance.identity, *numbers.entry(function).or_insert(next));
            }
        }
        Self(by_identity)
    }

    /// `entries` without the old ones that have no number, and so no partner.
    fn candidates<'a>(&self, mut entries: Sides<Vec<Entry<'a>>>) -> Sides<Vec<Entry<'a>>> {
        entries.old.retain(|entry| self.number(entry).is_some());
        entries
    }

    fn number(&self, entry: &Entry) -> Option<usize> {
        self.0.get(&entry.record.identity).copied()
    }
}
