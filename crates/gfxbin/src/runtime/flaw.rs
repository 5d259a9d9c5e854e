//! What keeps HIP from loading a code object, whatever the GPU.

use std::fmt;

use foldhash::HashSet;
use object::elf::{
    ET_DYN, ET_EXEC, ET_REL, PT_LOAD, SHN_UNDEF, SHT_DYNSYM, SHT_SYMTAB, STB_LOCAL, STT_FUNC,
    STT_NOTYPE,
};

use crate::base::Result;
use crate::code_object::{CodeObject, Kernel, notes};
use crate::format::elf::Symbol;
use crate::image::Image;
use crate::metadata::msgpack::{Token, TokenReader};
use crate::target::EntryId;

/// The code object versions that HIP loads.
const VERSIONS: std::ops::RangeInclusive<u8> = 3..=6;

/// Why the loader refuses a code object whose target fits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    /// It is for another driver, whose triple names this system, such as `amdpal`.
    OsAbi(&'static str),
    /// Its code object version is too old, or is not known.
    Version(u8),
    /// It is `ET_REL`.
    Relocatable,
    /// It is not `ET_REL`, `ET_EXEC` or `ET_DYN`.
    FileType,
    /// It is linked, and has no `PT_LOAD` segment.
    NoSegments,
    /// No `PT_LOAD` segment has the bytes of this section, which holds code or descriptors.
    Unloaded(String),
    /// It has no `NT_AMDGPU_METADATA` note.
    NoMetadata,
    /// Its metadata has no `amdhsa.version`.
    NoMetadataVersion,
    /// It has no `SHT_SYMTAB`, which the loader reads instead of the dynamic symbols.
    Stripped,
    /// A dynamic relocation needs this symbol, which nothing defines.
    UndefinedSymbol(String),
    /// A dynamic relocation needs this symbol, which the loader passes over for being `STT_NOTYPE`.
    UntypedSymbol(String),
    /// The metadata names this kernel, and no symbol marks its descriptor.
    NoDescriptor(String),
    /// This kernel's descriptor has a local symbol, which the loader passes over.
    LocalDescriptor(String),
    /// The metadata leaves out this kernel. The object loads, and the kernel is not found.
    Undescribed(String),
    /// No dynamic `STT_FUNC` symbol has this kernel's name, so `hipModuleGetFunction` misses it.
    Unexported(String),
    /// The metadata states a `.name` for this kernel that no function has.
    Misnamed { kernel: String, stated: String },
}

impl Flaw {
    /// The first flaw that the loader would come to.
    pub(super) fn of(object: &CodeObject) -> Result<Option<Self>> {
        if let Some(flaw) = Self::of_header(object) {
            return Ok(Some(flaw));
        }
        let all_notes = object.notes()?;
        let mut documents = all_notes.iter().filter(|note| note.is(notes::METADATA)).peekable();
        if documents.peek().is_none() {
            return Ok(Some(Self::NoMetadata));
        }
        let kernels = object.kernels()?;
        if !documents.any(|note| has_version(note.data).unwrap_or(false)) {
            return Ok(Some(Self::NoMetadataVersion));
        }
        if let Some(flaw) = Self::of_segments(object)? {
            return Ok(Some(flaw));
        }
        if let Some(flaw) = Self::of_symbols(object)?.into_iter().next() {
            return Ok(Some(flaw));
        }
        if let Some(flaw) = Self::of_names(object, &kernels)? {
            return Ok(Some(flaw));
        }
        Ok(kernels.into_iter().find_map(|kernel| match kernel.descriptor {
            None => Some(Self::NoDescriptor(kernel.name.into_owned())),
            Some(symbol) if symbol.binding == STB_LOCAL => {
                Some(Self::LocalDescriptor(kernel.name.into_owned()))
            }
            Some(_) if kernel.resources.descriptor_only => {
                Some(Self::Undescribed(kernel.name.into_owned()))
            }
            Some(_) => None,
        }))
    }

    /// The loader copies segments to the GPU, and not sections.
    pub(crate) fn of_segments(object: &CodeObject) -> Result<Option<Self>> {
        let mut loaded = object.elf().segments()?;
        loaded.retain(|segment| segment.kind == PT_LOAD);
        if loaded.is_empty() {
            return Ok(Some(Self::NoSegments));
        }
        let mut needed = object.sections().iter().filter(|section| {
            let has_kernels = section.is_executable() || section.name == b".rodata";
            has_kernels && section.is_allocated() && section.has_contents() && section.span.size > 0
        });
        let unloaded = needed
            .find(|section| !loaded.iter().any(|segment| segment.span.encloses(section.span)));
        Ok(unloaded.map(|section| Self::Unloaded(String::from_utf8_lossy(section.name).into())))
    }

    /// The flaws of a linked object's symbols as a whole. HIP defines no symbol of its own.
    pub(crate) fn of_symbols(object: &CodeObject) -> Result<Vec<Self>> {
        let is_stripped = !object.sections().iter().any(|section| section.kind == SHT_SYMTAB);
        let mut flaws = Vec::from_iter(is_stripped.then_some(Self::Stripped));
        for symbol in object.elf().relocated_symbols(object.sections())? {
            let name = String::from_utf8_lossy(symbol.name());
            if symbol.section == SHN_UNDEF {
                flaws.push(Self::UndefinedSymbol(name.into_owned()));
            } else if symbol.kind == STT_NOTYPE {
                flaws.push(Self::UntypedSymbol(name.into_owned()));
            }
        }
        Ok(flaws)
    }

