//! What the ELF header says: the code object version and the target.

use gfxbin_isa::Processor;
use object::elf::OsAbi;

use super::{CodeObject, notes};
use crate::TargetId;
use crate::cursor::Cursor;
use crate::elf::{Elf, Header};

const ELFOSABI_AMDGPU_HSA: OsAbi = OsAbi(64);
const XNACK_V3: u32 = 0x100;
const SRAMECC_V3: u32 = 0x200;
const XNACK_V4_SHIFT: u32 = 8;
const SRAMECC_V4_SHIFT: u32 = 10;

impl CodeObject<'_> {
    /// The HSA code object version, from 2; `None` for another operating system's ABI.
    pub fn version(&self) -> Option<u8> {
        version(&self.elf.header)
    }

    /// The GPU that the header's flags name or, in the oldest objects, the ISA version note.
    pub fn target(&self) -> Option<TargetId> {
        // Before the flags held a processor, 1 and 2 were the XNACK and trap handler bits.
        let header = &self.elf.header;
        let has_processor = header.flags > 3 || (header.flags > 0 && !header.is_64);
        if has_processor { target_in_flags(header) } else { self.target_in_note() }
    }

    fn target_in_note(&self) -> Option<TargetId> {
        let notes = self.notes().ok()?;
        let note = notes.iter().find(|note| note.is(notes::HSA_ISA_VERSION))?;
        let mut fields = Cursor::at(note.data, 4, "the ISA version note");
        Some(target_of_isa_version([fields.u32().ok()?, fields.u32().ok()?, fields.u32().ok()?]))
    }
}

/// The target of the code object in `data`. Where the flags tell, nothing else is read.
pub(crate) fn target_of(data: &[u8]) -> Option<TargetId> {
    let elf = Elf::parse(data).ok()?;
    let sections = if elf.header.flags > 3 { Vec::new() } else { elf.sections().ok()? };
    CodeObject { elf, sections }.target()
}

fn version(header: &Header) -> Option<u8> {
    (header.os_abi == ELFOSABI_AMDGPU_HSA).then(|| header.abi_version.saturating_add(2))
}

fn target_in_flags(header: &Header) -> Option<TargetId> {
    let (flags, machine) = (header.flags, header.flags as u8);
    let processor = Processor::from_elf_machine(machine);
    let (sramecc, xnack) = if version(header).is_some_and(|version| version >= 4) {
        // 0 is unsupported, 1 any, 2 off and 3 on.
        let setting = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        (setting(SRAMECC_V4_SHIFT), setting(XNACK_V4_SHIFT))
    } else {
        // One bit each, and no way to say "any".
        let setting = |is_supported: bool, bit| is_supported.then_some(flags & bit != 0);
        (
            processor.and_then(|gpu| setting(gpu.has_sramecc, SRAMECC_V3)),
            processor.and_then(|gpu| setting(gpu.has_xnack, XNACK_V3)),
        )
    };
    match processor {
        Some(processor) => Some(TargetId::new(processor.name, sramecc, xnack)),
        None if machine == 0 => None,
        None => Some(TargetId::new(&format!("unknown-{machine:#04x}"), sramecc, xnack)),
    }
}

/// Code object v2 fixes the features for each version, and on gfx9 an odd stepping means XNACK.
fn target_of_isa_version(version: [u32; 3]) -> TargetId {
    let name = |[major, minor, stepping]: [u32; 3]| format!("gfx{major}{minor}{stepping:x}");
    match version {
        [8, 0, 0] => TargetId::new("gfx802", None, None),
        [8, 0, 4] => TargetId::new("gfx803", None, None),
        [8, 0, 1] | [8, 1, 0] => TargetId::new(&name(version), None, Some(true)),
        [9, 0, stepping @ (0..=7 | 12)] => {
            let sramecc = matches!(stepping, 6 | 7).then_some(false);
            TargetId::new(&name([9, 0, stepping & !1]), sramecc, Some(stepping & 1 == 1))
        }
        _ => TargetId::new(&name(version), None, None),
    }
}
