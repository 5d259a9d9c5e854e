//! The relocations of a shared object: each is applied now, or is left to the loader.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, Rela64, RelocationType};

use super::dynamic::{DynamicTables, RelocationCounts};
use super::layout::SharedLayout;
use crate::base::{Error, Result};
use crate::code_object::builder::RelocationKind::{
    self, Abs32, Abs32Hi, Abs32Lo, Abs64, GotPcRel, GotPcRel32Hi, GotPcRel32Lo, Rel16, Rel32,
    Rel32Hi, Rel32Lo, Rel64,
};
use crate::code_object::builder::contents::{
    Contents, InputSymbol, Place, Relocation, SectionId, SymbolId,
};
use crate::code_object::builder::symbol_table::Placement;

pub(crate) const R_AMDGPU_RELATIVE64: RelocationType = RelocationType(13);

/// The global offset table: the addresses that code loads, which the loader sets.
pub const GOT: &str = ".got";
const GOT_SLOT: [u8; 8] = [0; 8];

/// Who sets the bytes of a relocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resolver {
    /// This writer.
    Now,
    /// The loader, from where it puts the object.
    Base,
    /// The loader, from a symbol that another object may replace.
    Name,
}

impl Contents {
    /// How a shared object holds a relocation, if it can.
    pub(crate) fn resolver(&self, section: SectionId, relocation: &Relocation) -> Result<Resolver> {
        let symbol = &self.symbols[relocation.symbol];
        let flags = self.sections[section].flags;
        let why = match (symbol.place, relocation.kind) {
            (_, RelocationKind::None) => return Ok(Resolver::Now),
            (Place::Undefined, GotPcRel | GotPcRel32Lo | GotPcRel32Hi) if symbol.is_imported => {
                return Ok(Resolver::Now);
            }
            (Place::Undefined, Abs64) if symbol.is_imported && flags.contains(elf::SHF_WRITE) => {
                return Ok(Resolver::Name);
            }
            (Place::Undefined, _) => "it is not defined",
            (Place::Lds { .. }, _) => "it is in LDS, where no loader places symbols",
            (Place::In(home, _), _)
                if flags.contains(elf::SHF_ALLOC) && !self.sections[home].survives_link() =>
            {
                "its section is left out of a link"
            }
            (_, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
            | (Place::Absolute(_), Abs32 | Abs32Lo | Abs32Hi | Abs64)
            | (Place::In(..) | Place::Common { .. }, Rel16 | Rel32 | Rel32Lo | Rel32Hi | Rel64) => {
                return Ok(Resolver::Now);
            }
            _ if !flags.contains(elf::SHF_ALLOC) => return Ok(Resolver::Now),
            (_, Abs64) if flags.contains(elf::SHF_WRITE) => {
                let is_fixed = symbol.is_local() || symbol.visibility != elf::STV_DEFAULT;
                // By name, ROCm's loader looks for a symbol with no type only outside the object.
                let is_untyped = symbol.kind == elf::STT_NOTYPE;
                return Ok(if is_fixed || is_untyped { Resolver::Base } else { Resolver::Name });
            }
            _ => "that depends on the load address, which only a writable .quad can take",
        };
        let name = if symbol.name.is_empty() { "." } else { &symbol.name };
        Err(Error::invalid(format_args!(
            "a shared object cannot hold an unresolved reference to `{name}`: {why}"
        )))
    }
}

/// The relocations of every section.
pub struct Relocations {
    pending: Vec<PendingRelocation>,
}

struct PendingRelocation {
    section: SectionId,
    relocation: Relocation,
    resolver: Resolver,
}

/// A record of `.rela.dyn`, with its fields in the order by which lld sorts them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DynamicRelocation {
    symbol_index: u32,
    place: u64,
    r_type: RelocationType,
    addend: u64,
}

impl Relocations {
    /// Fails on the first one that a shared object cannot hold.
    pub fn collect(contents: &mut Contents) -> Result<Self> {
        add_global_offset_table(contents)?;
        let mut pending = Vec::new();
        let inputs = contents.sections.iter().enumerate();
        for (section, input) in inputs.filter(|(_, input)| input.survives_link()) {
            for &relocation in &input.relocations {
                let resolver = contents.resolver(section, &relocation)?;
                pending.push(PendingRelocation { section, relocation, resolver });
            }
        }
        Ok(Self { pending })
    }

    pub fn loader_counts(&self) -> RelocationCounts {
        let relative = self.count(Resolver::Base);
        RelocationCounts { relative, all: relative + self.count(Resolver::Name) }
    }

    fn count(&self, resolver: Resolver) -> usize {
        self.pending.iter().filter(|pending| pending.resolver == resolver).count()
    }

