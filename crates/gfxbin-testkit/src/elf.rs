//! A 64-bit ELF file of plain sections, in which every address equals the offset.

use object::elf::{
    DT_NEEDED, DT_NULL, DT_STRTAB, ELFCLASS64, ELFDATA2LSB, ELFMAG, EM_AMDGPU, EM_X86_64, ET_DYN,
    EV_CURRENT, FileFlags, FileHeader64, Ident, Machine, OsAbi, PF_R, PF_X, PT_DYNAMIC, PT_LOAD,
    ProgramHeader64, ProgramType, SHF_ALLOC, SHT_PROGBITS, SHT_STRTAB, SectionFlags,
    SectionHeader64, SectionType, SymbolSection,
};
use object::pod::{bytes_of, bytes_of_slice};
use object::{LittleEndian as LE, U16, U32, U64};

use crate::{pad, patched};

const FILE_HEADER_SIZE: usize = size_of::<FileHeader64<LE>>();
const SECTION_HEADER_SIZE: usize = size_of::<SectionHeader64<LE>>();

/// A section, by default allocated data.
#[derive(Clone)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct Section {
    pub name: String,
    pub kind: usize,
    pub flags: usize,
    pub link: usize,
    pub entry_size: usize,
    pub data: Vec<u8>,
}

impl Section {
    /// `SHT_PROGBITS` and `SHF_ALLOC`.
    pub fn new(name: &str, data: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            kind: SHT_PROGBITS.0 as usize,
            flags: SHF_ALLOC.0 as usize,
            link: 0,
            entry_size: 0,
            data: data.into(),
        }
    }

    pub(crate) fn of_type(self, kind: SectionType) -> Self {
        Self { kind: kind.0 as usize, ..self }
    }

    pub(crate) fn unallocated(self) -> Self {
        Self { flags: 0, ..self }
    }

    fn is_allocated(&self) -> bool {
        self.flags as u64 & SHF_ALLOC.0 != 0
    }

    fn header(&self, name_offset: usize, offset: usize) -> SectionHeader64<LE> {
        SectionHeader64 {
            sh_name: U32::new(LE, name_offset as u32),
            sh_type: U32::new(LE, SectionType(self.kind as u32)),
            sh_flags: U64::new(LE, SectionFlags(self.flags as u64)),
            sh_addr: U64::new(LE, if self.is_allocated() { offset as u64 } else { 0 }),
            sh_offset: U64::new(LE, offset as u64),
            sh_size: U64::new(LE, self.data.len() as u64),
            sh_link: U32::new(LE, self.link as u32),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, 4),
            sh_entsize: U64::new(LE, self.entry_size as u64),
        }
    }
}

/// A shared object with section headers. A code object, or a file with a `.dynamic` section, also
/// has program headers.
#[derive(Clone)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct Elf {
    pub machine: usize,
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: usize,
    pub sections: Vec<Section>,
}

impl Elf {
    /// Sections start at multiples of this, the first one at exactly this offset.
    pub const ALIGN: usize = 256;

    /// An x86-64 file with these data sections.
    pub fn host(sections: &[(&str, &[u8])]) -> Self {
        let sections = sections.iter().map(|&(name, data)| Section::new(name, data)).collect();
        Self { machine: EM_X86_64.0.into(), os_abi: 0, abi_version: 0, flags: 0, sections }
    }

    /// The file, with the section headers last.
    pub fn build(&self) -> Vec<u8> {
        // The table's own name comes first in it, and its header last.
        let mut names = b"\0.shstrtab\0".to_vec();
        let mut name_offsets = Vec::new();
        for section in &self.sections {
            name_offsets.push(names.len());
            names.extend(section.name.bytes().chain([0]));
        }
        name_offsets.push(1);
        let names = Section::new(".shstrtab", names).of_type(SHT_STRTAB).unallocated();

        let mut file = vec![0; FILE_HEADER_SIZE];
        let mut table = vec![0; SECTION_HEADER_SIZE];
        let mut loaded_size = 0;
        let mut dynamic = None;
        for (section, name_offset) in self.sections.iter().chain([&names]).zip(name_offsets) {
            pad(&mut file, Self::ALIGN);
            table.extend(bytes_of(&section.header(name_offset, file.len())));
            if section.name == ".dynamic" {
                dynamic = Some(segment(PT_DYNAMIC, file.len(), section.data.len()));
            }
            file.extend(&section.data);
            if section.is_allocated() {
                loaded_size = file.len();
            }
        }
        pad(&mut file, 8);

        let is_loaded = self.machine == usize::from(EM_AMDGPU.0) || dynamic.is_some();
        let load = is_loaded.then(|| segment(PT_LOAD, 0, loaded_size));
        let segments = Vec::from_iter(load.into_iter().chain(dynamic));
        let header = self.header(file.len(), table.len() / SECTION_HEADER_SIZE, segments.len());
        let headers = [bytes_of(&header), bytes_of_slice(&segments)].concat();
        [patched(file, 0, &headers), table].concat()
    }

    /// An x86-64 library that needs these others.
    pub fn needing(libraries: &[&str]) -> Self {
        let mut names = vec![0];
        let mut entries = vec![DT_STRTAB.0, Self::ALIGN as i64];
        for library in libraries {
            entries.extend([DT_NEEDED.0, names.len() as i64]);
            names.extend(library.bytes().chain([0]));
        }
        entries.extend([DT_NULL.0, 0]);
        let dynamic = Vec::from_iter(entries.into_iter().flat_map(i64::to_le_bytes));
        Self::host(&[(".dynstr", &names), (".dynamic", &dynamic)])
    }

    fn header(
        &self,
        table_offset: usize,
        section_count: usize,
        segment_count: usize,
    ) -> FileHeader64<LE> {
        FileHeader64 {
            e_ident: Ident {
                magic: ELFMAG,
                class: ELFCLASS64,
                data: ELFDATA2LSB,
                version: EV_CURRENT,
                os_abi: OsAbi(self.os_abi),
                abi_version: self.abi_version,
                padding: [0; 7],
            },
            e_type: U16::new(LE, ET_DYN),
            e_machine: U16::new(LE, Machine(self.machine as u16)),
            e_version: U32::new(LE, EV_CURRENT.0.into()),
            e_entry: U64::new(LE, 0),
            e_phoff: U64::new(LE, if segment_count > 0 { FILE_HEADER_SIZE as u64 } else { 0 }),
            e_shoff: U64::new(LE, table_offset as u64),
            e_flags: U32::new(LE, FileFlags(self.flags as u32)),
            e_ehsize: U16::new(LE, FILE_HEADER_SIZE as u16),
            e_phentsize: U16::new(LE, size_of::<ProgramHeader64<LE>>() as u16),
            e_phnum: U16::new(LE, segment_count as u16),
            e_shentsize: U16::new(LE, SECTION_HEADER_SIZE as u16),
            e_shnum: U16::new(LE, section_count as u16),
            e_shstrndx: U16::new(LE, SymbolSection((section_count - 1) as u16)),
        }
    }
}

fn segment(kind: ProgramType, offset: usize, size: usize) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, PF_R | PF_X),
        p_offset: U64::new(LE, offset as u64),
        p_vaddr: U64::new(LE, offset as u64),
        p_paddr: U64::new(LE, offset as u64),
        p_filesz: U64::new(LE, size as u64),
        p_memsz: U64::new(LE, size as u64),
        p_align: U64::new(LE, Elf::ALIGN as u64),
    }
}
