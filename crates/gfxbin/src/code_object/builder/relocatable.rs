//! A relocatable object, with the symbols and relocations that LLVM's assembler would write.

use object::LittleEndian as LE;
use object::elf::{self, Rel64, Rela64, SectionType};

use super::CodeObjectBuilder;
use super::contents::{
    Contents, InputSection, InputSymbol, Place, Relocation, SectionId, SymbolId,
};
use super::file::{self, OutputSection, header_index};
use super::symbol_table::{Placement, add_symbol_table, linked_header};
use crate::base::{Result, leb128};
use crate::code_object::OsAbi;

const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);

pub fn write(mut object: CodeObjectBuilder) -> Result<Vec<u8>> {
    let mut contents = std::mem::take(&mut object.contents);
    let mut section_symbols = SectionSymbols::new(&contents);
    list_signatures(&mut contents);
    refer_to_sections(&mut contents, &mut section_symbols);
    let significant = significant_symbols(&mut contents, &mut section_symbols);

    let order = symbol_order(&contents);
    let Contents { sections: mut inputs, symbols, groups, .. } = contents;
    let mut symbol_indices = vec![0; symbols.len()];
    for (&id, index) in order.iter().zip(1..) {
        symbol_indices[id] = index;
    }

    let mut sections: Vec<_> = inputs.iter_mut().map(OutputSection::taking).collect();
    let placements: Vec<_> = (0..inputs.len())
        .map(|id| Placement { header_index: header_index(id), address: 0 })
        .collect();
    let symbol_table = header_index(sections.len());
    let listed = order.iter().map(|&id| &symbols[id]);
    add_symbol_table(&mut sections, listed, InputSymbol::binding, &placements);
    for group in groups {
        sections[group.section].link = symbol_table;
        sections[group.section].info = symbol_indices[group.signature];
    }

    for (id, input) in inputs.iter_mut().enumerate() {
        sections[id].link |= linked_header(input, &symbols, &placements);
        join_group(&mut sections, id, input);
        if input.relocations.is_empty() {
            continue;
        }
        input.relocations.sort_by_key(|relocation| relocation.offset);
        // Only HSA keeps addends in the records. The others keep them in the bytes to be set.
        let table = if object.os_abi == OsAbi::Hsa {
            rela_section(input, &symbol_indices)
        } else {
            store_addends(&input.relocations, &mut sections[id].data);
            rel_section(input, &symbol_indices)
        };
        let is_grouped = input.qualifiers.group.is_some();
        let position = sections.len();
        sections.push(OutputSection {
            flags: if is_grouped { elf::SHF_GROUP } else { elf::SHF_INFO_LINK },
            link: symbol_table,
            info: header_index(id),
            ..table
        });
        join_group(&mut sections, position, input);
    }
    if let Some(significant) = significant {
        let table = addrsig_section(&significant, &symbol_indices);
        sections.push(OutputSection { link: symbol_table, ..table });
    }
    file::write(&object, elf::ET_REL, &[], sections)
}

/// The listed symbols: local ones before the others, and those of sections first among each.
fn symbol_order(contents: &Contents) -> Vec<SymbolId> {
    let mut order = contents.listed_symbols();
    order.sort_by_key(|&id| contents.symbols[id].kind != elf::STT_SECTION);
    order.sort_by_key(|&id| !contents.symbols[id].is_local());
    order
}

/// A group is known by a symbol. If nothing defines that, the group's own section does.
fn list_signatures(contents: &mut Contents) {
    for group in &contents.groups {
        let signature = &mut contents.symbols[group.signature];
        signature.is_temporary = false;
        if signature.place == Place::Undefined && signature.binding.is_none() {
            signature.place = Place::In(group.section, 0);
        }
    }
}

/// Lists the section at `position` in the group that `input` is in, if there is one.
fn join_group(sections: &mut [OutputSection], position: usize, input: &InputSection) {
    if let Some(group) = input.qualifiers.group {
        sections[group].data.extend(header_index(position).to_le_bytes());
    }
}

