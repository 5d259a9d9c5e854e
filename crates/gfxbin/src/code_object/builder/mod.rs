//! Writing code objects: from machine code to a file that a runtime can load, with no linker.
//!
//! Nothing that this module writes has been run on a GPU. It is compared with what LLVM's assembler
//! and linker write, and loaded by the HIP runtime on a mock driver.

pub(crate) mod contents;
mod file;
mod kernel;
pub(crate) mod pal;
mod relocatable;
mod section;
mod shared;
mod symbol_table;

use std::ops::RangeInclusive;

use gfxbin_isa::{Family, Processor};
use object::elf;

pub use contents::RelocationKind;
use contents::{Contents, Place, Relocation, SectionId};
use kernel::MetadataKeys;
pub use kernel::{Argument, Function, KernelBuilder};
pub(crate) use kernel::{CodeFacts, NamedRelocation};
pub(crate) use shared::R_AMDGPU_RELATIVE64;

use super::descriptor::{Descriptor, Field};
use super::header::AbiFields;
use super::{OsAbi, notes};
use crate::base::{Error, Result};
use crate::metadata::{Value, hsa, msgpack};
use crate::target::TargetId;

/// The alignment of a kernel's first instruction.
const ENTRY_ALIGN: u64 = 256;

/// The HSA code object versions that can be written. The last is the default.
const VERSIONS: RangeInclusive<u8> = 4..=6;

/// A code object that is being put together.
///
/// ```
/// use gfxbin::code_object::CodeObject;
/// use gfxbin::code_object::builder::{Argument, CodeObjectBuilder, KernelBuilder};
///
/// let s_endpgm = 0xbf81_0000_u32.to_le_bytes();
/// let kernel = KernelBuilder::new("idle", &s_endpgm).registers(1, 2).argument(Argument::buffer());
/// let file = CodeObjectBuilder::new("gfx942".parse()?)?.kernel(kernel)?.shared()?;
/// assert_eq!(CodeObject::parse(&file)?.kernels()?[0].name, "idle");
/// # Ok::<(), gfxbin::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CodeObjectBuilder {
    target: TargetId,
    gpu: &'static Processor,
    os_abi: OsAbi,
    version: u8,
    /// The bits of `e_flags` above the processor, in place of those that the target gives.
    pub(crate) feature_flags: Option<u32>,
    pub(crate) contents: Contents,
    /// The items of `amdhsa.kernels`.
    kernels: Vec<Value<'static>>,
    root_keys: MetadataKeys,
    pub(crate) pal: pal::PalNote,
}

impl CodeObjectBuilder {
    /// An empty HSA code object of version 6.
    pub fn new(target: TargetId) -> Result<Self> {
        Self::for_os(target, OsAbi::Hsa)
    }

    /// An empty code object for any runtime.
    pub fn for_os(target: TargetId, os_abi: OsAbi) -> Result<Self> {
        let gpu = writable_processor(&target)?;
        let mut contents = Contents::default();
        contents.section(".text");
        Ok(Self {
            target,
            gpu,
            os_abi,
            version: *VERSIONS.end(),
            feature_flags: None,
            contents,
            kernels: Vec::new(),
            root_keys: MetadataKeys::default(),
            pal: pal::PalNote::default(),
        })
    }

    /// Sets the HSA code object version: 4, 5 or 6. Older runtimes do not load 6.
    pub fn version(mut self, version: u8) -> Result<Self> {
        self.set_version(version.into())?;
        Ok(self)
    }

    /// Adds an HSA kernel: its code, its descriptor and its metadata.
    pub fn kernel(mut self, kernel: KernelBuilder) -> Result<Self> {
        let name = kernel.function.name;
        if self.os_abi != OsAbi::Hsa {
            return Err(Error::invalid("only HSA has kernels; add a shader as a function"));
        }
        let description = kernel.describe(self.gpu, self.target.xnack())?;
        self = self.function(kernel.function)?;
        let rodata = self.contents.section(".rodata");
        let offset = self.add_descriptor(rodata, name)?;
        self.fill_descriptor(rodata, offset, &description.descriptor);
        self.kernels.push(description.metadata);
        Ok(self)
    }

