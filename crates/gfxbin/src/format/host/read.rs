//! The parts of a host file that can hold GPU code.

use object::elf;

use crate::base::{Result, Span};
use crate::format::elf::{Elf, MAGIC as ELF_MAGIC};
use crate::format::{bundle, coff, is_debug_section};

// A PE image cuts the names of its sections to eight bytes.
const PE_HIP_FATBIN: &[u8] = b".hip_fat";
const PE_LLVM_OFFLOADING: &[u8] = b".llvm.of";
const PE_KPACK_MARKER: &[u8] = b".kpackrf";

/// How the names of generated tables start, where neither `sh_type` nor a debug name marks them.
const GENERATED_PREFIXES: [&[u8]; 5] =
    [b".gdb_index", b".eh_frame", b".gcc_except_table", b".pdata", b".reloc"];

/// A section that takes room in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub name: &'a [u8],
    pub span: Span,
    pub role: Role,
}

/// What a [`Region`] is to someone who looks for GPU code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Bundles and nothing else, with zeros between them.
    Bundles,
    /// One entry of an object bundle.
    BundleEntry,
    /// Has an entry's name, but holds a linked program's bundles. Only its contents tell that.
    LinkedImages,
    /// Says that the GPU code was moved to kpack archives.
    KpackMarker,
    /// Data or instructions, loaded or not, which may have anything embedded in them.
    Contents,
    /// Symbols, relocations, debug information and the like. These are large, and a tool writes
    /// every byte of them, so only their start is worth a look.
    Generated,
    /// Bytes that nothing uses any more.
    Unused,
}

impl Role {
    pub fn of_name(name: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | PE_HIP_FATBIN => Some(Self::Bundles),
            b".llvm.offloading" | PE_LLVM_OFFLOADING => Some(Self::Bundles),
            b".rocm_kpack_ref" | PE_KPACK_MARKER => Some(Self::KpackMarker),
            _ if name.starts_with(bundle::binary::MAGIC) => Some(Self::BundleEntry),
            _ if is_debug_section(name) => Some(Self::Generated),
            _ if GENERATED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                Some(Self::Generated)
            }
            _ => None,
        }
    }

    fn of_elf_type(kind: elf::SectionType) -> Self {
        match kind {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_STRTAB | elf::SHT_GROUP => Self::Generated,
            elf::SHT_REL | elf::SHT_RELA | elf::SHT_RELR => Self::Generated,
            elf::SHT_HASH | elf::SHT_GNU_HASH => Self::Generated,
            _ => Self::Contents,
        }
    }
}

/// Whether an ELF or COFF file is a program or a library, and no object.
pub(crate) fn is_linked(data: &[u8]) -> bool {
    if data.starts_with(ELF_MAGIC) {
        Elf::parse(data).is_ok_and(|file| file.header.kind != elf::ET_REL)
    } else {
        data.starts_with(coff::DOS_MAGIC)
    }
}

/// The sections of an ELF, COFF or PE file, in file order. None if it has no section headers.
pub(crate) fn regions(data: &[u8]) -> Result<Vec<Region<'_>>> {
    let mut regions =
        if data.starts_with(ELF_MAGIC) { elf_regions(data)? } else { coff_regions(data)? };
    regions.retain(|region| region.span.size > 0 || region.role == Role::BundleEntry);
    regions.sort_by_key(|region| region.span.offset);
    // kpack takes only whole pages out of a DLL, and leaves the end of the last bundle behind.
    if regions.iter().any(|region| region.name == PE_KPACK_MARKER) {
        for region in regions.iter_mut().filter(|region| region.name == PE_HIP_FATBIN) {
            region.role = Role::Unused;
        }
    }
    Ok(regions)
}

fn elf_regions(data: &[u8]) -> Result<Vec<Region<'_>>> {
    let sections = Elf::parse(data)?.sections()?.into_iter();
    let stored =
        sections.filter(|section| !matches!(section.kind, elf::SHT_NOBITS | elf::SHT_NULL));
    let regions = stored.map(|section| Region {
        name: section.name,
        span: section.span,
        role: Role::of_name(section.name).unwrap_or(Role::of_elf_type(section.kind)),
    });
    Ok(regions.collect())
}

fn coff_regions(data: &[u8]) -> Result<Vec<Region<'_>>> {
    let regions = coff::read_sections(data)?.into_iter().map(|section| Region {
        name: section.name,
        span: section.span,
        role: Role::of_name(section.name).unwrap_or(Role::Contents),
    });
    Ok(regions.collect())
}
