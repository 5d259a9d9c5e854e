//! Counts of the kernels that were read, for the remarks after the table.

use gfxbin::analysis::{Condition, KernelRow};

use crate::render::hints;
use crate::render::text::plural;

#[derive(Default)]
pub struct Tally {
    /// Those that `--target` and `--kernel` keep.
    pub selected: usize,
    /// Those of them that have no metadata.
    undescribed: usize,
    /// Those that `--spills` and `--where` keep too.
    pub kept: usize,
    /// Those of the kept ones whose launch cannot fit.
    pub misfits: usize,
    /// Those of the kept ones that spill, but no vector register.
    scalar_only: usize,
}

impl Tally {
    /// Counts `row`, and returns `is_kept`.
    pub fn count(&mut self, row: &KernelRow, is_kept: bool) -> bool {
        let needs = &row.resources;
        self.selected += 1;
        self.undescribed += usize::from(needs.descriptor_only);
        if is_kept {
            self.kept += 1;
            self.misfits += usize::from(row.occupancy == Some(0));
            self.scalar_only += usize::from(needs.spills() && needs.vgpr_spills == 0);
        }
        is_kept
    }

    /// How many of the kernels that spill are no cause for worry.
    pub fn remark_on_spills(&self) -> Option<String> {
        let Self { scalar_only, kept, .. } = *self;
        let verb = if scalar_only == 1 { "spills" } else { "spill" };
        (scalar_only > 0).then(|| {
            format!(
                "{scalar_only} of {} {verb} only scalar registers, which costs little; \
                 --where 'vgpr_spills > 0' leaves those out.",
                plural(kept, "kernel")
            )
        })
    }

    /// Why this many images gave no row.
    pub fn why_none_is_kept(
        &self,
        images: usize,
        spills: bool,
        conditions: &[Condition],
    ) -> String {
        if self.selected == 0 {
            let images = plural(images, "image");
            return format!("no kernels in {images}; `gfxbin ls -l` shows what they are");
        }
        if !conditions.is_empty() {
            let also = if spills { " and spills" } else { "" };
            return hints::no_such_figures(self.selected, conditions) + also;
        }
        let kernels = plural(self.selected, "kernel");
        match self.undescribed {
            0 => format!("no spills in {kernels}"),
            undescribed => format!(
                "no spills are stated in {kernels}, but {undescribed} of them lack the metadata \
                 that would tell"
            ),
        }
    }
}