    /// Adds code that has no descriptor: a PAL shader, or a function that kernels call.
    pub fn function(mut self, function: Function) -> Result<Self> {
        let Function { name, code, relocations } = function;
        let text = self.contents.section(".text");
        self.contents.align(text, ENTRY_ALIGN, None)?;
        let start = self.contents.append(text, &code)?;
        let symbol = self.contents.define(name, Place::In(text, start))?;
        symbol.kind = elf::STT_FUNC;
        symbol.size = code.len() as u64;
        symbol.binding = Some(elf::STB_GLOBAL);
        symbol.visibility = elf::STV_PROTECTED;
        for NamedRelocation { offset, kind, symbol, addend } in relocations {
            if offset.saturating_add(kind.size()) > code.len() {
                let cause = format_args!("`{name}`: a relocation at {offset} is outside the code");
                return Err(Error::invalid(cause));
            }
            let symbol = self.contents.symbol(&symbol);
            let relocation = Relocation { offset: start + offset as u64, kind, symbol, addend };
            self.contents.sections[text].relocations.push(relocation);
        }
        Ok(self)
    }

    /// Declares a variable in local data share, which a later link or the driver places.
    pub fn lds(mut self, name: &str, size: u64, align: u64) -> Result<Self> {
        self.add_lds(name, size, align)?;
        Ok(self)
    }

    /// Sets a key at the root of the HSA metadata, such as `amdhsa.printf`.
    pub fn metadata(mut self, key: &str, value: Value) -> Self {
        self.root_keys.set(key, value);
        self
    }

    /// Sets the PAL metadata that a front end supplies.
    pub fn pal_metadata(mut self, document: Value) -> Result<Self> {
        self.pal.set_document(document)?;
        Ok(self)
    }

    /// ORs a shader's bits into a register of the PAL metadata.
    pub fn pal_register(mut self, number: u32, bits: u32) -> Self {
        self.pal.add_register(number, bits);
        self
    }

    /// A relocatable object, for a linker or for PAL.
    pub fn relocatable(mut self) -> Result<Vec<u8>> {
        self.add_metadata_notes()?;
        relocatable::write(self)
    }

    /// A shared object, which the HSA runtime loads as it is. Every relocation must be resolvable.
    pub fn shared(mut self) -> Result<Vec<u8>> {
        self.add_metadata_notes()?;
        shared::write(self)
    }
}

