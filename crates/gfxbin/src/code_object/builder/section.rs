//! A section before it is laid out, and what its name implies.

use object::elf::{self, SectionFlags, SectionType};

use super::contents::{Relocation, SectionId, SymbolId};

const INSTRUCTION_ALIGN: u64 = 4;

pub(super) const RELRO_DATA: &str = ".data.rel.ro";
pub(crate) const EH_FRAME: &str = ".eh_frame";

#[derive(Clone, Debug)]
pub(crate) struct InputSection {
    pub name: String,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub align: u64,
    pub entry_size: u64,
    /// Zeros, for `SHT_NOBITS`.
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub qualifiers: Qualifiers,
}

/// What tells sections of one name apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Qualifiers {
    /// The `SHT_GROUP` section that lists this one.
    pub group: Option<SectionId>,
    /// With `SHF_LINK_ORDER`, a symbol of the section whose order and fate this one shares.
    pub linked_to: Option<SymbolId>,
    pub unique: Option<u32>,
}

/// Sections that a linker keeps or drops as one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    pub section: SectionId,
    pub signature: SymbolId,
}

impl InputSection {
    /// An empty section, with the type and flags that its name implies.
    pub(super) fn new(name: &str, qualifiers: Qualifiers) -> Self {
        let mut section = Self {
            name: name.to_owned(),
            kind: elf::SHT_PROGBITS,
            flags: SectionFlags(0),
            align: 1,
            entry_size: 0,
            data: Vec::new(),
            relocations: Vec::new(),
            qualifiers,
        };
        match name {
            ".text" => section.align = INSTRUCTION_ALIGN,
            ".comment" | ".debug_str" | ".debug_line_str" => {
                section.flags = elf::SHF_MERGE | elf::SHF_STRINGS;
                section.entry_size = 1;
            }
            EH_FRAME => section.flags = elf::SHF_ALLOC,
            _ if name.starts_with(".note") => section.kind = elf::SHT_NOTE,
            _ => {}
        }
        if let Some(standard) = StandardSection::of(name) {
            section.kind = standard.kind;
            section.flags = standard.flags;
        }
        section
    }

    /// That of the section which takes it in at a link.
    pub(super) fn linked_name(&self) -> &str {
        StandardSection::of(&self.name).map_or(&self.name, |standard| standard.name)
    }

    /// Whether a shared object gets its bytes. The others only instruct a linker.
    pub(super) fn survives_link(&self) -> bool {
        self.kind != elf::SHT_GROUP
            && !self.flags.contains(elf::SHF_EXCLUDE)
            && self.name != ".note.GNU-stack"
    }
}

/// A section whose name implies its flags, and that may take in `NAME.*` when linked.
pub(crate) struct StandardSection {
    pub name: &'static str,
    pub kind: SectionType,
    pub flags: SectionFlags,
}

impl StandardSection {
    /// The one that a section called `name` belongs to.
    pub fn of(name: &str) -> Option<Self> {
        let code = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
        let with_parts = [
            Self { name: ".text", kind: elf::SHT_PROGBITS, flags: code },
            Self { name: ".rodata", kind: elf::SHT_PROGBITS, flags: elf::SHF_ALLOC },
            Self { name: RELRO_DATA, kind: elf::SHT_PROGBITS, flags: writable },
            Self { name: ".data", kind: elf::SHT_PROGBITS, flags: writable },
            Self { name: ".bss", kind: elf::SHT_NOBITS, flags: writable },
            Self { name: ".init_array", kind: elf::SHT_INIT_ARRAY, flags: writable },
            Self { name: ".fini_array", kind: elf::SHT_FINI_ARRAY, flags: writable },
            Self { name: ".preinit_array", kind: elf::SHT_PREINIT_ARRAY, flags: writable },
        ];
        let without_parts = [
            Self { name: ".init", kind: elf::SHT_PROGBITS, flags: code },
            Self { name: ".fini", kind: elf::SHT_PROGBITS, flags: code },
            Self { name: ".rodata1", kind: elf::SHT_PROGBITS, flags: elf::SHF_ALLOC },
            Self { name: ".data1", kind: elf::SHT_PROGBITS, flags: writable },
        ];
        let takes_in = |standard: &Self| {
            let rest = name.strip_prefix(standard.name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let whole = without_parts.into_iter().find(|standard| standard.name == name);
        whole.or_else(|| with_parts.into_iter().find(takes_in))
    }
}
