//! Which entries of a bundle are wanted.

use std::collections::BTreeSet;

use gfxbin_isa::Processor;

use super::FileReport;
use crate::analysis::support::{could_load, modes};
use crate::{Error, ErrorKind, Found, Image, Result, TargetFilter, TargetId};

pub(super) struct Choice {
    pub keep: Vec<Wanted>,
    drop: TargetFilter,
}

/// One name or glob of the GPUs to keep.
pub(super) struct Wanted {
    pub name: String,
    filter: TargetFilter,
    /// The GPUs that it stands for.
    gpus: Vec<TargetId>,
    /// SPIR-V suits any name, so it alone does not show that a name is no slip of the finger.
    is_known: bool,
}

/// What becomes of one bundle or bare image.
pub(super) struct Verdict {
    /// For each entry, whether it is wanted.
    pub is_wanted: Vec<bool>,
    /// For each GPU to keep, whether a wanted entry is for it.
    pub is_served: Vec<bool>,
}

impl Wanted {
    fn new(name: String) -> Result<Self> {
        let filter: TargetFilter = name.parse()?;
        let gpus: Vec<_> = match TargetFilter::is_glob(&name) {
            true => (Processor::all().iter().filter(|gpu| !gpu.is_generic()))
                .flat_map(|gpu| modes(&TargetId::from_stored(gpu.name)))
                .filter(|gpu| filter.matches(Some(gpu)))
                .collect(),
            false => vec![TargetId::from_stored(&name)],
        };
        let is_known = gpus.iter().any(|gpu| gpu.processor().is_some());
        Ok(Self { name, filter, gpus, is_known })
    }
}

impl Choice {
    pub fn new(keep: &TargetFilter, drop: &TargetFilter) -> Result<Self> {
        Ok(Self {
            keep: keep.patterns().map(Wanted::new).collect::<Result<_>>()?,
            drop: drop.clone(),
        })
    }

    pub fn judge(&self, found: &Found) -> Verdict {
        let entries = found.entries();
        let is_dropped = |entry: &Image| {
            !entry.is_host() && !self.drop.is_empty() && self.drop.matches(entry.target())
        };
        let is_exempt = |entry: &Image| self.keep.is_empty() || !is_for_amd(entry);
        let mut is_wanted: Vec<_> =
            entries.iter().map(|e| is_exempt(e) && !is_dropped(e)).collect();

        // The runtime will choose among what is left, so a dropped entry hides no fallback.
        let left: Vec<_> = (0..entries.len()).filter(|&at| !is_dropped(&entries[at])).collect();
        let mut rest = found.clone();
        if let Found::Bundle(bundle) = &mut rest {
            bundle.entries.retain(|entry| !is_dropped(entry));
        }
        let serve = |wanted: &Wanted| {
            let named = left.iter().filter(|&&at| wanted.filter.matches(entries[at].target()));
            let mut indices: Vec<usize> = named.copied().collect();
            let is_named = !indices.is_empty();
            let loaded = wanted.gpus.iter().flat_map(|gpu| could_load(&rest, gpu));
            indices.extend(loaded.filter_map(|at| left.get(at)));
            indices.iter().for_each(|&at| is_wanted[at] = true);
            is_named || (wanted.is_known && !indices.is_empty())
        };
        let is_served = self.keep.iter().map(serve).collect();
        Verdict { is_wanted, is_served }
    }

    /// Refuses an outcome in which the input's GPU code is of no use to a GPU that was asked for.
    pub fn check_outcome(&self, files: &[FileReport]) -> Result<()> {
        let held: BTreeSet<_> = files.iter().flat_map(|f| f.kept.union(&f.removed)).collect();
        let served: BTreeSet<_> = files.iter().flat_map(|file| &file.served).collect();
        let missing = self.keep.iter().enumerate().filter(|(at, _)| !served.contains(at));
        let missing: Vec<_> = missing.map(|(_, wanted)| &*wanted.name).collect();
        let fault = match &missing[..] {
            _ if held.is_empty() => return Ok(()),
            [] if files.iter().any(|file| !file.kept.is_empty()) => return Ok(()),
            [] => "no GPU code would be left".to_owned(),
            _ if self.drop.is_empty() => format!("no code for {}", missing.join(" or ")),
            _ => format!("no code for {} would be left", missing.join(" or ")),
        };
        let held: Vec<_> = held.into_iter().map(TargetId::as_str).collect();
        let cause = format_args!("{fault}; the input has {}", held.join(", "));
        Err(Error::new(ErrorKind::NoMatch, cause))
    }
}

/// A list of AMD GPUs says nothing about the host's entry, another vendor's or an unnamed one.
fn is_for_amd(entry: &Image) -> bool {
    let is_amd =
        |target: &TargetId| ["gfx", "amdgcn"].iter().any(|p| target.as_str().starts_with(p));
    !entry.is_host() && entry.target().is_some_and(is_amd)
}
