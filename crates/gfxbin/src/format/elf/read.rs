//! The header, sections, segments and symbols of an ELF file, in one plain form.

use std::mem::offset_of;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, pod};

use super::class::{Class, FileRecord, SectionRecord};
use crate::base::{Error, ErrorKind, Result, Span, limits};
use crate::format::common::{malformed_at, until_nul};
use crate::io::cursor::Cursor;

/// The first bytes of every ELF file.
pub const MAGIC: &[u8] = &elf::ELFMAG;

/// Where `e_machine` is, in both classes.
pub(super) const E_MACHINE_OFFSET: usize = offset_of!(Elf64, e_machine);

/// The names of a symbol table are only added up if they could come to more bytes than this.
const HARMLESS_NAME_BYTES: usize = 1 << 28;

/// Whether `data` starts like an ELF file for an AMD GPU.
pub(crate) fn is_amdgpu(data: &[u8]) -> bool {
    let machine = data.get(E_MACHINE_OFFSET..).and_then(<[u8]>::first_chunk);
    data.starts_with(MAGIC) && machine == Some(&elf::EM_AMDGPU.0.to_le_bytes())
}

/// The file offset of the byte that is loaded at `address`.
pub(crate) fn file_offset(segments: &[Segment], address: u64) -> Option<u64> {
    segments.iter().filter(|segment| segment.kind == elf::PT_LOAD).find_map(|segment| {
        let inside = address.checked_sub(segment.address).filter(|&at| at < segment.span.size)?;
        segment.span.offset.checked_add(inside)
    })
}

/// The fields of the file header.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct ElfHeader {
    pub is_64: bool,
    pub endian: Endianness,
    pub os_abi: elf::OsAbi,
    pub abi_version: u8,
    pub kind: elf::FileType,
    pub machine: elf::Machine,
    pub flags: u32,
    /// The program header table, with the count that the file header gives.
    pub segment_table: Span,
    /// The section header table, with the count that the file header gives.
    pub section_table: Span,
}

/// A section header, with its name.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub kind: elf::SectionType,
    pub flags: elf::SectionFlags,
    pub address: u64,
    /// `sh_offset` and `sh_size`. See [`Section::has_contents`].
    pub span: Span,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

/// A program header.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct Segment {
    pub kind: elf::ProgramType,
    pub flags: elf::ProgramFlags,
    pub address: u64,
    /// `p_offset` and `p_filesz`.
    pub span: Span,
    pub memory_size: u64,
    pub align: u64,
}

/// A symbol. Names are long and most go unused, so each is looked up by [`Symbol::name`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are the specification's fields")]
pub struct Symbol<'a> {
    /// The string table, from the start of the name.
    strings: &'a [u8],
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
    pub section: elf::SymbolSection,
    pub value: u64,
    pub size: u64,
}

/// An ELF file whose header has been read. Each table is read on request, so that damage to one
/// does not hide the others.
#[derive(Clone, Copy, Debug)]
pub struct Elf<'a> {
    /// The whole file.
    pub data: &'a [u8],
    /// The file header.
    pub header: ElfHeader,
}

type Elf32 = FileHeader32<Endianness>;
type Elf64 = FileHeader64<Endianness>;

impl<'a> Elf<'a> {
    /// Reads the file header.
    pub fn parse(data: &'a [u8]) -> Result<Self> {
        let class_offset = offset_of!(elf::Ident, class) as u64;
        let class = elf::FileClass(Cursor::at(data, class_offset, "the ELF header").u8()?);
        let header = match class {
            elf::ELFCLASS32 => read_header::<Elf32>(data)?,
            _ => read_header::<Elf64>(data)?,
        };
        Ok(Self { data, header })
    }

