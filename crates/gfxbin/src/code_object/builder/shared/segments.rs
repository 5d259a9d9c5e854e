//! The addresses of a shared object's sections, and the segments that cover them.

use object::elf::{self, ProgramFlags};

use super::relocations::GOT;
use crate::base::Span;
use crate::code_object::builder::file::{OutputSection, WORD_ALIGN, segment_table};
use crate::code_object::builder::section::RELRO_DATA;
use crate::format::elf::Segment;

const PAGE_SIZE: u64 = 0x1000;

/// Every object has `PT_PHDR`, `PT_DYNAMIC`, `PT_GNU_RELRO` and `PT_GNU_STACK`.
const FIXED_SEGMENT_COUNT: usize = 4;

/// The `PT_LOAD` segments, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LoadSegment {
    ReadOnly,
    Code,
    WritableCode,
    /// Written by the loader alone.
    Dynamic,
    Data,
}

impl LoadSegment {
    /// `None` for a section that is not loaded.
    pub fn of(section: &OutputSection) -> Option<Self> {
        if !section.flags.contains(elf::SHF_ALLOC) {
            return None;
        }
        let is_writable = section.flags.contains(elf::SHF_WRITE);
        let is_relro = [RELRO_DATA, GOT].contains(&section.name.as_str())
            || [elf::SHT_DYNAMIC, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY].contains(&section.kind);
        if is_writable && is_relro {
            return Some(Self::Dynamic);
        }
        let is_code = section.flags.contains(elf::SHF_EXECINSTR);
        Some(match (is_writable, is_code) {
            (false, false) => Self::ReadOnly,
            (false, true) => Self::Code,
            (true, true) => Self::WritableCode,
            (true, false) => Self::Data,
        })
    }

    fn flags(self) -> ProgramFlags {
        match self {
            Self::ReadOnly => elf::PF_R,
            Self::Code => elf::PF_R | elf::PF_X,
            Self::WritableCode => elf::PF_R | elf::PF_W | elf::PF_X,
            Self::Dynamic | Self::Data => elf::PF_R | elf::PF_W,
        }
    }
}

/// A place in memory, and the one in the file that goes with it.
#[derive(Clone, Copy, Default)]
struct LoadPoint {
    address: u64,
    offset: u64,
}

/// Places every loaded one of `sections`, which are in order, and returns the program headers.
pub fn assign_addresses(sections: &mut [OutputSection]) -> Vec<Segment> {
    let table = segment_table(segment_count(sections));
    let mut segments = vec![read_only(elf::PT_PHDR, table.offset, table, WORD_ALIGN)];
    let mut after_loads = Vec::new();

    let mut end = LoadPoint { address: table.end(), offset: table.end() };
    for group in sections.chunk_by_mut(share_segment) {
        let Some(load) = LoadSegment::of(&group[0]) else { break };
        let mut segment = place_group(group, load, &mut end);
        if load == LoadSegment::Dynamic {
            let dynamic = group.iter().find(|section| section.kind == elf::SHT_DYNAMIC);
            after_loads.extend(dynamic.map(|dynamic| Segment {
                flags: load.flags(),
                ..covering(elf::PT_DYNAMIC, dynamic)
            }));
            // The loader protects whole pages.
            segment.memory_size = end.address.next_multiple_of(PAGE_SIZE) - segment.address;
            let relro = Segment { kind: elf::PT_GNU_RELRO, flags: elf::PF_R, align: 1, ..segment };
            after_loads.push(relro);
        }
        if needs_segment(group) {
            segments.push(segment);
        }
    }
    segments.extend(after_loads);

    let stack = read_only(elf::PT_GNU_STACK, 0, Span::default(), 0);
    segments.push(Segment { flags: elf::PF_R | elf::PF_W, ..stack });
    for note in sections.iter().filter(|section| is_loaded_note(section)) {
        segments.push(covering(elf::PT_NOTE, note));
    }
    segments
}

fn segment_count(sections: &[OutputSection]) -> usize {
    let loads = sections.chunk_by(share_segment).filter(|group| needs_segment(group));
    let notes = sections.iter().filter(|section| is_loaded_note(section));
    FIXED_SEGMENT_COUNT + loads.count() + notes.count()
}

/// Places the sections of one `PT_LOAD` after `end`, which it moves on.
fn place_group(group: &mut [OutputSection], load: LoadSegment, end: &mut LoadPoint) -> Segment {
    let align = group.iter().map(|section| section.align).fold(PAGE_SIZE, u64::max);
    // The first segment also loads the headers.
    let mut start = LoadPoint::default();
    if load != LoadSegment::ReadOnly {
        // A new page in memory, but the same page of the file if that can be.
        let on_next_page = end.address.next_multiple_of(PAGE_SIZE) + end.address % PAGE_SIZE;
        end.address = on_next_page.next_multiple_of(group[0].align);
        end.offset += end.address.wrapping_sub(end.offset) % align;
        start = *end;
    }
    for section in group {
        section.address = end.address.next_multiple_of(section.align);
        section.offset = start.offset + (section.address - start.address);
        end.address = section.address + section.size();
        if section.file_size() > 0 {
            end.offset = section.offset + section.file_size();
        } else if section.kind == elf::SHT_NOBITS {
            section.offset = end.offset;
        }
    }
    Segment {
        kind: elf::PT_LOAD,
        flags: load.flags(),
        address: start.address,
        span: Span::between(start.offset, end.offset),
        memory_size: end.address - start.address,
        align,
    }
}

fn share_segment(a: &OutputSection, b: &OutputSection) -> bool {
    LoadSegment::of(a) == LoadSegment::of(b)
}

fn needs_segment(group: &[OutputSection]) -> bool {
    LoadSegment::of(&group[0]).is_some() && group.iter().any(|section| section.size() > 0)
}

fn is_loaded_note(section: &OutputSection) -> bool {
    section.kind == elf::SHT_NOTE && LoadSegment::of(section).is_some()
}

fn covering(kind: elf::ProgramType, section: &OutputSection) -> Segment {
    read_only(kind, section.address, Span::new(section.offset, section.size()), section.align)
}

fn read_only(kind: elf::ProgramType, address: u64, span: Span, align: u64) -> Segment {
    Segment { kind, flags: elf::PF_R, address, span, memory_size: span.size, align }
}
