//! What a worker thread reads of one image.

use std::sync::Arc;

use super::names::{NameCache, PageName};
use crate::analysis::size::owners::{self, Owner};
use crate::analysis::{ImageRow, KernelRow};
use crate::base::Result;
use crate::format::Format;
use crate::image::{Image, KernelFilter};
use crate::io::Bytes;

pub(super) struct PageImage {
    pub row: ImageRow,
    pub kernels: Vec<PageKernel>,
    /// The bytes that are not the instructions of those kernels.
    pub parts: Vec<Owner>,
    /// Its contents, if a kernel spills and so may be worth explaining.
    pub data: Option<Bytes>,
}

pub(super) struct PageKernel {
    pub name: Arc<PageName>,
    pub row: KernelRow,
}

impl PageImage {
    /// `None` if `filter` names kernels, and the image has none of them.
    pub fn read(image: &Image, filter: &KernelFilter, names: &NameCache) -> Result<Option<Self>> {
        let rows = KernelRow::of_image(image, filter)?;
        if rows.is_empty() && !filter.texts().is_empty() {
            return Ok(None);
        }
        let data = image.data()?;
        let kernel_bytes = rows.iter().filter_map(|row| row.code_size).sum();
        let parts = match image.code_object()? {
            Some(object) => owners::beside_kernels(&object, filter, kernel_bytes),
            None => {
                let label = format!("[{} images]", Format::of(&data).name());
                vec![Owner { label, bytes: image.size() }]
            }
        };
        let spills = rows.iter().any(|row| row.resources.spills());
        let kernels = rows
            .into_iter()
            .map(|row| PageKernel { name: names.get(&row.name, row.variant.as_ref()), row });
        Ok(Some(Self {
            row: image.into(),
            kernels: kernels.collect(),
            parts,
            data: spills.then_some(data),
        }))
    }
}
