//! The binary offload bundle: a magic, an entry table, then the payloads.

use super::Entry;
use crate::base::{Error, Result, limits};
use crate::io::Rope;
use crate::io::cursor::Cursor;

/// The first bytes of a binary bundle, and the prefix of an object bundle's section names.
pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// The magic and the number of entries.
pub(crate) const HEADER_SIZE: usize = MAGIC.len() + size_of::<u64>();
/// An entry's offset, its size and the length of its ID, which follows.
pub(crate) const ENTRY_FIELDS_SIZE: usize = 3 * size_of::<u64>();

/// The entry table of a binary bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EntryTable {
    /// The entries, in stored order.
    pub entries: Vec<Entry>,
    /// The offset of the first byte after the table.
    pub end: u64,
}

impl EntryTable {
    /// Reads the table at the start of `data`, which need not reach to the payloads.
    pub fn parse(data: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(data, "the bundle's entry table");
        if cursor.bytes(MAGIC.len() as u64)? != MAGIC {
            return Err(Error::malformed(0, "expected the magic of an offload bundle"));
        }
        let count = cursor.u64()?;
        limits::BUNDLE_ENTRIES.check(count).map_err(|error| error.at(MAGIC.len() as u64))?;

        let mut entries = Vec::new();
        for _ in 0..count {
            let span = cursor.span()?;
            let id_offset = cursor.position();
            let id_len = cursor.u64()?;
            limits::ID_LENGTH.check(id_len).map_err(|error| error.at(id_offset))?;
            if id_len == 0 {
                return Err(Error::malformed(id_offset, "an entry has no ID"));
            }
            entries.push(Entry::new(cursor.bytes(id_len)?, span));
        }
        Ok(Self { entries, end: cursor.position() })
    }

    /// Checks that `entry` lies between the table and the end of a bundle of `len` bytes.
    pub fn check(&self, entry: &Entry, len: u64) -> Result<()> {
        let Entry { id, span } = entry;
        if span.size > 0 && span.offset < self.end {
            let cause = format_args!("entry {id} overlaps the entry table");
            return Err(Error::malformed(span.offset, cause));
        }
        span.check(len, format_args!("entry {id}"))
    }

    /// The size of the bundle, which is stored nowhere: the furthest end of any entry that lies
    /// within `len` bytes.
    pub fn extent(&self, len: u64) -> u64 {
        let ends = self.entries.iter().map(|entry| entry.span.end());
        ends.filter(|&end| end <= len).fold(self.end, u64::max)
    }
}

/// A bundle of `entries`, each payload at a multiple of `align`. The IDs are stored as they are.
pub(crate) fn write(entries: &[(impl AsRef<str>, impl Clone + Into<Rope>)], align: u32) -> Rope {
    let rows = entries.iter().map(|(id, _)| ENTRY_FIELDS_SIZE + id.as_ref().len());
    let table_size = HEADER_SIZE + rows.sum::<usize>();

    let mut table = Vec::with_capacity(table_size);
    table.extend(MAGIC);
    table.extend((entries.len() as u64).to_le_bytes());
    let mut payloads = Vec::new();
    let mut end = table_size as u64;
    for (id, payload) in entries {
        let id = id.as_ref();
        let payload: Rope = payload.clone().into();
        let offset = end.next_multiple_of(align.max(1).into());
        table.extend(offset.to_le_bytes());
        table.extend(payload.len().to_le_bytes());
        table.extend((id.len() as u64).to_le_bytes());
        table.extend(id.as_bytes());
        end = offset + payload.len();
        payloads.push(payload);
    }

    let mut bundle = Rope::from(table);
    for payload in payloads {
        bundle.align(align);
        bundle.append(payload);
    }
    bundle
}
