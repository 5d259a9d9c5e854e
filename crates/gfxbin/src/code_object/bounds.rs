//! Where a function starts and ends.

use std::cell::OnceCell;

use object::elf::{STB_LOCAL, STT_FUNC, STT_NOTYPE};

use super::descriptor::KernelCode;
use super::{CodeObject, SymbolPlace};
use crate::base::Span;
use crate::format::elf::Symbol;

/// The hardware starts a kernel only at a multiple of this.
const KERNEL_ALIGNMENT: u64 = 256;

/// Where a kernel's instructions are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    /// The address of the first one; in a relocatable object, its offset in the section.
    pub address: u64,
    /// Their bytes in the code object.
    pub span: Span,
}

/// Gives a function the size of its symbol or, if that has none, the room up to the next function.
pub(crate) struct FunctionBounds<'o, 'a> {
    object: &'o CodeObject<'a>,
    /// The symbols in executable sections but for local labels, by address, the largest first.
    symbols: Vec<Symbol<'a>>,
    /// Made on demand: compilers give every function a size.
    starts: OnceCell<FunctionStarts>,
}

/// The places at which functions start, in order. Every other symbol in code is a label.
pub(crate) struct FunctionStarts(Vec<SymbolPlace>);

impl FunctionStarts {
    /// `symbols` are those in executable sections.
    pub fn new(symbols: &[Symbol]) -> Self {
        let mut candidates = Vec::from_iter(symbols.iter().filter(|symbol| Self::may_name(symbol)));
        candidates.sort_unstable_by_key(|symbol| {
            (SymbolPlace::of(symbol), !is_typed(symbol), !symbol.size)
        });
        candidates.dedup_by_key(|symbol| SymbolPlace::of(symbol));

        let mut starts = Vec::with_capacity(candidates.len());
        let mut open: Option<&Symbol> = None;
        for symbol in candidates {
            if !open.is_some_and(|function| is_label_in(symbol, function)) {
                starts.push(SymbolPlace::of(symbol));
                open = Some(symbol);
            }
        }
        Self(starts)
    }

    /// Hand-written functions may have no type, but they are not local as labels are.
    pub fn may_name(symbol: &Symbol) -> bool {
        is_typed(symbol) || symbol.binding != STB_LOCAL
    }

    /// Whether a function starts where `symbol` is.
    pub fn contains(&self, symbol: &Symbol) -> bool {
        self.0.binary_search(&SymbolPlace::of(symbol)).is_ok()
    }

    /// The value of the next start in the section.
    fn after(&self, symbol: &Symbol) -> Option<u64> {
        let place = SymbolPlace::of(symbol);
        let next = self.0.get(self.0.partition_point(|start| *start <= place))?;
        (next.section == place.section).then_some(next.value)
    }
}

fn is_typed(symbol: &Symbol) -> bool {
    symbol.kind == STT_FUNC || KernelCode::is_at(symbol)
}

/// Those of `symbols`, which are by address, that are at `address`.
pub(super) fn symbols_at<'s, 'a>(symbols: &'s [Symbol<'a>], address: u64) -> &'s [Symbol<'a>] {
    let rest = &symbols[symbols.partition_point(|symbol| symbol.value < address)..];
    &rest[..rest.partition_point(|symbol| symbol.value == address)]
}

pub(super) fn is_local_label(symbol: &Symbol) -> bool {
    symbol.size == 0 && !FunctionStarts::may_name(symbol)
}

/// Whether a global symbol only marks a place in the function before it.
fn is_label_in(symbol: &Symbol, function: &Symbol) -> bool {
    let is_within = match function.size {
        0 => is_typed(function) && !symbol.value.is_multiple_of(KERNEL_ALIGNMENT),
        size => symbol.value.wrapping_sub(function.value) < size,
    };
    symbol.kind == STT_NOTYPE && symbol.section == function.section && is_within
}

impl<'o, 'a> FunctionBounds<'o, 'a> {
    /// `symbols` are all of `object`'s.
    pub fn new(object: &'o CodeObject<'a>, mut symbols: Vec<Symbol<'a>>) -> Self {
        // Hand-written code and older compilers have fifty labels for each function.
        symbols.retain(|symbol| !is_local_label(symbol) && object.is_in_code(symbol));
        symbols.sort_unstable_by_key(|symbol| (symbol.value, std::cmp::Reverse(symbol.size)));
        Self { object, symbols, starts: OnceCell::new() }
    }

    /// The symbols in executable sections but for local labels, by address.
    pub(super) fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    pub fn starts(&self) -> &FunctionStarts {
        self.starts.get_or_init(|| FunctionStarts::new(&self.symbols))
    }

    pub(super) fn of(&self, function: &Symbol) -> Option<Code> {
        let size = if function.size > 0 { function.size } else { self.room_after(function)? };
        let span = Span::new(self.object.offset_of(function)?, size);
        Some(Code { address: function.value, span })
    }

    /// The function's bytes, if they are in the file. It is empty if it has neither size nor room.
    pub fn bytes_of(&self, function: &Symbol) -> Option<&'a [u8]> {
        let stated = Span::new(self.object.offset_of(function)?, function.size);
        let bytes = self.of(function).and_then(|code| self.object.bytes_in(code.span));
        bytes.or_else(|| self.object.bytes_in(stated))
    }

    /// Hand-written kernels often have no `.size`; they run to the next function. If one with a
    /// size starts at the same place, this one is really empty.
    fn room_after(&self, function: &Symbol) -> Option<u64> {
        let section = self.object.section_of(function)?;
        let mut sized_here =
            symbols_at(&self.symbols, function.value).iter().take_while(|other| other.size > 0);
        if sized_here.any(|other| other.kind == function.kind && other.section == function.section)
        {
            return Some(0);
        }
        let section_end = self.object.symbol_base(section).saturating_add(section.span.size);
        let end = self.starts().after(function).unwrap_or(section_end);
        end.checked_sub(function.value)
    }
}
