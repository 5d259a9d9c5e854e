//! Repointing everything in an ELF file that refers to bundles which have moved.

use std::collections::HashSet;
use std::mem::offset_of;

use object::LittleEndian as LE;
use object::elf::{self, Rela64, Sym64};

use crate::base::{Error, Result, Span};
use crate::format::common::pack::Packed;
use crate::format::common::refusals::{stray_reference, stray_symbol};
use crate::format::common::wrapper;
use crate::format::elf::read::{Elf, Section, file_offset};
use crate::format::elf::relocations::HostRelocation;
use crate::format::elf::wrappers::{WRAPPER_SECTION, read_wrappers};
use crate::io::cursor::Cursor;
use crate::io::patch::Patch;

/// Patches the wrappers, symbols and relocations that lead into section `index`, which is to be
/// loaded at `new_address`.
pub fn repoint(
    file: &Elf,
    index: usize,
    new_address: u64,
    packed: &Packed,
    patch: &mut Patch,
) -> Result<()> {
    let sections = file.sections()?;
    let section = sections[index];
    if index >= usize::from(elf::SHN_LORESERVE) {
        return Err(Error::unsupported(section.span.offset, "the file has too many sections"));
    }
    let is_loaded = file.header.kind != elf::ET_REL && section.is_allocated();
    let wrapper_pointers = if is_loaded {
        wrapper::repoint(&read_wrappers(file)?, section.address, new_address, packed, patch)?
    } else {
        HashSet::new()
    };
    let bundles = BundleSection {
        file,
        sections: &sections,
        index,
        address: section.address,
        new_address,
        packed,
        is_loaded,
        wrapper_pointers,
    };

    for table in &sections {
        match table.kind {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => bundles.move_symbols(table, patch)?,
            elf::SHT_RELA => bundles.move_addends(table, patch)?,
            elf::SHT_RELR | elf::SHT_ANDROID_RELR => bundles.check_relr(table)?,
            elf::SHT_REL | elf::SHT_CREL | elf::SHT_ANDROID_REL | elf::SHT_ANDROID_RELA => {
                let name = table.name.escape_ascii();
                let cause =
                    format_args!("the relocations in {name} are in a form that is not read");
                return Err(Error::unsupported(table.span.offset, cause));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The section of bundles, in its file.
struct BundleSection<'a> {
    file: &'a Elf<'a>,
    sections: &'a [Section<'a>],
    index: usize,
    address: u64,
    new_address: u64,
    packed: &'a Packed,
    /// Whether the section is loaded at `address`.
    is_loaded: bool,
    /// The addresses of the wrappers' pointers into it.
    wrapper_pointers: HashSet<u64>,
}

impl BundleSection<'_> {
    fn move_symbols(&self, table: &Section, patch: &mut Patch) -> Result<()> {
        let symbols: &[Sym64<LE>] = self.file.records(table)?;
        let offsets = (table.span.offset..).step_by(size_of::<Sym64<LE>>());
        for (symbol, offset) in symbols.iter().zip(offsets) {
            if !self.defines(symbol) {
                continue;
            }
            let new = self.moved(symbol).ok_or_else(|| stray_symbol(offset))?;
            let moved = Sym64 {
                st_value: self.new_address.wrapping_add(new.offset).into(),
                st_size: new.size.into(),
                ..*symbol
            };
            patch.set(offset, &moved);
        }
        Ok(())
    }

    fn move_addends(&self, table: &Section, patch: &mut Patch) -> Result<()> {
        for relocation in self.file.host_relocations(table, self.sections)? {
            if let Some(addend) = self.new_addend(&relocation, table)? {
                let field = offset_of!(Rela64<LE>, r_addend) as u64;
                patch.set(relocation.record_offset + field, &addend.to_le_bytes());
            }
        }
        Ok(())
    }

    /// `None` for a relocation that has nothing to do with the bundles.
    fn new_addend(&self, relocation: &HostRelocation, table: &Section) -> Result<Option<u64>> {
        let stray = || stray_reference(relocation.record_offset);
        if self.is_written_by(relocation, table) {
            return Err(stray());
        }
        let Some(target) = relocation.target() else { return Ok(None) };
        // What the addend counts from, once the bundles have moved.
        let base = match relocation.symbol {
            Some(symbol) if self.defines(symbol) => {
                self.new_address.wrapping_add(self.moved(symbol).ok_or_else(stray)?.offset)
            }
            None if self.loads(target) => 0,
            _ => return Ok(None),
        };
        if !relocation.is_pointer() || !self.may_be_named_by(relocation, table) {
            return Err(stray());
        }
        let new = self.packed.moved(target.wrapping_sub(self.address)).ok_or_else(stray)?;
        Ok(Some(self.new_address.wrapping_add(new).wrapping_sub(base)))
    }

    /// A dynamic relocation writes to an address, and any other into the section in `sh_info`.
    fn is_written_by(&self, relocation: &HostRelocation, table: &Section) -> bool {
        if table.is_allocated() {
            self.loads(relocation.place)
        } else {
            table.info as usize == self.index
        }
    }

    /// Only wrappers may name a bundle, and debug information, which does no harm.
    fn may_be_named_by(&self, relocation: &HostRelocation, table: &Section) -> bool {
        match self.sections.get(table.info as usize) {
            Some(written) if !table.is_allocated() => {
                written.name == WRAPPER_SECTION || !written.is_allocated()
            }
            _ => self.wrapper_pointers.contains(&relocation.place),
        }
    }

    /// `SHT_RELR` has no addend to patch: the wrapper's own bytes are the only copy.
    fn check_relr(&self, table: &Section) -> Result<()> {
        let segments = self.file.segments()?;
        for place in self.file.relr_places(table)? {
            let Some(offset) = file_offset(&segments, place) else { continue };
            let pointer = Cursor::at(self.file.data, offset, "a relocated pointer").u64()?;
            let is_stray = self.loads(pointer) && !self.wrapper_pointers.contains(&place);
            if is_stray || self.loads(place) {
                return Err(stray_reference(offset));
            }
        }
        Ok(())
    }

    /// Whether the section is loaded, with `address` in it.
    fn loads(&self, address: u64) -> bool {
        self.is_loaded && self.packed.offset_of(address, self.address).is_some()
    }

    /// Tools that reorder sections can leave a dynamic symbol's index stale, so its address counts.
    fn defines(&self, symbol: &Sym64<LE>) -> bool {
        let index = usize::from(symbol.st_shndx.get(LE).0);
        let value = symbol.st_value.get(LE);
        let is_address = symbol.st_type() != elf::STT_TLS
            && self.sections.get(index).is_some_and(Section::is_allocated);
        let is_within = value.wrapping_sub(self.address) <= self.packed.old.size;
        (index == self.index && is_within) || (is_address && self.loads(value))
    }

    /// The new range of a symbol in the section; `None` if it names the inside of a bundle.
    fn moved(&self, symbol: &Sym64<LE>) -> Option<Span> {
        if symbol.st_type() == elf::STT_SECTION {
            return Some(Span::default());
        }
        let start = symbol.st_value.get(LE).wrapping_sub(self.address);
        self.packed.moved_symbol(Span::new(start, symbol.st_size.get(LE)))
    }
}
