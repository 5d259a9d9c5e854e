//! The records at the end of a zip file, which say where its central directory is and what it has.

use rawzip::ZipSliceArchive;

use super::header::{IN_ZIP64, too_narrow};
use crate::base::Result;
use crate::io::cursor::Cursor;
use crate::io::patch::Patch;

/// The fields of the end of central directory record (EOCD). It counts the entries twice: those on
/// this disk, and all.
const EOCD_ENTRY_COUNTS: [u64; 2] = [8, 10];
const EOCD_DIRECTORY_SIZE: u64 = 12;
const EOCD_DIRECTORY_OFFSET: u64 = 16;

const ZIP64_EOCD_ENTRY_COUNTS: [u64; 2] = [24, 32];
const ZIP64_EOCD_DIRECTORY_SIZE: u64 = 40;
const ZIP64_EOCD_DIRECTORY_OFFSET: u64 = 48;

/// The locator comes just before the EOCD, and says where the Zip64 EOCD is.
const ZIP64_LOCATOR_MAGIC: &[u8] = b"PK\x06\x07";
const ZIP64_LOCATOR_SIZE: u64 = 20;
const ZIP64_LOCATOR_EOCD_OFFSET: u64 = 8;

/// The central directory of the new file.
#[derive(Default)]
pub(super) struct Directory {
    pub offset: u64,
    pub size: u64,
    pub entries: u64,
}

/// Makes the records at the end of `data` describe `directory`.
pub(super) fn update(
    data: &[u8],
    archive: &ZipSliceArchive<&[u8]>,
    directory: &Directory,
    patch: &mut Patch,
) -> Result<()> {
    let eocd = archive.eocd_offset();
    let locator = zip64_locator(data, eocd)?;

    for field in EOCD_ENTRY_COUNTS.map(|field| eocd + field) {
        if locator.is_none() || cursor_at(data, field).u16()? != u16::MAX {
            // Without Zip64, writers let the count wrap.
            patch.set(field, &(directory.entries as u16).to_le_bytes());
        }
    }
    set_unless_in_zip64(data, eocd + EOCD_DIRECTORY_SIZE, directory.size, patch)?;
    set_unless_in_zip64(data, eocd + EOCD_DIRECTORY_OFFSET, directory.offset, patch)?;

    let Some(locator) = locator else { return Ok(()) };
    let pointer = locator + ZIP64_LOCATOR_EOCD_OFFSET;
    let zip64_eocd = cursor_at(data, pointer).u64()?;
    let mut set_field = |field: u64, value: u64| {
        patch.set(zip64_eocd.saturating_add(field), &value.to_le_bytes());
    };
    for field in ZIP64_EOCD_ENTRY_COUNTS {
        set_field(field, directory.entries);
    }
    set_field(ZIP64_EOCD_DIRECTORY_SIZE, directory.size);
    set_field(ZIP64_EOCD_DIRECTORY_OFFSET, directory.offset);
    patch.set(pointer, &(directory.offset + directory.size).to_le_bytes());
    Ok(())
}

fn zip64_locator(data: &[u8], eocd: u64) -> Result<Option<u64>> {
    let Some(locator) = eocd.checked_sub(ZIP64_LOCATOR_SIZE) else { return Ok(None) };
    let magic = cursor_at(data, locator).bytes(ZIP64_LOCATOR_MAGIC.len() as u64)?;
    Ok((magic == ZIP64_LOCATOR_MAGIC).then_some(locator))
}

fn set_unless_in_zip64(data: &[u8], field: u64, value: u64, patch: &mut Patch) -> Result<()> {
    if cursor_at(data, field).u32()? != IN_ZIP64 {
        let value = u32::try_from(value).map_err(|_| too_narrow(field))?;
        patch.set(field, &value.to_le_bytes());
    }
    Ok(())
}

fn cursor_at(data: &[u8], offset: u64) -> Cursor<'_> {
    Cursor::at(data, offset, "the end of the zip file")
}
