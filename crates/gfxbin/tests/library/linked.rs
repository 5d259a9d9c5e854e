//! Files that real linkers wrote, as a loader sees them.

use gfxbin::plumbing::elf::{Elf, Section};
use gfxbin_testkit::FIXTURES;
use object::elf::PT_LOAD;

use crate::support::walk;

pub const LINKED: [&str; 4] =
    ["linked/relr.so", "linked/lld.so", "linked/fixed-address", "linked/rdc.so"];

pub fn section<'a>(data: &'a [u8], name: &str) -> Section<'a> {
    let sections = Elf::parse(data).unwrap().sections().unwrap();
    sections.into_iter().find(|section| section.name == name.as_bytes()).unwrap()
}

fn word(data: &[u8], offset: u64) -> u64 {
    u64::from_le_bytes(*data[offset as usize..].first_chunk().unwrap())
}

/// The bytes that a loader maps at `address`, up to the end of their segment.
pub fn loaded(data: &[u8], address: u64) -> &[u8] {
    let segments = Elf::parse(data).unwrap().segments().unwrap();
    let mut loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let segment = loads.find(|s| (s.address..s.address + s.span.size).contains(&address)).unwrap();
    assert_eq!(segment.span.offset % segment.align, segment.address % segment.align);
    &segment.span.of(data, "").unwrap()[(address - segment.address) as usize..]
}

/// The file offset of the relocation that writes to `address`.
pub fn relocation(data: &[u8], address: u64) -> Option<u64> {
    let sections = Elf::parse(data).unwrap().sections().unwrap();
    let table = sections.iter().find(|section| section.name == b".rela.dyn")?.span;
    (table.offset..table.end()).step_by(24).find(|&record| word(data, record) == address)
}

/// What each wrapper points at once the file is loaded.
fn pointers(data: &[u8]) -> Vec<u64> {
    let Section { address, span, .. } = section(data, ".hipFatBinSegment");
    let symbol = |index: u64| word(data, section(data, ".dynsym").span.offset + 24 * index + 8);
    let pointer = |at| match relocation(data, address + at) {
        Some(record) => symbol(word(data, record + 8) >> 32) + word(data, record + 16),
        None => word(data, span.offset + at),
    };
    (8..span.size).step_by(24).map(pointer).collect()
}

/// The code for gfx906 in each of the two bundles that the wrappers lead to.
pub fn registered_code(data: &[u8]) -> [Vec<u8>; 2] {
    let bundles = pointers(data).into_iter().map(|pointer| walk(loaded(data, pointer)));
    let images = bundles
        .map(|bundle| bundle.targets("gfx906".parse().unwrap()).images().next().unwrap().unwrap());
    let code: Vec<_> = images.map(|image| image.data().unwrap().to_vec()).collect();
    code.try_into().unwrap()
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{name}")).unwrap()
}
