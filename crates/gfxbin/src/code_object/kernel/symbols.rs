//! Finding a kernel's descriptor and instructions through the symbols.

use std::cell::OnceCell;

use foldhash::HashMap;
use object::elf::STT_OBJECT;

use crate::base::{Result, Span};
use crate::code_object::bounds::{is_local_label, symbols_at};
use crate::code_object::descriptor::{Descriptor, KernelCode};
use crate::code_object::{Code, CodeObject, FunctionBounds};
use crate::format::elf::Symbol;
use crate::io::cursor::Cursor;
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;

/// The symbols of one code object, arranged for looking up each of its kernels.
pub(super) struct SymbolIndex<'o, 'a> {
    object: &'o CodeObject<'a>,
    /// Data symbols by name; the descriptors are among them.
    data: HashMap<&'a [u8], Symbol<'a>>,
    bounds: FunctionBounds<'o, 'a>,
    /// Made on demand: names run to kilobytes, and a linked object does not need these.
    code_by_name: OnceCell<HashMap<&'a [u8], Symbol<'a>>>,
    /// Made on demand too: the local labels in code, by address.
    labels: OnceCell<Vec<Symbol<'a>>>,
}

impl<'o, 'a> SymbolIndex<'o, 'a> {
    pub fn new(object: &'o CodeObject<'a>) -> Result<Self> {
        let symbols = object.symbols()?;
        let data = symbols
            .iter()
            .filter(|symbol| symbol.kind == STT_OBJECT || KernelCode::is_at(symbol))
            .map(|symbol| (symbol.name(), *symbol))
            .collect();
        let bounds = FunctionBounds::new(object, symbols);
        Ok(Self { object, data, bounds, code_by_name: OnceCell::new(), labels: OnceCell::new() })
    }

    pub fn descriptor(&self, name: &[u8]) -> Option<Symbol<'a>> {
        self.data.get(name).copied()
    }

    /// The descriptors of code object v3 and later that are defined here, in no order.
    pub fn descriptors(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.data
            .iter()
            .filter(|(name, _)| name.ends_with(DESCRIPTOR_SUFFIX.as_bytes()))
            .map(|(_, symbol)| symbol)
            .filter(|symbol| self.object.section_of(symbol).is_some())
    }

    /// The kernels of code object v2 and earlier, in address order.
    pub fn kernel_code_symbols(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.bounds.symbols().iter().filter(|symbol| KernelCode::is_at(symbol))
    }

    /// The instructions that `descriptor` leads to or, failing that, the function called `name`.
    pub fn code(&self, descriptor: Option<&Symbol>, name: &[u8]) -> Option<Code> {
        let entries = match descriptor {
            Some(header) if KernelCode::is_at(header) => return self.code_after_header(header),
            Some(descriptor) => self.entries_of(descriptor),
            None => &[],
        };
        let function = match entries {
            [] => self.function_named(name)?,
            // A kernel with no instructions has the address of the next one.
            [largest, .., smallest] if smallest.size == 0 && largest.name() != name => {
                let own = self.function_named(name);
                own.filter(|own| own.value == largest.value).unwrap_or(largest)
            }
            [first, ..] => first,
        };
        self.bounds.of(function)
    }

    /// In code object v2, one symbol covers the `amd_kernel_code_t` and the instructions.
    fn code_after_header(&self, header: &Symbol) -> Option<Code> {
        let skipped = self.entry_offset(header)?;
        let whole = self.bounds.of(header)?;
        Some(Code {
            address: whole.address.checked_add(skipped)?,
            span: Span::between(whole.span.offset.checked_add(skipped)?, whole.span.end()),
        })
    }

    fn function_named(&self, name: &[u8]) -> Option<&Symbol<'a>> {
        let by_name = self.code_by_name.get_or_init(|| {
            let all = self.labels().iter().chain(self.bounds.symbols());
            all.map(|symbol| (symbol.name(), *symbol)).collect()
        });
        by_name.get(name)
    }

    /// The symbols at the address that `descriptor` leads to, which only the linker fills in.
    fn entries_of(&self, descriptor: &Symbol) -> &[Symbol<'a>] {
        let distance = self.entry_offset(descriptor).filter(|_| self.object.is_linked());
        let Some(distance) = distance else { return &[] };
        let entry = descriptor.value.wrapping_add(distance);
        match symbols_at(self.bounds.symbols(), entry) {
            [] => symbols_at(self.labels(), entry),
            functions => functions,
        }
    }

    fn labels(&self) -> &[Symbol<'a>] {
        self.labels.get_or_init(|| {
            // They have been read once.
            let mut labels = self.object.symbols().unwrap_or_default();
            labels.retain(|symbol| is_local_label(symbol) && self.object.is_in_code(symbol));
            labels.sort_unstable_by_key(|label| label.value);
            labels
        })
    }

    /// `kernel_code_entry_byte_offset`: the distance from a descriptor to the first instruction.
    fn entry_offset(&self, descriptor: &Symbol) -> Option<u64> {
        let start = self.object.offset_of(descriptor)?;
        let field = start.checked_add(Descriptor::ENTRY_OFFSET.start as u64)?;
        Cursor::at(self.object.elf.data, field, "a descriptor").u64().ok()
    }
}
