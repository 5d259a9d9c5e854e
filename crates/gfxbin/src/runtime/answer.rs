//! Whether one bundle has code for a GPU, and why.

use super::attempt::Loader;
use super::modes::usual_mode;
use super::{Ability, Caveat, Fit, PLAIN_TABLE_LIMIT, Reason, Verdict, modes, table_row_ends};
use crate::base::{Location, Result, Uri};
use crate::format::bundle::Form;
use crate::image::{Image, ImageSet};
use crate::target::TargetId;

/// What the runtime would do with one bundle on one GPU.
///
/// Code that is stored one GPU to a file is chosen by the program, and not by the runtime. The
/// files of one store, or such images in one library, get one answer together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Answer {
    /// The file; a member of a package is `package!member`.
    pub file: String,
    /// The index of the bundle in that file.
    pub bundle: Option<usize>,
    /// The GPU that was asked about. A feature that it leaves out is taken to be as it usually
    /// is, and `caveats` tells of the other settings.
    pub gpu: TargetId,
    /// Whether the runtime is known to find code that it can load.
    pub runs: bool,
    /// The ID of the entry that it chooses.
    pub id: Option<String>,
    /// The target of that entry.
    pub target: Option<TargetId>,
    /// How that entry suits the GPU.
    pub fit: Option<Fit>,
    /// Why the answer is not yes.
    pub reason: Option<Reason>,
    /// What else the answer depends on: a mode, or the ROCm release.
    pub caveats: Vec<Caveat>,
    /// The targets that are there, oldest first.
    pub available: Vec<TargetId>,
    /// How many bundles or separate images this answer is for.
    pub count: usize,
    /// The address of the chosen entry.
    pub uri: Option<Uri>,
    /// Like `runs`, but it tells a no from a lack of evidence.
    pub verdict: Verdict,
    /// The host file or the store that this is an answer of.
    pub library: String,
    /// It is false for a cache, whose library compiles what is missing.
    pub required: bool,
    /// Whether it is a gap that was [accepted](super::Support::allow).
    pub allowed: bool,
    /// The mangled names of a few kernels that lack the GPU.
    pub kernels: Vec<String>,
    /// Whether the target and kernel filters keep any of its images.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) is_selected: bool,
}

impl Answer {
    pub(super) const MOST_KERNELS: usize = 3;

    pub(super) fn new(set: &ImageSet, loader: &Loader, gpu: &TargetId) -> Result<Self> {
        let attempt = loader.attempt(gpu, &usual_mode(gpu))?;
        let runs = attempt.failure.is_none();

        let mut caveats = Vec::new();
        if runs {
            let needs = attempt.needs.into_iter().filter(is_worth_saying);
            caveats.extend(needs.map(Caveat::Needs));
            let is_long = table_row_ends(set.entries()).any(|end| end > PLAIN_TABLE_LIMIT);
            if is_long && set.form() == Some(Form::Binary) {
                caveats.push(Caveat::LongTable);
            }
        }
        caveats.extend(mode_caveat(loader, gpu, runs)?);

        let entry = attempt.chosen.map(|chosen| &set.entries()[chosen.index]);
        Ok(Self {
            id: entry.and_then(Image::id).filter(|_| set.store().is_none()).map(str::to_owned),
            target: entry.and_then(Image::target).cloned(),
            fit: attempt.chosen.map(|chosen| chosen.fit),
            caveats,
            count: if set.store().is_some() { set.images().count() } else { 1 },
            available: loader.available().to_vec(),
            uri: entry.and_then(|entry| entry.location().uri()),
            ..Self::without_entry(set.location(), gpu, attempt.failure)
        })
    }

    pub(super) fn gap(at: &Location, gpu: &TargetId, reason: Reason) -> Self {
        Self::without_entry(at, gpu, Some(reason))
    }

    /// This answer, turned into a gap.
    pub(super) fn failing(self, reason: Reason) -> Self {
        Self {
            runs: false,
            id: None,
            target: None,
            fit: None,
            verdict: reason.verdict(),
            reason: Some(reason),
            caveats: Vec::new(),
            uri: None,
            ..self
        }
    }

    /// This answer, for a store of which some other code loads.
    pub(super) fn partly(self) -> Self {
        Self { verdict: Verdict::of_all([self.verdict, Verdict::Yes]), ..self }
    }

    /// The first few distinct kernels of `answers`.
    pub(super) fn some_kernels<'a>(answers: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let mut kernels = Vec::new();
        for kernel in answers.into_iter().flat_map(|answer| &answer.kernels) {
            if kernels.len() < Self::MOST_KERNELS && !kernels.contains(kernel) {
                kernels.push(kernel.clone());
            }
        }
        kernels
    }

    fn without_entry(at: &Location, gpu: &TargetId, reason: Option<Reason>) -> Self {
        Self {
            file: at.file(),
            bundle: at.bundle(),
            gpu: gpu.clone(),
            runs: reason.is_none(),
            id: None,
            target: None,
            fit: None,
            verdict: reason.as_ref().map_or(Verdict::Yes, Reason::verdict),
            reason,
            caveats: Vec::new(),
            available: Vec::new(),
            count: 1,
            uri: None,
            library: String::new(),
            required: true,
            allowed: false,
            kernels: Vec::new(),
            is_selected: false,
        }
    }
}

/// A line under every answer for a recent GPU or compiler would bury the lines that matter.
fn is_worth_saying(ability: &Ability) -> bool {
    !matches!(ability, Ability::Processor(_) | Ability::NewerProcessor | Ability::CodeObjectV6)
}

/// Names the modes in which the answer is not `runs`.
fn mode_caveat(loader: &Loader, gpu: &TargetId, runs: bool) -> Result<Option<Caveat>> {
    let mut agreeing = Vec::new();
    let mut differing = Vec::new();
    let usual = usual_mode(gpu);
    for device in modes(gpu) {
        match device == usual || loader.attempt(gpu, &device)?.failure.is_none() == runs {
            true => agreeing.push(device),
            false => differing.push(device),
        }
    }
    let Some(first) = differing.first() else { return Ok(None) };

    // One setting is enough to name, if it alone turns the answer.
    let mut settings = Vec::new();
    for setting in ["xnack+", "xnack-", "sramecc-", "sramecc+"] {
        if any_has(&differing, setting) && !any_has(&agreeing, setting) {
            settings.push(setting.to_owned());
        }
    }
    if settings.is_empty() {
        settings.push(first.features().collect::<Vec<_>>().join(" and "));
    }
    Ok(Some(if runs { Caveat::FailsWith(settings) } else { Caveat::LoadsWith(settings) }))
}

fn any_has(devices: &[TargetId], setting: &str) -> bool {
    devices.iter().any(|device| device.has_feature(setting))
}
