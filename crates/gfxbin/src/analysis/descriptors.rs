//! Kernel descriptors, as rows and as assembler source.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::Batch;
use super::images::RowPlace;
use crate::base::{Error, Result};
use crate::code_object::descriptor::{DescriptorLister, DescriptorListing};
use crate::image::{Image, KernelFilter, Variant};
use crate::target::TargetId;
use crate::walk::{Results, Walk};

/// One kernel's descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DescriptorRow {
    /// The file; a member of a package is `package!member`.
    pub file: Arc<str>,
    /// The GPU that the image is for.
    pub target: Option<TargetId>,
    /// The kernel's mangled name, without `.kd`.
    pub name: String,
    /// The decoded values, named as their directives are without `.amdhsa_`.
    #[serde(serialize_with = "as_map")]
    pub fields: Vec<(&'static str, i64)>,
    /// Why no directives give these bytes; empty if some do.
    pub reasons: Vec<String>,
    /// The bytes, in hexadecimal.
    pub hex: String,
    /// The address of the image.
    pub uri: Option<Arc<str>>,
    /// Which build of the kernel this is, if it is from a kernel store.
    pub variant: Option<Variant>,
}

fn as_map<S: Serializer>(pairs: &[(&str, i64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// The descriptors of the kernels that `filter` keeps, image by image. A damaged descriptor gives
/// an error, and the image's other rows follow.
pub fn descriptors(walk: &Walk, filter: KernelFilter) -> Results<Vec<DescriptorRow>> {
    walk.flat_map_images(move |image| {
        Batch::into_results(read_rows(image, &filter.for_image(image)))
    })
}

/// The same as assembler source: a file for each image with a kernel that `filter` keeps.
pub fn descriptor_sources(walk: &Walk, filter: KernelFilter) -> Results<Vec<String>> {
    walk.flat_map_images(move |image| {
        Batch::into_results(read_source(image, &filter.for_image(image)))
    })
}

fn read_rows(image: &Image, filter: &KernelFilter) -> Result<Batch<DescriptorRow>> {
    let Some(object) = image.code_object()? else { return Ok(Batch::new()) };
    let place = RowPlace::of(image);
    let mut rows = Vec::new();
    let lister = DescriptorLister::new(&object);
    let errors = visit_descriptors(&lister, filter, |listing| {
        rows.push(DescriptorRow {
            file: place.file.clone(),
            target: image.target().cloned(),
            name: listing.name().to_owned(),
            fields: listing.fields().collect(),
            hex: hex(listing.bytes),
            reasons: listing.reasons,
            uri: place.uri.clone(),
            variant: image.variant().cloned(),
        });
    })?;
    Ok(Batch { rows, errors })
}

fn read_source(image: &Image, filter: &KernelFilter) -> Result<Batch<String>> {
    let Some(object) = image.code_object()? else { return Ok(Batch::new()) };
    let mut source: Option<String> = None;
    let lister = DescriptorLister::new(&object);
    let errors = visit_descriptors(&lister, filter, |listing| {
        let source = source.get_or_insert_with(|| {
            let place = image.location().to_string();
            format!("; {}\n{}", place.escape_debug(), lister.heading())
        });
        source.push('\n');
        listing.write_to(source);
    })?;
    Ok(Batch { rows: Vec::from_iter(source), errors })
}

/// Calls `visit` with each descriptor that `filter` keeps, and returns the damaged ones' errors.
fn visit_descriptors(
    lister: &DescriptorLister,
    filter: &KernelFilter,
    mut visit: impl FnMut(DescriptorListing),
) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    for symbol in lister.symbols()? {
        match lister.list(&symbol) {
            Ok(listing) if filter.matches(listing.name()) => visit(listing),
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
    }
    Ok(errors)
}

fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}
