//! Noting each file and each image set as the walk passes it.

use std::sync::Arc;

use super::{Code, Holder, Host, Seen, Sighting};
use crate::base::{Error, Location, Result};
use crate::format::bundle::Form;
use crate::format::stores::StoreKind;
use crate::format::stores::tensile::{self, Index};
use crate::image::{Image, ImageSet};
use crate::install::{Audience, GpuName, Layout, Place, Places, Role, Store, StoreFile};
use crate::runtime::attempt::Loader;
use crate::runtime::{Answer, SupportQuery};
use crate::target::{EntryId, TargetFilter};
use crate::walk::{FileFormat, Node, Watcher};

pub(super) struct Observer {
    query: SupportQuery,
    targets: TargetFilter,
    pub places: Places,
}

#[derive(Default)]
pub(super) struct Observation {
    pub sighting: Option<Sighting>,
    /// A damaged index is still there, and its library takes no other.
    pub damage: Option<Error>,
}

impl Observation {
    fn of(location: &Location, place: Place, seen: Seen) -> Self {
        let sighting = Sighting { location: location.clone(), place, is_companion: false, seen };
        Self { sighting: Some(sighting), damage: None }
    }
}

impl Observer {
    pub fn new(query: SupportQuery, targets: TargetFilter) -> Self {
        Self { query, targets, places: Places::default() }
    }

    pub fn set(&self, set: &ImageSet) -> Result<Observation> {
        let kept: Vec<_> = set.images().filter(|i| self.targets.matches(i.target())).collect();
        let mut is_selected = false;
        for image in &kept {
            is_selected = is_selected || self.query.filter.matches_image(image)?;
        }
        if only_wraps_bundles(set) || is_for_other_vendors(set) {
            return Ok(Observation::default());
        }
        let loader = Loader::new(set, self.query.release);
        let mut answers = Vec::new();
        for gpu in &self.query.gpus {
            answers.push(Answer { is_selected, ..Answer::new(set, &loader, gpu)? });
        }

        let mut place = self.places.of(set.location());
        let holder = holder_of(set, &place);
        if let (Holder::Kpack(_), Some(archive)) = (&holder, place.archive()) {
            place = archive.clone();
        }
        if answers.iter().any(|answer| !answer.runs) {
            let kernels = some_kernels(set, &holder, &place);
            for gap in answers.iter_mut().filter(|answer| !answer.runs) {
                gap.kernels.clone_from(&kernels);
            }
        }
        let code = Code { answers, holder, kept_images: kept.len() };
        Ok(Observation::of(set.location(), place, Seen::Code(code)))
    }

    fn index(&self, file: &Node) -> Option<Observation> {
        let StoreFile { store, role, audience, file: place } =
            StoreFile::at(&self.places.of(&file.location));
        if role != Role::Index {
            return None;
        }
        let is_for_others = matches!(&audience, Audience::Only(name)
            if !self.query.gpus.iter().any(|gpu| name.may_serve(gpu)));
        // Each GPU's folder has the same fallback shards, so a package may link the others to one.
        let may_be_linked = place.archive().is_some() && GpuName::all_in(place.name()).is_empty();
        let is_read = tensile::is_index_name(place.name()) && (!is_for_others || may_be_linked);
        let parsed = is_read.then(|| Index::parse(place.name(), &file.data)).transpose();
        file.data.release();
        let damage = parsed.as_ref().err().filter(|_| !is_for_others);
        let damage = damage.map(|error| file.locate(error.clone()));
        let index = parsed.ok().flatten().map(|mut index| {
            index.solutions.truncate(Answer::MOST_KERNELS);
            index.solutions.shrink_to_fit();
            Arc::new(index)
        });
        let seen = Seen::Index(store, index);
        Some(Observation { damage, ..Observation::of(&file.location, place, seen) })
    }
}

impl Watcher<Observation> for Arc<Observer> {
    fn file(&self, file: &Node, format: FileFormat) -> Option<Result<Observation>> {
        let name = file_name(&file.location);
        if tensile::split_name(name).is_some() {
            return self.index(file).map(Ok);
        }
        if format != FileFormat::Host {
            return None;
        }
        let host = Host::of(file, name, &self.places)?;
        Some(Ok(Observation::of(&file.location, self.places.of(&file.location), Seen::Host(host))))
    }

    fn link(&self, link: &Location, target: &str) -> Option<Result<Observation>> {
        let place = self.places.of(link);
        let target = place.folder().join(target);
        Some(Ok(Observation::of(link, place, Seen::Link(target))))
    }

    fn needs_contents(&self, name: &str) -> bool {
        tensile::is_index_name(last_part(name))
    }
}

fn file_name(location: &Location) -> &str {
    match location.members().next_back() {
        Some(member) => last_part(member),
        None => location.path().file_name().and_then(|name| name.to_str()).unwrap_or_default(),
    }
}

