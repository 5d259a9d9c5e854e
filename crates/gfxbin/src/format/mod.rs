//! File formats, each with its reader beside its writer. Nothing here opens a file or goes deeper
//! than one level.
//!
//! `elf` and `coff` each read a file, edit its sections and resize its bundles. What they share is
//! below them, in `common`. Above them, `host` picks the one that a file needs.

pub(crate) mod archive;
pub(crate) mod bundle;
mod coff;
mod common;
#[cfg(feature = "packages")]
pub(crate) mod container;
pub mod elf;
pub(crate) mod host;
pub(crate) mod stores;

/// Whether a section of this name holds debug information: DWARF's `.debug_*`, its compressed
/// `.zdebug_*`, or CodeView's `.debug$*`.
pub(crate) fn is_debug_section(name: &[u8]) -> bool {
    let rest = name.strip_prefix(b".debug").or_else(|| name.strip_prefix(b".zdebug"));
    matches!(rest, Some([] | [b'_' | b'$', ..]))
}

/// What an image's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub enum Format {
    /// An AMDGPU ELF code object.
    Elf,
    /// LLVM bitcode.
    Bitcode,
    /// A SPIR-V module.
    Spirv,
    /// Anything else, such as assembler text or another vendor's code.
    Unknown,
}

impl Format {
    /// Tells the format from the first bytes.
    pub fn of(data: &[u8]) -> Self {
        match data {
            // Bitcode is bare or in LLVM's wrapper, and SPIR-V is in either byte order.
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Self::Spirv,
            _ if elf::is_amdgpu(data) => Self::Elf,
            _ => Self::Unknown,
        }
    }

    /// `elf`, `bitcode`, `spirv` or `unknown`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Elf => "elf",
            Self::Bitcode => "bitcode",
            Self::Spirv => "spirv",
            Self::Unknown => "unknown",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_debug_section;

    #[test]
    fn a_debug_section_is_more_than_a_prefix() {
        for name in [".debug_info", ".zdebug_line", ".debug$S", ".debug"] {
            assert!(is_debug_section(name.as_bytes()), "{name}");
        }
        for name in [".debugger", ".rela.debug_info", ".text"] {
            assert!(!is_debug_section(name.as_bytes()), "{name}");
        }
    }
}
