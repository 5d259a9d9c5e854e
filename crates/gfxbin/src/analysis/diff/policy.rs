//! What counts as a regression.

use std::path::Path;

use serde::Serialize;

use super::{Change, Figures, KernelChange};
use crate::{Bytes, KernelFilter, Result, TargetId};

/// A change for the worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Regression {
    /// More registers are spilled.
    Spills,
    /// More scratch memory is used.
    Scratch,
    /// Fewer waves fit.
    Occupancy,
    /// The kernel went with a target whose GPU now has no code.
    LostGpu,
}

/// How much worse a kernel may get. The default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// How many more spills of each kind.
    pub spills: u32,
    /// How many more bytes of scratch.
    pub scratch: u32,
    /// How many fewer waves.
    pub occupancy: u32,
    ignored: KernelFilter,
}

impl Policy {
    /// Holds nothing against a kernel whose mangled or demangled name contains one of `texts`,
    /// nor against a target or a processor that is spelt exactly like one.
    pub fn ignore(&mut self, texts: impl IntoIterator<Item = impl Into<String>>) {
        let old = self.ignored.texts().iter().cloned();
        let new = texts.into_iter().map(Into::into).filter(|text| !text.is_empty());
        self.ignored = KernelFilter::new(old.chain(new).collect::<Vec<_>>());
    }

    /// [`Policy::ignore`] for each line of a file. Blank lines and `#` comments are passed over.
    pub fn ignore_file(&mut self, path: &Path) -> Result<()> {
        let data = Bytes::open(path)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&data);
        self.ignore(text.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with('#')));
        Ok(())
    }

    pub(super) fn ignores_target(&self, target: &TargetId) -> bool {
        let mut named =
            self.ignored.texts().iter().filter_map(|text| text.parse::<TargetId>().ok());
        named.any(|named| named == *target || named.as_str() == target.processor_name())
    }

    pub(super) fn judge(&self, kernel: &KernelChange, target_is_lost: bool) -> Vec<Regression> {
        // A new kernel starts from nothing, but a new target has nothing to be worse than.
        let growth = |figure: fn(&Figures) -> Option<u32>| match kernel.change {
            Change::Added if !kernel.whole_target => {
                kernel.new.as_ref().and_then(figure).map_or(0, i64::from)
            }
            _ => kernel.growth(figure),
        };
        let spills = growth(|f| f.vgpr_spills).max(growth(|f| f.sgpr_spills));
        let verdicts = [
            (Regression::Spills, spills > self.spills.into()),
            (Regression::Scratch, growth(|f| f.scratch) > self.scratch.into()),
            (Regression::Occupancy, -kernel.growth(|f| f.occupancy) > self.occupancy.into()),
            (Regression::LostGpu, target_is_lost),
        ];
        let found: Vec<_> =
            verdicts.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect();
        let is_ignored = || {
            !self.ignored.texts().is_empty()
                && (self.ignored.matches(&kernel.name)
                    || kernel.target.as_ref().is_some_and(|target| self.ignores_target(target)))
        };
        if found.is_empty() || is_ignored() { Vec::new() } else { found }
    }
}
