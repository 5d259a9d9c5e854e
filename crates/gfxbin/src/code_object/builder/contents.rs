//! What an object holds before it is laid out: sections, symbols and relocations.

use std::sync::Arc;

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, NoteHeader64, SymbolBind, SymbolType, SymbolVisibility};

use super::section::Group;
pub(crate) use super::section::{EH_FRAME, InputSection, Qualifiers, StandardSection};
use crate::base::{Error, Result, limits};
use crate::code_object::notes::NoteKind;

/// How a symbol's address is put into some bytes. The values are those of `R_AMDGPU_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationKind {
    /// Sets no bytes. It only makes a linker keep the symbol.
    None = 0,
    /// The low half of the address.
    Abs32Lo = 1,
    /// The high half of the address.
    Abs32Hi = 2,
    /// The address, in eight bytes.
    Abs64 = 3,
    /// The distance from these bytes, in four.
    Rel32 = 4,
    /// The distance from these bytes, in eight.
    Rel64 = 5,
    /// The address, in four bytes.
    Abs32 = 6,
    /// The distance to the symbol's slot in the global offset table.
    GotPcRel = 7,
    /// The low half of that distance.
    GotPcRel32Lo = 8,
    /// The high half of that distance.
    GotPcRel32Hi = 9,
    /// The low half of the distance from these bytes.
    Rel32Lo = 10,
    /// The high half of the distance from these bytes.
    Rel32Hi = 11,
    /// A branch's distance from the next instruction, in words.
    Rel16 = 14,
}

impl RelocationKind {
    /// The kind of an `R_AMDGPU_*` that names a symbol.
    pub(crate) fn of(r_type: u32) -> Option<Self> {
        use RelocationKind::*;
        let absolute = [None, Abs32Lo, Abs32Hi, Abs64, Abs32];
        let relative =
            [Rel16, Rel32, Rel32Lo, Rel32Hi, Rel64, GotPcRel, GotPcRel32Lo, GotPcRel32Hi];
        absolute.into_iter().chain(relative).find(|&kind| kind as u32 == r_type)
    }

    /// The bytes that it fills.
    pub fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Rel16 => 2,
            Self::Abs64 | Self::Rel64 => 8,
            _ => 4,
        }
    }

    pub(super) fn r_type(self) -> elf::RelocationType {
        elf::RelocationType(self as u32)
    }
}

/// An index in [`Contents::sections`].
pub(crate) type SectionId = usize;
/// An index in [`Contents::symbols`].
pub(crate) type SymbolId = usize;

