//! One bundle on one device: the runtime's choice, then the loader's checks.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::choice::{Candidate, candidates};
use super::modes::usual_mode;
use super::reason::RefusalKind;
use super::unknown::is_unnamed;
use super::{
    Ability, Fit, Flaw, Obstacle, Reason, Refusal, Release, Verdict, is_module, might_load,
};
use crate::base::{Error, ErrorKind, Result};
use crate::code_object::CodeObject;
use crate::format::Format;
use crate::format::bundle::Form;
use crate::format::stores::StoreKind;
use crate::image::{Image, ImageSet};
use crate::target::TargetId;

impl ImageSet {
    /// The image that the current HIP runtime would load on `gpu`: the processor's own code, else
    /// its generic target's, else SPIR-V. A feature that `gpu` leaves out is as it usually is.
    ///
    /// If none would load, the error's kind is [`ErrorKind::NoMatch`], and its
    /// [detail](Error::detail) is the [`Reason`].
    ///
    /// ```
    /// use gfxbin::runtime::{Reason, parse_gpu};
    ///
    /// # std::env::set_current_dir("../..")?;
    /// let bundle = gfxbin::Walk::new("examples/libdemo.so").image_sets().next().unwrap()?;
    /// let image = bundle.image_for(&parse_gpu("MI250X")?)?;
    /// assert_eq!(image.target().unwrap().as_str(), "gfx90a:xnack-");
    ///
    /// let error = bundle.image_for(&parse_gpu("gfx803")?).unwrap_err();
    /// assert!(matches!(error.detail(), Some(Reason::NoCode { .. })));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn image_for(&self, gpu: &TargetId) -> Result<&Image> {
        let attempt = Loader::new(self, Release::CURRENT).attempt(gpu, &usual_mode(gpu))?;
        let reason = match (attempt.failure, attempt.chosen) {
            (None, Some(chosen)) => return Ok(&self.entries()[chosen.index]),
            (failure, _) => failure.unwrap_or_else(|| Reason::NoCode { gpu: gpu.clone() }),
        };
        Err(Error::from_source(ErrorKind::NoMatch, reason).within(self.location()))
    }
}

/// What came of giving a bundle to the runtime.
pub(super) struct Attempt {
    /// The entry that the runtime chose.
    pub chosen: Option<Candidate>,
    /// What the runtime must be able to do to load it.
    pub needs: Vec<Ability>,
    /// Why nothing was loaded.
    pub failure: Option<Reason>,
}

/// A bundle or a bare image, as one release of the runtime would treat it.
pub(super) struct Loader<'a> {
    set: &'a ImageSet,
    release: Release,
    /// For each entry, why no device would load it. Several modes and GPUs ask for one entry.
    flaws: Vec<OnceCell<Option<RefusalKind>>>,
    available: OnceCell<Vec<TargetId>>,
}

impl<'a> Loader<'a> {
    pub fn new(set: &'a ImageSet, release: Release) -> Self {
        let flaws = vec![OnceCell::new(); set.entries().len()];
        Self { set, release, flaws, available: OnceCell::new() }
    }

    /// The targets that are there, oldest first.
    pub fn available(&self) -> &[TargetId] {
        self.available.get_or_init(|| {
            let distinct = HashSet::from_iter(self.set.images().filter_map(Image::target));
            let mut targets: Vec<_> = distinct.into_iter().cloned().collect();
            targets.sort();
            targets
        })
    }

    /// Tries to load code on `device`, which is `gpu` with every feature set. It fails only if the
    /// chosen entry cannot be inflated.
    pub fn attempt(&self, gpu: &TargetId, device: &TargetId) -> Result<Attempt> {
        let candidates = candidates(self.set, device, self.release);
        let Some(place) = candidates.iter().position(|entry| entry.obstacle.is_none()) else {
            let failure = self.miss(gpu, device, candidates.first());
            return Ok(Attempt { chosen: None, needs: Vec::new(), failure: Some(failure) });
        };
        let chosen = candidates[place];
        let entry = &self.set.entries()[chosen.index];
        entry.data()?;

        let mut needs = self.needs(chosen, device);
        let hides_chosen = |earlier: &Candidate| {
            earlier.fit == chosen.fit && earlier.obstacle == Some(Obstacle::Empty)
        };
        if candidates[..place].iter().any(hides_chosen) {
            needs.push(Ability::SkipEmptyEntry);
        }
        let release = self.release;
        let unmet = needs.iter().map(|&ability| Reason::Needs { ability, release });
        // Each of AOTriton's variants is needed. Of a cache's rows, one is taken to stand for all.
        let is_each_needed = self.set.store() == Some(StoreKind::Aotriton);
        let loaded = if is_each_needed { &candidates[..] } else { &[chosen] };
        let refusal = loaded.iter().find_map(|&entry| self.refusal(entry, device));
        let failures = unmet.chain(refusal).chain(self.doubt(chosen, device));
        // The first of the surest.
        let failures = failures.filter(|reason| reason.verdict() != Verdict::Yes);
        let failure = failures.min_by_key(|reason| reason.verdict() != Verdict::No);
        Ok(Attempt { chosen: Some(chosen), needs, failure })
    }