fn addrsig_section(significant: &[SymbolId], symbol_indices: &[u32]) -> OutputSection {
    let mut data = Vec::new();
    for &symbol in significant {
        leb128::push_unsigned(&mut data, symbol_indices[symbol].into());
    }
    let section = OutputSection::of_bytes(".llvm_addrsig", SHT_LLVM_ADDRSIG, data);
    OutputSection { flags: elf::SHF_EXCLUDE, ..section }
}

fn rela_section(input: &InputSection, symbol_indices: &[u32]) -> OutputSection {
    let records = input.relocations.iter().map(|relocation| Rela64 {
        r_addend: relocation.addend.into(),
        ..rel_record(relocation, symbol_indices).into()
    });
    let name = format!(".rela{}", input.name);
    OutputSection::of_records(&name, elf::SHT_RELA, &records.collect::<Vec<_>>())
}

fn rel_section(input: &InputSection, symbol_indices: &[u32]) -> OutputSection {
    let records = input.relocations.iter().map(|relocation| rel_record(relocation, symbol_indices));
    let name = format!(".rel{}", input.name);
    OutputSection::of_records(&name, elf::SHT_REL, &records.collect::<Vec<_>>())
}

fn rel_record(relocation: &Relocation, symbol_indices: &[u32]) -> Rel64<LE> {
    Rel64 {
        r_offset: relocation.offset.into(),
        r_info: Rel64::r_info(LE, symbol_indices[relocation.symbol], relocation.kind.r_type()),
    }
}

fn store_addends(relocations: &[Relocation], data: &mut [u8]) {
    for relocation in relocations {
        let addend = &relocation.addend.to_le_bytes()[..relocation.kind.size()];
        data[relocation.offset as usize..][..addend.len()].copy_from_slice(addend);
    }
}

/// Turns references to local symbols into ones to their sections.
fn refer_to_sections(contents: &mut Contents, section_symbols: &mut SectionSymbols) {
    for id in 0..contents.sections.len() {
        let mut relocations = std::mem::take(&mut contents.sections[id].relocations);
        for relocation in &mut relocations {
            let symbol = &mut contents.symbols[relocation.symbol];
            match symbol.place {
                // A linker moves the pieces of a merged section apart, and finds the piece by the
                // symbol alone. An addend may lead out of it.
                Place::In(section, _)
                    if relocation.addend != 0
                        && contents.sections[section].flags.contains(elf::SHF_MERGE)
                        && *symbol.name != *contents.sections[section].name =>
                {
                    symbol.is_temporary = false;
                }
                Place::In(section, offset) if symbol.is_local() => {
                    relocation.addend = relocation.addend.wrapping_add_unsigned(offset);
                    relocation.symbol = section_symbols.of(section, contents);
                }
                _ => symbol.is_temporary = false,
            }
        }
        contents.sections[id].relocations = relocations;
    }
}

/// What `.llvm_addrsig` lists. A name that the object has no other use for is left out.
fn significant_symbols(
    contents: &mut Contents,
    section_symbols: &mut SectionSymbols,
) -> Option<Vec<SymbolId>> {
    let mut significant = Vec::new();
    for name in contents.significant_addresses.take()? {
        let Some(id) = contents.find_symbol(&name) else { continue };
        let symbol = &contents.symbols[id];
        if let Place::In(section, _) = symbol.place
            && name.starts_with(".L")
        {
            significant.push(section_symbols.of(section, contents));
        } else if symbol.is_listed() {
            significant.push(id);
        }
    }
    Some(significant)
}

/// The `STT_SECTION` symbols, each of which is made at its first use.
struct SectionSymbols(Vec<Option<SymbolId>>);

impl SectionSymbols {
    fn new(contents: &Contents) -> Self {
        Self(vec![None; contents.sections.len()])
    }

    fn of(&mut self, section: SectionId, contents: &mut Contents) -> SymbolId {
        *self.0[section].get_or_insert_with(|| {
            let id = contents.unnamed_symbol(Place::In(section, 0));
            contents.symbols[id].kind = elf::STT_SECTION;
            contents.symbols[id].is_temporary = false;
            id
        })
    }
}
