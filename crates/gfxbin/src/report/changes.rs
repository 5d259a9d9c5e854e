//! What changed since the baseline, the worst first.

use serde::Serialize;

use super::columns::{FigureColumns, Texts};
use super::names::NameCache;
use crate::analysis::diff::{Change, Diff, KernelChange, Regression, TargetChange};

#[derive(Default, Serialize)]
pub(super) struct Changes {
    targets: Vec<TargetRow>,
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

/// A [`TargetChange`], with indices for its texts.
#[derive(Serialize)]
struct TargetRow {
    target: u32,
    file: Option<u32>,
    change: Change,
    kernels: usize,
    is_lost: bool,
    replaced_by: Vec<u32>,
}

impl Changes {
    pub fn of(diff: &Diff, names: &NameCache, texts: &mut Texts) -> Self {
        let mut kernels = Vec::from_iter(&diff.kernels);
        // Their targets' own lines tell of these, so they must not hide the others.
        kernels.sort_by_key(|kernel| kernel.whole_target);
        let targets = diff.targets.iter().map(|target| TargetRow::of(target, texts));
        let mut changes = Self { targets: targets.collect(), ..Self::default() };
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

impl TargetRow {
    fn of(change: &TargetChange, texts: &mut Texts) -> Self {
        Self {
            target: texts.target(Some(&change.target)),
            file: change.file.as_ref().map(|file| texts.file(file)),
            change: change.change,
            kernels: change.kernels,
            is_lost: change.is_lost,
            replaced_by: change.replaced_by.iter().map(|heir| texts.target(Some(heir))).collect(),
        }
    }
}
