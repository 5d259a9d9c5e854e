//! A 64-bit ELF file of plain sections, in which every address equals the offset.

use crate::{pad, put};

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
        Self { name: name.into(), kind: 1, flags: 2, link: 0, entry_size: 0, data: data.into() }
    }
}

/// A shared object with section headers and no program headers.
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
        Self { machine: 62, os_abi: 0, abi_version: 0, flags: 0, sections }
    }

    /// The file, with the section headers last.
    pub fn build(&self) -> Vec<u8> {
        let mut names = Section { kind: 3, flags: 0, ..Section::new(".shstrtab", "\0.shstrtab\0") };
        let mut name_offsets = Vec::new();
        for section in &self.sections {
            name_offsets.push(names.data.len());
            names.data.extend(section.name.bytes().chain([0]));
        }
        let (mut file, mut table) = (vec![0; 64], vec![0; 64]);
        for (s, name) in self.sections.iter().zip(name_offsets).chain([(&names, 1)]) {
            pad(&mut file, Self::ALIGN);
            let (offset, address) = (file.len(), if s.flags & 2 == 0 { 0 } else { file.len() });
            put(&mut table, &[(name, 4), (s.kind, 4), (s.flags, 8), (address, 8), (offset, 8)]);
            put(&mut table, &[(s.data.len(), 8), (s.link, 4), (0, 4), (4, 8), (s.entry_size, 8)]);
            file.extend(&s.data);
        }
        pad(&mut file, 8);

        let count = table.len() / 64;
        let mut header = vec![0x7f, b'E', b'L', b'F', 2, 1, 1, self.os_abi, self.abi_version];
        pad(&mut header, 16);
        put(&mut header, &[(3, 2), (self.machine, 2), (1, 4), (0, 8), (0, 8), (file.len(), 8)]);
        put(
            &mut header,
            &[(self.flags, 4), (64, 2), (56, 2), (0, 2), (64, 2), (count, 2), (count - 1, 2)],
        );
        [&header, &file[64..], &table].concat()
    }
}