const NOTE_ALIGN: u64 = 4;
const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Undefined,
    Absolute(i64),
    /// An offset in a section.
    In(SectionId, u64),
    /// A variable in local data share, which a later link or the driver places.
    Lds {
        align: u64,
    },
    /// A variable that a link places in `.bss`, unless another object defines it.
    Common {
        align: u64,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct InputSymbol {
    pub name: Arc<str>,
    pub place: Place,
    /// `None` until it is stated.
    pub binding: Option<SymbolBind>,
    pub visibility: SymbolVisibility,
    pub kind: SymbolType,
    pub size: u64,
    /// Whether it stays out of the symbol table unless it is made global.
    pub is_temporary: bool,
    /// Whether a shared object may leave it undefined, for the loader to find.
    pub is_imported: bool,
    /// Its turn in the symbol table.
    pub rank: u64,
}

impl InputSymbol {
    pub fn binding(&self) -> SymbolBind {
        let is_defined = matches!(self.place, Place::Absolute(_) | Place::In(..));
        self.binding.unwrap_or(if is_defined { elf::STB_LOCAL } else { elf::STB_GLOBAL })
    }

    pub fn is_local(&self) -> bool {
        self.binding() == elf::STB_LOCAL
    }

    /// Whether it goes into the symbol table.
    pub fn is_listed(&self) -> bool {
        !self.is_temporary || self.binding.is_some_and(|binding| binding != elf::STB_LOCAL)
    }
}

/// Symbols keep the order of their first mention, as in LLVM, since hash chains depend on it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub sections: Vec<InputSection>,
    pub symbols: Vec<InputSymbol>,
    /// The names of the symbols whose addresses matter, if the object is to have that table.
    pub significant_addresses: Option<Vec<String>>,
    /// Pairs of places that a link must give one address.
    pub pins: Vec<[Place; 2]>,
    pub(super) groups: Vec<Group>,
    section_ids: HashMap<SectionKey, SectionId>,
    group_ids: HashMap<SymbolId, SectionId>,
    symbol_ids: HashMap<Arc<str>, SymbolId>,
    last_rank: u64,
    /// The bytes in all sections.
    size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct SectionKey {
    name: String,
    qualifiers: Qualifiers,
}

impl Contents {
    pub fn find_section(&self, name: &str) -> Option<SectionId> {
        self.find_qualified_section(name, Qualifiers::default())
    }

    pub fn find_qualified_section(&self, name: &str, qualifiers: Qualifiers) -> Option<SectionId> {
        self.section_ids.get(&SectionKey { name: name.to_owned(), qualifiers }).copied()
    }

    /// The section of this name, which is added if it is new.
    pub fn section(&mut self, name: &str) -> SectionId {
        self.qualified_section(name, Qualifiers::default())
    }

    /// The same for one of several sections of a name.
    pub fn qualified_section(&mut self, name: &str, qualifiers: Qualifiers) -> SectionId {
        let new = self.sections.len();
        let key = SectionKey { name: name.to_owned(), qualifiers };
        let id = *self.section_ids.entry(key).or_insert(new);
        if id == new {
            self.sections.push(InputSection::new(name, qualifiers));
            // A section's name stands for its start, unless it is taken.
            if let Ok(start) = self.define(name, Place::In(id, 0)) {
                start.is_temporary = true;
            }
        }
        id
    }

    /// The `SHT_GROUP` section of this signature, which is added if it is new.
    pub fn group(&mut self, signature: SymbolId, is_comdat: bool) -> SectionId {
        let new = self.sections.len();
        let id = *self.group_ids.entry(signature).or_insert(new);
        if id == new {
            // Its members follow the flags when the object is written.
            let flags = if is_comdat { elf::GRP_COMDAT.0 } else { 0 };
            self.sections.push(InputSection {
                kind: elf::SHT_GROUP,
                align: size_of_val(&flags) as u64,
                entry_size: size_of_val(&flags) as u64,
                data: flags.to_le_bytes().into(),
                ..InputSection::new(".group", Qualifiers::default())
            });
            self.groups.push(Group { section: id, signature });
        }
        id
    }

    #[inline]
    pub fn end_of(&self, section: SectionId) -> u64 {
        self.sections[section].data.len() as u64
    }

    /// The bytes in all sections.
    #[cfg(feature = "asm")]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Appends `count` copies of `bytes`, and returns where they start.
    pub fn repeat(&mut self, id: SectionId, bytes: &[u8], count: u64) -> Result<u64> {
        let start = self.end_of(id);
        let added = count.saturating_mul(bytes.len() as u64);
        limits::BUILT_SIZE.check(self.size.saturating_add(added))?;
        let InputSection { name, kind, data, .. } = &mut self.sections[id];
        if *kind == elf::SHT_NOBITS && bytes.iter().any(|&byte| byte != 0) {
            return Err(Error::invalid(format_args!("section {name} can hold only zeros")));
        }
        // A few bytes of source can ask for more than the process may have.
        if data.try_reserve(added as usize).is_err() {
            return Err(Error::invalid(format_args!("no memory for {added} more bytes of {name}")));
        }
        match *bytes {
            [] => {}
            [byte] => data.resize((start + added) as usize, byte),
            _ => (0..count).for_each(|_| data.extend_from_slice(bytes)),
        }
        self.size += added;
        Ok(start)
    }

    /// Appends `bytes`, and returns where they start. Every instruction comes through here.
    #[inline]
    pub fn append(&mut self, id: SectionId, bytes: &[u8]) -> Result<u64> {
        let section = &mut self.sections[id];
        let size = self.size + bytes.len() as u64;
        if section.kind == elf::SHT_NOBITS || size > limits::BUILT_SIZE.max {
            return self.repeat(id, bytes, 1);
        }
        let start = section.data.len() as u64;
        section.data.extend_from_slice(bytes);
        self.size = size;
        Ok(start)
    }

    /// Pads with `fill` or, if there is none, with zeros in data and `s_nop` in code.
    pub fn align(&mut self, id: SectionId, align: u64, fill: Option<&[u8]>) -> Result<()> {
        let gap = self.gap(id, align);
        let is_code = self.sections[id].flags.contains(elf::SHF_EXECINSTR);
        let fill = fill.unwrap_or(if is_code { &S_NOP } else { &[0] });
        self.repeat(id, &[0], gap % fill.len() as u64)?;
        self.repeat(id, fill, gap / fill.len() as u64)?;
        Ok(())
    }

    /// Raises a section's alignment, and returns the bytes that its end lacks for that.
    pub fn gap(&mut self, id: SectionId, align: u64) -> u64 {
        self.sections[id].align = self.sections[id].align.max(align);
        self.end_of(id).wrapping_neg() % align
    }

    pub fn find_symbol(&self, name: &str) -> Option<SymbolId> {
        self.symbol_ids.get(name).copied()
    }

    /// The symbol of this name, which is added as undefined if it is new.
    pub fn symbol(&mut self, name: &str) -> SymbolId {
        if let Some(id) = self.find_symbol(name) {
            return id;
        }
        let id = self.unnamed_symbol(Place::Undefined);
        let symbol = &mut self.symbols[id];
        symbol.name = name.into();
        symbol.is_temporary = name.starts_with(".L");
        self.symbol_ids.insert(symbol.name.clone(), id);
        id
    }

    pub fn unnamed_symbol(&mut self, place: Place) -> SymbolId {
        self.last_rank += 1;
        self.symbols.push(InputSymbol {
            name: Arc::default(),
            place,
            binding: None,
            visibility: elf::STV_DEFAULT,
            kind: elf::STT_NOTYPE,
            size: 0,
            is_temporary: true,
            is_imported: false,
            rank: self.last_rank,
        });
        self.symbols.len() - 1
    }

    /// Lists a symbol after all that there are so far.
    #[inline]
    pub fn move_to_end(&mut self, id: SymbolId) {
        self.last_rank += 1;
        self.symbols[id].rank = self.last_rank;
    }

    /// The symbols that go into a symbol table, each at its turn.
    pub(super) fn listed_symbols(&self) -> Vec<SymbolId> {
        let all = 0..self.symbols.len();
        let mut listed: Vec<_> = all.filter(|&id| self.symbols[id].is_listed()).collect();
        listed.sort_by_key(|&id| self.symbols[id].rank);
        listed
    }

    /// Gives a symbol's name to an undefined copy. What referred to it keeps the old value.
    pub fn renew(&mut self, old: SymbolId) -> SymbolId {
        let new = InputSymbol { place: Place::Undefined, ..self.symbols[old].clone() };
        self.symbols[old].is_temporary = true;
        self.symbols[old].binding = None;
        self.symbol_ids.insert(new.name.clone(), self.symbols.len());
        self.symbols.push(new);
        let id = self.symbols.len() - 1;
        self.move_to_end(id);
        id
    }

    /// The symbol of this name, if it has no place yet.
    pub fn undefined_symbol(&mut self, name: &str) -> Result<SymbolId> {
        let id = self.symbol(name);
        if name.is_empty() || name.contains('\0') {
            return Err(Error::invalid("a symbol's name cannot be empty or hold a NUL"));
        }
        if self.symbols[id].place != Place::Undefined {
            return Err(Error::invalid(format_args!("symbol `{name}` is already defined")));
        }
        Ok(id)
    }

    pub fn define(&mut self, name: &str, place: Place) -> Result<&mut InputSymbol> {
        let id = self.undefined_symbol(name)?;
        self.symbols[id].place = place;
        Ok(&mut self.symbols[id])
    }

    /// Appends a record to `.note`.
    pub fn note(&mut self, kind: NoteKind, data: &[u8], is_loaded: bool) -> Result<()> {
        let id = self.section(".note");
        if is_loaded {
            self.sections[id].flags |= elf::SHF_ALLOC;
        }
        let name = [kind.owner, b"\0"].concat();
        let header = NoteHeader64::<LE> {
            n_namesz: (name.len() as u32).into(),
            n_descsz: (data.len() as u32).into(),
            n_type: elf::NoteType(kind.n_type).into(),
        };
        for part in [object::bytes_of(&header), &name, data] {
            self.append(id, part)?;
            self.align(id, NOTE_ALIGN, None)?;
        }
        Ok(())
    }
}
