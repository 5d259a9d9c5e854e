//! The records of `.symtab` and `.dynsym`.

use object::LittleEndian as LE;
use object::elf::{self, Sym64, SymbolBind, SymbolInfo, SymbolSection};

use super::contents::{InputSection, InputSymbol, Place};
use super::file::{OutputSection, StringTable, header_index};
use crate::code_object::symbols::SHN_AMDGPU_LDS;

/// Where an input section went.
#[derive(Clone, Copy)]
pub struct Placement {
    /// The index in the file of the section that holds it.
    pub header_index: u32,
    /// 0 in a relocatable object.
    pub address: u64,
}

/// `placements` has an item for each input section.
pub fn symbol_record(
    symbol: &InputSymbol,
    binding: SymbolBind,
    name_offset: u32,
    placements: &[Placement],
) -> Sym64<LE> {
    let (section, value) = match symbol.place {
        Place::Undefined => (elf::SHN_UNDEF, 0),
        Place::Absolute(value) => (elf::SHN_ABS, value as u64),
        Place::Lds { align } => (SHN_AMDGPU_LDS, align),
        Place::Common { align } => (elf::SHN_COMMON, align),
        Place::In(id, offset) => {
            let Placement { header_index, address } = placements[id];
            (SymbolSection(header_index as u16), address.wrapping_add(offset))
        }
    };
    Sym64 {
        st_name: name_offset.into(),
        st_info: SymbolInfo::new(binding, symbol.kind),
        st_other: symbol.visibility.into(),
        st_shndx: section.into(),
        st_value: value.into(),
        st_size: symbol.size.into(),
    }
}

/// Appends `.symtab` and `.strtab`. The symbols that `binding_of` makes local must come first.
pub fn add_symbol_table<'s>(
    sections: &mut Vec<OutputSection>,
    symbols: impl Iterator<Item = &'s InputSymbol>,
    binding_of: impl Fn(&InputSymbol) -> SymbolBind,
    placements: &[Placement],
) {
    let mut strings = StringTable::new();
    let mut records = vec![Sym64::default()];
    for symbol in symbols {
        let name_offset = strings.add(&symbol.name);
        records.push(symbol_record(symbol, binding_of(symbol), name_offset, placements));
    }
    let local_count = records.iter().filter(|record| record.st_bind() == elf::STB_LOCAL).count();
    sections.push(OutputSection {
        link: header_index(sections.len() + 1),
        info: local_count as u32,
        ..OutputSection::of_records(".symtab", elf::SHT_SYMTAB, &records)
    });
    sections.push(strings.into_section(".strtab"));
}

/// The `sh_link` that `SHF_LINK_ORDER` asks for, or 0.
pub fn linked_header(
    input: &InputSection,
    symbols: &[InputSymbol],
    placements: &[Placement],
) -> u32 {
    match input.qualifiers.linked_to.map(|symbol| symbols[symbol].place) {
        Some(Place::In(section, _)) => placements[section].header_index,
        _ => 0,
    }
}
