//! An object that is assembled from its source has the same bytes at the same addresses.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use gfxbin::Image;
use gfxbin::code_object::CodeObject;

use super::{DynamicRelocation, Sample, Trip, dynamic_relocations, for_corpus};
use crate::context::Context;
use crate::tools::ensure_same_text;

const SAMPLE: Sample = Sample { largest: 400_000, most: 12 };

const SHT_PROGBITS: u32 = 1;
const SHT_NOTE: u32 = 7;
const SHT_NOBITS: u32 = 8;
const SHT_INIT_ARRAY: u32 = 14;
const SHT_FINI_ARRAY: u32 = 15;
/// The types from here on say nothing of the program.
const STT_SECTION: u8 = 3;

struct Passed {
    bytes: u64,
    is_pinned: bool,
}

pub fn check(context: &Context) -> Result<String> {
    let sample = if context.full { Sample::ALL } else { SAMPLE };
    let outcomes = for_corpus(context, sample, |image| compare(context, image))?;
    let megabytes = outcomes.passed.iter().map(|passed| passed.bytes).sum::<u64>() / 1_000_000;
    let pinned = outcomes.passed.iter().filter(|passed| passed.is_pinned).count();
    Ok(format!(
        "{} code objects of {megabytes} MB for {} processors, of which {pinned} are pinned; {} \
         images are older than v4, or no code objects",
        outcomes.passed.len(),
        outcomes.processors.len(),
        outcomes.left_out,
    ))
}

fn compare(context: &Context, image: &Image) -> Result<Passed> {
    let trip = Trip::start(context, image)?;
    let new = fs::read(trip.assemble(context, &trip.source)?)?;
    let old = image.data()?;
    let new = CodeObject::parse(&new)?;
    let old = CodeObject::parse(&old)?;
    ensure_same_text("the tables", &tables(&new)?, &tables(&old)?)?;
    let new_contents = contents(&new)?;
    for (name, old_bytes) in contents(&old)? {
        let new_bytes = new_contents.get(&name).map_or(&[][..], Vec::as_slice);
        let same = new_bytes.iter().zip(&old_bytes).take_while(|(new, old)| new == old).count();
        ensure!(new_bytes == old_bytes, "{name} differs at {same:#x}");
    }
    Ok(Passed { bytes: image.size(), is_pinned: trip.is_pinned() })
}

fn is_of_the_program(kind: u32, name: &[u8]) -> bool {
    [SHT_PROGBITS, SHT_NOTE, SHT_NOBITS, SHT_INIT_ARRAY, SHT_FINI_ARRAY].contains(&kind)
        && !name.starts_with(b".debug_")
        && name != b".eh_frame"
        && name != b".relro_padding"
}

/// The code, the data with the descriptors, and the notes with the metadata.
fn contents(object: &CodeObject) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut contents = BTreeMap::<_, Vec<u8>>::new();
    for section in object.sections() {
        if is_of_the_program(section.kind.0, section.name) {
            let name = section.name.escape_ascii().to_string();
            contents.entry(name).or_default().extend(object.elf().contents(section)?);
        }
    }
    Ok(contents)
}

/// The header, the sections, the symbols and the relocations, as sorted lines.
fn tables(object: &CodeObject) -> Result<String> {
    let header = &object.elf().header;
    let abi = (header.kind, header.os_abi, header.abi_version, header.flags);
    let mut lines = vec![format!("header {abi:x?}")];
    for section in object.sections().iter().filter(|section| section.span.size > 0) {
        if is_of_the_program(section.kind.0, section.name) {
            let fields = (
                section.kind,
                section.flags,
                fixed_part(object, section.address),
                section.span.size,
            );
            lines.push(format!("section {} {fields:x?}", section.name.escape_ascii()));
        }
    }
    for symbol in object.symbols()? {
        if symbol.kind.0 < STT_SECTION && !matches!(symbol.name(), b"" | b"_DYNAMIC") {
            let is_address = object.offset_of(&symbol).is_some();
            let value = if is_address { fixed_part(object, symbol.value) } else { symbol.value };
            let fields = (symbol.kind, symbol.binding, symbol.visibility, value, symbol.size);
            lines.push(format!("symbol {} {fields:x?}", symbol.name().escape_ascii()));
        }
    }
    for DynamicRelocation { place, kind, symbol, addend } in dynamic_relocations(object)? {
        let place = fixed_part(object, place);
        let addend = if symbol.is_empty() { fixed_part(object, addend) } else { addend };
        lines.push(format!("relocation {place:x} {kind} {} {addend:x}", symbol.escape_ascii()));
    }
    lines.sort();
    Ok(lines.join("\n"))
}

/// The address or, in an object with no code, the offset in its section. There lld leaves room for
/// a program header that it does not write, and so every section starts later.
fn fixed_part(object: &CodeObject, address: u64) -> u64 {
    let sections = object.sections();
    if sections.iter().any(|section| section.name == b".text" && section.span.size > 0) {
        return address;
    }
    let starts = sections.iter().map(|section| section.address);
    address - starts.filter(|&start| start <= address).max().unwrap_or(0)
}
