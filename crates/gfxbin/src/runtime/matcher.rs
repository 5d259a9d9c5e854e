//! How the runtime reads a bundle's table, and which entries it passes over.

use super::Release;
use crate::format::bundle::{Form, binary};
use crate::image::Image;
use crate::target::{EntryId, TargetId};

/// The runtime shows its matcher only this many bytes of a plain bundle.
pub const PLAIN_TABLE_LIMIT: u64 = 4096;

/// Why the runtime passes over an entry that suits the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Obstacle {
    /// Its offload kind is not one that the matcher for this form of bundle takes.
    Kind,
    /// Its triple is not spelt as that matcher expects.
    Triple,
    /// Its ID lacks the processor's name, or has it in another spelling.
    Processor,
    /// Its triple is spelt as clang once did, which only the runtime's own unbundler took.
    OldTriple,
    /// It is gfx9-generic code, and the runtime asks for that with the `sramecc` of a gfx906.
    GenericLacksSramecc,
    /// Its row of the entry table ends past the 4096 bytes that the runtime reads.
    PastTableLimit,
    /// It has no bytes.
    Empty,
}

/// The code that reads a bundle's table for the runtime. These disagree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Matcher {
    /// comgr's `lookup_code_object`, for a plain bundle.
    Lookup,
    /// comgr's unbundle action, for a compressed bundle.
    Unbundle,
    /// HIP's own, for a plain bundle up to ROCm 5.7.
    Own,
    /// The target alone decides.
    Target,
}

impl Matcher {
    pub fn of(form: Option<Form>, release: Release) -> Self {
        match form {
            Some(Form::Binary) if release.has_own_unbundler() => Self::Own,
            Some(Form::Binary) => Self::Lookup,
            Some(Form::Compressed(_)) => Self::Unbundle,
            _ => Self::Target,
        }
    }

    pub fn target_of(self, entry: &Image) -> Option<TargetId> {
        if self == Self::Own && has_old_kind(entry) {
            return entry.code_object().ok()??.target();
        }
        entry.target().cloned()
    }

    pub fn obstacle(self, entry: &Image, row_end: u64) -> Option<Obstacle> {
        let text = entry.id().unwrap_or_default();
        let id = EntryId::parse(text);
        let is_for_hsa = id.vendor == "amd" && id.os == "amdhsa";
        let is_canonical = id.arch == "amdgcn" && text.contains("-amdhsa--");
        let is_exact = is_for_hsa && (is_canonical || id.arch == "spirv64");
        let kinds = match self {
            Self::Lookup | Self::Own => ["hip", "hipv4", "hcc"],
            Self::Unbundle => ["hip", "hipv4", "openmp"],
            Self::Target => return None,
        };
        match self {
            _ if !kinds.contains(&id.kind) => Some(Obstacle::Kind),
            Self::Own if has_old_kind(entry) => None,
            Self::Lookup if !is_exact && has_old_kind(entry) => Some(Obstacle::OldTriple),
            Self::Lookup | Self::Own if !is_exact => Some(Obstacle::Triple),
            Self::Unbundle if !is_for_hsa => Some(Obstacle::Triple),
            _ if !names_processor(&id, entry) => Some(Obstacle::Processor),
            Self::Lookup if row_end > PLAIN_TABLE_LIMIT => Some(Obstacle::PastTableLimit),
            _ => (entry.size() == 0).then_some(Obstacle::Empty),
        }
    }
}

/// gfxbin reads any letter case and alias, and falls back on the ELF header. The runtime does not.
fn names_processor(id: &EntryId, entry: &Image) -> bool {
    id.target.split(':').next() == entry.target().map(TargetId::processor_name)
}

/// Whether the entry's offload kind is from before IDs stated the features.
fn has_old_kind(entry: &Image) -> bool {
    matches!(EntryId::parse(entry.id().unwrap_or_default()).kind, "hip" | "hcc")
}

/// Where each entry's row ends in a plain bundle's table.
pub(crate) fn table_row_ends(entries: &[Image]) -> impl Iterator<Item = u64> {
    entries.iter().scan(binary::HEADER_SIZE, |end, entry| {
        *end += binary::ENTRY_FIELDS_SIZE + entry.id().map_or(0, str::len);
        Some(*end as u64)
    })
}
