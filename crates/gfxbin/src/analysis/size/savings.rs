//! What `slim` would save if only one GPU were kept, for each GPU. The choices are its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use gfxbin_isa::Processor;

use super::census::Census;
use crate::analysis::need::{Choice, Namer, Naming, Need, library_of};
use crate::base::limits;
use crate::format::bundle::Form;
use crate::format::host::Role;
use crate::image::{Image, ImageSet};
use crate::install::Store;
use crate::target::{TargetFilter, TargetId};

/// The choice that keeps just one processor, for each that was asked about.
#[derive(Default)]
pub(super) struct Choices(Mutex<HashMap<String, Option<Arc<Choice>>>>);

/// The code of one file, or of one image set in it.
pub(super) struct CodeSize {
    file: String,
    naming: Naming,
    library: Option<Store>,
    targets: HashSet<TargetId>,
    /// The stored bytes of the entries that can be taken out of their bundles or stores.
    removable: u64,
    /// What stays of those, for each processor that has code here.
    needed: HashMap<String, u64>,
    /// Whether the host, or another vendor's GPU, needs some of it.
    has_other_use: bool,
}

/// The measures of all files.
#[derive(Default)]
pub(super) struct Savings {
    files: HashMap<String, CodeSize>,
}

impl Choices {
    /// `None` for a name that `slim` could not be given.
    fn keeping(&self, processor: &str) -> Option<Arc<Choice>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(processor) {
            let keep = processor.parse().ok().filter(|_| !TargetFilter::is_glob(processor));
            let choice = keep.and_then(|keep| Choice::new(&keep, &TargetFilter::default()).ok());
            known.insert(processor.to_owned(), choice.map(Arc::new));
        }
        known[processor].clone()
    }
}

impl CodeSize {
    pub fn of(set: &ImageSet, choices: &Choices, namer: &Namer) -> Self {
        let can_shrink = can_lose_entries(set);
        let removable_size = |entry: &Image| match can_shrink && Choice::can_refuse(entry) {
            true => entry.stored_size(),
            false => 0,
        };
        let mut needed = HashMap::default();
        for processor in candidate_processors(set) {
            let Some(choice) = choices.keeping(processor) else { continue };
            let verdict = choice.judge(set);
            if verdict.serves[0] {
                let entries = set.entries().iter().zip(verdict.needs);
                let staying = entries.filter(|(_, need)| *need != Need::Unwanted);
                needed.insert(processor.into(), staying.map(|(e, _)| removable_size(e)).sum());
            }
        }
        let location = set.location();
        Self {
            file: file_of(set),
            naming: namer.naming(location),
            library: library_of(set, namer),
            targets: set.images().filter_map(Image::target).cloned().collect(),
            removable: set.images().map(removable_size).sum(),
            needed,
            has_other_use: set.entries().iter().any(|e| !Choice::can_refuse(e) && e.size() > 0),
        }
    }

    fn add(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.removable += other.removable;
        self.has_other_use |= other.has_other_use;
        for (processor, bytes) in other.needed {
            *self.needed.entry(processor).or_default() += bytes;
        }
    }
}

impl Savings {
    pub fn add(&mut self, code: CodeSize) {
        match self.files.get_mut(&code.file) {
            Some(file) => file.add(code),
            None => drop(self.files.insert(code.file.clone(), code)),
        }
    }

    /// The saving for each processor that has code.
    pub fn by_gpu(&self, choices: &Choices, census: &Census) -> BTreeMap<TargetId, u64> {
        let processors: HashSet<_> = self.files.values().flat_map(|f| f.needed.keys()).collect();
        let mut processors = Vec::from_iter(processors);
        processors.sort_unstable();
        // Each one costs a pass over the files, so their number must not grow with the files.
        let (known, mut unknown): (Vec<_>, Vec<_>) =
            processors.into_iter().partition(|name| Processor::named(name).is_some());
        unknown.truncate(limits::UNKNOWN_PROCESSORS.max as usize);

        let mut savings = BTreeMap::new();
        for processor in known.into_iter().chain(unknown) {
            let Some(choice) = choices.keeping(processor) else { continue };
            savings
                .insert(TargetId::from_stored(processor), self.saving(processor, &choice, census));
        }
        savings
    }

    fn saving(&self, processor: &str, choice: &Choice, census: &Census) -> u64 {
        let seen = census.seen();
        let mut saving = 0;
        let mut with_code = HashSet::default();
        // What each library would lose in whole files.
        let mut losses: HashMap<&Store, u64> = HashMap::default();
        for file in self.files.values() {
            let needed = file.needed.get(processor);
            let is_unwanted = needed.is_none() && !file.has_other_use && !file.targets.is_empty();
            match (seen.code_sizes.get(&file.file).filter(|_| is_unwanted), &file.library) {
                (None, _) => {
                    saving += file.removable.saturating_sub(needed.copied().unwrap_or(0));
                    with_code.extend(&file.library);
                }
                (Some(_), _) if choice.is_misnamed(&file.naming, file.targets.iter()) => {
                    with_code.extend(&file.library);
                }
                (Some(size), Some(library)) => *losses.entry(library).or_default() += size,
                (Some(size), None) => saving += size,
            }
        }

        losses.retain(|library, _| with_code.contains(library) || seen.traces.show(library));
        let libraries: HashSet<_> = self.files.values().flat_map(|file| &file.library).collect();
        let stays_whole = |store: &Store| {
            libraries.contains(store) && !with_code.contains(store) && !losses.contains_key(store)
        };
        let data = seen.data.values().filter(|file| !choice.needs_name(&file.name));
        let data = data.filter(|file| !stays_whole(&file.store));
        saving + losses.values().sum::<u64>() + data.map(|file| file.size).sum::<u64>()
    }
}

/// Whether it is a bundle or a store that is not embedded in other data.
fn can_lose_entries(set: &ImageSet) -> bool {
    let location = set.location();
    let role = location.section().map(|name| Role::of_name(name.as_bytes()));
    let is_in_data = !matches!(role, None | Some(Some(Role::Bundles | Role::BundleEntry)));
    matches!(set, ImageSet::Bundle(_)) && !location.is_nested() && !is_in_data
}

/// The sets of a kpack archive are named as if they were its members.
fn file_of(set: &ImageSet) -> String {
    let mut file = set.location().file();
    if let (Some(Form::Kpack), Some(key)) = (set.form(), set.location().members().next_back()) {
        file.truncate(file.len() - key.len() - "!".len());
    }
    file
}

/// The processors that might load some entry of `set`.
fn candidate_processors(set: &ImageSet) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut unknown = 0;
    let mut has_generic = false;
    for target in set.images().filter_map(Image::target) {
        match target.processor() {
            Some(processor) => has_generic |= processor.is_generic(),
            // Each GPU costs a pass over the entries, so their number must not grow with the entries.
            None if unknown == limits::UNKNOWN_PROCESSORS.max => continue,
            None => unknown += 1,
        }
        names.insert(target.processor_name());
    }
    if has_generic || unknown > 0 {
        names.extend(Processor::all().iter().map(|gpu| gpu.name));
    }
    names
}
