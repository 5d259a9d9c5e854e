//! Tar files.

use std::io::Read;
use std::ops::Range;

use tar::EntryType;

use super::{Entry, EntryKind, malformed};
use crate::base::{Result, Span};

#[cfg(feature = "edit")]
pub(crate) mod write;

/// The size of a header, and what contents are padded to.
pub(crate) const BLOCK_SIZE: usize = 512;
const CHECKSUM_FIELD: Range<usize> = 148..156;

/// Whether `data` starts with a tar header. The oldest form has no magic, only a checksum.
pub(crate) fn has_header(data: &[u8]) -> bool {
    let Some(block) = data.get(..BLOCK_SIZE) else { return false };
    // This is asked of every unknown file, and the crate words an error for each that is no number.
    let is_octal = block[CHECKSUM_FIELD].iter().all(|byte| matches!(byte, b'0'..=b'7' | b' ' | 0));
    is_octal && tar::Header::from_byte_slice(block).cksum().is_ok_and(|sum| sum == checksum(block))
}

/// The sum of a header's bytes, with spaces in place of the checksum itself.
fn checksum(header: &[u8]) -> u32 {
    let mut sum = 0;
    for (index, &byte) in header.iter().enumerate() {
        sum += u32::from(if CHECKSUM_FIELD.contains(&index) { b' ' } else { byte });
    }
    sum
}

/// Reads one entry's headers, with its PAX and GNU extensions, and no byte more. Its contents
/// count from where that leaves `input`. `None` is the end of the archive.
pub(crate) fn read_entry(input: impl Read) -> Result<Option<Entry>> {
    let mut archive = tar::Archive::new(input);
    let entry = archive.entries().and_then(|mut entries| entries.next().transpose());
    let Some(mut entry) = entry.map_err(|error| malformed(0, error))? else { return Ok(None) };

    let path: Box<[u8]> = entry.path_bytes().into();
    let target = entry.link_name_bytes().unwrap_or_default().into();
    let mut size = entry.size();
    let kind = match entry.header().entry_type() {
        // The oldest form has no type for a directory.
        EntryType::Regular if path.ends_with(b"/") && size == 0 => EntryKind::Directory,
        EntryType::Regular if has_sparse_map(&mut entry) => EntryKind::Sparse,
        EntryType::Regular | EntryType::Continuous => EntryKind::File,
        EntryType::Directory => EntryKind::Directory,
        EntryType::Symlink => EntryKind::SymbolicLink(target),
        EntryType::Link => EntryKind::HardLink(target),
        EntryType::GNUSparse => {
            size = entry.header().entry_size().map_err(|error| malformed(0, error))?;
            EntryKind::Sparse
        }
        _ => EntryKind::Other,
    };
    Ok(Some(Entry { path, kind, contents: Span::new(0, size) }))
}

/// Whether PAX records say that it has holes. Each version of that extension has other keys.
fn has_sparse_map(entry: &mut tar::Entry<impl Read>) -> bool {
    let Ok(Some(records)) = entry.pax_extensions() else { return false };
    records.flatten().any(|record| record.key_bytes().starts_with(b"GNU.sparse."))
}
