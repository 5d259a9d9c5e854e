//! Host files (ELF, COFF and PE): the parts of them that can hold GPU code.

use object::coff::{CoffHeader, SectionTable};
use object::read::pe::ImageNtHeaders;
use object::{FileKind, LittleEndian as LE, elf, pe};

use crate::elf::Elf;
use crate::{Error, Result, Span};

/// A section that takes room in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub name: &'a [u8],
    pub span: Span,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Bundles and nothing else, with zeros between them.
    Bundles,
    /// One entry of an object bundle.
    BundleEntry,
    /// Says that the GPU code was moved to kpack archives.
    KpackMarker,
    /// The program's own data, which may have anything embedded in it.
    Data,
    /// Instructions, symbols, debug information and the like.
    Other,
}

impl<'a> Region<'a> {
    fn new(name: &'a [u8], span: Span, is_data: bool) -> Self {
        const NEVER_CODE: [&[u8]; 4] = [b".debug", b".zdebug", b".eh_frame", b".gcc_except_table"];
        // A PE image cuts names to eight bytes.
        let role = match name {
            b".hip_fatbin" | b".hip_fat" | b".llvm.offloading" | b".llvm.of" => Role::Bundles,
            b".rocm_kpack_ref" | b".kpackrf" => Role::KpackMarker,
            _ if name.starts_with(crate::bundle::binary::MAGIC) => Role::BundleEntry,
            _ if is_data && !NEVER_CODE.iter().any(|start| name.starts_with(start)) => Role::Data,
            _ => Role::Other,
        };
        Self { name, span, role }
    }
}

/// Whether `data` is a PE image or a COFF object.
pub(crate) fn is_coff(data: &[u8]) -> bool {
    match FileKind::parse(data) {
        Ok(FileKind::Pe32 | FileKind::Pe64 | FileKind::CoffBig) => true,
        // A plain object has only its machine for a magic, so also ask for a likely header.
        Ok(FileKind::Coff) => pe::ImageFileHeader::parse(data, &mut 0).is_ok_and(|header| {
            let sections = usize::from(header.number_of_sections.get(LE));
            header.size_of_optional_header.get(LE) == 0
                && (1..=data.len() / size_of::<pe::ImageSectionHeader>()).contains(&sections)
        }),
        _ => false,
    }
}

/// The sections of an ELF, COFF or PE file, in file order. None if it has no section headers.
pub(crate) fn regions(data: &[u8]) -> Result<Vec<Region<'_>>> {
    let mut regions = match data.starts_with(crate::elf::MAGIC) {
        true => elf_regions(data)?,
        false => coff_regions(data).map_err(|error| Error::malformed(0, error))?,
    };
    regions.retain(|region| region.span.size > 0 || region.role == Role::BundleEntry);
    regions.sort_by_key(|region| region.span.offset);
    Ok(regions)
}

fn elf_regions(data: &[u8]) -> Result<Vec<Region<'_>>> {
    let sections = Elf::parse(data)?.sections()?;
    let stored =
        sections.into_iter().filter(|s| s.kind != elf::SHT_NOBITS && s.kind != elf::SHT_NULL);
    let regions = stored.map(|section| {
        let is_data = section.kind == elf::SHT_PROGBITS && !section.is_executable();
        Region::new(section.name, section.span, is_data)
    });
    Ok(regions.collect())
}

fn coff_regions(data: &[u8]) -> object::Result<Vec<Region<'_>>> {
    match FileKind::parse(data)? {
        FileKind::Pe32 => image_regions::<pe::ImageNtHeaders32>(data),
        FileKind::Pe64 => image_regions::<pe::ImageNtHeaders64>(data),
        FileKind::CoffBig => object_regions::<pe::AnonObjectHeaderBigobj>(data),
        _ => object_regions::<pe::ImageFileHeader>(data),
    }
}

fn image_regions<H: ImageNtHeaders>(data: &[u8]) -> object::Result<Vec<Region<'_>>> {
    let mut offset = pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, _) = H::parse(data, &mut offset)?;
    let strings = headers.symbols(data).map(|symbols| symbols.strings()).unwrap_or_default();
    // The raw size is rounded up, and `pe_file_range` cuts it to the virtual size.
    table_regions(headers.sections(data, offset)?, strings, |section| section.pe_file_range())
}

fn object_regions<H: CoffHeader>(data: &[u8]) -> object::Result<Vec<Region<'_>>> {
    let mut offset = 0;
    let header = H::parse(data, &mut offset)?;
    let (table, strings) = (header.sections(data, offset)?, header.symbols(data)?.strings());
    table_regions(table, strings, |section| section.coff_file_range().unwrap_or_default())
}

fn table_regions<'a>(
    table: SectionTable<'a>,
    strings: object::StringTable<'a>,
    file_range: impl Fn(&pe::ImageSectionHeader) -> (u32, u32),
) -> object::Result<Vec<Region<'a>>> {
    let region = |section: &'a pe::ImageSectionHeader| {
        let (offset, size) = file_range(section);
        let is_code = section.characteristics.get(LE).contains(pe::IMAGE_SCN_MEM_EXECUTE);
        Ok(Region::new(section.name(strings)?, Span::new(offset.into(), size.into()), !is_code))
    };
    table.iter().map(region).collect()
}
