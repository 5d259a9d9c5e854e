//! Symbols, and where they point.

use object::elf::{ET_REL, SHT_DYNSYM, SHT_SYMTAB, STT_SECTION, SectionType, SymbolSection};

use super::{CodeObject, segments};
use crate::base::Result;
use crate::format::elf::{Section, Symbol};

pub(crate) const SHN_AMDGPU_LDS: SymbolSection = SymbolSection(0xff00);

/// Where a symbol points, which its aliases share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolPlace {
    pub section: u16,
    pub value: u64,
}

impl SymbolPlace {
    pub fn of(symbol: &Symbol) -> Self {
        Self { section: symbol.section.0, value: symbol.value }
    }
}

/// A variable in the local data share, to which the linker has yet to give a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LdsVariable<'a> {
    /// The symbol's name.
    pub name: &'a [u8],
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u64,
}

impl<'a> CodeObject<'a> {
    /// The full symbol table or, in a stripped object, the dynamic one.
    #[doc(hidden)]
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>> {
        let table = self.section_of_type(SHT_SYMTAB).or_else(|| self.section_of_type(SHT_DYNSYM));
        let Some(table) = table else { return Ok(Vec::new()) };
        let mut symbols = self.elf.symbols(table, &self.sections)?;
        if !super::has_section_headers(&self.elf) {
            segments::assign_sections(&mut symbols, &self.sections);
        }
        Ok(symbols)
    }

    /// The symbols in `SHN_AMDGPU_LDS`.
    #[doc(hidden)]
    pub fn lds_variables(&self) -> Result<Vec<LdsVariable<'a>>> {
        let mut variables = Vec::new();
        for symbol in self.symbols()? {
            if symbol.section == SHN_AMDGPU_LDS {
                // As for a common symbol, `st_value` is the alignment.
                let align = symbol.value;
                variables.push(LdsVariable { name: symbol.name(), size: symbol.size, align });
            }
        }
        Ok(variables)
    }

    /// The offset in the code object that `symbol` points at.
    #[doc(hidden)]
    pub fn offset_of(&self, symbol: &Symbol) -> Option<u64> {
        let section = self.section_of(symbol)?;
        let offset_in_section = symbol.value.checked_sub(self.symbol_base(section))?;
        section.span.offset.checked_add(offset_in_section)
    }

    /// The section in which `symbol` is defined.
    pub(crate) fn section_of(&self, symbol: &Symbol) -> Option<&Section<'a>> {
        self.sections.get(usize::from(symbol.section.index()?))
    }

    /// The `st_value` of a symbol at the start of `section`.
    pub(crate) fn symbol_base(&self, section: &Section) -> u64 {
        if self.is_linked() { section.address } else { 0 }
    }

    /// Whether `symbol` names a place in an executable section.
    pub(crate) fn is_in_code(&self, symbol: &Symbol) -> bool {
        symbol.kind != STT_SECTION && self.section_of(symbol).is_some_and(Section::is_executable)
    }

    /// Whether symbols have addresses. In a relocatable object, they have offsets in sections.
    pub(crate) fn is_linked(&self) -> bool {
        self.elf.header.kind != ET_REL
    }

    fn section_of_type(&self, kind: SectionType) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.kind == kind)
    }
}
