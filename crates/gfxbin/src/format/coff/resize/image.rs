//! What only a PE image has: wrappers at fixed addresses, data directories and a checksum.
//!
//! Windows wants an image's sections to follow each other in memory, so the section of bundles
//! never loses any of its `VirtualSize`, and only its raw data shrinks.

use std::mem::offset_of;

use object::pe::{self, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, PeFile64};
use object::{LittleEndian as LE, pod};

use super::growth::place;
use super::layout::{CoffLayout, shift};
use crate::base::{Error, Result, Span};
use crate::format::coff::read::{address_of, file_offset, parse_image, read_wrappers};
use crate::format::common::pack::Packed;
use crate::format::common::refusals::{check_nothing_follows, signed, stray_reference};
use crate::format::common::{malformed_at, wrapper};
use crate::io::cursor::Cursor;
use crate::io::patch::Patch;
use crate::io::{Bytes, Rope};

pub fn resize(data: &Bytes, sections: &[Packed]) -> Result<Rope> {
    let image = parse_image(data)?;
    if let Some(certificates) = image.data_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY) {
        return Err(signed(certificates.virtual_address.get(LE).into()));
    }
    let nt_offset = u64::from(image.dos_header().nt_headers_offset());
    let header_offset = nt_offset + offset_of!(ImageNtHeaders64, file_header) as u64;
    let optional_offset = nt_offset + offset_of!(ImageNtHeaders64, optional_header) as u64;
    let mut layout = CoffLayout::read(data, header_offset)?;
    check_nothing_follows(data, layout.extent()?)?;

    let mut optional = *image.nt_headers().optional_header();
    let new_rvas = place(sections, &mut layout, &mut optional)?;
    for (packed, new_rva) in sections.iter().zip(new_rvas) {
        let (_, section) = layout.section_of(packed)?;
        let address = address_of(&image, section.virtual_address.get(LE));
        repoint(&image, address, address_of(&image, new_rva), packed, &mut layout.patch)?;
    }
    shift_debug_directory(&image, &mut layout)?;

    let old_size = data.len() as u64;
    let growth = layout.shifts.moved(old_size) as i64 - old_size as i64;
    let initialized = i64::from(optional.size_of_initialized_data.get(LE)) + growth;
    let initialized = initialized.clamp(0, u32::MAX.into()) as u32;
    optional.size_of_initialized_data.set(LE, initialized);
    let had_checksum = optional.check_sum.get(LE) != 0;
    optional.check_sum.set(LE, 0);
    layout.patch.set(optional_offset, &optional);

    let resized = layout.finish()?;
    if had_checksum { with_checksum(&resized, optional_offset) } else { Ok(resized) }
}

/// Repoints the wrappers, and checks that nothing else leads into the section at `address`.
fn repoint(
    image: &PeFile64,
    address: u64,
    new_address: u64,
    packed: &Packed,
    patch: &mut Patch,
) -> Result<()> {
    let wrappers = read_wrappers(image)?;
    let wrapper_pointers = wrapper::repoint(&wrappers, address, new_address, packed, patch)?;
    let is_inside = |pointer| packed.offset_of(pointer, address).is_some();

    let directories = image.data_directories();
    let exports = image.export_table().map_err(malformed_at(0))?;
    let exported = exports.iter().flat_map(|table| table.addresses()).map(|rva| rva.get(LE));
    let tables = directories.iter().map(|directory| directory.virtual_address.get(LE));
    if tables.chain(exported).any(|rva| is_inside(address_of(image, rva))) {
        return Err(stray_reference(packed.old.offset));
    }

    let blocks = directories.relocation_blocks(image.data(), &image.section_table());
    for block in blocks.map_err(malformed_at(0))?.into_iter().flatten() {
        for relocation in block.map_err(malformed_at(0))? {
            let place = address_of(image, relocation.virtual_address);
            let Some(offset) = file_offset(image, place) else { continue };
            let leads_inside = relocation.typ == pe::IMAGE_REL_BASED_DIR64
                && is_inside(Cursor::at(image.data(), offset, "a relocated pointer").u64()?);
            if is_inside(place) || (leads_inside && !wrapper_pointers.contains(&place)) {
                return Err(stray_reference(offset));
            }
        }
    }
    Ok(())
}

/// The debug directory is the one table that holds file offsets.
fn shift_debug_directory(image: &PeFile64, layout: &mut CoffLayout) -> Result<()> {
    let Some(directory) = image.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG) else {
        return Ok(());
    };
    let (offset, size) = directory.file_range(&image.section_table()).map_err(malformed_at(0))?;
    let span = Span::new(offset.into(), size.into());
    let bytes = span.of(image.data(), "the debug directory")?;
    let mut entries: Vec<pe::ImageDebugDirectory> = pod::slice_from_all_bytes(bytes)
        .map_err(|()| Error::malformed(span.offset, "the debug directory ends inside an entry"))?
        .to_vec();
    for entry in &mut entries {
        shift(&mut entry.pointer_to_raw_data, &layout.shifts);
    }
    layout.patch.set_all(span.offset, &entries);
    Ok(())
}

/// Sets `CheckSum`, which must be zero in `image`.
fn with_checksum(image: &Rope, optional_offset: u64) -> Result<Rope> {
    let image = image.spool()?;
    let field = optional_offset + offset_of!(pe::ImageOptionalHeader64, check_sum) as u64;
    let mut patch = Patch::new(&image);
    patch.set(field, &checksum(&image).to_le_bytes());
    patch.finish()
}

/// The sum of the 16-bit words, with the carries folded in, plus the length.
fn checksum(data: &[u8]) -> u32 {
    let (words, odd_byte) = data.as_chunks();
    let mut sum: u64 = words.iter().map(|&word| u64::from(u16::from_le_bytes(word))).sum();
    sum += odd_byte.first().map_or(0, |&byte| u64::from(byte));
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (sum + data.len() as u64) as u32
}
