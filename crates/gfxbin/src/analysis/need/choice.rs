//! Which entries of a bundle are wanted, and which names.

use gfxbin_isa::Processor;

use super::{Naming, doubt};
use crate::base::Result;
use crate::image::{Image, ImageSet};
use crate::install::GpuName;
use crate::runtime::{could_load, might_load, modes};
use crate::target::{SPIRV_TARGET, TargetFilter, TargetId};

pub(crate) struct Choice {
    keep: Vec<KeepPattern>,
    drop: Vec<DropPattern>,
}

/// One name or glob of the GPUs to keep.
struct KeepPattern {
    name: String,
    filter: TargetFilter,
    /// The GPUs that it stands for.
    gpus: Vec<TargetId>,
    /// SPIR-V suits any name, so it alone does not show that a name is no slip of the finger.
    is_known: bool,
}

/// One name or glob of the targets to drop.
struct DropPattern {
    filter: TargetFilter,
    /// Whether it means the generic targets that it matches, and does not match them by chance.
    means_generics: bool,
}

/// How much an entry is needed, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Unwanted,
    /// A kept GPU might load it, for all that is known.
    Doubtful,
    Wanted,
}

/// What the choice says of one bundle or bare image.
pub(crate) struct Verdict {
    /// For each entry.
    pub needs: Vec<Need>,
    /// For each GPU to keep, whether an entry that stays is for it.
    pub serves: Vec<bool>,
}

impl KeepPattern {
    fn new(name: String) -> Result<Self> {
        let filter: TargetFilter = name.parse()?;
        // A glob that matches nothing in the table stands for GPUs that are newer than it.
        let is_known_glob = TargetFilter::is_glob(&name)
            && Processor::all().iter().any(|gpu| !matching_modes(gpu, &filter).is_empty());
        let gpus: Vec<_> = if is_known_glob {
            real_gpus().flat_map(|gpu| matching_modes(gpu, &filter)).collect()
        } else {
            vec![TargetId::from_stored(&name)]
        };
        let is_known = gpus.iter().any(|gpu| gpu.processor().is_some());
        Ok(Self { name, filter, gpus, is_known })
    }

    /// Whether these GPUs may use what is named after `name`, or too little is known to say no.
    fn may_use(&self, name: &GpuName) -> bool {
        let Some(target) = name.target() else {
            return !self.is_known || self.gpus.iter().any(|gpu| name.may_serve(gpu));
        };
        let may_be_used_by = |gpu| {
            name.may_serve(gpu) || might_load(&target, gpu) || doubt::about(&target, gpu, false)
        };
        self.filter.matches(Some(&target)) || self.gpus.iter().any(may_be_used_by)
    }

    /// Raises the need of each entry of `set` that these GPUs load or might load, and returns
    /// whether they have code in it.
    fn mark(&self, set: &ImageSet, needs: &mut [Need]) -> bool {
        let mut is_served = false;
        for (entry, need) in set.entries().iter().zip(&mut *needs) {
            if self.filter.matches(entry.target()) {
                *need = Need::Wanted;
                is_served = true;
            }
        }
        for gpu in &self.gpus {
            for index in could_load(set, gpu) {
                needs[index] = Need::Wanted;
                is_served |= self.is_known;
            }
            let has_own_code = has_own_code(set, gpu);
            for (entry, need) in set.entries().iter().zip(&mut *needs) {
                if !is_for_amd(entry) {
                    continue;
                }
                if doubt::exists(entry, gpu, has_own_code) {
                    *need = Need::Doubtful.max(*need);
                }
                is_served |= entry.target().is_some_and(|target| might_load(target, gpu));
            }
        }
        is_served
    }
}

fn matching_modes(gpu: &Processor, filter: &TargetFilter) -> Vec<TargetId> {
    let mut modes = modes(&target_of(gpu));
    modes.retain(|mode| filter.matches(Some(mode)));
    modes
}

impl DropPattern {
    fn new(name: String) -> Result<Self> {
        let processor = name.split(':').next().unwrap_or_default();
        let is_whole_family = !TargetFilter::is_glob(processor.trim_end_matches('*'));
        Ok(Self { filter: name.parse()?, means_generics: is_whole_family || name.contains("gen") })
    }
}

impl Choice {
    pub fn new(keep: &TargetFilter, drop: &TargetFilter) -> Result<Self> {
        Ok(Self {
            keep: keep.patterns().map(KeepPattern::new).collect::<Result<_>>()?,
            drop: drop.patterns().map(DropPattern::new).collect::<Result<_>>()?,
        })
    }

    /// The GPUs to keep, as they were asked for.
    pub fn kept_names(&self) -> impl Iterator<Item = &str> {
        self.keep.iter().map(|pattern| pattern.name.as_str())
    }

    /// The GPUs to keep, but for those of which some code is dropped on purpose.
    pub fn gpus_that_lose_nothing(&self) -> Vec<TargetId> {
        let mut gpus = Vec::from_iter(self.keep.iter().flat_map(|pattern| pattern.gpus.clone()));
        gpus.retain(|gpu| {
            let generic = gpu.processor().and_then(Processor::generic).map(target_of);
            let mut loadable = modes(gpu);
            loadable.extend(generic.iter().flat_map(modes));
            loadable.push(TargetId::from_stored(SPIRV_TARGET));
            !loadable.iter().any(|target| self.drops_target(target))
        });
        gpus.sort();
        gpus.dedup();
        gpus
    }

