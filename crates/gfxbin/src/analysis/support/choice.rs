//! The HIP runtime's choice among the entries of one bundle.

use serde::Serialize;

use crate::bundle::{Form, binary};
use crate::{EntryId, Found, Image, TargetId};

/// The runtime shows its matcher only this many bytes of a plain bundle.
pub const PLAIN_TABLE_LIMIT: u64 = 4096;

/// How some code suits a device. The runtime tries these in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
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
    pub fn of(target: &TargetId, device: &TargetId) -> Option<Self> {
        let generic = device.processor().and_then(|gpu| gpu.generic());
        let generic = generic.map(|gpu| TargetId::new(gpu.name, device.sramecc(), device.xnack()));
        if target.serves(device) {
            Some(Self::Exact)
        } else if generic.is_some_and(|generic| target.serves(&generic)) {
            Some(Self::Generic)
        } else {
            (target.as_str() == "amdgcnspirv").then_some(Self::Spirv)
        }
    }
}

/// Why the runtime passes over an entry that suits the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Obstacle {
    /// Its offload kind is not one that the matcher for this form of bundle takes.
    Kind,
    /// Its triple is not spelt as that matcher expects.
    Triple,
    /// Its row of the entry table ends past [`PLAIN_TABLE_LIMIT`].
    PastTableLimit,
    /// It has no bytes.
    Empty,
}

/// An entry that suits a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its index in [`Found::entries`].
    pub index: usize,
    /// How it suits the device.
    pub fit: Fit,
    /// What keeps the runtime from taking it, if anything.
    pub obstacle: Option<Obstacle>,
}

/// Every device that `gpu` may stand for: one for each setting of the features that it leaves out.
pub fn modes(gpu: &TargetId) -> Vec<TargetId> {
    let Some(processor) = gpu.processor() else { return vec![gpu.clone()] };
    let settings = |is_supported, given: Option<bool>| match given {
        None if is_supported => vec![Some(false), Some(true)],
        given => vec![given],
    };
    let xnacks = settings(processor.has_xnack, gpu.xnack());
    let with = |sramecc| xnacks.iter().map(move |&on| TargetId::new(processor.name, sramecc, on));
    settings(processor.has_sramecc, gpu.sramecc()).into_iter().flat_map(with).collect()
}

/// The entries that suit `device`, in the order in which the runtime tries them.
pub fn candidates(found: &Found, device: &TargetId) -> Vec<Candidate> {
    let form = if let Found::Bundle(bundle) = found { Some(bundle.form) } else { None };
    let entries = found.entries();
    let rows = entries.iter().zip(table_row_ends(entries)).enumerate();
    let candidate = |(index, (entry, row_end)): (usize, (&Image, u64))| {
        let fit = Fit::of(entry.target().filter(|_| !entry.is_host())?, device)?;
        Some(Candidate { index, fit, obstacle: obstacle(entry, form, row_end) })
    };
    let mut candidates: Vec<_> = rows.filter_map(candidate).collect();
    // Only kpack prefers the more specific entry; elsewhere the first in the file wins.
    let vagueness = |target: &TargetId| (target.sramecc().is_none(), target.xnack().is_none());
    candidates.sort_by_key(|candidate| {
        let target = entries[candidate.index].target().filter(|_| form == Some(Form::Kpack));
        (candidate.fit, target.map(vagueness))
    });
    candidates
}

/// The entry that the runtime loads on `device`, which names every feature that it has.
///
/// ```
/// use gfxbin::analysis::support::{Fit, choose};
///
/// # std::env::set_current_dir("../..")?;
/// let bundle = gfxbin::Walk::new(["examples/libdemo.so"]).found().next().unwrap()?;
/// assert_eq!(choose(&bundle, &"gfx1100".parse()?).unwrap().fit, Fit::Exact);
/// assert_eq!(choose(&bundle, &"gfx803".parse()?), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn choose(found: &Found, device: &TargetId) -> Option<Candidate> {
    candidates(found, device).into_iter().find(|candidate| candidate.obstacle.is_none())
}

/// The index of every entry that some release of the runtime could load on `gpu`, in some mode.
///
/// That is all of the best fit, since a compressed bundle's matcher takes any of them, and every
/// better entry that today's runtime passes over.
pub fn could_load(found: &Found, gpu: &TargetId) -> Vec<usize> {
    let mut indices = Vec::new();
    for device in modes(gpu) {
        let candidates = candidates(found, &device);
        let is_sure = |candidate: &&Candidate| {
            candidate.obstacle.is_none() && !may_miss_generic(candidate.fit, &device)
        };
        let worst = candidates.iter().find(is_sure).map_or(Fit::Spirv, |sure| sure.fit);
        indices.extend(candidates.iter().filter(|c| c.fit <= worst).map(|c| c.index));
    }
    indices.sort_unstable();
    indices.dedup();
    indices
}

/// The runtime asks for the generic target with the device's features, and some releases find
/// nothing if the generic target lacks one of them, as gfx9-generic lacks gfx906's sramecc.
pub(super) fn may_miss_generic(fit: Fit, device: &TargetId) -> bool {
    let generic = device.processor().and_then(|gpu| gpu.generic());
    fit == Fit::Generic && device.sramecc().is_some() && generic.is_some_and(|g| !g.has_sramecc)
}

/// Where each entry's row ends in a plain bundle's table.
pub(crate) fn table_row_ends(entries: &[Image]) -> impl Iterator<Item = u64> {
    entries.iter().scan(binary::MAGIC.len() as u64 + 8, |end, entry| {
        *end += 24 + entry.id().map_or(0, str::len) as u64;
        Some(*end)
    })
}

/// Plain and compressed bundles go through different matchers, which disagree.
fn obstacle(entry: &Image, form: Option<Form>, row_end: u64) -> Option<Obstacle> {
    let text = entry.id().unwrap_or_default();
    let id = EntryId::parse(text);
    let is_spirv = id.arch == "spirv64";
    let is_for_hsa = id.vendor == "amd" && id.os == "amdhsa";
    let (kinds, triple_is_right) = match form {
        Some(Form::Binary) => {
            let is_canonical = id.arch == "amdgcn" && text.contains("-amdhsa--");
            (["hip", "hipv4", "hcc"], is_for_hsa && (is_canonical || is_spirv))
        }
        Some(Form::Compressed(_)) => (["hip", "hipv4", "openmp"], is_for_hsa),
        _ => return None,
    };
    if !kinds.contains(&id.kind) {
        Some(Obstacle::Kind)
    } else if !triple_is_right {
        Some(Obstacle::Triple)
    } else if form == Some(Form::Binary) && row_end > PLAIN_TABLE_LIMIT {
        Some(Obstacle::PastTableLimit)
    } else {
        (entry.size() == 0).then_some(Obstacle::Empty)
    }
}
