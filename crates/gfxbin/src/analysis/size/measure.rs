//! What a worker thread measures of one image or one bundle.

use std::collections::BTreeSet;

use gfxbin_isa::Processor;
use twox_hash::XxHash3_128;

use super::owners::{self, Owner};
use super::{SizeKey, SizeQuery};
use crate::base::{Result, limits};
use crate::format::Format;
use crate::format::bundle::Form;
use crate::image::{Image, ImageSet, names};
use crate::runtime;
use crate::target::TargetId;

pub(super) enum Measure {
    Image(ImageSize),
    Bundle(BundleSize),
}

pub(super) struct ImageSize {
    pub bytes: u64,
    pub stored: u64,
    pub debug_bytes: u64,
    /// A hash of the contents, by which duplicates are known.
    pub digest: u128,
    /// Their bytes add up to the image's, unless some kernels were filtered out.
    pub owners: Vec<Owner>,
}

/// A bundle from which entries can be removed.
pub(super) struct BundleSize {
    /// The stored bytes of all its entries.
    pub stored: u64,
    pub needs: Vec<GpuNeed>,
}

/// The stored bytes of the entries that one GPU could load.
pub(super) struct GpuNeed {
    pub gpu: TargetId,
    pub stored: u64,
}

impl ImageSize {
    /// `None` if the filter keeps nothing of the image.
    pub fn of(image: &Image, query: &SizeQuery) -> Result<Option<Self>> {
        let filter = &query.filter.for_image(image);
        let is_by_kernel = matches!(query.by, SizeKey::Kernel | SizeKey::Template);
        if !is_by_kernel && !filter.matches_image(image)? {
            return Ok(None);
        }
        let object = image.code_object()?;
        let owners = match (query.by, &object) {
            (SizeKey::Target, _) => {
                sole_owner(image, image.target().map_or("[no target]", TargetId::as_str))
            }
            (SizeKey::File, _) => sole_owner(image, image.location().file()),
            (SizeKey::Section, Some(object)) => owners::by_section(object),
            (SizeKey::Kernel, Some(object)) => owners::by_kernel(object, filter, str::to_owned)?,
            (SizeKey::Template, Some(object)) => {
                owners::by_kernel(object, filter, names::template_name)?
            }
            (_, None) if is_by_kernel && !filter.texts().is_empty() => Vec::new(),
            (_, None) => {
                sole_owner(image, format!("[{} images]", Format::of(&image.data()?).name()))
            }
        };
        if owners.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            bytes: image.size(),
            stored: image.stored_size(),
            debug_bytes: object.as_ref().map_or(0, owners::debug_size),
            digest: XxHash3_128::oneshot(&image.data()?),
            owners,
        }))
    }
}

fn sole_owner(image: &Image, label: impl Into<String>) -> Vec<Owner> {
    vec![Owner { label: label.into(), bytes: image.size() }]
}

impl BundleSize {
    /// `None` for a bare image or a kpack archive, from which nothing can be removed.
    pub fn of(set: &ImageSet) -> Option<Self> {
        if !matches!(set, ImageSet::Bundle(bundle) if bundle.form != Form::Kpack) {
            return None;
        }
        let mut needs = Vec::new();
        for name in candidate_processors(set) {
            let gpu = TargetId::from_stored(name);
            let loadable = runtime::could_load(set, &gpu);
            let stored = loadable.iter().map(|&index| set.entries()[index].stored_size()).sum();
            needs.push(GpuNeed { gpu, stored });
        }
        Some(Self { stored: set.images().map(Image::stored_size).sum(), needs })
    }
}

/// The processors that might load some entry of `set`.
fn candidate_processors(set: &ImageSet) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut unknown = 0;
    let mut has_generic = false;
    for target in set.images().filter_map(Image::target) {
        match target.processor() {
            Some(processor) => has_generic |= processor.is_generic(),
            // Each GPU costs a pass over the entries, so their number must not grow with the entries.
            None if unknown == limits::UNKNOWN_PROCESSORS.max => continue,
            None => unknown += 1,
        }
        names.insert(target.processor_name());
    }
    if has_generic || unknown > 0 {
        names.extend(Processor::all().iter().map(|gpu| gpu.name));
    }
    names
}
