//! A listing's sections, functions and symbols. They borrow nothing, so that threads can share them.

use std::ops::Range;

use gfxbin_isa::{Decoder, Instruction, Processor};
use object::elf::{STT_NOTYPE, STT_OBJECT};

use crate::base::Result;
use crate::base::text::{escaped_name, lossy_utf8};
use crate::code::symbol_ranges::{CodeSymbols, SymbolRange, by_function};
use crate::code::wave_size::WaveSizes;
use crate::code_object::CodeObject;
use crate::code_object::descriptor::KernelCode;
use crate::format::elf::Symbol;
use crate::image::KernelFilter;

#[derive(Default)]
pub(super) struct Layout {
    pub sections: Vec<ListedSection>,
    /// Those that the filter keeps.
    pub functions: Vec<ListedFunction>,
}

pub(super) struct ListedSection {
    pub name: String,
    pub address: u64,
    /// Where the line table has its start.
    pub place: u64,
    /// In the code object.
    pub bytes: Range<usize>,
    /// They cover the section, in order.
    pub symbols: Vec<ListedSymbol>,
}

/// A symbol, with the code up to the next.
pub(super) struct ListedSymbol {
    pub name: String,
    /// The name of a symbol with no type, which branches print in the place of their distance.
    pub label: Option<String>,
    /// In the section.
    pub bytes: Range<usize>,
    /// The size of a code object v2 header at the start, or 0.
    pub header_size: usize,
    is_data: bool,
}

/// A kernel or a device function, with the labels and the padding that follow it.
pub(super) struct ListedFunction {
    pub name: String,
    /// An index in [`Layout::sections`].
    pub section: usize,
    /// Indices in [`ListedSection::symbols`].
    pub symbols: Range<usize>,
    pub decoder: Option<Decoder>,
}

impl Layout {
    pub fn read<'a>(
        object: &CodeObject<'a>,
        gpu: Option<&'static Processor>,
        kernels: &KernelFilter,
    ) -> Result<Self> {
        let symbols = object.symbols()?;
        let wave_sizes = gpu.map(|gpu| WaveSizes::new(object, &symbols, gpu));
        let symbols = CodeSymbols::new(object, symbols)?;

        let mut layout = Self::default();
        for (index, section) in object.sections().iter().enumerate() {
            if !section.is_executable() || !section.has_contents() {
                continue;
            }
            let name = escaped_name(section.name);
            let offset = section.span.offset as usize;
            let size = object.elf().contents(section)?.len();
            let ranges = symbols.ranges(index, object.symbol_base(section), size);
            layout.add_functions(&ranges, &name, kernels, wave_sizes.as_ref());
            layout.sections.push(ListedSection {
                symbols: ranges.iter().map(|range| ListedSymbol::new(range, &name)).collect(),
                name,
                address: section.address,
                place: object.place_of(section.address, section.span.offset),
                bytes: offset..offset + size,
            });
        }
        Ok(layout)
    }

    /// Adds the kept functions of the next section.
    fn add_functions(
        &mut self,
        ranges: &[SymbolRange],
        section_name: &str,
        kernels: &KernelFilter,
        wave_sizes: Option<&WaveSizes>,
    ) {
        let mut first = 0;
        for function in by_function(ranges) {
            let entry = &function[0];
            if is_kept(entry.symbols, kernels) {
                let name = entry.function_name();
                self.functions.push(ListedFunction {
                    name: name.map_or_else(|| section_name.to_owned(), escaped_name),
                    section: self.sections.len(),
                    symbols: first..first + function.len(),
                    decoder: wave_sizes.and_then(|sizes| sizes.decoder(entry.symbols)),
                });
            }
            first += function.len();
        }
    }

    /// The indices of the functions, in runs of about `size` bytes.
    pub fn batches(&self, size: usize) -> Vec<Range<usize>> {
        let mut batches = Vec::new();
        let mut start = 0;
        let mut filled = 0;
        for (index, function) in self.functions.iter().enumerate() {
            filled += self.sections[function.section].bytes_of(function).len();
            let end = index + 1;
            if filled >= size || end == self.functions.len() {
                batches.push(start..end);
                start = end;
                filled = 0;
            }
        }
        batches
    }
}

fn is_kept(aliases: &[Symbol], kernels: &KernelFilter) -> bool {
    kernels.texts().is_empty()
        || aliases.iter().any(|symbol| kernels.matches(&lossy_utf8(symbol.name())))
}

impl ListedSection {
    /// Where `function` is in this section.
    pub fn bytes_of(&self, function: &ListedFunction) -> Range<usize> {
        let first = &self.symbols[function.symbols.start];
        let last = &self.symbols[function.symbols.end - 1];
        first.bytes.start..last.bytes.end
    }

    /// The last symbol at or before `offset`.
    pub fn symbol_at(&self, offset: usize) -> &ListedSymbol {
        let count = self.symbols.partition_point(|symbol| symbol.bytes.start <= offset);
        &self.symbols[count.saturating_sub(1)]
    }

    /// The offset that the instruction at `offset` branches to, if it stays within this section.
    #[inline]
    pub fn branch_target(&self, instruction: &Instruction, offset: usize) -> Option<usize> {
        let target = usize::try_from(instruction.branch_target(offset as u64)?).ok()?;
        (target <= self.bytes.len()).then_some(target)
    }
}

impl ListedSymbol {
    /// Of several symbols LLVM shows the last in the alphabet, and branches to the first.
    fn new(range: &SymbolRange, section_name: &str) -> Self {
        let last = range.symbols.iter().max_by_key(|symbol| symbol.name());
        let untyped = range.symbols.iter().filter(|symbol| symbol.kind == STT_NOTYPE);
        let label = untyped.map(Symbol::name).filter(|name| !name.is_empty()).min();
        let has_header = range.symbols.iter().any(KernelCode::is_at);
        Self {
            name: last.map_or_else(|| section_name.to_owned(), |last| escaped_name(last.name())),
            label: label.map(escaped_name),
            bytes: range.bytes.clone(),
            header_size: if has_header { range.bytes.len().min(KernelCode::SIZE) } else { 0 },
            is_data: last.is_some_and(|symbol| symbol.kind == STT_OBJECT),
        }
    }

    /// Its bytes after any header.
    pub fn code(&self) -> Range<usize> {
        self.bytes.start + self.header_size..self.bytes.end
    }

    /// That of its `function`, unless it is data.
    #[inline]
    pub fn decoder(&self, function: &ListedFunction) -> Option<Decoder> {
        function.decoder.filter(|_| !self.is_data)
    }
}