    /// The flaw that shows only when a program loads the object as a module.
    pub(crate) fn of_module(object: &CodeObject) -> Result<Option<Self>> {
        let exported = exported_functions(object)?;
        let kernels = object.described_kernels()?;
        let mut names =
            kernels.iter().map(|kernel| kernel.other_name.as_deref().unwrap_or(&kernel.name));
        let missing = names.find(|name| !exported.contains(name.as_bytes()));
        Ok(missing.map(|name| Self::Unexported(name.to_owned())))
    }

    /// Programs ask for a kernel by its function's name, and HIP knows it by its `.name`.
    fn of_names(object: &CodeObject, kernels: &[Kernel]) -> Result<Option<Self>> {
        if kernels.iter().all(|kernel| kernel.other_name.is_none()) {
            return Ok(None);
        }
        let exported = exported_functions(object)?;
        Ok(kernels.iter().find_map(|kernel| {
            let stated = kernel.other_name.as_deref()?;
            let is_misnamed = kernel.descriptor.is_some() && !exported.contains(stated.as_bytes());
            is_misnamed.then(|| Self::Misnamed {
                kernel: kernel.name.to_string(),
                stated: stated.to_owned(),
            })
        }))
    }

    /// The flaw that the ELF header alone shows.
    pub(crate) fn of_header(object: &CodeObject) -> Option<Self> {
        match object.version() {
            None => Some(Self::OsAbi(object.os_abi().triple_name())),
            Some(version) if !VERSIONS.contains(&version) => Some(Self::Version(version)),
            Some(_) => match object.elf().header.kind {
                ET_DYN | ET_EXEC => None,
                ET_REL => Some(Self::Relocatable),
                _ => Some(Self::FileType),
            },
        }
    }

    /// Whether the object may be sound, and meant for a loader other than HIP's.
    pub(crate) fn suits_another_loader(&self) -> bool {
        match self {
            Self::OsAbi(_) | Self::NoMetadata => true,
            Self::Version(version) => version < VERSIONS.start(),
            _ => false,
        }
    }
}

/// Whether a program gives `image` to HIP itself, and asks for its kernels by their functions.
/// A host file and a kpack archive register theirs, and OpenMP has a loader of its own.
pub(crate) fn is_module(image: &Image) -> bool {
    let is_hip_entry = |id| EntryId::parse(id).vendor == "amd";
    image.location().section().is_none()
        && (image.variant().is_some() || image.id().is_none_or(is_hip_entry))
}

fn exported_functions<'a>(object: &CodeObject<'a>) -> Result<HashSet<&'a [u8]>> {
    let sections = object.sections();
    let table = sections.iter().find(|section| section.kind == SHT_DYNSYM);
    let symbols = table.map(|table| object.elf().symbols(table, sections)).transpose()?;
    let functions = symbols.iter().flatten().filter(|symbol| symbol.kind == STT_FUNC);
    Ok(functions.map(Symbol::name).collect())
}

fn has_version(document: &[u8]) -> Result<bool> {
    let mut reader = TokenReader::new(document);
    let Token::Map(keys) = reader.token()? else { return Ok(false) };
    for _ in 0..keys {
        if reader.skim()? == Token::String(b"amdhsa.version") {
            return Ok(true);
        }
        reader.skim()?;
    }
    Ok(false)
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OsAbi(os_abi) => {
                write!(f, "its OS ABI is {os_abi}, and HIP loads only amdhsa")
            }
            Self::Version(version) => write!(
                f,
                "it is code object v{version}, and HIP loads v{} to v{}",
                VERSIONS.start(),
                VERSIONS.end()
            ),
            Self::Relocatable => f.write_str("it is relocatable, and HIP loads only linked code"),
            Self::FileType => f.write_str("its ELF type is not that of linked code"),
            Self::NoSegments => f.write_str("it has no segment to load"),
            Self::Unloaded(section) => write!(f, "its section {section} is in no segment to load"),
            Self::NoMetadata => f.write_str("there is no metadata note"),
            Self::NoMetadataVersion => f.write_str("its metadata has no amdhsa.version"),
            Self::UndefinedSymbol(name) => write!(f, "the symbol {name} is undefined"),
            Self::UntypedSymbol(name) => {
                write!(f, "the symbol {name} has no type, so the loader takes it for undefined")
            }
            Self::Stripped => f.write_str(
                "its .symtab was stripped, which the loader needs unless LOADER_USE_DYNSYM=1 is set",
            ),
            Self::Undescribed(kernel) => {
                write!(f, "kernel {kernel} has a descriptor but no metadata, so it is not found")
            }
            Self::Unexported(kernel) => write!(
                f,
                "kernel {kernel} is no exported function, so hipModuleGetFunction does not find it"
            ),
            Self::Misnamed { kernel, stated } => {
                write!(f, "kernel {kernel} has the .name {stated} in the metadata, so it is not found")
            }
            Self::NoDescriptor(kernel) => write!(f, "kernel {kernel} has no descriptor"),
            Self::LocalDescriptor(kernel) => {
                write!(f, "the descriptor of kernel {kernel} is a local symbol")
            }
        }
    }
}
