//! Adding the measures up.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::measure::ImageSize;
use super::{DataFile, SizeKey};
use crate::base::Error;
use crate::image::proportion;
use crate::target::TargetId;
use crate::walk::Survey;

/// The bytes that have one label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SizeRow {
    /// A target, file, section or kernel. What has no such owner is named in square brackets.
    pub label: String,
    /// The bytes, uncompressed.
    pub bytes: u64,
    /// The same in a plain bundle; in a compressed one, their proportional share of it.
    pub stored: u64,
    /// How many images, data files, sections or kernels were added up.
    pub count: u64,
}

/// Where the bytes go, and which of them could be saved.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SizeReport {
    /// The largest first. Without a kernel filter, they add up to `bytes`.
    pub rows: Vec<SizeRow>,
    /// The number of images.
    pub images: u64,
    /// The number of indexes and databases that hold no code, and that a store has for one GPU.
    pub data_files: u64,
    /// The size of those.
    pub data_bytes: u64,
    /// The size of the images, uncompressed, and of the data files.
    pub bytes: u64,
    /// The same, with the images as their bundles store them.
    pub stored: u64,
    /// How many images are byte for byte the same as an earlier one.
    pub duplicate_images: u64,
    /// The uncompressed size of those.
    pub duplicate_bytes: u64,
    /// The uncompressed size of the device debug information.
    pub debug_bytes: u64,
    /// For each processor that has code, how many stored bytes `slim` removes if only it is kept.
    /// Whole files count exactly, and entries of a bundle or a store by their share of it.
    pub savings: BTreeMap<TargetId, u64>,
    /// The parts that could not be read, and so are not counted.
    pub errors: Vec<Error>,
    /// What the inputs hold, whether or not the filters kept it.
    pub survey: Survey,
}

impl SizeReport {
    /// Adds up all but the first `top` rows in one, so that the total stays. 0 keeps all.
    pub fn fold_after(&mut self, top: usize) {
        if top == 0 || self.rows.len() <= top.saturating_add(1) {
            return;
        }
        let label = format!("[{} others]", self.rows.len() - top);
        let mut others = SizeRow { label, ..SizeRow::default() };
        for row in self.rows.drain(top..) {
            others.bytes += row.bytes;
            others.stored += row.stored;
            others.count += row.count;
        }
        self.rows.push(others);
    }
}

/// A report in the making.
#[derive(Default)]
pub(super) struct Totals {
    report: SizeReport,
    /// A row gets its label from its key at the end.
    rows: HashMap<String, SizeRow>,
    digests: HashSet<u128>,
}

impl Totals {
    pub fn add_error(&mut self, error: Error) {
        self.report.errors.push(error);
    }

    pub fn add_data(&mut self, file: DataFile, by: SizeKey) {
        let report = &mut self.report;
        report.data_files += 1;
        report.data_bytes += file.size;
        report.bytes += file.size;
        report.stored += file.size;

        let label = match by {
            SizeKey::Target => file.target.to_string(),
            SizeKey::File => file.file,
            _ => "[indexes and databases]".to_owned(),
        };
        let row = self.rows.entry(label).or_default();
        row.bytes += file.size;
        row.stored += file.size;
        row.count += 1;
    }

    pub fn add_image(&mut self, image: ImageSize) {
        let report = &mut self.report;
        report.images += 1;
        report.bytes += image.bytes;
        report.stored += image.stored;
        report.debug_bytes += image.debug_bytes;
        if !self.digests.insert(image.digest) {
            report.duplicate_images += 1;
            report.duplicate_bytes += image.bytes;
        }

        // Rounding the running total, not each part, keeps the sum exact.
        let mut bytes_so_far = 0;
        let mut stored_before = 0;
        for owner in image.owners {
            bytes_so_far += owner.bytes;
            let stored_so_far = proportion(image.stored, bytes_so_far, image.bytes);
            let row = self.rows.entry(owner.label).or_default();
            row.bytes += owner.bytes;
            row.stored += stored_so_far - stored_before;
            row.count += 1;
            stored_before = stored_so_far;
        }
    }

    pub fn into_report(self, savings: BTreeMap<TargetId, u64>, survey: Survey) -> SizeReport {
        let mut rows: Vec<_> =
            self.rows.into_iter().map(|(label, row)| SizeRow { label, ..row }).collect();
        rows.sort_unstable_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.label.cmp(&b.label)));
        SizeReport { rows, savings, survey, ..self.report }
    }
}
