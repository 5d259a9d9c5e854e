//! The dynamic entries of a 64-bit file, found as the loader finds them: by its segments.

use object::elf::{DT_NULL, Dyn64, DynamicTag, PT_DYNAMIC};
use object::{Endianness, pod};

use super::{Elf, Segment};
use crate::base::Result;

#[derive(Clone, Copy)]
pub(crate) struct DynamicEntries<'a> {
    entries: &'a [Dyn64<Endianness>],
    endian: Endianness,
}

impl<'a> DynamicEntries<'a> {
    /// There are none if none of the file's `segments` is `PT_DYNAMIC`.
    pub fn of(file: &Elf<'a>, segments: &[Segment]) -> Result<Self> {
        let table = match segments.iter().find(|segment| segment.kind == PT_DYNAMIC) {
            Some(segment) => segment.span.of(file.data, "the dynamic segment")?,
            None => &[],
        };
        let count = table.len() / size_of::<Dyn64<Endianness>>();
        let (entries, _) = pod::slice_from_bytes(table, count).unwrap_or_default();
        Ok(Self { entries, endian: file.header.endian })
    }

    /// The value of each entry with this tag.
    pub fn values(self, tag: DynamicTag) -> impl Iterator<Item = u64> {
        let Self { entries, endian } = self;
        let entries = entries.iter().take_while(move |entry| entry.d_tag.get(endian) != DT_NULL);
        let tagged = entries.filter(move |entry| entry.d_tag.get(endian) == tag);
        tagged.map(move |entry| entry.d_val.get(endian))
    }

    /// The value of the first entry with this tag.
    pub fn value(self, tag: DynamicTag) -> Option<u64> {
        self.values(tag).next()
    }
}
