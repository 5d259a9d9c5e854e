//! The segment that is added, after all others, for sections that have outgrown their place.
//!
//! Its program header needs room. So the loader's tables that follow the program header table go
//! along if they can, and stand first in it.

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, ProgramHeader64};

use super::layout::{HostLayout, LARGEST_PAGE, SMALLEST_PAGE, huge_alignment, read_table};
use super::segment::{file_span, is_load, memory_span};
use crate::base::{Error, Result, Span};
use crate::io::Rope;
use crate::io::patch::{Patch, padded};

/// The dynamic entries that lead to a table which does not depend on its own address.
const TABLE_TAGS: [elf::DynamicTag; 10] = [
    elf::DT_HASH,
    elf::DT_GNU_HASH,
    elf::DT_SYMTAB,
    elf::DT_STRTAB,
    elf::DT_VERSYM,
    elf::DT_VERDEF,
    elf::DT_VERNEED,
    elf::DT_RELA,
    elf::DT_JMPREL,
    elf::DT_RELR,
];

/// A section that leaves for the new segment.
pub struct Leaver {
    pub index: usize,
    pub contents: Rope,
}

/// The new segment, once the headers describe it.
pub struct NewSegment {
    /// The zeros between the old end of the file and what is appended.
    gap: u64,
    /// The bytes after the program header table that come first in it.
    pub cleared: Option<Span>,
    /// The rest of it.
    leavers: Rope,
}

/// A dynamic entry with one of the [`TABLE_TAGS`].
struct TablePointer {
    record_offset: u64,
    record: Dyn64<LE>,
}

/// Where a byte is in the file, and where it is loaded.
#[derive(Clone, Copy)]
struct Position {
    offset: u64,
    address: u64,
}

