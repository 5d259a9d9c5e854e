//! The kinds of file that a writer makes or finds in its way.

use std::fmt;

use memchr::memmem;

use crate::format::Format;
use crate::format::archive::deb;
use crate::format::host::is_linked;
use crate::walk::FileFormat;

/// How far into a report page its maker is named.
const PAGE_HEAD: usize = 1024;

/// A kind of file, as a person would tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// An AMDGPU code object, linked or not.
    CodeObject,
    /// LLVM bitcode or SPIR-V.
    Module,
    /// Offload bundles in any encoding.
    Bundle,
    /// An object file for the host.
    Object,
    /// A library or a program for the host.
    Linked,
    /// An `ar` archive.
    Archive,
    /// A wheel or another zip file.
    Zip,
    /// A kpack archive.
    Kpack,
    /// Any other package, a store of kernels or a compressed file.
    Package,
    /// A report: HTML that names gfxbin in its head.
    Page,
    /// Any other text that gfxbin writes itself. No file is told to be this.
    Text,
    /// A link to a program. No file is told to be this.
    Link,
    /// Data of no known kind.
    Other,
    /// What a step of a compiler writes. A build gives one name to any of the kinds that are not
    /// yet linked or packaged, as its flags change. No file is told to be this.
    Intermediate,
}

impl Content {
    /// Tells the kind from the bytes.
    pub fn of(data: &[u8]) -> Self {
        match FileFormat::of(data) {
            FileFormat::Image(Format::Elf) => Self::CodeObject,
            FileFormat::Image(Format::Bitcode | Format::Spirv) => Self::Module,
            FileFormat::Image(Format::Unknown) if is_page(data) => Self::Page,
            FileFormat::Image(Format::Unknown) => Self::Other,
            FileFormat::Bundles | FileFormat::TextBundle { .. } => Self::Bundle,
            FileFormat::Host if is_linked(data) => Self::Linked,
            FileFormat::Host => Self::Object,
            FileFormat::Ar if !deb::is_package(data) => Self::Archive,
            FileFormat::Zip => Self::Zip,
            FileFormat::Kpack => Self::Kpack,
            _ => Self::Package,
        }
    }

    /// Whether `old` is what an earlier run of the same job could have left.
    pub(super) fn may_replace(self, old: Self) -> bool {
        match self {
            Self::Intermediate => {
                !matches!(old, Self::Linked | Self::Zip | Self::Kpack | Self::Package)
            }
            _ => self == old,
        }
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Page | Self::Text)
    }

    pub(super) fn is_binary(self) -> bool {
        !self.is_text() && self != Self::Other
    }
}

fn is_page(data: &[u8]) -> bool {
    let head = data[..data.len().min(PAGE_HEAD)].to_ascii_lowercase();
    head.starts_with(b"<!doctype html") && memmem::find(&head, b"gfxbin").is_some()
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CodeObject => "a code object",
            Self::Module => "a bitcode or SPIR-V module",
            Self::Bundle => "a bundle",
            Self::Object => "an object file",
            Self::Linked => "a library or program",
            Self::Archive => "an archive",
            Self::Zip => "a wheel or zip file",
            Self::Kpack => "a kpack archive",
            Self::Package => "a package",
            Self::Page => "a page",
            Self::Text => "text",
            Self::Link => "a link",
            Self::Other | Self::Intermediate => "another kind of file",
        })
    }
}
