//! Which GPU a code object is for.

use gfxbin_isa::Processor;

use super::{CodeObject, FlagsLayout, NoteContents, header, notes};
use crate::format::elf::Elf;
use crate::target::{EntryId, TargetId, processor_name};

// All that `e_flags` held before it held a processor.
const EF_AMDGPU_FEATURE_XNACK_V2: u32 = 0x1;
const EF_AMDGPU_FEATURE_TRAP_HANDLER_V2: u32 = 0x2;
const FEATURES_V2: u32 = EF_AMDGPU_FEATURE_XNACK_V2 | EF_AMDGPU_FEATURE_TRAP_HANDLER_V2;

impl CodeObject<'_> {
    /// The GPU that the header's flags name or, in the oldest objects, the ISA version note.
    /// A processor that is newer than this program has the name that the metadata gives it.
    pub fn target(&self) -> Option<TargetId> {
        if !flags_name_a_processor(&self.elf) {
            return self.target_in_isa_note();
        }
        // The loader goes by the flags, so the metadata cannot make this a known processor.
        if self.flags().processor().is_none()
            && let Some(target) = self.target_in_metadata()
            && target.processor().is_none()
        {
            return Some(target);
        }
        target_in_flags(&self.elf)
    }

    pub(crate) fn processor(&self) -> Option<&'static Processor> {
        self.target()?.processor()
    }

    fn target_in_metadata(&self) -> Option<TargetId> {
        let metadata = self.metadata().ok()??;
        let target = EntryId::parse_triple(metadata.text("amdhsa.target")?).target_id()?;
        let text = target.as_str();
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ":+-".contains(c));
        (text.starts_with("gfx") && is_plain).then_some(target)
    }

    fn target_in_isa_note(&self) -> Option<TargetId> {
        let notes = self.notes().ok()?;
        let note = notes.iter().find(|note| note.is(notes::HSA_ISA_VERSION))?;
        let NoteContents::IsaVersion { version, .. } = note.contents().ok()? else { return None };
        let target = target_of_isa_version(version);
        let mut xnack = target.xnack();
        // The HSAIL finalizer states XNACK in the flags instead.
        if xnack.is_some() && notes.iter().any(|note| note.is(notes::HSAIL)) {
            xnack = Some(self.elf.header.flags & EF_AMDGPU_FEATURE_XNACK_V2 != 0);
        }
        Some(TargetId::new(target.processor_name(), target.sramecc(), xnack))
    }
}

/// The target of the code object in `data`. Where the flags tell, nothing else is read.
pub(crate) fn target_of(data: &[u8]) -> Option<TargetId> {
    let elf = Elf::parse(data).ok()?;
    if flags_name_a_processor(&elf) && header::flags(&elf).processor().is_some() {
        return target_in_flags(&elf);
    }
    // The flags may still name a processor if the sections are damaged.
    let object = CodeObject::parse(data).unwrap_or(CodeObject { elf, sections: Vec::new() });
    object.target()
}

/// The lowest values are R600 processors in a 32-bit file, and v2's features in a 64-bit one.
fn flags_name_a_processor(elf: &Elf) -> bool {
    let features = if elf.header.is_64 { FEATURES_V2 } else { 0 };
    elf.header.flags & !features != 0
}

fn target_in_flags(elf: &Elf) -> Option<TargetId> {
    let flags = header::flags(elf);
    let processor = flags.processor();
    let mut sramecc = flags.sramecc.mode();
    let mut xnack = flags.xnack.mode();
    // A single bit cannot say that the processor lacks the feature.
    if header::flags_layout(elf) == FlagsLayout::V3 {
        if !processor.is_some_and(|gpu| gpu.has_sramecc) {
            sramecc = None;
        }
        if !processor.is_some_and(|gpu| gpu.has_xnack) {
            xnack = None;
        }
    }
    match processor {
        // Where XNACK is always on, some compilers write "any" and others "on".
        Some(gpu) if gpu.has_fixed_xnack && xnack == Some(true) => {
            Some(TargetId::new(gpu.name, sramecc, None))
        }
        Some(gpu) => Some(TargetId::new(gpu.name, sramecc, xnack)),
        None if flags.machine == 0 => None,
        None => Some(TargetId::new(&format!("unknown-{:#04x}", flags.machine), sramecc, xnack)),
    }
}

/// Code object v2 fixes the features for each version, and on gfx9 an odd stepping means XNACK.
fn target_of_isa_version(version: [u32; 3]) -> TargetId {
    match version {
        [8, 0, 0] => TargetId::new("gfx802", None, None),
        [8, 0, 4] => TargetId::new("gfx803", None, None),
        [8, 0, 1] | [8, 1, 0] => TargetId::new(&processor_name(version), None, Some(true)),
        [9, 0, stepping @ (0..=7 | 12)] => {
            let name = processor_name([9, 0, stepping & !1]);
            let sramecc = matches!(stepping, 6 | 7).then_some(false);
            TargetId::new(&name, sramecc, Some(stepping & 1 == 1))
        }
        _ => TargetId::new(&processor_name(version), None, None),
    }
}

#[cfg(test)]
mod tests {
    use gfxbin_testkit::patched;

    use super::*;
    use crate::code_object::builder::CodeObjectBuilder;
    use crate::metadata::{Value, msgpack};

    /// The offset of `e_flags`.
    const FLAGS: usize = 48;

    /// The target of an object with these flags, whose metadata names `stated`.
    fn target(flags: u32, stated: &str) -> String {
        let metadata = msgpack::encode(&Value::map([("amdhsa.target", stated.into())]));
        let mut builder = CodeObjectBuilder::new("gfx1310".parse().unwrap()).unwrap();
        builder.add_note(notes::METADATA, &metadata).unwrap();
        let object = patched(builder.relocatable().unwrap(), FLAGS, &flags.to_le_bytes());
        assert_eq!(target_of(&object), CodeObject::parse(&object).unwrap().target());
        target_of(&object).unwrap().to_string()
    }

    #[test]
    fn xnack_that_is_always_on_is_no_part_of_the_target() {
        assert_eq!(target(0x549, "none"), "gfx1250");
        assert_eq!(target(0x749, "none"), "gfx1250");
        assert_eq!(target(0xfeb, "none"), "gfx1250-strict:sramecc+");
        assert_eq!(target(0x0100_035b, "none"), "gfx12-5-generic");
        assert_eq!(target(0x649, "none"), "gfx1250:xnack-");
    }

    #[test]
    fn an_unknown_processor_has_the_name_in_its_metadata() {
        assert_eq!(target(0xfe, "amdgcn-amd-amdhsa--gfx1400:xnack-"), "gfx1400:xnack-");
        assert_eq!(target(0xfe, "amdgpu14-amd-amdhsa-unknown-gfx14-generic"), "gfx14-generic");
        assert_eq!(target(0x50, "amdgcn-amd-amdhsa--gfx1400"), "gfx1310");
        for stated in ["amdgcn-amd-amdhsa--gfx942", "amdgcn-amd-amdhsa--gfx14/../x", "none"] {
            assert_eq!(target(0xfe, stated), "unknown-0xfe", "{stated}");
        }
    }
}
