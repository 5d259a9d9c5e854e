//! A code object's relocations.
//!
//! They speak of *places*. A place is an address or, since the sections of a relocatable object
//! have none yet, an offset in the file.

use foldhash::HashMap;
use object::elf::{Rel64, Rela64, SHF_ALLOC, SHT_REL, SHT_RELA};
use object::{LittleEndian as LE, pod};

use super::CodeObject;
use super::builder::RelocationKind;
use crate::base::Span;
use crate::format::elf::{Section, Symbol};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation<'a> {
    /// What it writes to.
    pub place: u64,
    /// An `R_AMDGPU_*`.
    pub kind: u32,
    pub symbol: Option<Symbol<'a>>,
    pub addend: u64,
    /// The symbol's place plus the addend; `None` if the symbol is not defined here.
    pub target: Option<u64>,
}

impl<'a> CodeObject<'a> {
    /// The place of an address, or of an offset in a section, whose bytes are at `offset` in the file.
    pub(crate) fn place_of(&self, address: u64, offset: u64) -> u64 {
        if self.is_linked() { address } else { offset }
    }

    /// Those that the loader applies or, in a relocatable object, those for the sections that are
    /// wanted. A table that is damaged has none.
    pub(crate) fn relocations(&self, is_wanted: impl Fn(&Section) -> bool) -> Vec<Relocation<'a>> {
        let mut relocations = Vec::new();
        let mut symbol_tables = HashMap::default();
        // Tables can overlap, and so be many times the file's size.
        let mut room = self.elf.data.len();
        for table in
            self.sections.iter().filter(|section| matches!(section.kind, SHT_RELA | SHT_REL))
        {
            let base = match self.sections.get(table.info as usize) {
                _ if self.is_linked() && table.flags.contains(SHF_ALLOC) => 0,
                Some(section) if !self.is_linked() && is_wanted(section) => section.span.offset,
                _ => continue,
            };
            let bytes = self.elf.contents(table).unwrap_or_default();
            let symbols = symbol_tables.entry(table.link).or_insert_with(|| {
                let symbols = self.symbols_linked_to(table);
                room = room.saturating_sub(symbols.len());
                symbols
            });
            let Some(left) = room.checked_sub(bytes.len()) else { break };
            room = left;
            if table.kind == SHT_REL {
                let records = pod::slice_from_all_bytes::<Rel64<LE>>(bytes).unwrap_or_default();
                let records = records.iter().map(|record| self.with_stored_addend(record, base));
                relocations.extend(records.map(|record| self.relocation(&record, base, symbols)));
                continue;
            }
            let records = pod::slice_from_all_bytes::<Rela64<LE>>(bytes).unwrap_or_default();
            relocations.extend(records.iter().map(|record| self.relocation(record, base, symbols)));
        }
        relocations
    }

    /// Objects for PAL and Mesa keep an addend in the bytes that are to be set.
    fn with_stored_addend(&self, record: &Rel64<LE>, base: u64) -> Rela64<LE> {
        let size = RelocationKind::of(record.r_type(LE).0).map_or(0, RelocationKind::size);
        let stored = Span::new(base.wrapping_add(record.r_offset.get(LE)), size as u64);
        let addend = match *self.bytes_in(stored).unwrap_or_default() {
            [a, b] => i16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            ref other => other.try_into().map_or(0, i64::from_le_bytes),
        };
        Rela64 { r_addend: addend.into(), ..(*record).into() }
    }

    fn symbols_linked_to(&self, table: &Section) -> Vec<Symbol<'a>> {
        let symbols = self.sections.get(table.link as usize);
        symbols
            .and_then(|symbols| self.elf.symbols(symbols, &self.sections).ok())
            .unwrap_or_default()
    }

    fn relocation(&self, record: &Rela64<LE>, base: u64, symbols: &[Symbol<'a>]) -> Relocation<'a> {
        let index = record.r_sym(LE, false) as usize;
        let symbol = symbols.get(index).filter(|_| index > 0).copied();
        let addend = record.r_addend.get(LE) as u64;
        let origin = match &symbol {
            Some(symbol) => {
                self.offset_of(symbol).map(|offset| self.place_of(symbol.value, offset))
            }
            None => Some(0),
        };
        Relocation {
            place: base.wrapping_add(record.r_offset.get(LE)),
            kind: record.r_type(LE, false).0,
            symbol,
            addend,
            target: origin.map(|origin| origin.wrapping_add(addend)),
        }
    }
}
