//! The wave size that code runs with, on which the meaning of its instructions depends.

use std::borrow::Cow;

use foldhash::HashMap;
use gfxbin_isa::{Decoder, Processor};

use crate::code_object::descriptor::kernel_of_descriptor;
use crate::code_object::{CodeObject, Kernel, OsAbi, default_wavefront_size};
use crate::format::elf::Symbol;

/// Every GPU before gfx10 has waves of 64.
const FIRST_MAJOR_WITH_WAVE32: u8 = 10;

impl CodeObject<'_> {
    /// The wave size that `kernel` runs with: its descriptor's, which the hardware obeys, or else
    /// the metadata's, or else the processor's default.
    pub(crate) fn wavefront_size(&self, kernel: &Kernel, gpu: &'static Processor) -> u32 {
        let in_descriptor = kernel.descriptor.and_then(|symbol| self.wave_size_at(&symbol, gpu));
        match in_descriptor {
            Some(size) => size,
            None if kernel.resources.wavefront_size == Some(64) => 64,
            None => default_wavefront_size(gpu),
        }
    }

    fn wave_size_at(&self, descriptor: &Symbol, gpu: &'static Processor) -> Option<u32> {
        Some(self.descriptor(descriptor, gpu).ok()?.wavefront_size())
    }
}

/// The wave size of each function of a code object, by the name of its symbol.
pub(crate) struct WaveSizes<'a> {
    gpu: &'static Processor,
    /// That of the first kernel.
    first: Option<u32>,
    /// The kernels that differ from the first.
    others: HashMap<Cow<'a, [u8]>, u32>,
}

impl<'a> WaveSizes<'a> {
    pub fn new(object: &CodeObject<'a>, symbols: &[Symbol<'a>], gpu: &'static Processor) -> Self {
        let mut sizes = Self { gpu, first: None, others: HashMap::default() };
        if gpu.major() < FIRST_MAJOR_WITH_WAVE32 {
            return sizes;
        }
        if object.os_abi() == OsAbi::Pal {
            // Damaged metadata is no reason to withhold the code.
            for stage in object.kernels().unwrap_or_default() {
                let size = object.wavefront_size(&stage, gpu);
                sizes.add(stage.name.as_bytes().to_vec().into(), size);
            }
            return sizes;
        }
        // A descriptor has the last word, so the metadata need not be read.
        for symbol in symbols {
            if let Some(kernel) = kernel_of_descriptor(symbol)
                && let Some(size) = object.wave_size_at(symbol, gpu)
            {
                sizes.add(kernel.into(), size);
            }
        }
        sizes
    }

    fn add(&mut self, kernel: Cow<'a, [u8]>, size: u32) {
        if size != *self.first.get_or_insert(size) {
            self.others.insert(kernel, size);
        }
    }

    /// That of the first kernel, which device functions are taken to share.
    pub fn usual(&self) -> u32 {
        self.first.unwrap_or_else(|| default_wavefront_size(self.gpu))
    }

    /// That of the function with this name.
    pub fn of(&self, name: &[u8]) -> u32 {
        self.others.get(name).copied().unwrap_or_else(|| self.usual())
    }

    /// The decoder for the function that starts at these symbols.
    pub fn decoder(&self, symbols: &[Symbol]) -> Option<Decoder> {
        let own = symbols.iter().find_map(|symbol| self.others.get(symbol.name()));
        Decoder::new(self.gpu, own.copied().unwrap_or_else(|| self.usual()))
    }
}
