//! A shared object, laid out as `ld.lld -shared` lays out one input.

mod dynamic;
mod hash;
mod layout;
mod relocations;
mod segments;

use object::elf::{self, SymbolBind};

use super::CodeObjectBuilder;
use super::contents::{Contents, EH_FRAME, InputSymbol, Place};
use super::file;
use super::symbol_table::{Placement, add_symbol_table};
use crate::base::{Error, Result};
use dynamic::DynamicTables;
use layout::SharedLayout;
pub(crate) use relocations::R_AMDGPU_RELATIVE64;
use relocations::{Relocations, address_of};

/// A record of no length.
const END_OF_FRAMES: [u8; 4] = [0; 4];

pub(super) fn write(mut object: CodeObjectBuilder) -> Result<Vec<u8>> {
    let mut contents = std::mem::take(&mut object.contents);
    prepare(&mut contents)?;
    let relocations = Relocations::collect(&mut contents)?;
    let mut listed = contents.listed_symbols();
    let tables = DynamicTables::new(&contents, &listed, relocations.loader_counts());
    let mut layout = SharedLayout::new(&mut contents.sections, tables.sections())?;
    let segments = segments::assign_addresses(&mut layout.sections);

    let placements = layout.placements();
    check_pins(&contents, &placements)?;
    let for_loader = relocations.apply(&contents.symbols, &tables, &placements, &mut layout)?;
    tables.fill(&mut layout, &contents.symbols, &placements, &for_loader);

    layout.link_inputs(&contents, &placements);

    listed.sort_by_key(|&id| final_binding(&contents.symbols[id]) != elf::STB_LOCAL);
    let listed = listed.into_iter().map(|id| &contents.symbols[id]);
    let mut sections = layout.sections;
    add_symbol_table(&mut sections, listed, final_binding, &placements);
    file::write(&object, elf::ET_DYN, &segments, sections)
}

/// Places the common symbols, hides those of dropped sections, and ends `.eh_frame`.
fn prepare(contents: &mut Contents) -> Result<()> {
    for id in 0..contents.symbols.len() {
        let InputSymbol { place, size, .. } = contents.symbols[id];
        match place {
            Place::Common { align } => {
                let bss = contents.section(".bss");
                contents.align(bss, align, None)?;
                let start = contents.repeat(bss, &[0], size)?;
                let symbol = &mut contents.symbols[id];
                symbol.binding = Some(symbol.binding());
                symbol.place = Place::In(bss, start);
            }
            Place::In(section, _) if !contents.sections[section].survives_link() => {
                contents.symbols[id].is_temporary = true;
                contents.symbols[id].binding = None;
            }
            _ => {}
        }
    }
    // A group's signature need not be a symbol of the program.
    for group in &contents.groups {
        let signature = &mut contents.symbols[group.signature];
        signature.is_temporary |= signature.place == Place::Undefined;
    }
    if let Some(frames) = contents.find_section(EH_FRAME) {
        contents.append(frames, &END_OF_FRAMES)?;
    }
    Ok(())
}

fn check_pins(contents: &Contents, placements: &[Placement]) -> Result<()> {
    for &[place, wanted] in &contents.pins {
        let moved = address_of(place, placements).wrapping_sub(address_of(wanted, placements));
        if moved != 0 {
            return Err(Error::invalid(format_args!(
                "a distance between two sections is pinned, and has changed by {} bytes",
                moved as i64
            )));
        }
    }
    Ok(())
}

/// A hidden symbol is of no use outside the link.
fn final_binding(symbol: &InputSymbol) -> SymbolBind {
    match symbol.visibility {
        elf::STV_HIDDEN | elf::STV_INTERNAL => elf::STB_LOCAL,
        _ => symbol.binding(),
    }
}
