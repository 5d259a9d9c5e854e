//! The records of an ELF file, which relocatable and shared objects share.

use object::LittleEndian as LE;
use object::elf::{
    self, FileHeader64, FileType, ProgramHeader64, SectionFlags, SectionHeader64, SectionType,
};
use object::pod::{Pod, bytes_of, bytes_of_slice};

use super::CodeObjectBuilder;
use super::contents::InputSection;
use crate::base::{Result, Span, limits};
use crate::format::elf::Segment;

const FILE_HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;
const PROGRAM_HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;
const SECTION_HEADER_SIZE: u64 = size_of::<SectionHeader64<LE>>() as u64;
/// No field of a record is wider.
pub const WORD_ALIGN: u64 = 8;

/// Where `count` program headers go: right after the file header.
pub fn segment_table(count: usize) -> Span {
    Span::new(FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE * count as u64)
}

/// The index in the file of the section at `position` in a list, as header 0 is `SHT_NULL`.
pub fn header_index(position: usize) -> u32 {
    position as u32 + 1
}

/// A section as it is written.
pub struct OutputSection {
    pub name: String,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub align: u64,
    pub entry_size: u64,
    pub data: Vec<u8>,
    pub link: u32,
    pub info: u32,
    pub address: u64,
    /// 0 leaves the choice to [`write()`].
    pub offset: u64,
}

impl OutputSection {
    pub fn of_bytes(name: &str, kind: SectionType, data: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            flags: SectionFlags(0),
            align: 1,
            entry_size: 0,
            data,
            link: 0,
            info: 0,
            address: 0,
            offset: 0,
        }
    }

    pub fn of_records<T: Pod>(name: &str, kind: SectionType, records: &[T]) -> Self {
        let entry_size = size_of::<T>() as u64;
        let section = Self::of_bytes(name, kind, bytes_of_slice(records).to_vec());
        Self { entry_size, align: entry_size.min(WORD_ALIGN), ..section }
    }

    /// Takes over the bytes of `input`.
    pub fn taking(input: &mut InputSection) -> Self {
        let section = Self::of_bytes(&input.name, input.kind, std::mem::take(&mut input.data));
        Self { flags: input.flags, align: input.align, entry_size: input.entry_size, ..section }
    }

    pub fn size(&self) -> u64 {
        self.data.len() as u64
    }

    pub fn file_size(&self) -> u64 {
        if self.kind == elf::SHT_NOBITS { 0 } else { self.size() }
    }

    fn header(&self, name_offset: u32) -> SectionHeader64<LE> {
        SectionHeader64 {
            sh_name: name_offset.into(),
            sh_type: self.kind.into(),
            sh_flags: self.flags.into(),
            sh_addr: self.address.into(),
            sh_offset: self.offset.into(),
            sh_size: self.size().into(),
            sh_link: self.link.into(),
            sh_info: self.info.into(),
            sh_addralign: self.align.into(),
            sh_entsize: self.entry_size.into(),
        }
    }
}

/// The contents of an `SHT_STRTAB`. Equal strings are not merged.
#[derive(Clone)]
pub struct StringTable {
    bytes: Vec<u8>,
}

impl StringTable {
    pub fn new() -> Self {
        Self { bytes: vec![0] }
    }

    /// Appends `text`, and returns its offset.
    pub fn add(&mut self, text: &str) -> u32 {
        let offset = if text.is_empty() { 0 } else { self.bytes.len() };
        self.bytes.extend_from_slice(text.as_bytes());
        self.bytes.push(0);
        offset as u32
    }

    pub fn into_section(self, name: &str) -> OutputSection {
        OutputSection::of_bytes(name, elf::SHT_STRTAB, self.bytes)
    }
}

/// The whole file, with `.shstrtab` after `sections`.
pub fn write(
    object: &CodeObjectBuilder,
    kind: FileType,
    segments: &[Segment],
    mut sections: Vec<OutputSection>,
) -> Result<Vec<u8>> {
    let name_offsets = add_section_names(&mut sections);
    limits::BUILT_SECTIONS.check(sections.len() as u64)?;

    let mut end = segment_table(segments.len()).end();
    for section in &mut sections {
        if section.offset == 0 {
            section.offset = end.next_multiple_of(section.align);
        }
        end = end.max(section.offset + section.file_size());
    }
    let table_offset = end.next_multiple_of(WORD_ALIGN);
    let header_count = sections.len() + 1;
    let size = table_offset + SECTION_HEADER_SIZE * header_count as u64;
    limits::BUILT_SIZE.check(size)?;

    let mut header = file_header(object, kind);
    if !segments.is_empty() {
        header.e_phoff.set(LE, segment_table(segments.len()).offset);
        header.e_phentsize.set(LE, PROGRAM_HEADER_SIZE as u16);
        header.e_phnum.set(LE, segments.len() as u16);
    }
    header.e_shoff.set(LE, table_offset);
    header.e_shnum.set(LE, header_count as u16);
    header.e_shstrndx.set(LE, elf::SymbolSection(header_count as u16 - 1));

    let mut out = Vec::with_capacity(size as usize);
    out.extend_from_slice(bytes_of(&header));
    for segment in segments {
        out.extend_from_slice(bytes_of(&program_header(segment)));
    }
    for section in sections.iter().filter(|section| section.file_size() > 0) {
        out.resize(section.offset as usize, 0);
        out.extend_from_slice(&section.data);
    }
    // Section header 0 is all zeros.
    out.resize((table_offset + SECTION_HEADER_SIZE) as usize, 0);
    for (section, name_offset) in sections.iter().zip(name_offsets) {
        out.extend_from_slice(bytes_of(&section.header(name_offset)));
    }
    Ok(out)
}

/// Appends `.shstrtab`, and returns the offset in it of each section's name.
fn add_section_names(sections: &mut Vec<OutputSection>) -> Vec<u32> {
    const SHSTRTAB: &str = ".shstrtab";
    let mut names = StringTable::new();
    let mut offsets: Vec<u32> = sections.iter().map(|section| names.add(&section.name)).collect();
    offsets.push(names.add(SHSTRTAB));
    sections.push(names.into_section(SHSTRTAB));
    offsets
}

/// The header of a file with no tables yet.
fn file_header(object: &CodeObjectBuilder, kind: FileType) -> FileHeader64<LE> {
    let abi = object.abi_fields();
    FileHeader64 {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::OsAbi(abi.os_abi),
            abi_version: abi.abi_version,
            padding: [0; 7],
        },
        e_type: kind.into(),
        e_machine: elf::EM_AMDGPU.into(),
        e_version: u32::from(elf::EV_CURRENT.0).into(),
        e_entry: 0.into(),
        e_phoff: 0.into(),
        e_shoff: 0.into(),
        e_flags: elf::FileFlags(abi.flags).into(),
        e_ehsize: (FILE_HEADER_SIZE as u16).into(),
        e_phentsize: 0.into(),
        e_phnum: 0.into(),
        e_shentsize: (SECTION_HEADER_SIZE as u16).into(),
        e_shnum: 0.into(),
        e_shstrndx: elf::SHN_UNDEF.into(),
    }
}

fn program_header(segment: &Segment) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: segment.kind.into(),
        p_flags: segment.flags.into(),
        p_offset: segment.span.offset.into(),
        p_vaddr: segment.address.into(),
        p_paddr: segment.address.into(),
        p_filesz: segment.span.size.into(),
        p_memsz: segment.memory_size.into(),
        p_align: segment.align.into(),
    }
}
