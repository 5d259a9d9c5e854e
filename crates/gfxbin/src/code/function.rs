//! A kernel's or a device function's code.

use std::borrow::Cow;

use foldhash::HashSet;
use gfxbin_isa::{Decoder, Flow, Instruction, Processor};
use object::elf::{STT_FUNC, STT_NOTYPE};

use super::cursor::{CodeCursor, CodeItem, WORD_SIZE};
use super::wave_size::WaveSizes;
use crate::base::Result;
use crate::base::text::lossy_utf8;
use crate::code_object::{CodeObject, FunctionBounds, FunctionStarts, Kernel, OsAbi};
use crate::format::elf::Symbol;

/// A kernel or a device function.
///
/// It has as many bytes as its symbol says. If the symbol has no size, as is common in
/// hand-written code, it runs up to the next function; a device function then ends before any
/// padding.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// The mangled name.
    pub name: Cow<'a, str>,
    /// The address of its first instruction; in a relocatable object, the offset in its section.
    pub address: u64,
    /// Its instructions, as they are in the file.
    pub bytes: &'a [u8],
    /// Whether the host launches it. If not, other code calls it.
    pub is_kernel: bool,
    /// Whether it is a kernel, and no stage of a graphics pipeline.
    pub(super) is_compute_kernel: bool,
    /// False for a kernel that is given no scratch memory.
    pub(super) may_use_scratch: bool,
    /// Each is false for a kernel whose metadata counts no such spill.
    pub(super) may_spill_vgprs: bool,
    pub(super) may_spill_sgprs: bool,
    /// Where its bytes are in the code object.
    offset: usize,
    /// Its address or, in a relocatable object, its offset: what tells it from other functions.
    pub(super) place: u64,
    pub(super) gpu: Option<&'static Processor>,
    pub(super) wavefront_size: Option<u32>,
}

/// A [`Function`] without its bytes. It borrows nothing, so that tasks can share it.
pub(crate) struct DetachedFunction {
    function: Function<'static>,
    size: usize,
}

impl DetachedFunction {
    pub fn name(&self) -> &str {
        &self.function.name
    }

    /// Where its bytes are in the code object.
    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.function.offset..self.function.offset + self.size
    }

    /// `data` is the code object that it came from.
    pub fn attach<'a>(&'a self, data: &'a [u8]) -> Function<'a> {
        Function { name: Cow::Borrowed(self.name()), bytes: &data[self.bytes()], ..self.function }
    }
}

/// One instruction of a [`Function`].
#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    /// Where it is, counted as [`Function::address`] is.
    pub address: u64,
    /// `None` for a word that is no instruction.
    pub instruction: Option<Instruction>,
}

impl<'a> CodeObject<'a> {
    /// Each function whose code is in the file: the [kernels](Self::kernels) in their order, then
    /// the device functions.
    pub fn functions(&self) -> Result<Vec<Function<'a>>> {
        self.functions_of(&self.kernels()?)
    }

    /// [`Self::functions`], for a caller that has the kernels.
    pub(crate) fn functions_of(&self, kernels: &[Kernel<'a>]) -> Result<Vec<Function<'a>>> {
        let gpu = self.processor();
        let mut functions = Vec::new();
        for kernel in kernels {
            functions.extend(Function::named(kernel.name.clone(), self, kernel, gpu));
        }
        functions.extend(self.device_functions(kernels)?);
        Ok(functions)
    }

    /// The functions at which none of `kernels` starts, in the symbol table's order.
    pub(crate) fn device_functions(&self, kernels: &[Kernel]) -> Result<Vec<Function<'a>>> {
        let kernel_offsets: HashSet<u64> =
            kernels.iter().filter_map(|kernel| Some(kernel.code?.span.offset)).collect();
        let symbols = self.symbols()?;
        let mut entries = Vec::new();
        for symbol in symbols.iter().filter(|symbol| self.may_be_function(symbol)) {
            if self.offset_of(symbol).is_some_and(|offset| !kernel_offsets.contains(&offset)) {
                entries.push(*symbol);
            }
        }
        // Compilers inline nearly everything, so most objects end here.
        if entries.is_empty() {
            return Ok(Vec::new());
        }

        let gpu = self.processor();
        let wavefront_size = gpu.map(|gpu| WaveSizes::new(self, &symbols, gpu).usual());
        let bounds = FunctionBounds::new(self, symbols);
        let mut functions = Vec::new();
        for symbol in entries
            .iter()
            .filter(|symbol| symbol.kind == STT_FUNC || bounds.starts().contains(symbol))
        {
            let Some(bytes) = bounds.bytes_of(symbol) else { continue };
            let offset = self.offset_of(symbol).unwrap_or_default();
            let mut function = Function {
                name: lossy_utf8(symbol.name()),
                address: symbol.value,
                bytes,
                is_kernel: false,
                is_compute_kernel: false,
                may_use_scratch: true,
                may_spill_vgprs: true,
                may_spill_sgprs: true,
                offset: offset as usize,
                place: self.place_of(symbol.value, offset),
                gpu,
                wavefront_size,
            };
            if symbol.size == 0 {
                function.drop_padding();
            }
            functions.push(function);
        }
        Ok(functions)
    }

    fn may_be_function(&self, symbol: &Symbol) -> bool {
        let is_untyped = || {
            symbol.kind == STT_NOTYPE && FunctionStarts::may_name(symbol) && self.is_in_code(symbol)
        };
        symbol.kind == STT_FUNC || is_untyped()
    }
}

