//! What counts as a regression, and which figures it takes to tell.

use std::path::Path;

use serde::Serialize;

use super::inventory::Record;
use super::{Figure, Figures, ignore};
use crate::base::{Error, Location, Result};
use crate::io::Bytes;

/// A change for the worse, or a limit that is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Regression {
    /// More registers are spilled.
    Spills,
    /// More scratch memory is used.
    Scratch,
    /// Fewer waves fit, and that is not the price of fewer spills; or none fits any more.
    Occupancy,
    /// The kernel went with a target whose GPU now has no code.
    LostGpu,
    /// The stack's size is now only known when the kernel runs.
    DynamicStack,
    /// It breaks [`Policy::max_spills`].
    MaxSpills,
    /// It breaks [`Policy::max_scratch`].
    MaxScratch,
    /// It breaks [`Policy::min_occupancy`].
    MinOccupancy,
}

/// How much worse a kernel may get, and how bad it may be. The default allows no change for the
/// worse, and sets no limit.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// How many more spills of each kind.
    pub spills: u32,
    /// How many more bytes of scratch.
    pub scratch: u32,
    /// How many fewer waves.
    pub occupancy: u32,
    /// The most spills of any kernel of the new build, both kinds together.
    pub max_spills: Option<u32>,
    /// The most bytes of scratch of any kernel of the new build. A dynamic stack has no bound.
    pub max_scratch: Option<u32>,
    /// The fewest waves of any kernel of the new build.
    pub min_occupancy: Option<u32>,
    /// Nothing is held against a kernel whose mangled or demangled name contains one of these
    /// texts, nor against a target or a processor that one of them names.
    pub ignore: Vec<String>,
}

impl Policy {
    /// Adds each line of a file to [`Policy::ignore`], but for blank lines and `#` comments.
    pub fn ignore_file(&mut self, path: &Path) -> Result<()> {
        let data = Bytes::open(path)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&data);
        if text.contains('\0') {
            let cause = "an ignore file must be UTF-8, or UTF-16 with a byte order mark";
            return Err(Error::invalid(cause).within(&Location::of_file(path, 0)));
        }
        let rules = text.split(['\n', '\r']).map(ignore::rule_of);
        self.ignore.extend(rules.filter(|rule| !rule.is_empty()).map(str::to_owned));
        Ok(())
    }

    /// How `new` is worse than `old`, if there is anything to be worse than, and than the limits.
    pub(super) fn judge(&self, old: Option<&Figures>, new: &Figures) -> Vec<Regression> {
        let mut regressions = old.map(|old| self.worsenings(old, new)).unwrap_or_default();
        if exceeds(new.get(Figure::Spills), self.max_spills) {
            regressions.push(Regression::MaxSpills);
        }
        let is_unbounded = self.max_scratch.is_some() && new.dynamic_stack == Some(true);
        if is_unbounded || exceeds(new.scratch, self.max_scratch) {
            regressions.push(Regression::MaxScratch);
        }
        if exceeds(self.min_occupancy, new.occupancy) {
            regressions.push(Regression::MinOccupancy);
        }
        regressions
    }

    fn worsenings(&self, old: &Figures, new: &Figures) -> Vec<Regression> {
        let growth = |figure: Figure| figure.growth(Some(old), Some(new));
        let mut regressions = Vec::new();
        if growth(Figure::VgprSpills).max(growth(Figure::SgprSpills)) > self.spills.into() {
            regressions.push(Regression::Spills);
        }
        if growth(Figure::Scratch) > self.scratch.into() {
            regressions.push(Regression::Scratch);
        }
        let lost_waves = -growth(Figure::Occupancy);
        let no_longer_fits = lost_waves > 0 && new.occupancy == Some(0);
        if no_longer_fits || (lost_waves > self.occupancy.into() && !cures_spills(old, new)) {
            regressions.push(Regression::Occupancy);
        }
        if growth(Figure::DynamicStack) > 0 {
            regressions.push(Regression::DynamicStack);
        }
        regressions
    }

    /// The keys of the figures that [`Policy::judge`] needs of these, and does not get.
    /// `record` is the kernel that `new` is of.
    pub(super) fn missing_keys(
        &self,
        old: Option<&Figures>,
        new: &Figures,
        record: &Record,
    ) -> Vec<&'static str> {
        let old = old.unwrap_or(new);
        let mut keys = Vec::new();

        let has_only_descriptor = old.are_a_descriptors() && new.are_a_descriptors();
        let needs_spills = !has_only_descriptor || self.max_spills.is_some();
        let lacks_count = old.lacks(Figure::VgprSpills) || new.lacks(Figure::VgprSpills);
        if (needs_spills && lacks_count) || (self.max_spills.is_some() && record.may_hide_spills) {
            keys.push("vgpr_spills");
        }
        if needs_spills && (old.lacks(Figure::SgprSpills) || new.lacks(Figure::SgprSpills)) {
            keys.push("sgpr_spills");
        }
        if is_missing(old.scratch, new.scratch, self.max_scratch.is_some()) {
            keys.push("scratch");
        }
        let stack_may_be_new = match new.dynamic_stack {
            Some(is_dynamic) => is_dynamic && old.dynamic_stack.is_none(),
            None => old.dynamic_stack.is_some(),
        };
        if stack_may_be_new {
            keys.push("dynamic_stack");
        }
        let needs_occupancy = self.min_occupancy.is_some() || !old.demand_as_much_as(new);
        if is_missing(old.occupancy, new.occupancy, needs_occupancy) {
            keys.push("occupancy");
        }
        // Any launch that fits has one wave.
        if record.occupancy_is_upper_bound && self.min_occupancy.is_some_and(|waves| waves > 1) {
            keys.push("launch_lds");
        }
        keys
    }
}

/// Whether lost waves are the price of fewer spills. Those that went to more LDS alone are not.
pub(super) fn cures_spills(old: &Figures, new: &Figures) -> bool {
    let growth = |figure: Figure| figure.growth(Some(old), Some(new));
    let has_more_registers =
        [Figure::Vgprs, Figure::Agprs, Figure::Sgprs].map(growth).iter().any(|&more| more > 0);
    growth(Figure::Spills) < 0 && (growth(Figure::Lds) <= 0 || has_more_registers)
}

/// False unless both are known.
fn exceeds(figure: Option<u32>, limit: Option<u32>) -> bool {
    figure.zip(limit).is_some_and(|(figure, limit)| figure > limit)
}

/// Some code states no scratch, and some GPUs have no known occupancy, in any build. So a figure
/// that neither side has is only missing if it `is_needed`.
fn is_missing(old: Option<u32>, new: Option<u32>, is_needed: bool) -> bool {
    match (old, new) {
        (Some(_), Some(_)) => false,
        (None, None) => is_needed,
        _ => true,
    }
}
