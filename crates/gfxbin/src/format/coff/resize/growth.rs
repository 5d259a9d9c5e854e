//! Where the sections of a PE image go. One that outgrows the addresses up to the next leaves them
//! to a section of no data, and comes last.

use object::LittleEndian as LE;
use object::pe::{self, ImageOptionalHeader64, ImageSectionHeader};

use super::layout::{CoffLayout, too_large};
use crate::base::{Error, Result, Span};
use crate::format::common::pack::Packed;
use crate::io::Rope;
use crate::io::patch::padded;

const VACANT_NAME: [u8; 8] = *b".vacant\0";
/// The largest `FileAlignment` that the format allows.
const LARGEST_FILE_ALIGNMENT: u32 = 64 << 10;
/// The limit of the loader, as the specification states it.
const MOST_SECTIONS: usize = 96;

/// Gives each section its new contents, and returns the relative virtual address that it then has.
pub fn place(
    sections: &[Packed],
    layout: &mut CoffLayout,
    optional: &mut ImageOptionalHeader64,
) -> Result<Vec<u32>> {
    let file_align = optional.file_alignment.get(LE).clamp(1, LARGEST_FILE_ALIGNMENT).into();
    let mut leaves = Vec::new();
    for packed in sections {
        let (index, _) = layout.section_of(packed)?;
        leaves.push(packed.contents.len() > room_of(index, layout).max(packed.old.size));
    }
    let added = leaves.iter().filter(|&&leaves| leaves).count();
    if added > 0 {
        make_room_for_headers(added, layout, optional, file_align)?;
    }

    // Shifts are noted in file order, so all that stays is sized before anything is appended.
    for (packed, &leaves) in sections.iter().zip(&leaves) {
        let (index, _) = layout.section_of(packed)?;
        let staying = if leaves { Rope::default() } else { packed.contents.clone() };
        layout.set_raw_data(index, staying, file_align);
    }
    let mut new_rvas = Vec::new();
    for (packed, leaves) in sections.iter().zip(leaves) {
        let (old_index, _) = layout.section_of(packed)?;
        let index = match leaves {
            true => leave(old_index, packed, layout, optional, file_align)?,
            false => old_index,
        };
        layout.move_symbols(packed, old_index, index)?;
        let section = &mut layout.sections[index];
        if leaves || packed.contents.len() > section.virtual_size.get(LE).into() {
            set_virtual_size(section, packed.contents.len(), optional)?;
        }
        new_rvas.push(section.virtual_address.get(LE));
    }
    Ok(new_rvas)
}

/// The bytes of memory from section `index` to the next.
fn room_of(index: usize, layout: &CoffLayout) -> u64 {
    let start = layout.sections[index].virtual_address.get(LE);
    let starts = layout.sections.iter().map(|section| section.virtual_address.get(LE));
    let next = starts.filter(|&other| other > start).min();
    next.map_or(u64::MAX, |next| (next - start).into())
}

/// The headers are loaded before the first section, so they can grow up to its address.
fn make_room_for_headers(
    added: usize,
    layout: &mut CoffLayout,
    optional: &mut ImageOptionalHeader64,
    file_align: u64,
) -> Result<()> {
    let wanted = Span::between(layout.table_end(0), layout.table_end(added));
    let old_size = u64::from(optional.size_of_headers.get(LE));
    let new_size = wanted.end().next_multiple_of(file_align).max(old_size);
    let starts = layout.sections.iter().map(|section| section.virtual_address.get(LE));
    let first_address = starts.min().unwrap_or(0);
    let reused = Span::between(wanted.offset, wanted.end().min(old_size));
    let is_unused = reused.of(layout.data, "the headers")?.iter().all(|&byte| byte == 0);
    if !is_unused
        || old_size < wanted.offset
        || new_size > first_address.into()
        || layout.sections.len() + added > MOST_SECTIONS
    {
        return Err(Error::unsupported(
            wanted.offset,
            "there is no room for another section header",
        ));
    }
    layout.widen_headers(old_size, new_size);
    optional.size_of_headers.set(LE, new_size as u32);
    Ok(())
}

/// Adds a section for `packed` after all others, and returns its index.
fn leave(
    old_index: usize,
    packed: &Packed,
    layout: &mut CoffLayout,
    optional: &ImageOptionalHeader64,
    file_align: u64,
) -> Result<usize> {
    let old_end = layout.sections_end();
    let end = layout.shifts.moved(old_end);
    let offset = end.next_multiple_of(file_align);
    let size = packed.contents.len().next_multiple_of(file_align);
    let mut raw_data = padded(Rope::default(), offset - end);
    raw_data.append(padded(packed.contents.clone(), size));
    layout.insert(old_end, raw_data);

    let vacated = &mut layout.sections[old_index];
    let mut new = *vacated;
    new.virtual_address.set(LE, in_whole_pages(optional.size_of_image.get(LE).into(), optional)?);
    new.pointer_to_raw_data.set(LE, offset as u32);
    new.size_of_raw_data.set(LE, size as u32);
    vacated.name = VACANT_NAME;
    vacated.pointer_to_raw_data.set(LE, 0);
    vacated.size_of_raw_data.set(LE, 0);
    vacated.characteristics.set(LE, pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ);
    layout.sections.push(new);
    Ok(layout.sections.len() - 1)
}

fn set_virtual_size(
    section: &mut ImageSectionHeader,
    size: u64,
    optional: &mut ImageOptionalHeader64,
) -> Result<()> {
    let end = in_whole_pages(u64::from(section.virtual_address.get(LE)) + size, optional)?;
    section.virtual_size.set(LE, size as u32);
    optional.size_of_image.set(LE, optional.size_of_image.get(LE).max(end));
    Ok(())
}

fn in_whole_pages(size: u64, optional: &ImageOptionalHeader64) -> Result<u32> {
    let page_size = optional.section_alignment.get(LE).max(1);
    size.next_multiple_of(page_size.into()).try_into().map_err(|_| too_large())
}
