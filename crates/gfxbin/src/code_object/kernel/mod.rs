//! A kernel: the one place where its metadata, its descriptor and its code are joined.

mod note;
mod pal;
mod symbols;

use std::borrow::Cow;

use foldhash::HashSet;
use gfxbin_isa::Processor;

use super::descriptor::{Field, KernelCode};
use super::{Code, CodeObject, OsAbi, Resources, SymbolPlace, notes};
use crate::base::Result;
use crate::base::text::lossy_utf8;
use crate::format::elf::Symbol;
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;
use crate::metadata::msgpack;
use symbols::SymbolIndex;

/// One entry point of a code object: a compute kernel, or a hardware stage of a PAL pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The mangled name, without `.kd`.
    pub name: Cow<'a, str>,
    /// The metadata's `.name`, if that is not `name`. HIP looks the kernel up by it.
    pub(crate) other_name: Option<Box<str>>,
    /// What it needs, as the metadata states it or, if there is none, the descriptor.
    pub resources: Resources,
    /// The bytes that its arguments take, as the metadata states them.
    pub kernarg_size: Option<u64>,
    /// The work-items in each dimension that a workgroup must have, if the kernel fixes them.
    pub required_workgroup_size: Option<[u64; 3]>,
    /// Whether a PAL stage runs in WGP mode, where that is stated. Other kernels have a descriptor.
    pub(crate) workgroup_processor_mode: Option<bool>,
    /// The symbol of its descriptor. A PAL stage has none.
    #[doc(hidden)]
    pub descriptor: Option<Symbol<'a>>,
    /// Its instructions, if a symbol marks them.
    pub code: Option<Code>,
}

impl<'a> CodeObject<'a> {
    /// Every kernel: those that the metadata describes, in its order, then any that have only a
    /// descriptor. A runtime that drives the hardware itself can start those, but HIP cannot.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>> {
        let symbols = SymbolIndex::new(self)?;
        let mut kernels = self.described(&symbols)?;
        kernels.extend(self.undescribed(&symbols, &kernels));
        Ok(kernels)
    }

    /// The kernels that the metadata describes, in its order. The oldest code has no metadata, and
    /// its kernels describe themselves.
    pub(crate) fn described_kernels(&self) -> Result<Vec<Kernel<'a>>> {
        self.described(&SymbolIndex::new(self)?)
    }

    fn described(&self, symbols: &SymbolIndex<'_, 'a>) -> Result<Vec<Kernel<'a>>> {
        let mut kernels = Vec::new();
        for note in &self.notes()? {
            if note.is(notes::METADATA) {
                let stated =
                    note::read_kernels(note.data).map_err(|error| error.shifted(note.offset))?;
                kernels.extend(stated.into_iter().map(|kernel| kernel.join(symbols)));
            } else if note.is(notes::HSA_METADATA_V2)
                && let Some(document) = note.metadata()?
            {
                let encoded = msgpack::encode(&document);
                let stated = note::read_kernels(&encoded).map_err(|error| error.at(note.offset))?;
                kernels.extend(stated.into_iter().map(|kernel| kernel.join_owned(symbols)));
            }
        }
        if self.os_abi() == OsAbi::Pal {
            kernels.extend(pal::stages(self, symbols)?);
        }
        if kernels.is_empty() {
            for symbol in symbols.kernel_code_symbols() {
                kernels.push(self.stated_by_kernel_code(symbol)?.join(symbols));
            }
        }
        Ok(kernels)
    }

    /// The kernels whose descriptors are not those of `described`, in file order.
    fn undescribed(&self, symbols: &SymbolIndex<'_, 'a>, described: &[Kernel]) -> Vec<Kernel<'a>> {
        let descriptors = described.iter().filter_map(|kernel| kernel.descriptor.as_ref());
        let taken: HashSet<_> = descriptors.map(SymbolPlace::of).collect();
        let mut others: Vec<_> = symbols
            .descriptors()
            .filter(|symbol| !taken.contains(&SymbolPlace::of(symbol)))
            .collect();
        if others.is_empty() {
            return Vec::new();
        }
        others.sort_unstable_by_key(|symbol| (self.offset_of(symbol), symbol.name()));

        let gpu = self.processor();
        let described_names: HashSet<&str> = described.iter().map(|kernel| &*kernel.name).collect();
        let mut kernels = Vec::new();
        for symbol in others {
            let kernel = self.stated_by_descriptor(symbol, gpu).join(symbols);
            // Metadata with a wrong `.symbol` has no descriptor, but it has listed the kernel.
            if !described_names.contains(&*kernel.name) {
                kernels.push(kernel);
            }
        }
        kernels
    }

    fn stated_by_descriptor(
        &self,
        symbol: &Symbol<'a>,
        gpu: Option<&'static Processor>,
    ) -> StatedKernel<'a> {
        let descriptor = gpu.and_then(|gpu| self.descriptor(symbol, gpu).ok());
        let reserved = descriptor.as_ref().map(Resources::reserved_by).unwrap_or_default();
        let kernarg_size = descriptor.map(|descriptor| descriptor.get(Field::KernargSize).into());
        StatedKernel {
            symbol: symbol.name(),
            stated_name: None,
            resources: Resources { descriptor_only: true, ..reserved },
            // A descriptor may leave the arguments' size unstated, as 0.
            kernarg_size: kernarg_size.filter(|&size| size > 0),
            required_workgroup_size: None,
        }
    }

    fn stated_by_kernel_code(&self, symbol: &Symbol<'a>) -> Result<StatedKernel<'a>> {
        let header = KernelCode(self.array_at(symbol)?);
        let wavefront_size_log2 = header_field(&header, "wavefront_size");
        let resources = Resources {
            vgprs: header_field(&header, "workitem_vgpr_count"),
            sgprs: header_field(&header, "wavefront_sgpr_count"),
            scratch: header_field(&header, "workitem_private_segment_byte_size"),
            lds: header_field(&header, "workgroup_group_segment_byte_size"),
            wavefront_size: wavefront_size_log2.and_then(|log2| 1u64.checked_shl(log2 as u32)),
            dynamic_stack: header_field(&header, "is_dynamic_callstack") == Some(1),
            ..Resources::default()
        };
        Ok(StatedKernel {
            symbol: symbol.name(),
            stated_name: None,
            resources,
            kernarg_size: header_field(&header, "kernarg_segment_byte_size"),
            required_workgroup_size: None,
        })
    }
}

