//! The instances of each template, added up.

use std::borrow::Borrow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::KernelRow;
use crate::code_object::Resources;
use crate::image::names::template_name;
use crate::target::TargetId;

/// The kernels whose names differ only in their template arguments and parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TemplateRow {
    /// The demangled name up to its template arguments.
    pub template: String,
    /// The rows that it stands for: each instance counts once for each of its GPUs.
    pub kernels: usize,
    /// The number of their targets.
    pub targets: usize,
    /// How many of the kernels spill vector registers.
    pub spilling: usize,
    /// The highest of each figure. They need not all be of one kernel.
    #[serde(flatten)]
    pub resources: Resources,
    /// The bytes of all their instructions together.
    pub code_size: Option<u64>,
    /// The lowest occupancy.
    pub occupancy: Option<u32>,
    /// Whether one of them gets local data share at launch, in an amount that is not known.
    pub occupancy_is_upper_bound: bool,
}

impl TemplateRow {
    fn of(template: String, row: &KernelRow) -> Self {
        Self {
            template,
            kernels: 0,
            targets: 0,
            spilling: 0,
            resources: row.resources,
            code_size: None,
            occupancy: None,
            occupancy_is_upper_bound: false,
        }
    }

    fn add(&mut self, row: &KernelRow) {
        self.kernels += 1;
        self.spilling += usize::from(row.resources.vgpr_spills > 0);
        self.resources = highest(&self.resources, &row.resources);
        self.code_size =
            self.code_size.into_iter().chain(row.code_size).reduce(u64::saturating_add);
        self.occupancy = self.occupancy.into_iter().chain(row.occupancy).min();
        self.occupancy_is_upper_bound |= row.occupancy_is_upper_bound;
    }
}

fn highest(a: &Resources, b: &Resources) -> Resources {
    Resources {
        vgprs: a.vgprs.max(b.vgprs),
        agprs: a.agprs.max(b.agprs),
        sgprs: a.sgprs.max(b.sgprs),
        vgpr_spills: a.vgpr_spills.max(b.vgpr_spills),
        sgpr_spills: a.sgpr_spills.max(b.sgpr_spills),
        scratch: a.scratch.max(b.scratch),
        lds: a.lds.max(b.lds),
        wavefront_size: a.wavefront_size.max(b.wavefront_size),
        max_workgroup_size: a.max_workgroup_size.max(b.max_workgroup_size),
        required_workgroup_size: a.required_workgroup_size.max(b.required_workgroup_size),
        dynamic_stack: a.dynamic_stack || b.dynamic_stack,
        dynamic_lds: a.dynamic_lds || b.dynamic_lds,
        descriptor_only: a.descriptor_only && b.descriptor_only,
        states_spills: a.states_spills && b.states_spills,
    }
}

/// A row for each template among `kernels`: the most vector spills first, then the most scratch,
/// then the most code. A kernel that is no template is one of its own.
///
/// ```
/// use gfxbin::analysis::{by_template, kernels};
///
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new("examples/libdemo.so");
/// let rows = kernels(&walk, gfxbin::KernelFilter::default()).collect::<Result<Vec<_>, _>>()?;
/// let worst = &by_template(rows.iter().flatten())[0];
/// assert_eq!((&*worst.template, worst.kernels), ("fir", 6));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn by_template(kernels: impl IntoIterator<Item: Borrow<KernelRow>>) -> Vec<TemplateRow> {
    let mut templates: HashMap<String, Template> = HashMap::default();
    for kernel in kernels {
        let kernel = kernel.borrow();
        let template = templates.entry(template_name(&kernel.name)).or_insert_with_key(|name| {
            Template { row: TemplateRow::of(name.clone(), kernel), targets: HashSet::default() }
        });
        template.row.add(kernel);
        template.targets.extend(kernel.target.clone());
    }
    let rows = templates.into_values();
    let rows = rows.map(|Template { row, targets }| TemplateRow { targets: targets.len(), ..row });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| a.template.cmp(&b.template));
    rows.sort_by_key(|row| {
        Reverse((row.resources.vgpr_spills, row.resources.scratch, row.code_size))
    });
    rows
}

/// A row that is being added up.
struct Template {
    row: TemplateRow,
    targets: HashSet<TargetId>,
}