impl HostLayout<'_> {
    /// Places the sections that leave, and gives all headers their final file offsets.
    pub fn add_segment(&mut self, patch: &mut Patch) -> Result<NewSegment> {
        let pointers = self.table_pointers()?;
        let pointed_at: Vec<u64> = pointers.iter().map(|to| to.record.d_val.get(LE)).collect();
        let last_load = self.segments.iter().rposition(is_load);
        let own_index = last_load.map_or(self.segments.len(), |index| index + 1);
        let file_end = self.shifts.moved(self.file.data.len() as u64);
        let page = self.first_free_page(file_end)?;
        self.segments.insert(own_index, read_only_segment(self.page_size()));

        let is_table_full = size_of_val(&self.segments[..]) as u64 > self.old_table().size;
        let cleared = self.in_way_of_table(&pointed_at).filter(|_| is_table_full);
        if cleared.is_none() {
            self.spare_headers()?;
        }
        self.shift_offsets();

        // The same place in a page keeps the alignment of each table.
        let start = page.plus(cleared.map_or(0, |cleared| cleared.offset % SMALLEST_PAGE));
        let after_tables = start.plus(cleared.map_or(0, |cleared| cleared.size));
        if let Some(cleared) = cleared {
            self.move_tables(cleared, start, &pointers, patch);
        }
        let leavers = self.place_leavers(after_tables)?;

        let size = after_tables.offset - start.offset + leavers.len();
        let own = self.segments.iter_mut().rfind(|segment| is_load(segment));
        let own = own.expect("only headers that load nothing are spared");
        start.set_as_start_of(own);
        own.p_filesz.set(LE, size);
        own.p_memsz.set(LE, size);
        Ok(NewSegment { gap: start.offset - file_end, cleared, leavers })
    }

    /// The first place after `file_end` and after all segments that starts a page in both.
    fn first_free_page(&self, file_end: u64) -> Result<Position> {
        // Far above any address space, and far enough below an overflow.
        const HIGHEST_ADDRESS: u64 = 1 << 60;
        let page_size = self.page_size();
        if page_size > LARGEST_PAGE {
            return Err(huge_alignment(self.old_table().offset));
        }
        let memory_ends = self.segments.iter().map(|segment| memory_span(segment).end());
        let memory_end = memory_ends.max().unwrap_or(0);
        if memory_end > HIGHEST_ADDRESS {
            let cause = "a segment ends beyond the address space";
            return Err(Error::malformed(self.old_table().offset, cause));
        }
        let offset = file_end.next_multiple_of(SMALLEST_PAGE);
        Ok(Position {
            offset,
            address: memory_end.next_multiple_of(page_size) + offset % page_size,
        })
    }

    fn table_pointers(&self) -> Result<Vec<TablePointer>> {
        let mut segments = self.segments.iter();
        let Some(dynamic) = segments.find(|segment| segment.p_type.get(LE) == elf::PT_DYNAMIC)
        else {
            return Ok(Vec::new());
        };
        let Span { offset, size } = file_span(dynamic);
        let record_size = size_of::<Dyn64<LE>>();
        let records: Vec<Dyn64<LE>> =
            read_table(self.file.data, offset, size as usize / record_size)?;
        let pointers = (records.into_iter().zip((offset..).step_by(record_size)))
            .take_while(|(record, _)| record.d_tag.get(LE) != elf::DT_NULL)
            .filter(|(record, _)| TABLE_TAGS.contains(&record.d_tag.get(LE)))
            .map(|(record, record_offset)| TablePointer { record_offset, record });
        Ok(pointers.collect())
    }

    /// Makes all that leads into `cleared`, a range of the old file, lead to its copy at `start`.
    fn move_tables(
        &mut self,
        cleared: Span,
        start: Position,
        pointers: &[TablePointer],
        patch: &mut Patch,
    ) {
        for (old, section) in self.old_sections.iter().zip(&mut self.sections) {
            if !old.has_contents() || !cleared.encloses(old.span) {
                continue;
            }
            let new = start.plus(old.span.offset - cleared.offset);
            section.sh_offset.set(LE, new.offset);
            section.sh_addr.set(LE, new.address);
            for pointer in pointers.iter().filter(|to| to.record.d_val.get(LE) == old.address) {
                let record = Dyn64 { d_val: new.address.into(), ..pointer.record };
                patch.set(pointer.record_offset, &record);
            }
        }
        let cleared = Span::new(self.shifts.moved(cleared.offset), cleared.size);
        for segment in &mut self.segments {
            let stored = file_span(segment);
            if stored.size > 0 && cleared.encloses(stored) {
                start.plus(stored.offset - cleared.offset).set_as_start_of(segment);
            }
        }
    }

    /// Returns their bytes from `start` on.
    fn place_leavers(&mut self, start: Position) -> Result<Rope> {
        let mut placed = Rope::default();
        for Leaver { index, contents } in std::mem::take(&mut self.leavers) {
            let section = &mut self.sections[index];
            let align = section.sh_addralign.get(LE).max(1);
            if align > LARGEST_PAGE {
                return Err(huge_alignment(self.old_sections[index].span.offset));
            }
            let distance = (start.address + placed.len()).next_multiple_of(align) - start.address;
            let position = start.plus(distance);
            section.sh_offset.set(LE, position.offset);
            section.sh_addr.set(LE, position.address);
            placed = padded(placed, distance);
            placed.append(contents);
        }
        Ok(placed)
    }
}

impl NewSegment {
    /// What follows the old end of the file. It takes the changes that `patch` has for its tables.
    pub fn into_appendix(self, patch: &mut Patch) -> Result<Rope> {
        let mut appendix = padded(Rope::default(), self.gap);
        if let Some(cleared) = self.cleared {
            appendix.append(patch.take(cleared)?);
        }
        appendix.append(self.leavers);
        Ok(appendix)
    }
}

impl Position {
    fn plus(self, distance: u64) -> Self {
        Self { offset: self.offset + distance, address: self.address + distance }
    }

    fn set_as_start_of(self, segment: &mut ProgramHeader64<LE>) {
        segment.p_offset.set(LE, self.offset);
        segment.p_vaddr.set(LE, self.address);
        segment.p_paddr.set(LE, self.address);
    }
}

fn read_only_segment(page_size: u64) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: elf::PT_LOAD.into(),
        p_flags: elf::PF_R.into(),
        p_offset: 0.into(),
        p_vaddr: 0.into(),
        p_paddr: 0.into(),
        p_filesz: 0.into(),
        p_memsz: 0.into(),
        p_align: page_size.into(),
    }
}
