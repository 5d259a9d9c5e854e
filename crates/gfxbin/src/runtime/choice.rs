//! The HIP runtime's choice among the entries of one bundle.

use super::matcher::{Matcher, table_row_ends};
use super::{Obstacle, Release, might_load, modes};
use crate::format::bundle::Form;
use crate::image::ImageSet;
use crate::target::{SPIRV_TARGET, TargetId};

/// How some code suits a device. The runtime tries these in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Fit {
    /// It is for the device's own processor.
    Exact,
    /// It is for the device's generic target.
    Generic,
    /// It is SPIR-V, which is compiled as it is loaded.
    Spirv,
}

impl Fit {
    /// How code for `target` suits `device`, which names every feature that it has.
    pub(crate) fn of(target: &TargetId, device: &TargetId) -> Option<Self> {
        let generic = || {
            let generic = device.processor()?.generic()?;
            Some(TargetId::new(generic.name, device.sramecc(), device.xnack()))
        };
        if target.serves(device) {
            Some(Self::Exact)
        } else if target.as_str().contains("-generic")
            && generic().is_some_and(|generic| target.serves(&generic))
        {
            Some(Self::Generic)
        } else {
            (target.as_str() == SPIRV_TARGET).then_some(Self::Spirv)
        }
    }
}

/// An entry that suits a device.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// Its index in [`ImageSet::entries`].
    pub index: usize,
    pub fit: Fit,
    /// What keeps the runtime from taking it, if anything.
    pub obstacle: Option<Obstacle>,
}

/// The entries that suit `device`, in the order in which the runtime of `release` tries them.
pub(super) fn candidates(set: &ImageSet, device: &TargetId, release: Release) -> Vec<Candidate> {
    let matcher = Matcher::of(set.form(), release);
    let entries = set.entries();
    let mut candidates = Vec::new();
    for (index, (entry, row_end)) in entries.iter().zip(table_row_ends(entries)).enumerate() {
        let Some(target) = matcher.target_of(entry).filter(|_| !entry.is_host()) else { continue };
        let Some(fit) = Fit::of(&target, device) else { continue };
        // A store's library looks its entries up by the processor's own name.
        if set.store().is_some() && fit != Fit::Exact {
            continue;
        }
        let mut obstacle = matcher.obstacle(entry, row_end);
        if matcher == Matcher::Lookup && may_miss_generic(fit, device) {
            obstacle.get_or_insert(Obstacle::GenericLacksSramecc);
        }
        candidates.push(Candidate { index, fit, obstacle });
    }
    // Only kpack prefers the more specific entry; elsewhere the first in the file wins.
    if set.form() == Some(Form::Kpack) {
        candidates.sort_by_key(|candidate| entries[candidate.index].target().map(Vagueness::of));
    }
    candidates.sort_by_key(|candidate| candidate.fit);
    candidates
}

/// kpack tries both features, then SRAMECC alone, then XNACK alone, then neither.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Vagueness {
    omits_sramecc: bool,
    omits_xnack: bool,
}

impl Vagueness {
    fn of(target: &TargetId) -> Self {
        Self { omits_sramecc: target.sramecc().is_none(), omits_xnack: target.xnack().is_none() }
    }
}

/// The index of every entry that some release of the runtime could load on `gpu`, in some mode.
///
/// That is all of the best fit, since a compressed bundle's matcher takes any of them, and every
/// better entry that today's runtime passes over, and every entry that it [`might_load`].
pub(crate) fn could_load(set: &ImageSet, gpu: &TargetId) -> Vec<usize> {
    let mut indices = Vec::new();
    for (index, entry) in set.entries().iter().enumerate() {
        if entry.target().is_some_and(|target| might_load(target, gpu)) {
            indices.push(index);
        }
    }
    for device in modes(gpu) {
        let candidates = candidates(set, &device, Release::CURRENT);
        let first_sure = (candidates.iter())
            .find(|entry| entry.obstacle.is_none() && !may_miss_generic(entry.fit, &device));
        let worst_fit = first_sure.map_or(Fit::Spirv, |entry| entry.fit);
        let needed = candidates.iter().filter(|entry| entry.fit <= worst_fit);
        indices.extend(needed.map(|entry| entry.index));
    }
    indices.sort_unstable();
    indices.dedup();
    indices
}

/// The runtime asks for the generic target with the device's features, and comgr's lookup finds
/// nothing for gfx9-generic with gfx906's sramecc.
fn may_miss_generic(fit: Fit, device: &TargetId) -> bool {
    fit == Fit::Generic && device.processor_name() == "gfx906"
}
