//! What each kernel costs.

use std::sync::Arc;

use gfxbin_isa::Processor;
use serde::Serialize;

use super::images::RowPlace;
use super::launch::RecordedLaunch;
use super::{Demand, Launch, Limiter};
use crate::base::Result;
use crate::code::Function;
use crate::code_object::{CodeObject, Kernel, OsAbi, Resources};
use crate::image::{Image, KernelFilter, Variant};
use crate::target::TargetId;
use crate::walk::{Results, Walk};

/// The options of [`kernels`]. A [`KernelFilter`] alone converts into one.
#[derive(Clone, Debug, Default)]
pub struct KernelQuery {
    /// The kernels to keep.
    pub filter: KernelFilter,
    /// The launch that each occupancy is for. What it leaves open is taken from Triton's JSON or
    /// from an AOTriton archive, if the image has either.
    pub launch: Launch,
}

impl From<KernelFilter> for KernelQuery {
    fn from(filter: KernelFilter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// One kernel of one image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelRow {
    /// The file; a member of a package is `package!member`.
    pub file: Arc<str>,
    /// The GPU that the image is for.
    pub target: Option<TargetId>,
    /// The mangled name, without `.kd`.
    pub name: String,
    /// Registers and memory, as the metadata states them or, if there is none, the descriptor.
    #[serde(flatten)]
    pub resources: Resources,
    /// The bytes of its own instructions, without the functions that it calls.
    pub code_size: Option<u64>,
    /// The waves that one SIMD can hold; 0 if the launch cannot fit, and `None` for an unknown
    /// processor.
    pub occupancy: Option<u32>,
    /// What keeps it from holding more.
    pub limited_by: Option<Limiter>,
    /// The address of the image.
    pub uri: Option<Arc<str>>,
    /// The bytes of local data share that the launch adds, if they are known.
    pub launch_lds: Option<u32>,
    /// The work-items in a workgroup of the launch, if they are known.
    pub launch_workgroup_size: Option<u32>,
    /// Whether the kernel gets local data share at launch, in an amount that is not known.
    pub occupancy_is_upper_bound: bool,
    /// Which build of the kernel this is, if it is from a kernel store.
    pub variant: Option<Variant>,
}

impl KernelRow {
    /// The kernels of `image` that `filter` keeps. Bitcode and SPIR-V have none yet.
    pub fn of_image(image: &Image, filter: &KernelFilter) -> Result<Vec<Self>> {
        Self::read(image, filter, Launch::default())
    }

    pub(super) fn read(image: &Image, filter: &KernelFilter, launch: Launch) -> Result<Vec<Self>> {
        let Some(object) = image.code_object()? else { return Ok(Vec::new()) };
        let kernels = object.kernels().map_err(|error| error.within(image.location()))?;
        let maker = RowMaker::new(image, &object, launch);
        let filter = filter.for_image(image);
        let kept = kernels.iter().filter(|kernel| filter.matches(&kernel.name));
        Ok(kept.map(|kernel| maker.row(kernel)).collect())
    }
}

/// Makes the rows of one image, which share what they can.
pub(super) struct RowMaker<'a> {
    image: &'a Image,
    object: &'a CodeObject<'a>,
    gpu: Option<&'static Processor>,
    place: RowPlace,
    asked: Launch,
    recorded: Option<RecordedLaunch>,
}

impl<'a> RowMaker<'a> {
    pub fn new(image: &'a Image, object: &'a CodeObject<'a>, asked: Launch) -> Self {
        Self {
            image,
            object,
            gpu: object.processor(),
            place: RowPlace::of(image),
            asked,
            recorded: RecordedLaunch::of(image),
        }
    }

    pub fn row(&self, kernel: &Kernel) -> KernelRow {
        let demand = self.demand(kernel);
        let launch = self.launch(kernel);
        let occupancy = demand.as_ref().map(Demand::occupancy);
        let occupancy_is_upper_bound = launch.lds.is_none()
            && occupancy.is_some_and(|occupancy| occupancy.waves > 0)
            && demand.is_some_and(|demand| self.gets_lds_at_launch(kernel, &demand));
        KernelRow {
            file: self.place.file.clone(),
            target: self.image.target().cloned(),
            name: kernel.name.as_ref().to_owned(),
            resources: kernel.resources,
            code_size: kernel.code.map(|code| code.span.size),
            occupancy: occupancy.map(|occupancy| occupancy.waves),
            limited_by: occupancy.map(|occupancy| occupancy.limited_by),
            uri: self.place.uri.clone(),
            launch_lds: launch.lds,
            launch_workgroup_size: launch.workgroup_size,
            occupancy_is_upper_bound,
            variant: self.image.variant().cloned(),
        }
    }

    pub fn demand(&self, kernel: &Kernel) -> Option<Demand> {
        let mut demand = Demand::of(self.object, kernel, self.gpu?)?;
        demand.launch = self.launch(kernel);
        Some(demand)
    }

    fn launch(&self, kernel: &Kernel) -> Launch {
        let recorded = self.recorded.as_ref().and_then(|recorded| recorded.of_kernel(kernel));
        self.asked.or(recorded.unwrap_or_default())
    }

    /// Not every such kernel has an argument that tells, but one that uses LDS and has none of its
    /// own must be given some.
    fn gets_lds_at_launch(&self, kernel: &Kernel, demand: &Demand) -> bool {
        if kernel.resources.dynamic_lds {
            return true;
        }
        if demand.lds > 0 || self.object.os_abi() == OsAbi::Pal {
            return false;
        }
        Function::of_kernel(self.object, kernel, self.gpu).is_some_and(|code| code.accesses_lds())
    }
}

/// What each kernel costs, image by image.
///
/// ```
/// use gfxbin::analysis::{KernelQuery, Launch, kernels};
///
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new(["examples/libdemo.so"]);
/// let launch = Launch { lds: Some(32 << 10), workgroup_size: Some(64) };
/// for rows in kernels(&walk, KernelQuery { launch, ..Default::default() }) {
///     for row in rows? {
///         println!("{}: {:?} waves", row.name, row.occupancy);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn kernels(walk: &Walk, query: impl Into<KernelQuery>) -> Results<Vec<KernelRow>> {
    let query = query.into();
    walk.stream_images(move |image| KernelRow::read(image, &query.filter, query.launch))
}
