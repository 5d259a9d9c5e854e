//! The ranges that a program header describes.

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64};

use crate::base::Span;
use crate::format::elf::read::Section;

/// Whether `segment` is sound, and loads all of `section` at the address that it states.
pub fn loads(segment: &ProgramHeader64<LE>, section: &Section) -> bool {
    let stored = file_span(segment);
    let memory = memory_span(segment);
    is_load(segment)
        && stored.encloses(section.span)
        && stored.size <= memory.size
        && memory.offset.checked_add(memory.size).is_some()
        && memory.offset + (section.span.offset - stored.offset) == section.address
}

/// `segment` without its first `skipped` bytes.
pub fn without_start(segment: &ProgramHeader64<LE>, skipped: u64) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_offset: segment.p_offset.get(LE).wrapping_add(skipped).into(),
        p_vaddr: segment.p_vaddr.get(LE).wrapping_add(skipped).into(),
        p_paddr: segment.p_paddr.get(LE).wrapping_add(skipped).into(),
        p_filesz: segment.p_filesz.get(LE).saturating_sub(skipped).into(),
        p_memsz: segment.p_memsz.get(LE).saturating_sub(skipped).into(),
        ..*segment
    }
}

pub fn file_span(segment: &ProgramHeader64<LE>) -> Span {
    Span::new(segment.p_offset.get(LE), segment.p_filesz.get(LE))
}

pub fn memory_span(segment: &ProgramHeader64<LE>) -> Span {
    Span::new(segment.p_vaddr.get(LE), segment.p_memsz.get(LE))
}

pub fn overlap(a: Span, b: Span) -> bool {
    a.offset.max(b.offset) < a.end().min(b.end())
}

pub fn is_load(segment: &ProgramHeader64<LE>) -> bool {
    segment.p_type.get(LE) == elf::PT_LOAD
}

/// Ends `segment` at `address`, in the file and in memory.
pub fn end_at(segment: &mut ProgramHeader64<LE>, address: u64) {
    segment.p_filesz.set(LE, address - segment.p_vaddr.get(LE));
    segment.p_memsz = segment.p_filesz;
}
