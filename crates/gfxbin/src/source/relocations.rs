//! Relocations, with their targets as symbols and places.

use std::ops::Range;

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, Rel64, Rela64};

use super::expression::{Counter, Expression, Form, Referent};
use super::input::Input;
use super::sections::{Place, Sections};
use super::symbols::{Home, Scope, Symbols};
use super::unsupported;
use crate::base::{Error, Result};
use crate::code_object::builder::R_AMDGPU_RELATIVE64;
use crate::code_object::builder::RelocationKind::{
    self, Abs32, Abs32Hi, Abs32Lo, Abs64, GotPcRel, GotPcRel32Hi, GotPcRel32Lo,
};
use crate::code_object::{self, CodeObject};
use crate::format::elf::{Section, Symbol};

#[derive(Clone, Copy)]
pub struct Relocation {
    pub place: Place,
    pub kind: RelocationKind,
    pub referent: Referent,
    pub addend: i64,
}

/// In the order of their places.
pub struct Relocations(Vec<Relocation>);

/// The dynamic symbols are copies of the others, so a symbol is known by what it says.
#[derive(PartialEq, Eq, Hash)]
struct SymbolKey<'a> {
    name: &'a [u8],
    section: u16,
    value: u64,
}

impl<'a> SymbolKey<'a> {
    fn of(symbol: &Symbol<'a>) -> Self {
        Self { name: symbol.name(), section: symbol.section.0, value: symbol.value }
    }
}

impl Relocations {
    pub fn read(object: &CodeObject, sections: &Sections, symbols: &Symbols) -> Result<Self> {
        let records = all_records(object, sections)?;
        let mut by_key = HashMap::default();
        if !records.is_empty() {
            by_key.extend(symbols.list.iter().map(|symbol| SymbolKey::of(&symbol.record)).zip(0..));
        }
        let mut list = Vec::new();
        for record in records.iter().filter(|record| record.kind != RelocationKind::None as u32) {
            let symbol = record.symbol.and_then(|symbol| by_key.get(&SymbolKey::of(&symbol)));
            list.push(Relocation::new(record, symbol.copied(), sections).ok_or_else(|| {
                let code_object::Relocation { kind, place, .. } = record;
                unsupported(format_args!("the relocation of type {kind} at {place:#x}"))
            })?);
        }
        list.sort_by_key(|relocation| relocation.place);
        Ok(Self(list))
    }

    /// Those whose first byte is at one of these offsets.
    pub fn within(&self, section: usize, offsets: Range<u64>) -> &[Relocation] {
        let before = |offset| self.0.partition_point(|next| next.place < Place { section, offset });
        &self.0[before(offsets.start)..before(offsets.end)]
    }

    pub fn at(&self, place: Place) -> Option<&Relocation> {
        self.within(place.section, place.offset..place.offset + 1).first()
    }

    /// The symbols that they name, of which some may come twice.
    pub fn symbols(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|relocation| match relocation.referent {
            Referent::Symbol(index) => Some(index),
            Referent::Place(..) => None,
        })
    }
}

/// Those of the sections that are kept. The reader passes over damage, so they are counted.
fn all_records<'a>(
    object: &CodeObject<'a>,
    sections: &Sections,
) -> Result<Vec<code_object::Relocation<'a>>> {
    let is_kept = |section: &Section| {
        let index = object.sections().element_offset(section);
        index.and_then(|index| sections.of_index(index)).is_some()
    };
    let mut expected = 0_u64;
    for table in object.sections() {
        let record_size = match table.kind {
            elf::SHT_RELA => size_of::<Rela64<LE>>(),
            elf::SHT_REL => size_of::<Rel64<LE>>(),
            _ => continue,
        };
        let applies = match sections.is_linked {
            true => table.is_allocated(),
            false => sections.of_index(table.info as usize).is_some(),
        };
        if applies && sections.is_linked && table.kind == elf::SHT_REL {
            return Err(unsupported("dynamic relocations without addends"));
        }
        if applies {
            expected = expected.saturating_add(table.span.size.div_ceil(record_size as u64));
        }
    }
    let records = object.relocations(is_kept);
    if records.len() as u64 != expected {
        let table = object.elf().header.section_table.offset;
        return Err(Error::malformed(table, "a table of relocations is damaged"));
    }
    Ok(records)
}

impl Relocation {
    /// `symbol` is that of the record, if it is kept.
    fn new(
        record: &code_object::Relocation,
        symbol: Option<usize>,
        sections: &Sections,
    ) -> Option<Self> {
        let place = sections.locate(record.place)?;
        let home = &sections.list[place.section];
        let is_relative_to_base = sections.is_linked && record.kind == R_AMDGPU_RELATIVE64.0;
        let kind = if is_relative_to_base { Abs64 } else { RelocationKind::of(record.kind)? };
        let is_for_loader = kind == Abs64 && home.header.flags.contains(elf::SHF_WRITE);
        let is_inside = place.offset + kind.size() as u64 <= home.bytes.len() as u64;
        if !is_inside || (sections.is_linked && !is_for_loader) {
            return None;
        }
        if is_relative_to_base {
            let referent = Referent::Place(sections.locate(record.addend)?, Scope::Local);
            return Some(Self { place, kind, referent, addend: 0 });
        }
        let addend = record.addend as i64;
        if let Some(symbol) = symbol {
            return Some(Self { place, kind, referent: Referent::Symbol(symbol), addend });
        }
        let symbol = record.symbol.filter(|_| !sections.is_linked)?;
        let section = sections.of_index(symbol.section.index()?.into())?;
        let referent = Referent::Place(Place { section, offset: 0 }, Scope::Local);
        Some(Self { place, kind, referent, addend: addend.wrapping_add_unsigned(symbol.value) })
    }

    pub fn is_relative(&self) -> bool {
        !matches!(self.kind, Abs32 | Abs32Lo | Abs32Hi | Abs64)
    }

    /// Its value, if `bias` of its addend says nothing of the target and stays as it is.
    pub fn expression(&self, bias: i64, input: &Input) -> Expression {
        let mut referent = self.referent;
        let mut rest = self.addend.wrapping_sub(bias);
        let is_for_slot = matches!(self.kind, GotPcRel | GotPcRel32Lo | GotPcRel32Hi);
        // An offset into code must become a label. One into a variable can stay.
        let origin = match referent {
            Referent::Place(place, _) => Some(place),
            Referent::Symbol(index) => match input.symbols.list[index].home {
                Home::At(place) if rest != 0 && !is_for_slot => {
                    Some(place).filter(|place| input.sections.list[place.section].is_code())
                }
                _ => None,
            },
        };
        if let Some(origin) = origin {
            let wanted = rest.wrapping_add_unsigned(origin.offset);
            let offset = wanted.clamp(0, input.sections.list[origin.section].size() as i64);
            referent = Referent::Place(Place { offset: offset as u64, ..origin }, Scope::Local);
            rest = wanted.wrapping_sub(offset);
        }
        let form = Form::Relocated { kind: self.kind, counter: None };
        Expression { referent, addend: rest.wrapping_add(bias), form }
    }

    /// Its value as a distance from `counter`, to which the code adds `extra`.
    pub fn expression_from(&self, counter: Counter, extra: i64, input: &Input) -> Expression {
        let counter_offset = counter.place.offset + u64::from(counter.size);
        let lead = self.place.offset.wrapping_sub(counter_offset) as i64;
        let rebased = Self { addend: self.addend.wrapping_sub(lead), ..*self };
        let form = Form::Relocated { kind: self.kind, counter: Some(counter) };
        Expression { form, ..rebased.expression(extra.wrapping_neg(), input) }
    }
}
