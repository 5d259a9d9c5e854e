//! AMDGPU ELF code objects: borrowed views of the header, the notes and the kernels.

mod bounds;
pub mod builder;
pub mod descriptor;
pub(crate) mod flags;
mod header;
mod kernel;
pub(crate) mod note_area;
pub(crate) mod notes;
mod relocations;
mod resources;
mod segments;
pub(crate) mod symbols;
mod target;

pub use bounds::Code;
pub use header::OsAbi;
pub use kernel::Kernel;
pub use resources::Resources;

pub(crate) use bounds::{FunctionBounds, FunctionStarts};
pub(crate) use flags::{ElfFlags, FeatureSetting, FlagsLayout};
pub(crate) use kernel::default_wavefront_size;
pub(crate) use note_area::NoteArea;
pub(crate) use notes::{Note, NoteContents};
pub(crate) use relocations::Relocation;
pub(crate) use symbols::{LdsVariable, SymbolPlace};
pub(crate) use target::target_of;

use crate::base::{Error, Result, Span};
use crate::format::elf::{Elf, Section};

/// The code for one GPU, as an ELF file.
///
/// ```
/// # std::env::set_current_dir("../..")?;
/// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
/// let object = image.code_object()?.expect("an ELF image");
/// for kernel in object.kernels()? {
///     println!("{}: {:?} bytes of code", kernel.name, kernel.code.map(|code| code.span.size));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    elf: Elf<'a>,
    sections: Vec<Section<'a>>,
}

impl<'a> CodeObject<'a> {
    /// Reads the header and the section table.
    pub fn parse(data: &'a [u8]) -> Result<Self> {
        if !crate::format::elf::is_amdgpu(data) {
            return Err(Error::malformed(0, "not an AMDGPU code object"));
        }
        let elf = Elf::parse(data)?;
        let sections =
            if has_section_headers(&elf) { elf.sections()? } else { segments::sections(&elf)? };
        Ok(Self { elf, sections })
    }

    /// The ELF file.
    #[doc(hidden)]
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// The section headers or, if they were stripped, sections made from the segments.
    #[doc(hidden)]
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// The bytes at `span`, if they are in the file.
    pub(crate) fn bytes_in(&self, span: Span) -> Option<&'a [u8]> {
        span.of(self.elf.data, "the code").ok()
    }
}

fn has_section_headers(elf: &Elf) -> bool {
    elf.header.section_table.offset != 0
}