fn last_part(member: &str) -> &str {
    member.rsplit('/').next().unwrap_or_default()
}

/// HIP is never given these forms, so the bundles inside them answer for themselves.
fn only_wraps_bundles(set: &ImageSet) -> bool {
    matches!(set.form(), Some(Form::OffloadBinary | Form::Object))
        && set.images().next().is_none()
        && set.entries().iter().any(Image::is_container)
}

/// A package may have a library for each vendor, and no AMD runtime is given the others' code.
fn is_for_other_vendors(set: &ImageSet) -> bool {
    let is_foreign = |id: EntryId| {
        let has_other_arch = id.arch.starts_with("nvptx") || id.arch.starts_with("spir");
        has_other_arch && id.vendor != "amd" && !id.kind.starts_with("hip")
    };
    set.images().next().is_some()
        && set.images().all(|image| image.id().map(EntryId::parse).is_some_and(is_foreign))
}

/// The store that `set`, which is at `place`, answers with. A bundle of a host file has none.
pub(crate) fn store_of(set: &ImageSet, place: &Place) -> Option<Store> {
    if let Holder::Store(store, _) = holder_of(set, place) { Some(store) } else { None }
}

fn holder_of(set: &ImageSet, place: &Place) -> Holder {
    let location = set.location();
    if let (Some(Form::Kpack), Some(key)) = (set.form(), location.members().next_back()) {
        return Holder::Kpack(key.to_owned());
    }
    let StoreFile { store, role, audience, .. } = StoreFile::at(place);
    let own_layout = set.store().map(layout_of);
    let in_own_folder = |layout| Holder::Store(Store { layout, folder: place.folder() }, None);
    match (audience, own_layout) {
        // A store's file is known by its contents too, under any name.
        (_, Some(layout)) if layout != store.layout => in_own_folder(layout),
        (Audience::Only(gpus), _) if role != Role::Index => Holder::Store(store, Some(gpus)),
        (_, Some(_)) => Holder::Store(store, None),
        (audience, None) if is_for_one_gpu(set, place, &audience) => match store.layout {
            _ if location.section().is_some() => Holder::Embedded,
            Layout::GpuFolders => Holder::Store(store, None),
            _ => in_own_folder(Layout::Folder),
        },
        _ => Holder::Bundle,
    }
}

fn layout_of(kind: StoreKind) -> Layout {
    match kind {
        StoreKind::Aotriton => Layout::Aotriton,
        StoreKind::Miopen => Layout::Miopen,
        StoreKind::Rocfft => Layout::Rocfft,
    }
}

/// Whether a program chooses `set` for its GPU, and does not leave that to the runtime. A bundle
/// shows that by being a file of its own that is named after its GPU, or is in that GPU's folder.
fn is_for_one_gpu(set: &ImageSet, place: &Place, audience: &Audience) -> bool {
    if matches!(set.form(), None | Some(Form::OffloadBinary)) {
        return true;
    }
    let is_named = |image: &Image| {
        image.target().is_some_and(|target| {
            place.name().contains(target.processor_name())
                || matches!(audience, Audience::Uncertain(folder) if folder.may_serve(target))
        })
    };
    set.location().section().is_none()
        && set.images().next().is_some()
        && set.images().all(is_named)
}

/// The names that tell a person what a gap costs. They are left out where that would be slow.
fn some_kernels(set: &ImageSet, holder: &Holder, place: &Place) -> Vec<String> {
    const WORTH_INFLATING: u64 = 16 << 20;
    /// The first bundle alone can speak for a library that lacks the GPU throughout.
    const WORTH_INFLATING_ONCE: u64 = 128 << 20;
    let most = match holder {
        Holder::Store(store, _) if store.layout == Layout::Aotriton => {
            return Vec::from_iter(StoreFile::at(place).aotriton_kernel().map(str::to_owned));
        }
        Holder::Store(store, _) if store.layout.is_tensile() || store.layout.is_cache() => {
            return Vec::new();
        }
        Holder::Bundle if set.location().bundle() == Some(0) => WORTH_INFLATING_ONCE,
        Holder::Bundle => WORTH_INFLATING,
        Holder::Kpack(key) if key.ends_with("#0") => WORTH_INFLATING,
        _ => 0,
    };
    let image = set.images().find(|image| image.size() > 0);
    let image = image.filter(|image| image.pack_size().unwrap_or(0) <= most);
    // Damage to another GPU's code has no bearing on the answer.
    let kernels = image.and_then(|image| image.code_object().ok()??.kernels().ok());
    let kernels = kernels.into_iter().flatten().take(Answer::MOST_KERNELS);
    kernels.map(|kernel| kernel.name.into_owned()).collect()
}
