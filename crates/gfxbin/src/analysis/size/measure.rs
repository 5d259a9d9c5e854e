//! What a worker thread measures of one image.

use twox_hash::XxHash3_128;

use super::owners::{self, Owner};
use super::{SizeKey, SizeQuery};
use crate::base::Result;
use crate::format::Format;
use crate::image::{Image, names};
use crate::target::TargetId;

pub(super) struct ImageSize {
    pub bytes: u64,
    pub stored: u64,
    pub debug_bytes: u64,
    /// A hash of the contents, by which duplicates are known.
    pub digest: u128,
    /// Their bytes add up to the image's, unless some kernels were filtered out.
    pub owners: Vec<Owner>,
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
