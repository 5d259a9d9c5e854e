//! The symbols that a source has, and how it spells them.
//!
//! A name is written only if it is a plain word that no other symbol has. Any other symbol goes by
//! a label that is made up, and its name stands in a string. So no name can become a statement.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use gfxbin_isa::Encoder;
use object::elf;

use super::code::is_operand;
use super::sections::{Place, Sections};
use super::unsupported;
use crate::base::Result;
use crate::code_object::symbols::SHN_AMDGPU_LDS;
use crate::format::elf::Symbol;

/// No register and no keyword of an instruction is longer.
const LONGEST_KEYWORD: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    At(Place),
    Absolute,
    Undefined,
    Common,
    Lds,
    /// It only names a group of sections.
    Signature,
}

pub struct KeptSymbol<'a> {
    pub record: Symbol<'a>,
    pub name: &'a str,
    pub home: Home,
    /// What the source calls it.
    pub spelling: Cow<'a, str>,
    /// The part of it that an `.amdhsa_kernel` block states.
    pub implied: Implied,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Implied {
    Nothing,
    Visibility,
    Everything,
}

impl KeptSymbol<'_> {
    pub fn place(&self) -> Option<Place> {
        if let Home::At(place) = self.home { Some(place) } else { None }
    }

    pub fn is_local(&self) -> bool {
        self.record.binding == elf::STB_LOCAL
    }

    pub fn is_renamed(&self) -> bool {
        matches!(self.spelling, Cow::Owned(_))
    }
}

/// The symbols that may stand for a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A global one would ask for a relocation, or change what one means.
    Local,
    Any,
}

pub struct Symbols<'a> {
    pub list: Vec<KeptSymbol<'a>>,
    /// For each symbol of the file, its index in `list`.
    kept: Vec<Option<usize>>,
    /// A local one, if the place has one.
    by_place: HashMap<Place, usize>,
}

impl<'a> Symbols<'a> {
    pub fn new(
        table: &[Symbol<'a>],
        sections: &Sections,
        encoder: Option<Encoder>,
    ) -> Result<Self> {
        let groups = sections.list.iter().filter_map(|section| section.group);
        let signatures: HashSet<usize> = groups.map(|group| group.signature).collect();
        let mut list = Vec::new();
        let mut kept = vec![None; table.len()];
        for (index, record) in table.iter().enumerate() {
            let signature = signatures.contains(&index).then_some(Home::Signature);
            let Some(home) = home_of(record, sections)?.or(signature) else { continue };
            let name = str::from_utf8(record.name()).ok().filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| refusal(record, "the name"))?;
            kept[index] = Some(list.len());
            let spelling = name.into();
            list.push(KeptSymbol {
                record: *record,
                name,
                home,
                spelling,
                implied: Implied::Nothing,
            });
        }

        // Global symbols come last in a table, and have the better right to a name.
        let mut taken = HashSet::from_iter(sections.list.iter().map(|section| section.name));
        let mut by_place = HashMap::default();
        for (index, symbol) in list.iter_mut().enumerate().rev() {
            if !is_plain_word(symbol.name, encoder) || !taken.insert(symbol.name) {
                symbol.spelling = format!(".Lsymbol{index}").into();
            }
            by_place.extend(symbol.place().map(|place| (place, index)));
        }
        Ok(Self { list, kept, by_place })
    }

    /// The symbol with this index in the file, if it is kept.
    pub fn of_index(&self, index: usize) -> Option<&KeptSymbol<'a>> {
        Some(&self.list[(*self.kept.get(index)?)?])
    }

    pub fn at(&self, place: Place, scope: Scope) -> Option<&KeptSymbol<'a>> {
        let symbol = &self.list[*self.by_place.get(&place)?];
        (scope == Scope::Any || symbol.is_local()).then_some(symbol)
    }
}

/// `None` for what says nothing of the program, or is the linker's own, as `_DYNAMIC` is.
fn home_of(symbol: &Symbol, sections: &Sections) -> Result<Option<Home>> {
    match symbol.kind {
        elf::STT_SECTION | elf::STT_FILE => return Ok(None),
        _ if symbol.name().is_empty() => return Ok(None),
        elf::STT_NOTYPE | elf::STT_OBJECT | elf::STT_FUNC => {}
        _ => return Err(refusal(symbol, "the type")),
    }
    if !matches!(symbol.binding, elf::STB_LOCAL | elf::STB_GLOBAL | elf::STB_WEAK) {
        return Err(refusal(symbol, "the binding"));
    }
    let is_local = symbol.binding == elf::STB_LOCAL;
    let is_alignment = symbol.value.is_power_of_two() && !is_local && !sections.is_linked;
    let section = symbol.section.index().and_then(|index| sections.of_index(index.into()));
    Ok(Some(match (symbol.section, section) {
        (elf::SHN_ABS, _) => Home::Absolute,
        (elf::SHN_UNDEF, _) if !is_local => Home::Undefined,
        (elf::SHN_COMMON, _) if is_alignment => Home::Common,
        (SHN_AMDGPU_LDS, _) if symbol.value.is_power_of_two() && !is_local => Home::Lds,
        (_, Some(section)) => {
            let kept = &sections.list[section];
            let base = if sections.is_linked { kept.header.address } else { 0 };
            match symbol.value.checked_sub(base).filter(|&offset| offset <= kept.size()) {
                Some(offset) => Home::At(Place { section, offset }),
                None if is_local => return Ok(None),
                None => return Err(refusal(symbol, "the value")),
            }
        }
        _ if is_local => return Ok(None),
        _ => return Err(refusal(symbol, "the section")),
    }))
}

fn refusal(symbol: &Symbol, what: &str) -> crate::base::Error {
    unsupported(format_args!("{what} of symbol `{}`", symbol.name().escape_ascii()))
}

fn is_plain_word(name: &str, encoder: Option<Encoder>) -> bool {
    // No early exit, so that it is vectorised: names run to kilobytes.
    let has_plain_bytes = name.bytes().fold(true, |all, byte| {
        all & (byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'.') | (byte == b'$'))
    });
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_free = |encoder: Encoder| {
        is_operand(&encoder, name) && encoder.predefined_symbols().all(|(taken, _)| taken != name)
    };
    has_plain_bytes && starts_well && (name.len() > LONGEST_KEYWORD || encoder.is_none_or(is_free))
}