impl<'a> Function<'a> {
    /// The code of one of `object`'s kernels, if it is in the file. `gpu` is the object's processor.
    pub(crate) fn of_kernel(
        object: &CodeObject<'a>,
        kernel: &'a Kernel,
        gpu: Option<&'static Processor>,
    ) -> Option<Self> {
        Self::named(Cow::Borrowed(&kernel.name), object, kernel, gpu)
    }

    /// Code that has no name, and starts `offset` bytes into its section.
    pub(crate) fn unnamed(
        bytes: &'a [u8],
        offset: u64,
        is_kernel: bool,
        gpu: &'static Processor,
        wavefront_size: u32,
    ) -> Self {
        Self {
            name: Cow::Borrowed(""),
            address: offset,
            bytes,
            is_kernel,
            is_compute_kernel: is_kernel,
            may_use_scratch: true,
            may_spill_vgprs: true,
            may_spill_sgprs: true,
            offset: 0,
            place: offset,
            gpu: Some(gpu),
            wavefront_size: Some(wavefront_size),
        }
    }

    fn named(
        name: Cow<'a, str>,
        object: &CodeObject<'a>,
        kernel: &Kernel,
        gpu: Option<&'static Processor>,
    ) -> Option<Self> {
        let code = kernel.code?;
        let resources = &kernel.resources;
        let is_compute_kernel = object.os_abi() != OsAbi::Pal;
        Some(Self {
            name,
            address: code.address,
            bytes: object.bytes_in(code.span)?,
            is_kernel: true,
            is_compute_kernel,
            may_use_scratch: resources.scratch != Some(0) || resources.dynamic_stack,
            may_spill_vgprs: !resources.states_spills || resources.vgpr_spills > 0,
            may_spill_sgprs: !resources.states_spills || resources.sgpr_spills > 0,
            offset: code.span.offset as usize,
            place: object.place_of(code.address, code.span.offset),
            gpu,
            wavefront_size: gpu.map(|gpu| object.wavefront_size(kernel, gpu)),
        })
    }

    /// Each instruction in turn. Before gfx8, or for an unknown GPU, no word is decoded.
    pub fn instructions(&self) -> impl Iterator<Item = Decoded> {
        let decoder = self.decoder();
        let whole_words = self.bytes.len() - self.bytes.len() % WORD_SIZE;
        let mut cursor = CodeCursor::new(0..whole_words);
        std::iter::from_fn(move || {
            if cursor.is_at_end() {
                return None;
            }
            let address = self.address.wrapping_add(cursor.offset() as u64);
            let instruction = match cursor.read(self.bytes, |code| decoder.as_ref()?.decode(code)) {
                CodeItem::Instruction(instruction) => Some(instruction),
                CodeItem::Data(_) => None,
            };
            Some(Decoded { address, instruction })
        })
    }

    /// The GPU that it is for, if that is known.
    pub fn processor(&self) -> Option<&'static Processor> {
        self.gpu
    }

    /// The place of an address in this function's section, as relocations and line tables have it.
    pub(crate) fn place_of(&self, address: u64) -> u64 {
        self.place.wrapping_add(address.wrapping_sub(self.address))
    }

    pub(crate) fn detach(self) -> DetachedFunction {
        let name = Cow::Owned(self.name.into_owned());
        DetachedFunction { size: self.bytes.len(), function: Function { name, bytes: &[], ..self } }
    }

    /// Leaves out what an assembler or a linker has put before the next function.
    fn drop_padding(&mut self) {
        let Some(decoder) = self.decoder() else { return };
        let (words, _) = self.bytes.as_chunks::<WORD_SIZE>();
        let is_padding = |word: &[u8; WORD_SIZE]| {
            *word == [0; WORD_SIZE] || decoder.decode(word).is_some_and(|only| is_filler(&only))
        };
        let Some(last) = words.iter().rposition(|word| !is_padding(word)) else { return };
        // The last word of an instruction can look like padding, but one that stops has no such word.
        let stops = decoder
            .decode(&words[last])
            .is_some_and(|only| matches!(only.flow(), Flow::Branch | Flow::Jump | Flow::End));
        if stops {
            self.bytes = &self.bytes[..WORD_SIZE * (last + 1)];
        }
    }

    pub(super) fn decoder(&self) -> Option<Decoder> {
        Decoder::new(self.gpu?, self.wavefront_size?)
    }
}

/// Whether assemblers fill the room between functions with this.
pub(super) fn is_filler(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "s_nop" | "s_code_end")
}

#[cfg(test)]
mod tests {
    use gfxbin_isa::Class;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kernel_ends_where_its_symbol_does_and_not_at_the_next() {
        let object = gfxbin_testkit::CodeObject::new("gfx942");
        let bytes = object.kernel("one", json!({})).kernel("two", json!({})).build();
        let functions = CodeObject::parse(&bytes).unwrap().functions().unwrap();
        let [one, two] = &functions[..] else { panic!("{functions:?}") };
        assert_eq!([&one.name, &two.name], ["one", "two"]);
        assert_eq!(one.instructions().count(), 1);

        let addresses: Vec<_> = two.instructions().map(|decoded| decoded.address).collect();
        assert_eq!(addresses, [two.address, two.address + 4]);
        assert_eq!(two.mix().unwrap().count(Class::Branch), 2);
    }
}
