//! Whether a whole file is needed.
//!
//! Code goes by what it is for, and its name can only save it. A file with no code goes only by the
//! rule of a library that is known.

use std::path::Path;

use foldhash::HashSet;

use super::{Choice, Namer, Naming, Need};
use crate::format::bundle::Form;
use crate::image::{Image, ImageSet};
use crate::install::{Audience, Layout, Place, RocmLibrary, Role, Store, StoreFile};
use crate::runtime;
use crate::target::TargetId;

/// What some GPUs need of a file that is all GPU code, or has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileNeed {
    Unwanted,
    /// It is named after other GPUs, but has no code to prove that only they use it.
    Uncertain,
    /// Its code is for other GPUs, but it is named after one of these. People make such copies
    /// to run with `HSA_OVERRIDE_GFX_VERSION`.
    Misnamed,
    /// All of it, or some of its entries.
    Wanted,
}

impl Choice {
    pub fn judge_file(&self, naming: &Naming, sets: &[ImageSet]) -> FileNeed {
        let gpus = naming.gpus();
        let is_for_others = !gpus.is_empty() && !gpus.iter().any(|gpu| self.needs_name(gpu));
        let images = sets.iter().flat_map(ImageSet::images);
        if images.clone().next().is_none() {
            return match naming {
                Naming::Only(_) if is_for_others => FileNeed::Unwanted,
                Naming::Hints(_) if is_for_others && sets.is_empty() => FileNeed::Uncertain,
                _ => FileNeed::Wanted,
            };
        }
        if sets.iter().any(|set| self.needs_any_entry(set)) {
            return FileNeed::Wanted;
        }
        if self.is_misnamed(naming, images.filter_map(Image::target)) {
            return FileNeed::Misnamed;
        }
        FileNeed::Unwanted
    }

    /// Whether a kept GPU would look for a file of this name, though its code is for `targets`.
    pub fn is_misnamed<'a>(
        &self,
        naming: &Naming,
        targets: impl Iterator<Item = &'a TargetId> + Clone,
    ) -> bool {
        let mut kept = naming.gpus().iter().filter(|name| self.keeps_name(name));
        kept.any(|name| match name.target() {
            // Else it differs only in its mode, which the name does not tell.
            Some(_) => targets.clone().all(|target| target.processor_name() != name.as_str()),
            // An archive that its pack has for some GPUs only is all that shows what others lack.
            None => matches!(naming, Naming::Only(_)) && !self.drops_any(),
        })
    }

    /// A bundle's empty entry for the host is only a formality.
    fn needs_any_entry(&self, set: &ImageSet) -> bool {
        let mut entries = set.entries().iter().zip(self.judge(set).needs);
        entries
            .any(|(entry, need)| need != Need::Unwanted && !(entry.is_host() && entry.size() == 0))
    }
}

/// The library that `set` is code of, as `runs-on` counts them, unless it is in a host file. One
/// that a program can do without has none: a cache, or a kpack archive, of which a marker tells.
pub(crate) fn library_of(set: &ImageSet, namer: &Namer) -> Option<Store> {
    if set.location().section().is_some() || set.form() == Some(Form::Kpack) {
        return None;
    }
    let file = namer.place(set.location());
    match runtime::store_of(set, &file) {
        Some(store) => (!store.layout.is_cache()).then_some(store),
        // A bundle that the runtime chooses from answers for itself.
        None => Some(Store { layout: Layout::Folder, folder: file }),
    }
}

/// What would still show that a library is there, if all its code were gone.
///
/// A library with no code for a GPU is a gap. If it left no trace, the result would seem to run.
#[derive(Default)]
pub(crate) struct Traces(HashSet<Trace>);

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Trace {
    /// A shared library that looks for a store of this layout.
    Host(Layout),
    /// An index for all GPUs.
    SharedIndex(Store),
}

impl Traces {
    /// What the file at `path` is a trace of. Its place is asked for only if it matters.
    pub fn of_file(path: &Path, place: impl FnOnce() -> Place) -> Option<Trace> {
        let name = path.file_name()?.to_str()?;
        if !name.starts_with("Tensile") {
            return RocmLibrary::named(name)?.layout().map(Trace::Host);
        }
        let StoreFile { store, role, audience, .. } = StoreFile::at(&place());
        let needs_master = matches!(store.layout, Layout::Rocblas | Layout::Hipblaslt);
        let is_shared_index = role == Role::Index && audience == Audience::All;
        (needs_master && is_shared_index).then_some(Trace::SharedIndex(store))
    }

    pub fn add(&mut self, trace: Trace) {
        self.0.insert(trace);
    }

    pub fn show(&self, store: &Store) -> bool {
        self.0.contains(&Trace::Host(store.layout))
            || self.0.contains(&Trace::SharedIndex(store.clone()))
    }
}