    /// The section headers; none if the file has no table.
    pub fn sections(&self) -> Result<Vec<Section<'a>>> {
        if self.header.is_64 { self.sections_as::<Elf64>() } else { self.sections_as::<Elf32>() }
    }

    /// The program headers; none if the file has no table.
    pub fn segments(&self) -> Result<Vec<Segment>> {
        if self.header.is_64 { self.segments_as::<Elf64>() } else { self.segments_as::<Elf32>() }
    }

    /// The symbols in `table`, which is one of `sections`.
    pub fn symbols(&self, table: &Section, sections: &[Section]) -> Result<Vec<Symbol<'a>>> {
        let strings = sections.get(table.link as usize).ok_or_else(|| {
            Error::malformed(table.span.offset, "the symbol table has no string table")
        })?;
        let records = self.contents(table)?;
        let strings = self.contents(strings)?;
        let symbols = if self.header.is_64 {
            read_symbols::<Elf64>(records, strings, self.header.endian)
        } else {
            read_symbols::<Elf32>(records, strings, self.header.endian)
        };
        if symbols.len().saturating_mul(strings.len()) > HARMLESS_NAME_BYTES {
            let lengths = symbols.iter().map(|symbol| symbol.name().len() as u64);
            self.check_reuse("symbol names", table.span.offset, lengths)?;
        }
        Ok(symbols)
    }

    /// The bytes of a section; none if it takes no room in the file.
    pub fn contents(&self, section: &Section) -> Result<&'a [u8]> {
        if !section.has_contents() {
            return Ok(&[]);
        }
        section.span.of(self.data, format_args!("section {}", section.name.escape_ascii()))
    }

    /// The bytes of a section, as an array of `T`.
    pub(super) fn records<T: pod::Pod>(&self, table: &Section) -> Result<&'a [T]> {
        pod::slice_from_all_bytes(self.contents(table)?).map_err(|()| {
            let name = table.name.escape_ascii();
            Error::malformed(table.span.offset, format_args!("section {name} ends inside a record"))
        })
    }

    /// The size of the file, for one that is followed by other data: ELF states it nowhere.
    pub(crate) fn extent(&self) -> Result<u64> {
        let sections = self.sections()?;
        let segments = self.segments()?;
        let stored = sections.iter().filter(|section| section.has_contents());
        let end = (stored.map(|section| section.span))
            .chain(segments.iter().map(|segment| segment.span))
            .chain([self.header.segment_table, self.section_table(sections.len())])
            .filter(|span| span.size > 0)
            .map(Span::end)
            .fold(self.class().size_of::<FileRecord>() as u64, u64::max);
        Span::new(0, end).check(self.data.len() as u64, "the ELF file")?;
        Ok(end)
    }

    /// The section header table, with its real `count`, which may not fit `e_shnum`.
    pub(super) fn section_table(&self, count: usize) -> Span {
        let size = count * self.class().size_of::<SectionRecord>();
        Span::new(self.header.section_table.offset, size as u64)
    }

    pub(super) fn class(&self) -> Class {
        Class { is_64: self.header.is_64, endian: self.header.endian }
    }

    fn sections_as<H: FileHeader<Endian = Endianness>>(&self) -> Result<Vec<Section<'a>>> {
        let ElfHeader { endian, section_table: table, .. } = self.header;
        if table.offset == 0 {
            return Ok(Vec::new());
        }
        table.of(self.data, "the section header table")?;
        let malformed = malformed_at(table.offset);
        let header = H::parse(self.data).map_err(malformed)?;
        let records = header.section_headers(endian, self.data).map_err(malformed)?;
        let mut names: &[u8] = &[];
        if header.e_shstrndx(endian) != elf::SHN_UNDEF {
            let index = header.shstrndx(endian, self.data).map_err(malformed)?;
            let Some(record) = records.get(index as usize) else {
                return Err(Error::malformed(table.offset, "no section holds the names"));
            };
            names = record.data(endian, self.data).map_err(malformed)?;
        }

        // Each section is counted as it is read, so that many long names stop the reading early.
        let mut sections = Vec::with_capacity(records.len());
        let sizes = records.iter().map(|record| {
            let section = read_section(record, names, endian);
            sections.push(section);
            let stored = if section.has_contents() { self.size_inside(section.span) } else { 0 };
            stored + section.name.len() as u64
        });
        self.check_reuse("sections", table.offset, sizes)?;
        Ok(sections)
    }

    fn segments_as<H: FileHeader<Endian = Endianness>>(&self) -> Result<Vec<Segment>> {
        let ElfHeader { endian, segment_table: table, .. } = self.header;
        let records = H::parse(self.data)
            .and_then(|header| header.program_headers(endian, self.data))
            .map_err(malformed_at(table.offset))?;
        let segments: Vec<_> = records.iter().map(|record| read_segment(record, endian)).collect();
        let sizes = segments.iter().map(|segment| self.size_inside(segment.span));
        self.check_reuse("segments", table.offset, sizes)?;
        Ok(segments)
    }

    /// What runs past the end is never read.
    fn size_inside(&self, span: Span) -> u64 {
        if span.end() <= self.data.len() as u64 { span.size } else { 0 }
    }

    /// Refuses parts that share their bytes so often that reading each would take too long.
    pub(crate) fn check_reuse(
        &self,
        what: &str,
        offset: u64,
        sizes: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let most = limits::REUSE;
        let mut left = most.saturating_mul(self.data.len() as u64);
        for size in sizes {
            if size > left {
                let cause =
                    format_args!("the {what} overlap: they add up to over {most} times the file");
                return Err(Error::new(ErrorKind::Limit, cause).at(offset));
            }
            left -= size;
        }
        Ok(())
    }
}

