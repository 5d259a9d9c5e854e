//! Executable sections, cut at their symbols as `llvm-objdump` cuts them.
//!
//! A function starts at the same places as a [`Function`](super::Function) does. But these ranges
//! leave no byte out, so they also have the padding after it, and any code that no function owns.

use std::ops::Range;

use crate::base::{Result, limits};
use crate::code_object::{CodeObject, FunctionStarts};
use crate::format::elf::Symbol;

/// The symbols of a code object's executable sections, by section and address.
pub(crate) struct CodeSymbols<'a> {
    symbols: Vec<Symbol<'a>>,
    starts: FunctionStarts,
}

/// The code from one address that has symbols to the next.
pub(crate) struct SymbolRange<'s, 'a> {
    /// In the section.
    pub bytes: Range<usize>,
    /// Those at the start. Only the first range of a section may have none.
    pub symbols: &'s [Symbol<'a>],
    /// If not, the symbols are labels within one.
    starts_function: bool,
}

impl<'a> CodeSymbols<'a> {
    /// `symbols` are all of `object`'s.
    pub fn new(object: &CodeObject<'a>, mut symbols: Vec<Symbol<'a>>) -> Result<Self> {
        symbols.retain(|symbol| object.is_in_code(symbol));
        symbols.sort_by_key(|symbol| (section_index(symbol), symbol.value));

        let mut name_bytes = 0;
        for symbol in &symbols {
            name_bytes += symbol.name().len() as u64;
            limits::CODE_NAMES.check(name_bytes)?;
        }
        Ok(Self { starts: FunctionStarts::new(&symbols), symbols })
    }

    /// Cuts the section with this index, which has `size` bytes. A symbol at its start has the
    /// value `base`.
    pub fn ranges(&self, section: usize, base: u64, size: usize) -> Vec<SymbolRange<'_, 'a>> {
        let mut ranges = Vec::new();
        let mut open = SymbolRange { bytes: 0..size, symbols: &[], starts_function: false };
        for symbols in self.in_section(section).chunk_by(|a, b| a.value == b.value) {
            let Some(offset) = symbols[0].value.checked_sub(base) else { continue };
            if offset >= size as u64 || symbols.iter().all(|symbol| symbol.name().is_empty()) {
                continue;
            }
            let start = offset as usize;
            if start > 0 {
                open.bytes.end = start;
                ranges.push(open);
            }
            let starts_function = self.starts.contains(&symbols[0]);
            open = SymbolRange { bytes: start..size, symbols, starts_function };
        }
        ranges.push(open);
        ranges
    }

    fn in_section(&self, section: usize) -> &[Symbol<'a>] {
        let start = self.symbols.partition_point(|symbol| section_index(symbol) < Some(section));
        let end = self.symbols.partition_point(|symbol| section_index(symbol) <= Some(section));
        &self.symbols[start..end]
    }
}

/// Each function's `ranges`: its entry, then the labels up to the next function.
pub(crate) fn by_function<'r, 's, 'a>(
    ranges: &'r [SymbolRange<'s, 'a>],
) -> impl Iterator<Item = &'r [SymbolRange<'s, 'a>]> {
    ranges.chunk_by(|_, next| !next.starts_function)
}

impl<'a> SymbolRange<'_, 'a> {
    /// The name of the function that starts here: of several, the last in the alphabet.
    pub fn function_name(&self) -> Option<&'a [u8]> {
        let entry = self
            .symbols
            .iter()
            .max_by_key(|symbol| (FunctionStarts::may_name(symbol), symbol.name()))?;
        Some(entry.name())
    }
}

fn section_index(symbol: &Symbol) -> Option<usize> {
    symbol.section.index().map(usize::from)
}
