//! All that is known of one kernel.

use foldhash::HashMap;
use serde::Serialize;

use super::kernels::RowMaker;
use super::spilling::{SpillFinder, Spilling};
use super::{Demand, KernelQuery, KernelRow, Launch, Saving};
use crate::base::{Error, Result};
use crate::code::{Function, Mix, Program};
use crate::code_object::{CodeObject, Kernel};
use crate::image::Image;
use crate::image::names::parameter_types;
use crate::metadata::hsa;
use crate::walk::{Results, Walk};

/// One kernel of one image, with its arguments and what would raise its occupancy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelDetails {
    /// What [`kernels`](super::kernels()) says of it.
    #[serde(flatten)]
    pub row: KernelRow,
    /// The HSA code object version.
    pub code_object_version: Option<u8>,
    /// The bytes that the arguments take, hidden ones included.
    pub kernarg_size: Option<u64>,
    /// The arguments in order.
    pub arguments: Vec<ArgumentRow>,
    /// The work-items in each dimension that a workgroup must have, if the kernel fixes them.
    pub required_workgroup_size: Option<[u64; 3]>,
    /// The vector registers that the descriptor reserves, which can be many more than are used.
    pub reserved_vgprs: Option<u32>,
    /// The most waves of any kernel that a SIMD of this GPU can hold.
    pub max_occupancy: Option<u32>,
    /// The least saving that raises the occupancy, if one can. Code that spills vector registers has
    /// none of them to save.
    pub next_step: Option<Saving>,
    /// Where it and its callees spill, and why; `None` if they are seen not to.
    pub spilling: Option<Spilling>,
    /// Its instructions by class, if its code is there and is for gfx8 or later.
    pub instructions: Option<Mix>,
    /// What the occupancy was computed from.
    #[serde(skip)]
    pub demand: Option<Demand>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ArgumentRow {
    /// Where it is among the arguments' bytes.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// How it is passed: `by_value`, `global_buffer`, `hidden_block_count_x` and so on.
    pub kind: String,
    /// Its name in the source, which most compilers leave out.
    pub name: Option<String>,
    /// Its type in the source: as OpenCL compilers state it, or else from the mangled name.
    pub type_name: Option<String>,
    /// The access that the compiler found or, failing that, the declared one.
    pub access: Option<String>,
    /// Whether the runtime supplies it, and not the caller.
    pub hidden: bool,
}

impl From<hsa::Argument<'_>> for ArgumentRow {
    fn from(argument: hsa::Argument) -> Self {
        Self {
            offset: argument.offset,
            size: argument.size,
            kind: argument.kind.to_owned(),
            name: argument.name.map(str::to_owned),
            type_name: argument.type_name.map(str::to_owned),
            access: argument.actual_access.or(argument.access).map(str::to_owned),
            hidden: argument.is_hidden(),
        }
    }
}

/// The details of the kernels that the query keeps, image by image.
pub fn kernel_details(walk: &Walk, query: impl Into<KernelQuery>) -> Results<Vec<KernelDetails>> {
    let query = query.into();
    walk.stream_images(move |image| {
        let filter = query.filter.for_image(image);
        read(image, query.launch, |name| filter.matches(name))
    })
}

/// A kernel whose details, which take far longer than its row, are not worked out yet.
#[derive(Clone, Debug)]
pub struct KernelMatch {
    /// What [`kernels`](super::kernels()) says of it.
    pub row: KernelRow,
    image: Image,
    launch: Launch,
}

/// The kernels that the query keeps, image by image.
pub fn kernel_matches(walk: &Walk, query: KernelQuery) -> Results<Vec<KernelMatch>> {
    let KernelQuery { filter, launch } = query;
    walk.stream_images(move |image| {
        let rows = KernelRow::read(image, &filter, launch)?.into_iter();
        Ok(rows.map(|row| KernelMatch { row, image: image.clone(), launch }).collect())
    })
}

