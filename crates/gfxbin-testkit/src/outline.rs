//! What matters in a 64-bit ELF file, as lines of text, for comparing two writers.

use std::collections::HashMap;
use std::mem::offset_of;

use object::LittleEndian as LE;
use object::elf::{
    ET_DYN, FileHeader64, ProgramHeader64, Rel64, SHF_LINK_ORDER, SHT_GROUP, SHT_NOBITS, SHT_REL,
    SHT_RELA, SectionHeader64, SectionType, Sym64,
};
use object::pod::{Pod, bytes_of, from_bytes, slice_from_bytes};

/// Sections that are one writer's own affair.
const IGNORED_SECTIONS: [&str; 3] = [".strtab", ".shstrtab", ".relro_padding"];

const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);

const BYTES_PER_LINE: usize = 32;

/// The header, segments, sections, groups, symbols and relocations. It leaves out what a writer may
/// choose: the order of sections and of `.symtab`, and the place of what is not loaded.
pub fn outline(file: &[u8]) -> String {
    let elf = ParsedElf::new(file);
    let mut lines = vec![elf.header_line()];
    lines.extend(elf.segment_lines());
    for (index, section) in elf.sections.iter().enumerate() {
        let name = elf.section_name(index);
        // A linker signs its work there.
        let is_signed = elf.is_shared() && name == ".comment";
        if is_signed || IGNORED_SECTIONS.contains(&name.as_str()) {
            continue;
        }
        for line in elf.section_lines(&name, section) {
            lines.push(format!("{name}: {line}"));
        }
    }
    lines.sort();
    lines.join("\n")
}

struct ParsedElf<'a> {
    file: &'a [u8],
    header: &'a FileHeader64<LE>,
    sections: &'a [SectionHeader64<LE>],
    /// The later sections of a name have a number after it.
    section_names: Vec<String>,
}

impl<'a> ParsedElf<'a> {
    fn new(file: &'a [u8]) -> Self {
        let (header, _) = from_bytes::<FileHeader64<LE>>(file).unwrap();
        let sections = table(file, header.e_shoff.get(LE), header.e_shnum.get(LE).into());
        let mut elf = Self { file, header, sections, section_names: Vec::new() };
        let names = &sections[usize::from(header.e_shstrndx.get(LE).0)];
        let mut counts = HashMap::new();
        for section in sections {
            let name = elf.string(names, section.sh_name.get(LE));
            let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            elf.section_names.push(if *count == 1 { name } else { format!("{name}#{count}") });
        }
        elf
    }

    fn is_shared(&self) -> bool {
        self.header.e_type.get(LE) == ET_DYN
    }

    fn header_line(&self) -> String {
        let up_to_entry = &self.file[..offset_of!(FileHeader64<LE>, e_entry)];
        format!("header {up_to_entry:x?} {:#x}", self.header.e_flags.get(LE).0)
    }

    fn segment_lines(&self) -> Vec<String> {
        let segments: &[ProgramHeader64<LE>] =
            table(self.file, self.header.e_phoff.get(LE), self.header.e_phnum.get(LE).into());
        let mut lines = Vec::new();
        for (index, segment) in segments.iter().enumerate() {
            let (words, _) = bytes_of(segment).as_chunks();
            let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
            lines.push(format!("segment {index} {words:x?}"));
        }
        lines
    }

    fn section_lines(&self, name: &str, section: &SectionHeader64<LE>) -> Vec<String> {
        let kind = section.sh_type.get(LE);
        let is_relocations = [SHT_REL, SHT_RELA].contains(&kind);
        let symbol_indices = 1..section.sh_size.get(LE) as usize / size_of::<Sym64<LE>>();
        match name {
            ".symtab" => {
                let symbols = symbol_indices.map(|index| self.symbol(section, index));
                // lld adds a symbol for `.dynamic`.
                symbols.filter(|symbol| !symbol.contains("_DYNAMIC")).collect()
            }
            ".dynsym" => symbol_indices
                .map(|index| format!("{index} {}", self.symbol(section, index)))
                .collect(),
            _ if is_relocations && !self.is_shared() => self.relocation_lines(section),
            _ if kind == SHT_GROUP => vec![self.group_line(section)],
            _ if kind == SHT_LLVM_ADDRSIG => vec![self.addrsig_line(section)],
            _ => self.data_lines(section),
        }
    }