/// The wave size of code that states none.
pub(crate) fn default_wavefront_size(gpu: &Processor) -> u32 {
    if Field::WavefrontSize32.is_on(gpu) { 32 } else { 64 }
}

/// What a note or a descriptor says of a kernel, before its symbols are looked up.
struct StatedKernel<'s> {
    /// The name of its descriptor's symbol.
    symbol: &'s [u8],
    /// The metadata's `.name`.
    stated_name: Option<&'s [u8]>,
    resources: Resources,
    kernarg_size: Option<u64>,
    required_workgroup_size: Option<[u64; 3]>,
}

impl<'s> StatedKernel<'s> {
    fn name(&self) -> &'s [u8] {
        self.symbol.strip_suffix(DESCRIPTOR_SUFFIX.as_bytes()).unwrap_or(self.symbol)
    }

    /// Looks up the descriptor and the code.
    fn join(self, symbols: &SymbolIndex<'_, 's>) -> Kernel<'s> {
        let name = lossy_utf8(self.name());
        self.join_as(name, symbols)
    }

    /// [`Self::join`], for a kernel that was not read from the code object's own bytes.
    fn join_owned<'a>(self, symbols: &SymbolIndex<'_, 'a>) -> Kernel<'a> {
        let name = lossy_utf8(self.name()).into_owned();
        self.join_as(name.into(), symbols)
    }

    fn join_as<'a>(self, name: Cow<'a, str>, symbols: &SymbolIndex<'_, 'a>) -> Kernel<'a> {
        let descriptor = symbols.descriptor(self.symbol);
        let other_name = self.stated_name.filter(|&stated| stated != self.name());
        Kernel {
            name,
            other_name: other_name.map(|name| lossy_utf8(name).into()),
            resources: self.resources,
            kernarg_size: self.kernarg_size,
            required_workgroup_size: self.required_workgroup_size,
            workgroup_processor_mode: None,
            code: symbols.code(descriptor.as_ref(), self.name()),
            descriptor,
        }
    }
}

/// A field of an `amd_kernel_code_t`, unless it is negative.
fn header_field(header: &KernelCode, wanted: &str) -> Option<u64> {
    let (_, value) = header.own_fields().find(|(name, _)| *name == wanted)?;
    u64::try_from(value).ok()
}

/// The work-items in a workgroup of these dimensions. Zeros stand for no requirement.
fn work_items(dimensions: [u64; 3]) -> Option<u64> {
    dimensions.into_iter().try_fold(1, u64::checked_mul).filter(|&product| product > 0)
}
