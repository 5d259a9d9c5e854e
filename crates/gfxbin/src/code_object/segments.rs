//! Sections made from the segments, for a linked code object whose section headers were stripped.

use object::elf::{
    DT_GNU_HASH, DT_HASH, DT_STRSZ, DT_STRTAB, DT_SYMTAB, PF_X, PT_LOAD, PT_NOTE, SHF_EXECINSTR,
    SHN_UNDEF, SHT_DYNSYM, SHT_NOTE, SHT_NULL, SHT_PROGBITS, SHT_STRTAB, SectionFlags, SectionType,
    SymbolSection,
};

use crate::base::{Result, Span};
use crate::format::elf::{DynamicEntries, Elf, Section, Segment, Symbol, file_offset};

/// A section for each loaded segment and each note segment, and the dynamic symbol table.
pub(super) fn sections(elf: &Elf) -> Result<Vec<Section<'static>>> {
    let segments = elf.segments()?;
    let mut sections = vec![section("", SHT_NULL, Span::default())];
    for &Segment { kind, flags, address, span, align, .. } in &segments {
        let made = match kind {
            PT_NOTE => section(".note", SHT_NOTE, span),
            PT_LOAD if flags.contains(PF_X) => {
                Section { flags: SHF_EXECINSTR, ..section(".text", SHT_PROGBITS, span) }
            }
            PT_LOAD => section("[data segment]", SHT_PROGBITS, span),
            _ => continue,
        };
        sections.push(Section { address, align, ..made });
    }
    if let Some(tables) = DynamicTables::find(elf, &segments) {
        let link = sections.len() as u32;
        sections.push(section(".dynstr", SHT_STRTAB, tables.strings));
        sections.push(Section { link, ..section(".dynsym", SHT_DYNSYM, tables.symbols) });
    }
    Ok(sections)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SectionStart {
    address: u64,
    index: u16,
}

/// Gives each defined symbol the index of that one of [`sections`] which holds its address.
pub(super) fn assign_sections(symbols: &mut [Symbol], sections: &[Section]) {
    let mut starts = Vec::new();
    for (index, section) in (0..u16::MAX).zip(sections) {
        if section.kind == SHT_PROGBITS {
            starts.push(SectionStart { address: section.address, index });
        }
    }
    starts.sort_unstable();
    for symbol in symbols.iter_mut().filter(|symbol| symbol.section.index().is_some()) {
        let before = &starts[..starts.partition_point(|start| start.address <= symbol.value)];
        symbol.section = before.last().map_or(SHN_UNDEF, |start| SymbolSection(start.index));
    }
}

/// Where the dynamic symbols and their names are in the file.
struct DynamicTables {
    symbols: Span,
    strings: Span,
}

impl DynamicTables {
    fn find(elf: &Elf, segments: &[Segment]) -> Option<Self> {
        let dynamic = DynamicEntries::of(elf, segments).ok()?;

        // Nothing states the size of the symbol table, so it runs up to the next table.
        let symbols_start = dynamic.value(DT_SYMTAB)?;
        let symbols_end = [DT_HASH, DT_GNU_HASH, DT_STRTAB]
            .into_iter()
            .filter_map(|tag| dynamic.value(tag))
            .filter(|&address| address > symbols_start)
            .min()?;
        let strings_start = dynamic.value(DT_STRTAB)?;
        let strings_size = dynamic.value(DT_STRSZ)?;
        Some(Self {
            symbols: Span::new(file_offset(segments, symbols_start)?, symbols_end - symbols_start),
            strings: Span::new(file_offset(segments, strings_start)?, strings_size),
        })
    }
}

fn section(name: &'static str, kind: SectionType, span: Span) -> Section<'static> {
    Section {
        name: name.as_bytes(),
        kind,
        flags: SectionFlags(0),
        address: 0,
        span,
        link: 0,
        info: 0,
        align: 0,
        entry_size: 0,
    }
}
