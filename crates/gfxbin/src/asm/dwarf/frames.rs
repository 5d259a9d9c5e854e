//! `.debug_frame` and `.eh_frame`: where each function keeps its caller's registers.

use gimli::constants::*;

use super::chunk::{ADDRESS_SIZE, Address, Chunk, INSTRUCTION_ALIGN};
use super::rules::{DATA_ALIGN, Program};
use crate::base::Result;
use crate::code_object::builder::RelocationKind;
use crate::code_object::builder::contents::{Contents, EH_FRAME};

/// DWARF's number for the program counter.
pub(super) const PC_REGISTER: u32 = 16;
const EH_ADDRESS_SIZE: u8 = 4;

/// What stands between `.cfi_startproc` and `.cfi_endproc`.
pub(super) struct Frame {
    pub start: Address,
    pub size: u64,
    pub common: Common,
    pub program: Program,
}

/// What frames that share a common information entry agree in. They are sorted by it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Common {
    pub is_signal_frame: bool,
    pub is_simple: bool,
    pub return_column: ReturnColumn,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ReturnColumn {
    Stated(u32),
    #[default]
    ProgramCounter,
}

impl Common {
    fn return_register(self) -> u32 {
        match self.return_column {
            ReturnColumn::Stated(register) => register,
            ReturnColumn::ProgramCounter => PC_REGISTER,
        }
    }
}

/// The two forms of the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FrameSection {
    /// The one that is loaded.
    Eh,
    Debug,
}

impl FrameSection {
    pub fn name(self) -> &'static str {
        match self {
            Self::Eh => EH_FRAME,
            Self::Debug => ".debug_frame",
        }
    }

    fn entry_align(self) -> u8 {
        match self {
            Self::Eh => EH_ADDRESS_SIZE,
            Self::Debug => ADDRESS_SIZE,
        }
    }

    /// Appends `frames`, which are sorted by what they have in common.
    pub fn write(self, frames: &[Frame], version: u16, contents: &mut Contents) -> Result<()> {
        let mut out = Chunk::for_section(self.name(), contents);
        let mut unwritten = frames.len();
        for alike in frames.chunk_by(|a, b| a.common == b.common) {
            let common_entry = out.here();
            self.write_common_entry(alike[0].common, version, &mut out);
            for frame in alike {
                let length = out.open_length();
                self.write_description(frame, common_entry, &mut out);
                unwritten -= 1;
                out.pad(if unwritten == 0 { ADDRESS_SIZE } else { self.entry_align() });
                out.close_length(length);
            }
        }
        let start = out.finish(contents)?;
        contents.align(start.section, ADDRESS_SIZE.into(), None)
    }

    fn write_common_entry(self, common: Common, dwarf_version: u16, out: &mut Chunk) {
        let length = out.open_length();
        let version = match (self, dwarf_version) {
            (Self::Eh, _) | (_, 2) => 1,
            (_, 3) => 3,
            _ => 4,
        };
        out.u32(if self == Self::Eh { 0 } else { u32::MAX });
        out.u8(version);
        out.string(match self {
            Self::Eh if common.is_signal_frame => b"zRS",
            Self::Eh => b"zR",
            Self::Debug => b"",
        });
        if version == 4 {
            let segment_selector_size = 0;
            out.bytes.extend([ADDRESS_SIZE, segment_selector_size]);
        }
        out.uleb(INSTRUCTION_ALIGN);
        out.sleb(DATA_ALIGN);
        match version {
            1 => out.u8(common.return_register() as u8),
            _ => out.uleb(common.return_register()),
        }
        if self == Self::Eh {
            let augmentation = [DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0];
            out.uleb(augmentation.len() as u64);
            out.bytes.extend(augmentation);
        }
        out.pad(self.entry_align());
        out.close_length(length);
    }

    fn write_description(self, frame: &Frame, common_entry: Address, out: &mut Chunk) {
        match self {
            Self::Eh => {
                out.u32((out.here().offset - common_entry.offset) as u32);
                out.reference(RelocationKind::Rel32, frame.start);
                out.u32(frame.size as u32);
                let augmentation_size = 0_u8;
                out.uleb(augmentation_size);
            }
            Self::Debug => {
                out.section_offset(common_entry);
                out.address(frame.start);
                out.u64(frame.size);
            }
        }
        out.bytes.extend_from_slice(frame.program.bytes());
    }
}