    /// A GPU to keep that is not in the table of processors.
    pub fn unknown_name(&self) -> Option<&str> {
        self.keep.iter().find(|pattern| !pattern.is_known).map(|pattern| pattern.name.as_str())
    }

    /// Whether `entry` goes if no kept GPU needs it.
    pub fn can_refuse(entry: &Image) -> bool {
        is_for_amd(entry)
    }

    pub fn drops_any(&self) -> bool {
        !self.drop.is_empty()
    }

    pub fn judge(&self, set: &ImageSet) -> Verdict {
        if !self.drops_any() {
            return self.judge_by_keep(set);
        }
        // The runtime will choose among what is left, so a dropped entry hides no fallback.
        let mut left = set.clone();
        match &mut left {
            ImageSet::Bundle(bundle) => bundle.entries.retain(|entry| !self.drops(entry)),
            ImageSet::Image(image) if self.drops(image) => {
                let serves = vec![false; self.keep.len()];
                return Verdict { needs: vec![Need::Unwanted], serves };
            }
            ImageSet::Image(_) => {}
        }
        let Verdict { needs, serves } = self.judge_by_keep(&left);

        let mut needs_of_left = needs.into_iter();
        let needs = set.entries().iter().map(|entry| {
            let need = if self.drops(entry) { None } else { needs_of_left.next() };
            need.unwrap_or(Need::Unwanted)
        });
        Verdict { needs: needs.collect(), serves }
    }

    fn judge_by_keep(&self, set: &ImageSet) -> Verdict {
        let mut needs = Vec::new();
        for entry in set.entries() {
            let must_be_asked_for = !self.keep.is_empty() && is_for_amd(entry);
            needs.push(if must_be_asked_for { Need::Unwanted } else { Need::Wanted });
        }
        let serves = self.keep.iter().map(|pattern| pattern.mark(set, &mut needs)).collect();
        Verdict { needs, serves }
    }

    fn drops(&self, entry: &Image) -> bool {
        !entry.is_host() && entry.target().is_some_and(|target| self.drops_target(target))
    }

    fn drops_target(&self, target: &TargetId) -> bool {
        let is_generic = target.processor_name().contains("generic");
        let mut matching = self.drop.iter().filter(|drop| drop.filter.matches(Some(target)));
        matching.any(|drop| !is_generic || drop.means_generics || self.drops_all_users(target))
    }

    /// Whether every GPU that loads `generic` is dropped too. Of an unknown one, nobody can say.
    fn drops_all_users(&self, generic: &TargetId) -> bool {
        let Some(generic) = generic.processor() else { return false };
        let users = Processor::all().iter().filter(|gpu| gpu.generic() == Some(generic));
        let mut users = users.map(target_of);
        users.all(|gpu| self.drop.iter().any(|drop| drop.filter.matches(Some(&gpu))))
    }

    /// Whether a GPU that is not dropped may use what is named after `name`.
    pub fn needs_name(&self, name: &GpuName) -> bool {
        !self.drops_name(name) && (self.keep.is_empty() || self.keeps_name(name))
    }

    /// Whether a GPU that was asked for may use what is named after `name`.
    pub(super) fn keeps_name(&self, name: &GpuName) -> bool {
        self.keep.iter().any(|pattern| pattern.may_use(name))
    }

    /// A name stands for every mode of its processors, so all of that must be dropped.
    fn drops_name(&self, name: &GpuName) -> bool {
        let named: Vec<_> = match name.target() {
            _ if self.drop.is_empty() => return false,
            Some(target) => vec![target],
            None => real_gpus().map(target_of).filter(|gpu| name.may_serve(gpu)).collect(),
        };
        !named.is_empty() && named.iter().flat_map(modes).all(|mode| self.drops_target(&mode))
    }

    /// Whether all of a file is for targets that were named to be dropped.
    pub fn drops_file(&self, naming: &Naming, sets: &[ImageSet]) -> bool {
        match naming {
            Naming::Only(name) if sets.is_empty() => self.drops_name(name),
            _ => self.drops_any() && sets.iter().flat_map(ImageSet::images).all(|i| self.drops(i)),
        }
    }
}

fn real_gpus() -> impl Iterator<Item = &'static Processor> {
    Processor::all().iter().filter(|gpu| !gpu.is_generic())
}

fn target_of(gpu: &Processor) -> TargetId {
    TargetId::from_stored(gpu.name)
}

/// Whether `set` has code for the processor of `gpu` itself, in each of its modes.
fn has_own_code(set: &ImageSet, gpu: &TargetId) -> bool {
    let targets = set.images().filter_map(Image::target);
    modes(gpu).iter().all(|device| targets.clone().any(|target| target.serves(device)))
}

/// A list of AMD GPUs says nothing about the host's entry, another vendor's or an unnamed one.
fn is_for_amd(entry: &Image) -> bool {
    let Some(target) = entry.target().map(TargetId::as_str) else { return false };
    !entry.is_host() && (target.starts_with("gfx") || target.starts_with("amdgcn"))
}
