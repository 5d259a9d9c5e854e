//! What changed between two builds, and whether any of it is a regression.

mod baseline;
pub(crate) mod code;
mod compare;
mod coverage;
mod figures;
mod fingerprint;
mod first_format;
mod gap;
mod gpus;
mod ignore;
mod inventory;
mod libraries;
mod names;
mod pairing;
mod policy;
mod quiet;
mod sides;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

#[doc(hidden)]
pub use baseline::BaselineError;
pub use figures::{Figure, Figures};
pub use gap::Gap;
pub use inventory::Inventory;
pub use policy::{Policy, Regression};
pub use sides::Side;

use self::sides::Sides;
use crate::image::{KernelFilter, Variant};
use crate::target::TargetId;

/// How a kernel or a target differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// Both sides have it, with different figures, code or parameters.
    Changed,
    /// Only the old side has it.
    Removed,
    /// Only the new side has it.
    Added,
    /// It is as it was, and is listed because it breaks a limit.
    Unchanged,
}

/// A kernel that differs, or that breaks a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelChange {
    /// The GPU, on the new side if it is there.
    pub target: Option<TargetId>,
    /// The mangled name, on the new side if it is there.
    pub name: Arc<str>,
    /// How it differs.
    pub change: Change,
    /// Whether it came or went with its whole target.
    pub whole_target: bool,
    /// What the policy holds against it.
    pub regressions: Vec<Regression>,
    /// The file, on the new side if it is there.
    pub file: Arc<str>,
    /// The old figures, unless it was added.
    pub old: Option<Figures>,
    /// The new figures, unless it was removed.
    pub new: Option<Figures>,
    /// Whether its code is the same; `None` unless both sides have it in a binary.
    pub same_code: Option<bool>,
    /// The target that served its GPU before, if that was another.
    pub old_target: Option<TargetId>,
    /// Its name before, if its parameters changed.
    pub old_name: Option<Arc<str>>,
    /// Which build of the kernel this is, if it is from a kernel store.
    pub variant: Option<Variant>,
}

/// A target that a build, or one library of it, has kernels for on only one side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TargetChange {
    /// The target.
    pub target: TargetId,
    /// The library, unless the change is one of the whole build.
    pub file: Option<Arc<str>>,
    /// Added or removed.
    pub change: Change,
    /// How many kernels it has.
    pub kernels: usize,
    /// Whether a GPU that it served, and that the policy does not ignore, is left with no code.
    pub is_lost: bool,
    /// The targets that its kernels are now built for: a generic one, or other feature variants.
    pub replaced_by: BTreeSet<TargetId>,
    /// The GPUs that are left with no code, each in one mode.
    pub unserved: BTreeSet<TargetId>,
}

/// The differences between two [`Inventory`]s.
///
/// ```
/// use gfxbin::analysis::diff::{Diff, Inventory, Policy};
///
/// # std::env::set_current_dir("../..")?;
/// let build = Inventory::read(&gfxbin::Walk::new(["examples/libdemo.so"]));
/// let compare = |old, new| Diff::between(old, new, &Default::default(), &Policy::default());
/// assert_eq!(compare(&build, &build).unchanged, 12);
/// assert!(compare(&build, &build).passed());
///
/// let nothing = Inventory::default();
/// assert!(compare(&build, &nothing).has_regressions());
/// assert!(!compare(&nothing, &build).has_regressions());
/// assert!(!compare(&nothing, &build).passed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// The targets that came or went.
    pub targets: Vec<TargetChange>,
    /// The kernels that differ or break a limit, worst first.
    pub kernels: Vec<KernelChange>,
    /// How many pairs of kernels were compared.
    pub compared: usize,
    /// How many of them show no difference.
    pub unchanged: usize,
    /// How many of those are known to have the same code. A baseline has only figures.
    #[doc(hidden)]
    pub same_code: usize,
    /// The evidence that is lacking.
    pub gaps: Vec<Gap>,
    /// The policy's ignore rules that match no kernel and no GPU of either side.
    pub unmatched_rules: Vec<String>,
}

impl Diff {
    /// Pairs the kernels that `filter` keeps, and judges them by `policy`.
    ///
    /// A kernel's partner is in the same library if it can be, has the same name or else other
    /// parameters, and is for the target that now serves its GPU.
    pub fn between(
        old: &Inventory,
        new: &Inventory,
        filter: &KernelFilter,
        policy: &Policy,
    ) -> Self {
        let old = &*first_format::with_names_of(old, new);
        compare::compare(Sides { old, new }, filter, policy)
    }

    /// Whether a gate may pass: kernels were compared, no evidence is lacking, and none is worse.
    pub fn passed(&self) -> bool {
        self.compared > 0 && self.gaps.is_empty() && !self.has_regressions()
    }

    /// Whether anything was seen to be worse. A gate needs [`Diff::passed`].
    pub fn has_regressions(&self) -> bool {
        self.targets.iter().any(|target| target.is_lost)
            || self.kernels.iter().any(|kernel| !kernel.regressions.is_empty())
    }
}

impl KernelChange {
    /// How much a figure grew; 0 unless both sides state it.
    pub fn growth(&self, figure: Figure) -> i64 {
        figure.growth(self.old.as_ref(), self.new.as_ref())
    }

    /// Whether it gave up waves and spills less for it, which is no regression.
    #[doc(hidden)]
    pub fn trades_waves_for_spills(&self) -> bool {
        let still_fits = self.new.is_some_and(|new| new.occupancy != Some(0));
        let is_cure =
            self.old.zip(self.new).is_some_and(|(old, new)| policy::cures_spills(&old, &new));
        still_fits && self.growth(Figure::Occupancy) < 0 && is_cure
    }

    /// Like [`KernelChange::growth`], but a new kernel starts from nothing.
    fn burden(&self, figure: Figure) -> i64 {
        match (&self.old, &self.new) {
            (None, Some(new)) => new.get(figure).map_or(0, i64::from),
            _ => self.growth(figure),
        }
    }

    fn rank(&self) -> Rank {
        Rank {
            is_acceptable: self.regressions.is_empty(),
            whole_target: self.whole_target,
            harmless_change: self.regressions.is_empty().then_some(self.change),
            has_equal_figures: self.old == self.new,
            harm: Reverse([
                self.burden(Figure::Spills),
                self.burden(Figure::Scratch),
                -self.growth(Figure::Occupancy),
                self.growth(Figure::Vgprs),
                self.growth(Figure::Lds),
                self.growth(Figure::CodeSize),
            ]),
        }
    }
}

/// A change's place in the list, where the worst is the least. Earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_acceptable: bool,
    whole_target: bool,
    /// Regressions of every kind are weighed against each other.
    harmless_change: Option<Change>,
    has_equal_figures: bool,
    harm: Reverse<[i64; 6]>,
}
