//! Finding room for more program headers. Their table must stay where it is: GNU `strip` breaks a
//! file whose table has moved.

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64};

use super::layout::HostLayout;
use super::segment::{file_span, is_load, overlap};
use crate::base::{Error, Result, Span};
use crate::format::elf::read::Section;

const HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;

/// `patchelf` adds headers of its own, and writes them over any section that is in their way but
/// not among the first in the section header table.
const HEADERS_FOR_PATCHELF: u64 = 8;

/// What is lost with a program header, from the least to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum HeaderLoss {
    /// `PT_NULL`.
    Nothing,
    /// A library's `PT_PHDR`. Only a program's own table is found this way.
    LibraryPhdr,
    /// A `PT_NOTE` that `PT_GNU_PROPERTY` repeats.
    RepeatedNote,
    OtherNote,
    /// Core dumps lose the build ID, though its section stays.
    BuildId,
    /// The loader turns control-flow protection off.
    GnuProperties,
}

impl HostLayout<'_> {
    /// The sections that must leave for the table to hold all headers, as a range of the file that
    /// starts where the table ends. `None` if one of them cannot.
    pub(super) fn in_way_of_table(&self, pointed_at: &[u64]) -> Option<Span> {
        let table = self.old_table();
        let needed_end = table.offset + self.segments.len() as u64 * HEADER_SIZE;
        // In a program at a fixed address, it would put `.dynamic` into free but read-only bytes.
        let is_fixed = self.header.e_type.get(LE) == elf::ET_EXEC;
        let wanted_end = needed_end + if is_fixed { 0 } else { HEADERS_FOR_PATCHELF * HEADER_SIZE };
        let mut loads = self.segments.iter().filter(|segment| is_load(segment)).map(file_span);
        let room = Span::between(table.end(), loads.find(|&load| load.encloses(table))?.end());

        let mut following: Vec<&Section> = (self.old_sections.iter())
            .filter(|section| section.has_contents() && overlap(section.span, room))
            .collect();
        following.sort_by_key(|section| section.span.offset);
        let mut end = room.offset;
        let mut free_end = room.end();
        for section in following {
            let must_follow = self.is_inside_a_segment_of_notes(end);
            if !can_move(section, pointed_at) || (section.span.offset >= wanted_end && !must_follow)
            {
                free_end = section.span.offset;
                break;
            }
            end = section.span.end();
        }
        let cleared = Span::between(table.end(), end.max(needed_end));
        (cleared.end() <= free_end && !self.is_inside_a_segment_of_notes(end)).then_some(cleared)
    }

    /// One `PT_NOTE` can cover several sections, which then stay together.
    fn is_inside_a_segment_of_notes(&self, offset: u64) -> bool {
        let notes = self.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_NOTE);
        notes.map(file_span).any(|notes| notes.offset < offset && offset < notes.end())
    }

    /// Gives up the program headers that are missed least, until all fit the table as it is.
    pub(super) fn spare_headers(&mut self) -> Result<()> {
        while self.segments.len() as u64 * HEADER_SIZE > self.old_table().size {
            let spare = self.spare_header().ok_or_else(|| {
                let cause = "no program header can be spared to map what follows the bundles; \
                             link with -Wl,--build-id, which adds one";
                Error::unsupported(self.old_table().offset, cause)
            })?;
            self.segments.remove(spare);
        }
        Ok(())
    }

    /// The first of the program headers that are missed least.
    fn spare_header(&self) -> Option<usize> {
        let is_library = self.header.e_type.get(LE) == elf::ET_DYN
            && self.first_segment(elf::PT_INTERP).is_none();
        let properties = self.first_segment(elf::PT_GNU_PROPERTY).map(file_span);
        let losses = self.segments.iter().enumerate().filter_map(|(index, segment)| {
            let loss = match segment.p_type.get(LE) {
                elf::PT_NULL => HeaderLoss::Nothing,
                elf::PT_PHDR if is_library => HeaderLoss::LibraryPhdr,
                elf::PT_NOTE => self.loss_of_notes(file_span(segment), properties),
                _ => return None,
            };
            Some((loss, index))
        });
        losses.min().map(|(_, index)| index)
    }

    /// What goes with the `PT_NOTE` for `notes`, where `PT_GNU_PROPERTY` covers `properties`.
    fn loss_of_notes(&self, notes: Span, properties: Option<Span>) -> HeaderLoss {
        if properties == Some(notes) {
            HeaderLoss::RepeatedNote
        } else if properties.is_none() && self.has_section_in(notes, b".note.gnu.property") {
            HeaderLoss::GnuProperties
        } else if self.has_section_in(notes, b".note.gnu.build-id") {
            HeaderLoss::BuildId
        } else {
            HeaderLoss::OtherNote
        }
    }

    fn first_segment(&self, kind: elf::ProgramType) -> Option<&ProgramHeader64<LE>> {
        self.segments.iter().find(|segment| segment.p_type.get(LE) == kind)
    }

    fn has_section_in(&self, span: Span, name: &[u8]) -> bool {
        self.old_sections.iter().any(|section| section.name == name && overlap(section.span, span))
    }
}

/// Whether only a program header leads to `section`, or one of the addresses `pointed_at`.
fn can_move(section: &Section, pointed_at: &[u64]) -> bool {
    section.is_allocated()
        && !section.flags.contains(elf::SHF_WRITE)
        && (section.kind == elf::SHT_NOTE
            || section.name == b".interp"
            || pointed_at.contains(&section.address))
}
