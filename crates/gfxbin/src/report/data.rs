//! The data that the page's scripts read. `templates/script/model.js` is its other end.

use std::collections::BTreeSet;

use serde::Serialize;

use super::changes::Changes;
use super::columns::{FigureColumns, Pool, Texts};
use super::hot_spots::{HotSpot, Spillers};
use super::image::{PageImage, PageKernel};
use super::names::NameCache;
use super::support::Matrix;
use crate::analysis::Limiter;
use crate::analysis::diff::Diff;
use crate::analysis::size::DataFile;
use crate::base::{Error, Uri};
use crate::target::TargetId;
use crate::walk::Walk;

/// About what one kernel's figures take as JSON.
const ROW_SIZE: usize = 60;

#[derive(Default, Serialize)]
pub(super) struct Data {
    #[serde(flatten)]
    texts: Texts,
    images: ImageColumns,
    parts: PartColumns,
    kernels: KernelColumns,
    pub changes: Option<Changes>,
    support: Option<Matrix>,
    hot_spots: Vec<HotSpot>,
    #[serde(skip)]
    spillers: Spillers,
    #[serde(skip)]
    pub totals: Totals,
}

/// They count the kernels that the page has no room for too.
#[derive(Default)]
pub(super) struct Totals {
    pub files: BTreeSet<u32>,
    pub targets: BTreeSet<Option<TargetId>>,
    pub code_bytes: u64,
    pub data_bytes: u64,
    pub kernels: usize,
    pub kernels_left_out: usize,
    pub spilling_vectors: usize,
    pub spilling_only_scalars: usize,
}

/// An index or a database has a row too, like an image with no kernels.
#[derive(Default, Serialize)]
struct ImageColumns {
    file: Vec<u32>,
    target: Vec<u32>,
    size: Vec<u64>,
    uri: Vec<Option<Uri>>,
}

/// The bytes of each image that are no kernel's instructions, with the labels that `size` has.
#[derive(Default, Serialize)]
struct PartColumns {
    labels: Pool<String, String>,
    image: Vec<u32>,
    label: Vec<u32>,
    size: Vec<u64>,
}

#[derive(Default, Serialize)]
struct KernelColumns {
    image: Vec<u32>,
    name: Vec<u32>,
    limited_by: Vec<Option<Limiter>>,
    occupancy_is_upper_bound: Vec<u8>,
    #[serde(flatten)]
    figures: FigureColumns,
}

impl Extend<PageImage> for Data {
    fn extend<I: IntoIterator<Item = PageImage>>(&mut self, images: I) {
        for image in images {
            self.add_image(image);
        }
    }
}

impl Data {
    fn add_image(&mut self, PageImage { row, kernels, parts, data }: PageImage) {
        self.totals.code_bytes += row.size;
        let image = self.add_row(&row.file, row.target, row.size, row.uri);
        for part in parts {
            self.parts.push(image, &part.label, part.bytes);
        }
        for kernel in &kernels {
            self.totals.count(kernel);
            let index = self.kernels.image.len();
            if !self.texts.has_room(index) {
                self.totals.kernels_left_out += 1;
                continue;
            }
            self.kernels.push(image, self.texts.name(&kernel.name), kernel);
            self.spillers.consider(index, image, &kernel.row);
        }
        if let Some(data) = data {
            self.spillers.keep_if_needed(image, &row.file, &data);
        }
    }

    pub fn add_data_file(&mut self, file: DataFile) {
        self.totals.data_bytes += file.size;
        let image = self.add_row(&file.file, Some(file.target), file.size, None);
        self.parts.push(image, "[indexes and databases]", file.size);
    }

    /// Returns its index in the images' columns.
    fn add_row(
        &mut self,
        file: &str,
        target: Option<TargetId>,
        size: u64,
        uri: Option<Uri>,
    ) -> u32 {
        let file = self.texts.file(file);
        self.images.file.push(file);
        self.images.target.push(self.texts.target(target.as_ref()));
        self.images.size.push(size);
        self.images.uri.push(uri);
        self.totals.files.insert(file);
        self.totals.targets.insert(target);
        self.images.size.len() as u32 - 1
    }

    pub fn add_changes(&mut self, diff: &Diff, names: &NameCache) {
        self.changes = Some(Changes::of(diff, names, &mut self.texts));
    }

    /// Adds what can be worked out only when all images are in.
    pub fn finish(&mut self, walk: &Walk, gpus: Vec<TargetId>, errors: &mut Vec<Error>) {
        self.texts.rank_targets();
        self.hot_spots = std::mem::take(&mut self.spillers).explain(walk, errors);
        self.support = Matrix::of(walk, gpus, &self.totals.targets);
    }

    pub fn is_empty(&self) -> bool {
        self.images.size.is_empty()
    }

    /// About how many bytes it takes as JSON.
    pub fn size(&self) -> usize {
        let changes = self.changes.as_ref().map_or(0, Changes::rows);
        self.texts.names_size + ROW_SIZE * (self.kernels.image.len() + 3 * changes)
    }
}

impl Totals {
    fn count(&mut self, kernel: &PageKernel) {
        let needs = &kernel.row.resources;
        self.kernels += 1;
        if needs.vgpr_spills > 0 {
            self.spilling_vectors += 1;
        } else if needs.sgpr_spills > 0 {
            self.spilling_only_scalars += 1;
        }
    }
}

impl PartColumns {
    fn push(&mut self, image: u32, label: &str, size: u64) {
        self.image.push(image);
        self.label.push(self.labels.text(label));
        self.size.push(size);
    }
}

impl KernelColumns {
    fn push(&mut self, image: u32, name: u32, PageKernel { row, .. }: &PageKernel) {
        self.image.push(image);
        self.name.push(name);
        self.limited_by.push(row.limited_by);
        self.occupancy_is_upper_bound.push(row.occupancy_is_upper_bound.into());
        self.figures.push(Some(&row.into()));
    }
}
