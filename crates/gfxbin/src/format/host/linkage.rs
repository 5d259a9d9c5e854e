//! The shared libraries that a program or a library needs, and its own name as one.

use object::FileKind;
use object::LittleEndian as LE;
use object::elf::{DT_NEEDED, DT_SONAME, DT_STRTAB};
use object::read::pe::PeFile64;

use crate::base::Result;
use crate::format::coff;
use crate::format::common::malformed_at;
use crate::format::elf::{DynamicEntries, Elf, file_offset};

/// No file system has a longer name, so no table can make the search for its end slow.
const LONGEST_NAME: usize = 255;

/// What the dynamic loader reads of a file.
#[derive(Debug, Default)]
pub(crate) struct Linkage<'a> {
    /// `DT_SONAME`
    pub own_name: Option<&'a str>,
    /// `DT_NEEDED`, or a PE image's imports, the delayed ones too.
    pub needed: Vec<&'a str>,
}

impl<'a> Linkage<'a> {
    /// ROCm is for 64-bit machines, so any other file has none.
    pub fn of(data: &'a [u8]) -> Result<Self> {
        match FileKind::parse(data) {
            Ok(FileKind::Elf64) => Self::of_elf(&Elf::parse(data)?),
            Ok(FileKind::Pe64) => Self::of_pe(&coff::parse_image(data)?).map_err(malformed_at(0)),
            _ => Ok(Self::default()),
        }
    }

    fn of_elf(file: &Elf<'a>) -> Result<Self> {
        let segments = file.segments()?;
        let dynamic = DynamicEntries::of(file, &segments)?;
        let start = dynamic.value(DT_STRTAB).and_then(|address| file_offset(&segments, address));
        let strings = start.and_then(|start| file.data.get(start as usize..)).unwrap_or_default();
        Ok(Self {
            own_name: dynamic.values(DT_SONAME).find_map(|offset| name_at(strings, offset)),
            needed: dynamic
                .values(DT_NEEDED)
                .filter_map(|offset| name_at(strings, offset))
                .collect(),
        })
    }

    fn of_pe(image: &PeFile64<'a>) -> object::Result<Self> {
        let mut addresses = Vec::new();
        if let Some(table) = image.import_table()? {
            for descriptor in table.descriptors()? {
                addresses.push(descriptor?.name.get(LE));
            }
        }
        if let Some(table) = image.delay_load_import_table()? {
            for descriptor in table.descriptors()? {
                addresses.push(descriptor?.dll_name_rva.get(LE));
            }
        }
        let sections = image.section_table();
        let strings = addresses.into_iter().filter_map(|at| sections.pe_data_at(image.data(), at));
        Ok(Self { own_name: None, needed: strings.filter_map(|text| name_at(text, 0)).collect() })
    }
}

fn name_at(strings: &[u8], offset: u64) -> Option<&str> {
    let rest = strings.get(usize::try_from(offset).ok()?..)?;
    let length = memchr::memchr(0, &rest[..rest.len().min(LONGEST_NAME + 1)])?;
    str::from_utf8(&rest[..length]).ok()
}