fn read_header<H: FileHeader<Endian = Endianness>>(data: &[u8]) -> Result<ElfHeader> {
    Span::new(0, size_of::<H>() as u64).of(data, "the ELF header")?;
    let record = H::parse(data).map_err(malformed_at(0))?;
    let endian = record.endian().map_err(malformed_at(0))?;
    let segments_size = u64::from(record.e_phnum(endian)) * u64::from(record.e_phentsize(endian));
    let sections_size = u64::from(record.e_shnum(endian)) * u64::from(record.e_shentsize(endian));
    Ok(ElfHeader {
        is_64: record.is_class_64(),
        endian,
        os_abi: record.e_ident().os_abi,
        abi_version: record.e_ident().abi_version,
        kind: record.e_type(endian),
        machine: record.e_machine(endian),
        flags: record.e_flags(endian).0,
        segment_table: Span::new(record.e_phoff(endian).into(), segments_size),
        section_table: Span::new(record.e_shoff(endian).into(), sections_size),
    })
}

fn read_section<'a>(
    record: &impl SectionHeader<Endian = Endianness>,
    names: &'a [u8],
    endian: Endianness,
) -> Section<'a> {
    Section {
        name: until_nul(names.get(record.sh_name(endian) as usize..).unwrap_or_default()),
        kind: record.sh_type(endian),
        flags: record.sh_flags(endian),
        address: record.sh_addr(endian).into(),
        span: Span::new(record.sh_offset(endian).into(), record.sh_size(endian).into()),
        link: record.sh_link(endian),
        info: record.sh_info(endian),
        align: record.sh_addralign(endian).into(),
        entry_size: record.sh_entsize(endian).into(),
    }
}

fn read_segment(record: &impl ProgramHeader<Endian = Endianness>, endian: Endianness) -> Segment {
    Segment {
        kind: record.p_type(endian),
        flags: record.p_flags(endian),
        address: record.p_vaddr(endian).into(),
        span: Span::new(record.p_offset(endian).into(), record.p_filesz(endian).into()),
        memory_size: record.p_memsz(endian).into(),
        align: record.p_align(endian).into(),
    }
}

fn read_symbols<'a, H: FileHeader<Endian = Endianness>>(
    table: &[u8],
    strings: &'a [u8],
    endian: Endianness,
) -> Vec<Symbol<'a>> {
    let count = table.len() / size_of::<H::Sym>();
    let (records, _) = pod::slice_from_bytes::<H::Sym>(table, count).unwrap_or_default();
    let symbols = records.iter().map(|record| Symbol {
        strings: strings.get(record.st_name(endian) as usize..).unwrap_or_default(),
        kind: record.st_type(),
        binding: record.st_bind(),
        visibility: record.st_visibility(),
        section: record.st_shndx(endian),
        value: record.st_value(endian).into(),
        size: record.st_size(endian).into(),
    });
    symbols.collect()
}

impl Section<'_> {
    /// Whether the section takes room in the file.
    pub fn has_contents(&self) -> bool {
        self.kind != elf::SHT_NOBITS && self.kind != elf::SHT_NULL && self.span.size > 0
    }

    /// Whether the section holds instructions.
    pub(crate) fn is_executable(&self) -> bool {
        self.flags.contains(elf::SHF_EXECINSTR)
    }

    /// Whether the section takes memory when the file is loaded.
    pub(crate) fn is_allocated(&self) -> bool {
        self.flags.contains(elf::SHF_ALLOC)
    }
}

impl<'a> Symbol<'a> {
    /// The name; empty if its offset is outside the string table.
    pub fn name(&self) -> &'a [u8] {
        until_nul(self.strings)
    }
}
