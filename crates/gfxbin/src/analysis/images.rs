//! What images there are, without their bytes.

use std::sync::Arc;

use serde::Serialize;

use crate::base::Uri;
use crate::format::Format;
use crate::image::{Image, KernelFilter, Variant};
use crate::target::TargetId;
use crate::walk::{Results, Walk};

/// What listing tells of one image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImageRow {
    /// The file; a member of a package is `package!member`.
    pub file: String,
    /// The index of its bundle in that file.
    pub bundle: Option<usize>,
    /// See [`Image::id`].
    pub id: Option<String>,
    /// See [`Image::target`].
    pub target: Option<TargetId>,
    /// See [`Image::format`].
    pub format: Option<Format>,
    /// The size in bytes, uncompressed.
    pub size: u64,
    /// The address of the image, which is an input for any command.
    pub uri: Option<Uri>,
    /// See [`Image::variant`].
    pub variant: Option<Variant>,
}

impl ImageRow {
    /// The row of an image whose `data` has been read anyway, so that its format is always known.
    #[doc(hidden)]
    pub fn with_data(image: &Image, data: &[u8]) -> Self {
        Self { format: Some(Format::of(data)), ..image.into() }
    }
}

impl From<&Image> for ImageRow {
    fn from(image: &Image) -> Self {
        let location = image.location();
        Self {
            file: location.file(),
            bundle: location.bundle(),
            id: image.id().map(str::to_owned),
            target: image.target().cloned(),
            format: image.format(),
            size: image.size(),
            uri: location.uri(),
            variant: image.variant().cloned(),
        }
    }
}

/// The `file` and `uri` of an image, which all the rows of its kernels share.
pub(super) struct RowPlace {
    pub file: Arc<str>,
    pub uri: Option<Arc<str>>,
}

impl RowPlace {
    pub fn of(image: &Image) -> Self {
        let location = image.location();
        Self { file: location.file().into(), uri: location.uri().map(|uri| uri.to_string().into()) }
    }
}

/// A row for each image that has a kernel which `filter` keeps. Only a filter that is not empty
/// makes this read the images.
pub fn images(walk: &Walk, filter: KernelFilter) -> Results<Vec<ImageRow>> {
    if filter.texts().is_empty() {
        return walk.list(|image| vec![image.into()]);
    }
    walk.stream_images(move |image| {
        let is_kept = filter.matches_image(image)?;
        Ok(if is_kept { vec![image.into()] } else { Vec::new() })
    })
}