    /// Why the runtime chose nothing.
    fn miss(&self, gpu: &TargetId, device: &TargetId, passed_over: Option<&Candidate>) -> Reason {
        let mut targets = self.available().iter();
        if let Some(target) = targets.clone().find(|target| might_load(target, device)) {
            return Reason::UnknownProcessor { target: target.clone(), gpu: gpu.clone() };
        }
        if let Some(&Candidate { index, obstacle: Some(obstacle), .. }) = passed_over {
            let id = self.set.entries()[index].id().unwrap_or_default().to_owned();
            return Reason::PassedOver { id, obstacle };
        }
        match targets.find(|target| differs_only_in_settings(target, device)) {
            Some(target) => Reason::OtherSettings {
                target: target.clone(),
                device: device.clone(),
                stated: gpu == device,
            },
            None if self.set.store().is_some() => Reason::NoOwnCode { gpu: gpu.clone() },
            None => Reason::NoCode { gpu: gpu.clone() },
        }
    }

    fn needs(&self, chosen: Candidate, device: &TargetId) -> Vec<Ability> {
        let object = self.set.entries()[chosen.index].code_object().ok().flatten();
        // A generic entry may hold code for the processor itself, and the reverse.
        let header = object.as_ref().and_then(CodeObject::target);
        let holds_generic =
            header.and_then(|target| target.processor()).is_some_and(|gpu| gpu.is_generic());

        let mut needs =
            vec![device.processor().map_or(Ability::NewerProcessor, Ability::Processor)];
        match chosen.fit {
            Fit::Spirv => needs.push(Ability::Spirv),
            Fit::Exact if !holds_generic => {}
            Fit::Exact | Fit::Generic => needs.push(Ability::GenericTarget),
        }
        match self.set.form() {
            Some(Form::Compressed(header)) if header.version == 2 => {
                needs.push(Ability::CompressedV2);
            }
            Some(Form::Compressed(header)) if header.version == 3 => {
                needs.push(Ability::CompressedV3);
            }
            Some(Form::Kpack) => needs.push(Ability::Kpack),
            _ => {}
        }
        if object.is_some_and(|object| object.version() == Some(6)) {
            needs.push(Ability::CodeObjectV6);
        }
        needs
    }

    /// Why no release would load the entry that was chosen.
    fn refusal(&self, chosen: Candidate, device: &TargetId) -> Option<Reason> {
        let entry = &self.set.entries()[chosen.index];
        if self.is_unlinked(entry) {
            return Some(Reason::Unlinked);
        }
        if matches!(self.set.form(), Some(Form::Compressed(header)) if header.version == 1) {
            return Some(Reason::CompressedV1);
        }
        let kind = match entry.code_object() {
            Err(error) => RefusalKind::Damaged(error.cause().to_owned()),
            Ok(None) if chosen.fit == Fit::Spirv && is_spirv(entry) => return None,
            Ok(None) => RefusalKind::NoCodeObject,
            Ok(Some(object)) => target_refusal(&object, device).or_else(|| {
                self.flaws[chosen.index].get_or_init(|| flaw(&object, is_module(entry))).clone()
            })?,
        };
        let target = entry.target().unwrap_or(device).clone();
        Some(Reason::Refused { target, refusal: Refusal(kind) })
    }

    /// SPIR-V suits any name, so it is no evidence for a name that is not known to be a GPU's.
    fn doubt(&self, chosen: Candidate, device: &TargetId) -> Option<Reason> {
        let target = self.set.entries()[chosen.index].target()?.clone();
        let is_doubtful = chosen.fit == Fit::Spirv && device.processor().is_none();
        is_doubtful.then(|| Reason::UnknownProcessor { target, gpu: device.clone() })
    }

    fn is_unlinked(&self, entry: &Image) -> bool {
        match self.set.form() {
            Some(Form::Object | Form::Text) => true,
            Some(Form::OffloadBinary) => match entry.code_object() {
                Ok(Some(object)) => Flaw::of_header(&object) == Some(Flaw::Relocatable),
                _ => entry.format() == Some(Format::Bitcode),
            },
            _ => false,
        }
    }
}

fn differs_only_in_settings(target: &TargetId, device: &TargetId) -> bool {
    let any_setting = TargetId::new(target.processor_name(), None, None);
    Fit::of(&any_setting, device).is_some() && Fit::of(target, device).is_none()
}

fn is_spirv(entry: &Image) -> bool {
    entry.data().is_ok_and(|data| Format::of(&data) == Format::Spirv)
}

/// The loader goes by the ELF header, whatever the entry's ID said.
fn target_refusal(object: &CodeObject, device: &TargetId) -> Option<RefusalKind> {
    let Some(header) = object.target() else { return Some(RefusalKind::OtherTarget(None)) };
    match Fit::of(&header, device) {
        Some(Fit::Generic) if object.generic_version().is_none() => {
            Some(RefusalKind::NoGenericVersion)
        }
        Some(_) => None,
        // Flags that are newer than gfxbin may well be those of a GPU that is newer too.
        None if is_unnamed(&header) && device.processor().is_none() => None,
        None => Some(RefusalKind::OtherTarget(Some(header))),
    }
}

fn flaw(object: &CodeObject, is_module: bool) -> Option<RefusalKind> {
    let flaw = match object.elf().extent().and_then(|_| Flaw::of(object)) {
        Ok(None) if is_module => Flaw::of_module(object),
        flaw => flaw,
    };
    match flaw {
        Ok(flaw) => flaw.map(RefusalKind::Flaw),
        Err(error) => Some(RefusalKind::Damaged(error.cause().to_owned())),
    }
}
