//! What each kernel costs.

use std::sync::Arc;

use serde::Serialize;

use crate::code_object::Resources;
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
    /// The address of the image.
    pub uri: Option<Arc<str>>,
}

impl KernelRow {
    /// The kernels of `image` that `filter` keeps. Bitcode and SPIR-V have none yet.
    pub fn of_image(image: &Image, filter: &KernelFilter) -> Result<Vec<Self>> {
        let Some(object) = image.code_object()? else { return Ok(Vec::new()) };
        let location = image.location();
        let file: Arc<str> = location.file().into();
        let uri: Option<Arc<str>> = location.uri().map(|uri| uri.to_string().into());
        let kernels = object.kernels().map_err(|error| error.within(location))?;
        let rows = kernels.into_iter().filter(|k| filter.matches(&k.name)).map(|kernel| Self {
            file: file.clone(),
            target: image.target().cloned(),
            name: kernel.name.into_owned(),
            resources: kernel.resources,
            code_size: kernel.code.map(|code| code.span.size),
            uri: uri.clone(),
        });
        Ok(rows.collect())
    }
}

/// The kernels that `filter` keeps, image by image.
pub fn kernels(walk: &Walk, filter: KernelFilter) -> Results<Vec<KernelRow>> {
    walk.map_images(move |image| KernelRow::of_image(image, &filter))
}