impl KernelMatch {
    /// What [`kernel_details`] says of it.
    pub fn details(&self) -> Result<KernelDetails> {
        let namesakes = read(&self.image, self.launch, |name| name == self.row.name);
        let details = namesakes.and_then(|all| {
            let own = all.into_iter().find(|kernel| kernel.row == self.row);
            own.ok_or_else(|| Error::invalid("the kernel has changed since it was listed"))
        });
        details.map_err(|error| error.within(self.image.location()))
    }
}

fn read(
    image: &Image,
    launch: Launch,
    is_kept: impl Fn(&str) -> bool,
) -> Result<Vec<KernelDetails>> {
    let Some(object) = image.code_object()? else { return Ok(Vec::new()) };
    let all_kernels = object.kernels()?;
    let kernels = Vec::from_iter(all_kernels.iter().filter(|kernel| is_kept(&kernel.name)));
    if kernels.is_empty() {
        return Ok(Vec::new());
    }

    let document = object.metadata()?;
    let mut described = HashMap::default();
    for kernel in document.iter().flat_map(|document| hsa::Metadata::new(document).kernels()) {
        if let Some(name) = kernel.link_name() {
            described.insert(name, kernel);
        }
    }

    let maker = RowMaker::new(image, &object, launch);
    let mut details = Vec::with_capacity(kernels.len());
    let mut finder = SpillFinder::new(Program::of(&object, object.functions_of(&all_kernels)?));
    for kernel in kernels {
        let arguments = match described.get(&*kernel.name) {
            Some(metadata) => {
                typed(metadata.arguments().map(ArgumentRow::from).collect(), &kernel.name)
            }
            None => Vec::new(),
        };
        let mut one = KernelDetails::new(&object, kernel, arguments, &maker);
        if let Some(code) = Function::of_kernel(&object, kernel, object.processor()) {
            one.find_spills(&code, &mut finder)?;
        }
        details.push(one);
    }
    Ok(details)
}

/// `arguments` with the types that the kernel's `name` has, if it has one for each of them.
fn typed(mut arguments: Vec<ArgumentRow>, name: &str) -> Vec<ArgumentRow> {
    let explicit = Vec::from_iter(arguments.iter_mut().filter(|argument| !argument.hidden));
    if let Some(types) = parameter_types(name).filter(|types| types.len() == explicit.len()) {
        for (argument, type_name) in explicit.into_iter().zip(types) {
            argument.type_name.get_or_insert(type_name);
        }
    }
    arguments
}

impl KernelDetails {
    fn find_spills(&mut self, code: &Function, finder: &mut SpillFinder) -> Result<()> {
        let resources = &self.row.resources;
        if let Some(demand) = &self.demand
            && (resources.spills() || code.may_call())
        {
            self.spilling = finder.of(code, resources, demand)?;
        }
        let is_capped = resources.vgpr_spills > 0
            || self.spilling.as_ref().is_some_and(|spilling| spilling.cause.is_some());
        self.next_step = self.next_step.filter(|saving| !is_capped || saving.vgprs == 0);
        Ok(())
    }

    fn new(
        object: &CodeObject,
        kernel: &Kernel,
        arguments: Vec<ArgumentRow>,
        maker: &RowMaker,
    ) -> Self {
        let gpu = object.processor();
        let demand = maker.demand(kernel);
        let demand = demand.map(|demand| demand.without_idle_padding(&kernel.resources));
        let descriptor = gpu.and_then(|gpu| object.descriptor(&kernel.descriptor?, gpu).ok());
        Self {
            row: maker.row(kernel),
            code_object_version: object.version(),
            kernarg_size: kernel.kernarg_size,
            arguments,
            required_workgroup_size: kernel.required_workgroup_size,
            reserved_vgprs: descriptor.map(|descriptor| descriptor.vgprs()),
            max_occupancy: demand.map(|demand| demand.processor.max_waves()),
            next_step: demand.and_then(|demand| demand.next_step()),
            spilling: None,
            instructions: Function::of_kernel(object, kernel, gpu).and_then(|code| code.mix()),
            demand,
        }
    }
}
