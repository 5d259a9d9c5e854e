//! Sorting kernels and templates by what they cost.

use std::cmp::Ordering;
use std::str::FromStr;

use super::{KernelRow, TemplateRow};
use crate::base::{Error, Result};
use crate::code_object::Resources;

/// What rows are sorted by. The most costly come first, which for the occupancy is the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "these are the keys of a kernel row")]
pub enum SortKey {
    Vgprs,
    Agprs,
    Sgprs,
    /// Spills of both kinds together.
    Spills,
    VgprSpills,
    SgprSpills,
    Scratch,
    Lds,
    CodeSize,
    WavefrontSize,
    Occupancy,
    Name,
    Target,
    File,
}

/// A [`KernelRow`] or a [`TemplateRow`].
pub trait Sortable {
    /// Whether this row comes before `other`, or after it.
    fn compare(&self, other: &Self, key: SortKey) -> Ordering;
}

impl Sortable for KernelRow {
    fn compare(&self, other: &Self, key: SortKey) -> Ordering {
        let cost = |row: &Self| key.cost(&row.resources, row.code_size, row.occupancy);
        match key {
            SortKey::Name => self.name.cmp(&other.name),
            SortKey::Target => self.target.cmp(&other.target),
            SortKey::File => self.file.cmp(&other.file),
            _ => cost(other).cmp(&cost(self)),
        }
    }
}

/// A template has no one target or file, so those keys leave the order as it is.
impl Sortable for TemplateRow {
    fn compare(&self, other: &Self, key: SortKey) -> Ordering {
        let cost = |row: &Self| key.cost(&row.resources, row.code_size, row.occupancy);
        match key {
            SortKey::Name => self.template.cmp(&other.template),
            _ => cost(other).cmp(&cost(self)),
        }
    }
}

impl SortKey {
    /// Each key with its names. The first is that of the JSON.
    #[doc(hidden)]
    pub const NAMES: [(Self, &[&str]); 14] = [
        (Self::Vgprs, &["vgprs", "vgpr"]),
        (Self::Agprs, &["agprs", "agpr"]),
        (Self::Sgprs, &["sgprs", "sgpr"]),
        (Self::Spills, &["spills"]),
        (Self::VgprSpills, &["vgpr_spills", "vgpr-spills"]),
        (Self::SgprSpills, &["sgpr_spills", "sgpr-spills"]),
        (Self::Scratch, &["scratch"]),
        (Self::Lds, &["lds"]),
        (Self::CodeSize, &["code_size", "code", "size", "code-size"]),
        (Self::WavefrontSize, &["wavefront_size", "wavefront-size"]),
        (Self::Occupancy, &["occupancy", "occ", "waves"]),
        (Self::Name, &["name"]),
        (Self::Target, &["target"]),
        (Self::File, &["file"]),
    ];

    /// The first `top` rows in this order, ties as they came, holding only a few more than that.
    pub fn first<T: Sortable>(self, top: usize, rows: impl IntoIterator<Item = T>) -> Vec<T> {
        /// Pruning fewer rows than this at a time would not be worth a sort.
        const MIN_PRUNED: usize = 1024;
        let mut best = Vec::new();
        for row in rows {
            best.push(row);
            if best.len() / 2 > top.max(MIN_PRUNED) {
                self.prune(&mut best, top);
            }
        }
        self.prune(&mut best, top);
        best
    }

    fn prune<T: Sortable>(self, rows: &mut Vec<T>, top: usize) {
        rows.sort_by(|a, b| a.compare(b, self));
        rows.truncate(top);
    }

    /// A figure that is greater for a more costly row; `None` if it is unknown, or is a text.
    fn cost(self, needs: &Resources, code_size: Option<u64>, waves: Option<u32>) -> Option<u64> {
        match self {
            Self::Vgprs => needs.vgprs,
            Self::Agprs => Some(needs.agprs),
            Self::Sgprs => needs.sgprs,
            Self::Spills => needs.vgpr_spills.checked_add(needs.sgpr_spills),
            Self::VgprSpills => Some(needs.vgpr_spills),
            Self::SgprSpills => Some(needs.sgpr_spills),
            Self::Scratch => needs.scratch,
            Self::Lds => needs.lds,
            Self::CodeSize => code_size,
            Self::WavefrontSize => needs.wavefront_size,
            Self::Occupancy => waves.map(|waves| u64::from(u32::MAX - waves)),
            Self::Name | Self::Target | Self::File => None,
        }
    }
}

impl FromStr for SortKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.to_ascii_lowercase();
        let known = Self::NAMES.into_iter().find(|(_, names)| names.contains(&&*name));
        known.map(|(key, _)| key).ok_or_else(|| {
            let keys = Self::NAMES.map(|(_, names)| names[0]).join(", ");
            Error::invalid(format_args!("rows cannot be sorted by `{text}`; the keys are {keys}"))
        })
    }
}
