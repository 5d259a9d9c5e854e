//! What changed since the baseline, the worst first.

use std::cmp::Reverse;

use serde::Serialize;

use super::columns::{FigureColumns, Texts};
use super::names::NameCache;
use crate::analysis::diff::{
    Change, Diff, Figure, Figures, KernelChange, Regression, TargetChange,
};

#[derive(Default, Serialize)]
pub(super) struct Changes {
    targets: Vec<TargetChange>,
    name: Vec<u32>,
    target: Vec<u32>,
    file: Vec<u32>,
    change: Vec<Change>,
    regressions: Vec<Vec<Regression>>,
    whole_target: Vec<u8>,
    same_code: Vec<Option<bool>>,
    old_name: Vec<Option<u32>>,
    old_target: Vec<Option<u32>>,
    old: FigureColumns,
    new: FigureColumns,
    #[serde(skip)]
    pub left_out: usize,
}

impl Changes {
    pub fn of(diff: &Diff, names: &NameCache, texts: &mut Texts) -> Self {
        let mut kernels = Vec::from_iter(&diff.kernels);
        kernels.sort_by_cached_key(|kernel| Rank::of(kernel));
        let mut changes = Self { targets: diff.targets.clone(), ..Self::default() };
        for kernel in kernels {
            if texts.has_room(changes.rows()) {
                changes.push(kernel, names, texts);
            } else {
                changes.left_out += 1;
            }
        }
        changes
    }

    pub fn rows(&self) -> usize {
        self.name.len()
    }

    fn push(&mut self, kernel: &KernelChange, names: &NameCache, texts: &mut Texts) {
        let variant = kernel.variant.as_ref();
        let old_name = kernel.old_name.as_ref().map(|name| names.get(name, variant));
        self.name.push(texts.name(&names.get(&kernel.name, variant)));
        self.target.push(texts.target(kernel.target.as_ref()));
        self.file.push(texts.file(&kernel.file));
        self.change.push(kernel.change);
        self.regressions.push(kernel.regressions.clone());
        self.whole_target.push(kernel.whole_target.into());
        self.same_code.push(kernel.same_code);
        self.old_name.push(old_name.map(|name| texts.name(&name)));
        self.old_target.push(kernel.old_target.as_ref().map(|old| texts.target(Some(old))));
        self.old.push(kernel.old.as_ref());
        self.new.push(kernel.new.as_ref());
    }
}

/// A change's place in the list, where the worst is the least. Equals keep the order of the diff.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    whole_target: bool,
    is_acceptable: bool,
    more_vector_spills: Reverse<u32>,
    more_scalar_spills: Reverse<u32>,
}

impl Rank {
    fn of(kernel: &KernelChange) -> Self {
        Self {
            whole_target: kernel.whole_target,
            is_acceptable: kernel.regressions.is_empty(),
            more_vector_spills: Reverse(increase(kernel, Figure::VgprSpills)),
            more_scalar_spills: Reverse(increase(kernel, Figure::SgprSpills)),
        }
    }
}

/// How much a figure rose, where a new kernel starts from nothing.
fn increase(kernel: &KernelChange, figure: Figure) -> u32 {
    let value = |side: Option<Figures>| side.and_then(|it| it.get(figure)).unwrap_or(0);
    value(kernel.new).saturating_sub(value(kernel.old))
}