    fn group_line(&self, group: &SectionHeader64<LE>) -> String {
        let signature = self.symbol(self.linked(group), group.sh_info.get(LE) as usize);
        let (words, _) = self.contents(group).as_chunks();
        let members = words[1..].iter().map(|&word| u32::from_le_bytes(word) as usize);
        let members: Vec<_> = members.map(|index| self.section_name(index)).collect();
        format!("{signature} {:x?} {members:?}", words[0])
    }

    /// The section holds symbols' indices in LEB128.
    fn addrsig_line(&self, section: &SectionHeader64<LE>) -> String {
        let mut symbols = Vec::new();
        for bytes in self.contents(section).split_inclusive(|&byte| byte < 0x80) {
            let index = bytes.iter().rfold(0, |high, &byte| high << 7 | usize::from(byte & 0x7f));
            symbols.push(self.symbol(self.linked(section), index));
        }
        format!("{:#x} {symbols:?}", section.sh_flags.get(LE).0)
    }

    /// Each with its symbol in place of that symbol's index.
    fn relocation_lines(&self, section: &SectionHeader64<LE>) -> Vec<String> {
        let symbols = self.linked(section);
        let target = self.section_name(section.sh_info.get(LE) as usize);
        let mut lines = vec![format!("{:#x} for {target}", section.sh_flags.get(LE).0)];
        for entry in self.contents(section).chunks(section.sh_entsize.get(LE) as usize) {
            let (relocation, addend) = from_bytes::<Rel64<LE>>(entry).unwrap();
            let offset_and_type = &entry[..offset_of!(Rel64<LE>, r_info) + size_of::<u32>()];
            let symbol = self.symbol(symbols, relocation.r_sym(LE) as usize);
            lines.push(format!("{offset_and_type:x?} {symbol} {addend:x?}"));
        }
        lines
    }

    fn data_lines(&self, section: &SectionHeader64<LE>) -> Vec<String> {
        let mut lines = vec![format!(
            "{} {:#x} at {:#x}+{} {} {}",
            section.sh_type.get(LE).0,
            section.sh_flags.get(LE).0,
            section.sh_addr.get(LE),
            section.sh_size.get(LE),
            section.sh_addralign.get(LE),
            section.sh_entsize.get(LE),
        )];
        if section.sh_flags.get(LE).contains(SHF_LINK_ORDER) {
            lines.push(format!("follows {}", self.section_name(section.sh_link.get(LE) as usize)));
        }
        for (number, bytes) in self.contents(section).chunks(BYTES_PER_LINE).enumerate() {
            lines.push(format!("{number:06} {bytes:02x?}"));
        }
        lines
    }

    fn symbol(&self, symbols: &SectionHeader64<LE>, index: usize) -> String {
        let entry = &self.contents(symbols)[index * size_of::<Sym64<LE>>()..];
        let (symbol, _) = from_bytes::<Sym64<LE>>(entry).unwrap();
        format!(
            "`{}` {:#x} {} in {} at {:#x}+{}",
            self.string(self.linked(symbols), symbol.st_name.get(LE)),
            symbol.st_info.0,
            symbol.st_other.0,
            self.section_name(symbol.st_shndx.get(LE).0.into()),
            symbol.st_value.get(LE),
            symbol.st_size.get(LE),
        )
    }

    /// The index itself where it is a reserved one, such as `SHN_ABS`.
    fn section_name(&self, index: usize) -> String {
        self.section_names.get(index).cloned().unwrap_or_else(|| format!("{index:#x}"))
    }

    fn linked(&self, section: &SectionHeader64<LE>) -> &'a SectionHeader64<LE> {
        &self.sections[section.sh_link.get(LE) as usize]
    }

    fn string(&self, strings: &SectionHeader64<LE>, offset: u32) -> String {
        let rest = &self.contents(strings)[offset as usize..];
        rest.split(|&byte| byte == 0).next().unwrap().escape_ascii().to_string()
    }

    fn contents(&self, section: &SectionHeader64<LE>) -> &'a [u8] {
        if section.sh_type.get(LE) == SHT_NOBITS {
            return &[];
        }
        table(self.file, section.sh_offset.get(LE), section.sh_size.get(LE) as usize)
    }
}

fn table<T: Pod>(file: &[u8], offset: u64, count: usize) -> &[T] {
    let (records, _) = slice_from_bytes(&file[offset as usize..], count).unwrap();
    records
}
