//! What is read from a code object before its code is.

use gfxbin_isa::{Dialect, Encoder, Processor};
use object::Endianness;
use object::elf::{ET_DYN, ET_REL};

use super::code::Codec;
use super::relocations::Relocations;
use super::sections::Sections;
use super::symbols::Symbols;
use super::{dialect, unsupported};
use crate::base::Result;
use crate::code::wave_size::WaveSizes;
use crate::code_object::builder::CodeObjectBuilder;
use crate::code_object::{CodeObject, OsAbi};
use crate::target::TargetId;

pub struct Input<'a> {
    /// An empty object for the same target, runtime and version.
    pub builder: CodeObjectBuilder,
    pub version: Option<u8>,
    pub gpu: &'static Processor,
    pub wave_sizes: WaveSizes<'a>,
    pub dialect: Dialect,
    pub sections: Sections<'a>,
    pub symbols: Symbols<'a>,
    pub relocations: Relocations,
}

impl<'a> Input<'a> {
    pub fn read(object: &CodeObject<'a>) -> Result<Self> {
        let builder = empty_twin(object)?;
        let gpu = builder.processor();
        let table = object.symbols()?;
        let wave_sizes = WaveSizes::new(object, &table, gpu);
        let sections = Sections::read(object)?;
        let symbols = Symbols::new(&table, &sections, Encoder::new(gpu, wave_sizes.usual()))?;
        let relocations = Relocations::read(object, &sections, &symbols)?;
        let version = object.version();
        let dialect = dialect::of_code(&sections, gpu, wave_sizes.usual());
        Ok(Self { builder, version, gpu, wave_sizes, dialect, sections, symbols, relocations })
    }

    pub fn codec(&self, wavefront_size: u32) -> Option<Codec> {
        Codec::new(self.gpu, wavefront_size, self.dialect)
    }
}

fn empty_twin(object: &CodeObject) -> Result<CodeObjectBuilder> {
    let header = &object.elf().header;
    if let Some(version) = object.version().filter(|version| !(4..=6).contains(version)) {
        return Err(unsupported(format_args!("code object v{version}, only v4 to v6")));
    }
    if !header.is_64 || header.endian != Endianness::Little {
        return Err(unsupported("a 32-bit or big-endian file"));
    }
    if !matches!(header.kind, ET_REL | ET_DYN) {
        return Err(unsupported("a file that is neither shared nor relocatable"));
    }
    let Some((target, gpu)) = object.target().zip(object.processor()) else {
        return Err(unsupported("code for a processor that is not known"));
    };

    // Only HSA's target names features, and only those that the processor can switch.
    let is_hsa = object.os_abi() == OsAbi::Hsa;
    let sramecc = target.sramecc().filter(|_| is_hsa && gpu.has_sramecc);
    let xnack = target.xnack().filter(|_| is_hsa && gpu.has_xnack);
    let target = TargetId::new(gpu.name, sramecc, xnack);
    let mut builder = CodeObjectBuilder::for_os(target, object.os_abi())?;
    if let Some(version) = object.version() {
        builder.set_version(version.into())?;
    }

    let usual = builder.abi_fields();
    if usual.os_abi != header.os_abi.0 || usual.abi_version != header.abi_version {
        return Err(unsupported("this OS ABI and ABI version"));
    }
    if usual.flags != header.flags {
        builder.feature_flags = Some(header.flags & !u32::from(u8::MAX));
    }
    Ok(builder)
}