/// The steps that the assembler shares.
impl CodeObjectBuilder {
    pub(crate) fn processor(&self) -> &'static Processor {
        self.gpu
    }

    pub(crate) fn target(&self) -> &TargetId {
        &self.target
    }

    pub(crate) fn os_abi(&self) -> OsAbi {
        self.os_abi
    }

    /// The triple and the target ID: `amdgcn-amd-amdhsa--gfx942`. Only HSA's names features.
    pub(crate) fn isa_name(&self) -> String {
        let target = if self.os_abi == OsAbi::Hsa { self.target.as_str() } else { self.gpu.name };
        format!("amdgcn-amd-{}--{target}", self.os_abi.triple_name())
    }

    pub(crate) fn abi_fields(&self) -> AbiFields {
        let mut fields = AbiFields::new(self.gpu, &self.target, self.os_abi, self.version);
        if let Some(features) = self.feature_flags {
            fields.flags = features | u32::from(self.gpu.elf_machine);
        }
        fields
    }

    pub(crate) fn set_version(&mut self, version: i64) -> Result<()> {
        let Some(version) = u8::try_from(version).ok().filter(|known| VERSIONS.contains(known))
        else {
            let cause = format_args!("code object version {version} is not one of 4, 5 and 6");
            return Err(Error::invalid(cause));
        };
        self.version = version;
        Ok(())
    }

    pub(crate) fn add_lds(&mut self, name: &str, size: u64, align: u64) -> Result<()> {
        let gpu = self.gpu;
        // A workgroup processor has the LDS of two compute units.
        let compute_units = if Field::WorkgroupProcessorMode.is_on(gpu) { 2 } else { 1 };
        let most = u64::from(gpu.lds_size()) * compute_units;
        if size > most {
            let cause = format_args!("the size is too large: {gpu} has {most} bytes of LDS");
            return Err(Error::invalid(cause));
        }
        if !align.is_power_of_two() || align >= 1 << 31 {
            return Err(Error::invalid("the alignment must be a power of two below 2^31"));
        }
        let symbol = self.contents.define(name, Place::Lds { align })?;
        symbol.kind = elf::STT_OBJECT;
        symbol.size = size;
        Ok(())
    }

    /// Makes room for the descriptor of the code called `name`, and returns its offset.
    pub(crate) fn add_descriptor(&mut self, section: SectionId, name: &str) -> Result<u64> {
        let contents = &mut self.contents;
        contents.align(section, Descriptor::SIZE as u64, None)?;
        let start = contents.append(section, &[0; Descriptor::SIZE])?;
        let descriptor = contents.undefined_symbol(&[name, hsa::DESCRIPTOR_SUFFIX].concat())?;
        let code = contents.symbol(name);
        let binding = contents.symbols[code].binding();
        let visibility = contents.symbols[code].visibility;
        let symbol = &mut contents.symbols[descriptor];
        symbol.binding = Some(binding);
        symbol.visibility = visibility;
        symbol.kind = elf::STT_OBJECT;
        symbol.size = Descriptor::SIZE as u64;
        symbol.place = Place::In(section, start);
        // The distance to the code must be fixed at link time, so nothing may replace the code.
        if visibility == elf::STV_DEFAULT {
            contents.symbols[code].visibility = elf::STV_PROTECTED;
        }
        let field = Descriptor::ENTRY_OFFSET.start as u64;
        contents.sections[section].relocations.push(Relocation {
            offset: start + field,
            kind: RelocationKind::Rel64,
            symbol: code,
            addend: field as i64,
        });
        Ok(start)
    }

    pub(crate) fn fill_descriptor(
        &mut self,
        section: SectionId,
        offset: u64,
        descriptor: &Descriptor,
    ) {
        let room = &mut self.contents.sections[section].data[offset as usize..];
        room[..Descriptor::SIZE].copy_from_slice(&descriptor.to_bytes());
    }

    pub(crate) fn add_note(&mut self, kind: notes::NoteKind, data: &[u8]) -> Result<()> {
        self.contents.note(kind, data, self.os_abi == OsAbi::Hsa)
    }

    fn add_metadata_notes(&mut self) -> Result<()> {
        if !self.kernels.is_empty() || !self.root_keys.is_empty() {
            let metadata = EncodedMetadata::new(self.take_hsa_document())?;
            if let Some(violation) = metadata.violations.first() {
                return Err(Error::invalid(format_args!("invalid metadata: {violation}")));
            }
            self.add_note(notes::METADATA, &metadata.bytes)?;
        }
        if let Some(note) = std::mem::take(&mut self.pal).encode() {
            self.add_note(note.kind, &note.data)?;
        }
        Ok(())
    }

    fn take_hsa_document(&mut self) -> Value<'static> {
        // The metadata of code object v4 is 1.1, and that of later ones 1.2.
        let minor = if self.version == 4 { 1 } else { 2 };
        let mut document = std::mem::take(&mut self.root_keys).into_map();
        document.merge(Value::map([
            ("amdhsa.kernels", Value::List(std::mem::take(&mut self.kernels))),
            ("amdhsa.target", self.isa_name().into()),
            ("amdhsa.version", Value::List(vec![Value::Uint(1), Value::Uint(minor)])),
        ]));
        document
    }
}

/// The processor of `target`, if code can be written for it with the features that are named.
fn writable_processor(target: &TargetId) -> Result<&'static Processor> {
    let Some(gpu) = target.processor().filter(|gpu| gpu.family != Family::R600) else {
        let cause = format_args!("target `{target}`: not a known processor from gfx600 on");
        return Err(Error::invalid(cause));
    };
    for feature in target.features() {
        let is_supported = match feature {
            "xnack+" | "xnack-" => gpu.has_xnack,
            "sramecc+" | "sramecc-" => gpu.has_sramecc,
            _ => false,
        };
        if !is_supported {
            let cause = format_args!("target `{target}`: {gpu} has no setting {feature}");
            return Err(Error::invalid(cause));
        }
    }
    Ok(gpu)
}

/// The contents of an HSA metadata note.
pub(crate) struct EncodedMetadata {
    pub bytes: Vec<u8>,
    /// What LLVM would call invalid in them.
    pub violations: Vec<hsa::Violation>,
}

impl EncodedMetadata {
    pub fn new(mut document: Value) -> Result<Self> {
        document.sort_keys();
        let bytes = msgpack::encode(&document);
        let mut violations = hsa::check_encoded(&bytes)?;
        violations.retain(|violation| violation.is_enforced);
        Ok(Self { bytes, violations })
    }
}