    /// Sets the bytes that are known now, and returns the records of `.rela.dyn` for the rest.
    pub fn apply(
        self,
        symbols: &[InputSymbol],
        tables: &DynamicTables,
        placements: &[Placement],
        layout: &mut SharedLayout,
    ) -> Result<Vec<Rela64<LE>>> {
        let mut for_loader = Vec::new();
        for PendingRelocation { section, relocation, resolver } in self.pending {
            let Relocation { offset, kind, symbol, addend } = relocation;
            let target = address_of(symbols[symbol].place, placements).wrapping_add_signed(addend);
            let place = placements[section].address + offset;
            match resolver {
                Resolver::Now => {
                    let Some(value) = field_value(kind, target, place) else {
                        let name = &symbols[symbol].name;
                        return Err(Error::invalid(format_args!("a branch cannot reach `{name}`")));
                    };
                    layout.patch(section, offset, &value.to_le_bytes()[..kind.size()]);
                }
                Resolver::Base => for_loader.push(DynamicRelocation {
                    symbol_index: 0,
                    place,
                    r_type: R_AMDGPU_RELATIVE64,
                    addend: target,
                }),
                Resolver::Name => for_loader.push(DynamicRelocation {
                    symbol_index: tables.index_of(symbol),
                    place,
                    r_type: kind.r_type(),
                    addend: addend as u64,
                }),
            }
        }
        for_loader.sort_unstable();
        Ok(for_loader.iter().map(DynamicRelocation::record).collect())
    }
}

/// Gives each symbol that is reached through the table a slot there, and refers to that instead.
fn add_global_offset_table(contents: &mut Contents) -> Result<()> {
    let relocations = contents.sections.iter().flat_map(|section| &section.relocations);
    let through_table =
        relocations.filter(|relocation| distance_to_slot(relocation.kind).is_some());
    let mut symbols: Vec<_> = through_table.map(|relocation| relocation.symbol).collect();
    if symbols.is_empty() {
        return Ok(());
    }
    symbols.sort_by_key(|&id| (contents.symbols[id].is_local(), contents.symbols[id].rank));
    symbols.dedup();
    let mut slots = HashMap::default();
    for symbol in symbols {
        slots.insert(symbol, add_slot(contents, symbol)?);
    }
    for relocation in contents.sections.iter_mut().flat_map(|section| &mut section.relocations) {
        if let Some(kind) = distance_to_slot(relocation.kind) {
            *relocation = Relocation { kind, symbol: slots[&relocation.symbol], ..*relocation };
        }
    }
    Ok(())
}

/// What `kind` is once it names the slot, if it is one that goes through the table.
fn distance_to_slot(kind: RelocationKind) -> Option<RelocationKind> {
    match kind {
        GotPcRel => Some(Rel32),
        GotPcRel32Lo => Some(Rel32Lo),
        GotPcRel32Hi => Some(Rel32Hi),
        _ => None,
    }
}

/// Returns the label of a new slot for the address of `symbol`.
fn add_slot(contents: &mut Contents, symbol: SymbolId) -> Result<SymbolId> {
    let table = contents.section(GOT);
    contents.align(table, GOT_SLOT.len() as u64, None)?;
    let offset = contents.append(table, &GOT_SLOT)?;
    let section = &mut contents.sections[table];
    section.flags = elf::SHF_ALLOC | elf::SHF_WRITE;
    section.relocations.push(Relocation { offset, kind: Abs64, symbol, addend: 0 });
    Ok(contents.unnamed_symbol(Place::In(table, offset)))
}

impl DynamicRelocation {
    fn record(&self) -> Rela64<LE> {
        Rela64 {
            r_offset: self.place.into(),
            r_info: Rela64::r_info(LE, false, self.symbol_index, self.r_type),
            r_addend: (self.addend as i64).into(),
        }
    }
}

pub fn address_of(place: Place, placements: &[Placement]) -> u64 {
    match place {
        Place::In(section, offset) => placements[section].address.wrapping_add(offset),
        Place::Absolute(value) => value as u64,
        Place::Undefined | Place::Lds { .. } | Place::Common { .. } => 0,
    }
}

/// What the bytes at `place` hold, to refer to `target`. `None` for a branch that cannot reach it.
fn field_value(kind: RelocationKind, target: u64, place: u64) -> Option<u64> {
    const BRANCH_SIZE: i64 = 4;
    let distance = target.wrapping_sub(place);
    Some(match kind {
        Rel16 => {
            let words = (distance as i64).wrapping_sub(BRANCH_SIZE) / BRANCH_SIZE;
            i16::try_from(words).ok()? as u64
        }
        Rel32 | Rel32Lo | Rel64 => distance,
        Rel32Hi => distance >> 32,
        Abs32Hi => target >> 32,
        _ => target,
    })
}
