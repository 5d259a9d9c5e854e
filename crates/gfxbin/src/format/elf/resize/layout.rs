//! Changing the size of a section of an ELF file, without changing the address of any other.
//!
//! A loaded section that shrinks loses whole pages. Its segment is cut short or, if other sections
//! follow in it, split in two. One that grows takes the free addresses after it, or else leaves for
//! a new segment after all others.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::pod::{self, Pod};

use super::new_segment::Leaver;
use super::segment::{end_at, file_span, is_load, loads, memory_span, overlap, without_start};
use crate::base::{Error, Result, Span};
use crate::format::common::pack::Packed;
use crate::format::common::refusals::{check_nothing_follows, overlapping_section, signed};
use crate::format::elf::read::{Elf, Section};
use crate::io::patch::{Patch, Shifts, padded, padded_like};

/// The sections that ELF signing tools add.
const SIGNATURES: [&[u8]; 6] =
    [b".sig", b".sign", b".signature", b".note.signature", b".sha256_sig", b".SUNW_signature"];

pub const SMALLEST_PAGE: u64 = 4 << 10;
/// A file is padded to its pages where it grows, so their size needs a bound.
pub const LARGEST_PAGE: u64 = 16 << 20;
/// The alignment of the section header table.
const TABLE_ALIGN: u64 = 8;

/// The headers of a host file, as they will be written. File offsets are the old ones until then.
pub struct HostLayout<'a> {
    pub(super) file: Elf<'a>,
    pub(super) old_sections: Vec<Section<'a>>,
    pub(super) header: FileHeader64<LE>,
    pub(super) sections: Vec<SectionHeader64<LE>>,
    pub(super) segments: Vec<ProgramHeader64<LE>>,
    pub(super) shifts: Shifts,
    /// The sections that have outgrown their place.
    pub(super) leavers: Vec<Leaver>,
}

impl<'a> HostLayout<'a> {
    pub fn read(file: &Elf<'a>) -> Result<Self> {
        let old_sections = file.sections()?;
        let signature = old_sections.iter().find(|section| SIGNATURES.contains(&section.name));
        if let Some(signature) = signature {
            return Err(signed(signature.span.offset));
        }
        check_nothing_follows(file.data, file.extent()?)?;
        let segment_count = file.segments()?.len();
        Ok(Self {
            header: read_table(file.data, 0, 1)?[0],
            sections: read_table(file.data, file.header.section_table.offset, old_sections.len())?,
            segments: read_table(file.data, file.header.segment_table.offset, segment_count)?,
            shifts: Shifts::default(),
            leavers: Vec::new(),
            file: *file,
            old_sections,
        })
    }

    /// Gives a section its new contents, and returns its index.
    pub fn resize(&mut self, packed: &Packed, patch: &mut Patch) -> Result<usize> {
        let index = self.section_at(packed.old)?;
        let section = self.old_sections[index];
        let new_size = packed.contents.len();
        let segment = self.segment_of(&section)?;
        let granule = self.granule(packed.old, segment.is_some());
        if new_size > packed.old.size && granule > LARGEST_PAGE {
            return Err(huge_alignment(packed.old.offset));
        }
        self.sections[index].sh_size.set(LE, new_size);

        let mut staying = packed.contents.clone();
        if let Some(segment) = segment {
            if new_size > packed.old.size && !self.has_room(segment, &section, new_size) {
                let contents = std::mem::take(&mut staying);
                self.leavers.push(Leaver { index, contents });
            }
            self.fit_segment(segment, &section, staying.len(), granule);
        }
        let contents = padded_like(staying, packed.old.size, granule);
        self.shifts.resize(packed.old, contents.len());
        patch.replace(packed.old, contents);
        Ok(index)
    }

    /// Moves every file offset in the headers to where its bytes now are.
    pub fn shift_offsets(&mut self) {
        let offsets = (self.sections.iter_mut().map(|section| &mut section.sh_offset))
            .chain(self.segments.iter_mut().map(|segment| &mut segment.p_offset))
            .chain([&mut self.header.e_phoff, &mut self.header.e_shoff]);
        for offset in offsets {
            offset.set(LE, self.shifts.moved(offset.get(LE)));
        }
    }

    /// Writes the headers over the old ones. `cleared` is free for the program header table too.
    pub fn write(mut self, cleared: Option<Span>, patch: &mut Patch) {
        let table_size = size_of_val(&self.segments[..]) as u64;
        if table_size != self.old_table().size {
            self.header.e_phnum.set(LE, self.segments.len() as u16);
            let is_table =
                |segment: &&mut ProgramHeader64<LE>| segment.p_type.get(LE) == elf::PT_PHDR;
            for own_entry in self.segments.iter_mut().filter(is_table) {
                own_entry.p_filesz.set(LE, table_size);
                own_entry.p_memsz.set(LE, table_size);
            }
        }
        patch.set(0, &self.header);
        patch.set_all(self.file.header.section_table.offset, &self.sections);
        if !self.segments.is_empty() {
            let old_table = self.old_table();
            let room = Span::between(old_table.offset, cleared.unwrap_or(old_table).end());
            let table = pod::bytes_of_slice(&self.segments).to_vec();
            patch.replace(room, padded(table.into(), room.size));
        }
    }

