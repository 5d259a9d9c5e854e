//! What each kernel costs.

use std::sync::Arc;

use serde::Serialize;

use super::{Demand, Limiter};
use crate::code_object::{CodeObject, Kernel, Resources};
use crate::{Image, KernelFilter, Result, Results, TargetId, Walk};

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
    /// Registers and memory, as the metadata states them.
    #[serde(flatten)]
    pub resources: Resources,
    /// The bytes of its own instructions, without the functions that it calls.
    pub code_size: Option<u64>,
    /// The waves that one SIMD can hold; `None` for an unknown processor.
    pub occupancy: Option<u32>,
    /// What keeps it from holding more.
    pub limited_by: Option<Limiter>,
    /// The address of the image.
    pub uri: Option<Arc<str>>,
}

impl KernelRow {
    /// The kernels of `image` that `filter` keeps. Bitcode and SPIR-V have none yet.
    pub fn of_image(image: &Image, filter: &KernelFilter) -> Result<Vec<Self>> {
        let Some(object) = image.code_object()? else { return Ok(Vec::new()) };
        let kernels = object.kernels().map_err(|error| error.within(image.location()))?;
        let kept = kernels.iter().filter(|kernel| filter.matches(&kernel.name));
        Ok(kept.map(Self::maker(image, &object)).collect())
    }

    /// Makes the rows of one image, which share what they can.
    pub(super) fn maker(image: &Image, object: &CodeObject) -> impl Fn(&Kernel) -> Self {
        let file: Arc<str> = image.location().file().into();
        let uri: Option<Arc<str>> = image.location().uri().map(|uri| uri.to_string().into());
        let gpu = object.target().and_then(|target| target.processor());
        move |kernel| {
            let demand = gpu.and_then(|gpu| Demand::of(object, kernel, gpu));
            let occupancy = demand.map(|demand| demand.occupancy());
            Self {
                file: file.clone(),
                target: image.target().cloned(),
                name: kernel.name.as_ref().to_owned(),
                resources: kernel.resources,
                code_size: kernel.code.map(|code| code.span.size),
                occupancy: occupancy.map(|occupancy| occupancy.waves),
                limited_by: occupancy.map(|occupancy| occupancy.limited_by),
                uri: uri.clone(),
            }
        }
    }
}

/// The kernels that `filter` keeps, image by image.
pub fn kernels(walk: &Walk, filter: KernelFilter) -> Results<Vec<KernelRow>> {
    walk.map_images(move |image| KernelRow::of_image(image, &filter))
}