    /// The program header table as it was.
    pub(super) fn old_table(&self) -> Span {
        self.file.header.segment_table
    }

    /// The largest page size that the file is laid out for.
    pub(super) fn page_size(&self) -> u64 {
        let loads = self.segments.iter().filter(|segment| is_load(segment));
        let largest = loads.map(|segment| segment.p_align.get(LE)).fold(SMALLEST_PAGE, u64::max);
        largest.checked_next_power_of_two().unwrap_or(u64::MAX)
    }

    /// The index of the one section that has bytes in `span`.
    fn section_at(&self, span: Span) -> Result<usize> {
        let sections = self.old_sections.iter().enumerate();
        let mut overlapping =
            sections.filter(|(_, section)| section.has_contents() && overlap(section.span, span));
        match (overlapping.next(), overlapping.next()) {
            (Some((index, _)), None) => Ok(index),
            _ => Err(overlapping_section(span.offset)),
        }
    }

    /// The index of the segment that loads `section`, if one does. No other may touch it.
    fn segment_of(&self, section: &Section) -> Result<Option<usize>> {
        let touching: Vec<usize> = (0..self.segments.len())
            .filter(|&index| overlap(file_span(&self.segments[index]), section.span))
            .collect();
        let is_loaded = section.is_allocated() && !self.segments.is_empty();
        match touching[..] {
            [] if !is_loaded => Ok(None),
            [index] if is_loaded && loads(&self.segments[index], section) => Ok(Some(index)),
            _ => {
                let cause = "the bundles are not in exactly one segment";
                Err(Error::unsupported(section.span.offset, cause))
            }
        }
    }

    /// What a change in the size of `span` must be a multiple of, for all after it to stay aligned.
    fn granule(&self, span: Span, is_loaded: bool) -> u64 {
        let mut granule = if is_loaded { SMALLEST_PAGE } else { TABLE_ALIGN };
        for section in &self.old_sections {
            if section.span.offset >= span.end() {
                granule = granule.max(section.align);
            }
        }
        for segment in &self.segments {
            if file_span(segment).end() > span.offset {
                granule = granule.max(segment.p_align.get(LE));
            }
        }
        granule.checked_next_power_of_two().unwrap_or(u64::MAX)
    }

    /// Whether `section` ends segment `index`, and would reach no page of another with `size` bytes.
    fn has_room(&self, index: usize, section: &Section, size: u64) -> bool {
        let old_end = section.address + section.span.size;
        let last_page_end = (section.address.checked_add(size))
            .and_then(|end| end.checked_next_multiple_of(self.page_size()));
        let Some(last_page_end) = last_page_end else { return false };
        let wanted = Span::between(old_end, last_page_end);
        let mut loads = self.segments.iter().filter(|segment| is_load(segment));
        memory_span(&self.segments[index]).end() == old_end
            && !loads.any(|segment| overlap(memory_span(segment), wanted))
    }

    /// Ends segment `index` after `size` bytes of `section`, and loads the rest of it by another.
    fn fit_segment(&mut self, index: usize, section: &Section, size: u64, granule: u64) {
        let whole = self.segments[index];
        let memory = memory_span(&whole);
        let before_section = Span::between(memory.offset, section.address);
        let after_section = Span::between(section.address + section.span.size, memory.end());
        let tail_address = self.first_used_address(after_section);
        let has_head = size > 0
            || whole.p_offset.get(LE) == 0
            || self.first_used_address(before_section).is_some();
        let frees_no_page =
            section.span.size.checked_sub(size).is_some_and(|freed| freed < granule);
        if frees_no_page && has_head {
            return;
        }

        end_at(&mut self.segments[index], section.address + size);
        if let Some(tail_address) = tail_address {
            self.segments.insert(index + 1, without_start(&whole, tail_address - memory.offset));
        }
        if !has_head {
            self.segments.remove(index);
        }
    }

    /// The first address in `range` that a section or the program header table takes.
    fn first_used_address(&self, range: Span) -> Option<u64> {
        let sections = self.old_sections.iter().filter(|section| section.is_allocated());
        let tables = self.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_PHDR);
        (sections.map(|section| Span::new(section.address, section.span.size)))
            .chain(tables.map(memory_span))
            .filter(|&used| overlap(used, range))
            .map(|used| used.offset.max(range.offset))
            .min()
    }
}

pub fn huge_alignment(offset: u64) -> Error {
    Error::unsupported(offset, "the file asks for an alignment of more than any page size")
}

pub fn read_table<T: Pod>(data: &[u8], offset: u64, count: usize) -> Result<Vec<T>> {
    let bytes = Span::new(offset, (count * size_of::<T>()) as u64).of(data, "a header table")?;
    Ok(pod::slice_from_all_bytes(bytes).unwrap_or_default().to_vec())
}
