//! The sections that a source has, and the places in them.

use foldhash::HashSet;
use object::elf::{self, SectionFlags, SectionType};

use super::unsupported;
use crate::base::{Error, Result, limits};
use crate::code_object::CodeObject;
use crate::code_object::builder::contents::StandardSection;
use crate::format::elf::Section;

const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);

pub const FLAG_LETTERS: [(SectionFlags, char); 9] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_EXCLUDE, 'e'),
    (elf::SHF_MERGE, 'M'),
    (elf::SHF_STRINGS, 'S'),
    (elf::SHF_GROUP, 'G'),
    (elf::SHF_GNU_RETAIN, 'R'),
    (elf::SHF_TLS, 'T'),
];

/// An offset in a section, up to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// An index in [`Sections::list`].
    pub section: usize,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

pub struct KeptSection<'a> {
    pub header: Section<'a>,
    pub name: &'a str,
    /// As `.section` spells it.
    pub type_name: &'static str,
    /// None for `SHT_NOBITS`.
    pub bytes: &'a [u8],
    /// Its index in the file.
    pub index: usize,
    /// Whether an earlier section has the same name.
    pub is_namesake: bool,
    pub group: Option<Group>,
}

#[derive(Clone, Copy)]
pub struct Group {
    /// An index in the file's symbol table.
    pub signature: usize,
    pub is_comdat: bool,
}

impl KeptSection<'_> {
    pub fn size(&self) -> u64 {
        self.header.span.size
    }

    pub fn is_code(&self) -> bool {
        self.header.is_executable() && self.header.kind == elf::SHT_PROGBITS
    }

    pub fn is_note(&self) -> bool {
        self.header.kind == elf::SHT_NOTE
    }

    /// The greatest alignment that `offset` is sure to have.
    pub fn alignment_at(&self, offset: u64) -> u64 {
        1 << (offset | self.header.align.max(1)).trailing_zeros()
    }
}

pub struct Sections<'a> {
    /// In the order of the source: code, data, notes.
    pub list: Vec<KeptSection<'a>>,
    pub is_linked: bool,
    /// The printable names of those that describe addresses.
    pub left_out: Vec<String>,
    /// For each section of the file, its index in `list`.
    kept: Vec<Option<usize>>,
    /// In order, and without overlaps.
    extents: Vec<Extent>,
}

/// A section's addresses or, in a relocatable object, its offsets in the file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    start: u64,
    size: u64,
    section: usize,
}

impl<'a> Sections<'a> {
    pub fn read(object: &CodeObject<'a>) -> Result<Self> {
        if object.elf().header.section_table.offset == 0 {
            return Err(unsupported("a file without section headers"));
        }
        let mut list = Vec::new();
        let mut left_out = Vec::new();
        let mut names = HashSet::default();
        let mut total_size = 0_u64;
        for (index, header) in object.sections().iter().enumerate() {
            if is_made_by_the_writer(header) {
                continue;
            }
            if describes_addresses(header) {
                left_out.push(header.name.escape_ascii().to_string());
                continue;
            }
            total_size = total_size.saturating_add(header.span.size).saturating_add(header.align);
            limits::BUILT_SIZE.check(total_size)?;
            list.push(keep(object, index, !names.insert(header.name))?);
        }
        list.sort_by_key(|section| (!section.is_code(), section.is_note()));

        let mut kept = vec![None; object.sections().len()];
        for (position, section) in list.iter().enumerate() {
            kept[section.index] = Some(position);
        }
        let extents = extents(object, &list)?;
        let mut sections = Self { list, is_linked: object.is_linked(), left_out, kept, extents };
        sections.join_groups(object)?;
        Ok(sections)
    }

    fn join_groups(&mut self, object: &CodeObject) -> Result<()> {
        for table in object.sections().iter().filter(|section| section.kind == elf::SHT_GROUP) {
            let (words, _) = object.elf().contents(table)?.as_chunks();
            let mut words = words.iter().copied().map(u32::from_le_bytes);
            let is_comdat = words.next() == Some(elf::GRP_COMDAT.0);
            for member in words {
                if let Some(section) = self.of_index(member as usize) {
                    let signature = table.info as usize;
                    self.list[section].group = Some(Group { signature, is_comdat });
                }
            }
        }
        Ok(())
    }

    /// The section with this index in the file, if it is kept.
    pub fn of_index(&self, index: usize) -> Option<usize> {
        *self.kept.get(index)?
    }

    /// What is at an address or, in a relocatable object, at an offset in the file. Where one
    /// section ends and another starts, it is the start.
    pub fn locate(&self, address: u64) -> Option<Place> {
        let before = &self.extents[..self.extents.partition_point(|next| next.start <= address)];
        let extent = before.last()?;
        let offset = address - extent.start;
        (offset <= extent.size).then_some(Place { section: extent.section, offset })
    }

    /// The place `distance` bytes from `origin`. Only a linked object has any in another section.
    pub fn reach(&self, origin: Place, distance: i64) -> Option<Place> {
        let section = &self.list[origin.section];
        let offset = origin.offset.wrapping_add_signed(distance);
        if offset >= section.size() && self.is_linked && section.header.is_allocated() {
            return self.locate(section.header.address.wrapping_add(offset));
        }
        (offset <= section.size()).then_some(Place { offset, ..origin })
    }

    /// The address of a place, if it has one that no other place has.
    pub fn unique_address(&self, place: Place) -> Option<u64> {
        let section = &self.list[place.section];
        let has_one =
            self.is_linked && section.header.is_allocated() && place.offset < section.size();
        has_one.then(|| section.header.address + place.offset)
    }
}

fn is_made_by_the_writer(section: &Section) -> bool {
    let is_table = matches!(
        section.kind,
        elf::SHT_NULL
            | elf::SHT_SYMTAB
            | elf::SHT_DYNSYM
            | elf::SHT_STRTAB
            | elf::SHT_HASH
            | elf::SHT_GNU_HASH
            | elf::SHT_DYNAMIC
            | elf::SHT_RELA
            | elf::SHT_REL
            | elf::SHT_GROUP
            | SHT_LLVM_ADDRSIG
    );
    is_table || section.name == b".relro_padding"
}

fn describes_addresses(section: &Section) -> bool {
    let prefixes = [".debug_", ".zdebug_", ".gnu_debug", ".gdb_index", ".eh_frame", ".stack_sizes"];
    let is_llvm_table = section.kind.0 >= elf::SHT_LOOS && !section.is_allocated();
    is_llvm_table || prefixes.iter().any(|prefix| section.name.starts_with(prefix.as_bytes()))
}

fn keep<'a>(object: &CodeObject<'a>, index: usize, is_namesake: bool) -> Result<KeptSection<'a>> {
    let header = object.sections()[index];
    let refuse =
        |what| unsupported(format_args!("{what} of section {}", header.name.escape_ascii()));
    // A section's name is a symbol too, and `.L` is for the labels that are made up here.
    let is_spelled = |name: &&str| {
        let is_quotable = |byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        !name.is_empty() && !name.starts_with(".L") && name.bytes().all(is_quotable)
    };
    let name = str::from_utf8(header.name).ok().filter(is_spelled);
    let name = name.ok_or_else(|| refuse("the name"))?;
    let type_name = match header.kind {
        elf::SHT_PROGBITS => "progbits",
        elf::SHT_NOBITS => "nobits",
        elf::SHT_NOTE => "note",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        elf::SHT_PREINIT_ARRAY => "preinit_array",
        _ => return Err(refuse("the type")),
    };
    // The next link would drop it.
    let is_excluded = object.is_linked() && header.flags.contains(elf::SHF_EXCLUDE);
    if is_excluded || !has_spelled_flags(&header, name, is_namesake) {
        return Err(refuse("the flags"));
    }
    if !header.align.max(1).is_power_of_two() {
        return Err(refuse("the alignment"));
    }
    let bytes = object.elf().contents(&header)?;
    Ok(KeptSection { header, name, type_name, bytes, index, is_namesake, group: None })
}

fn has_spelled_flags(header: &Section, name: &str, is_namesake: bool) -> bool {
    let spelled = FLAG_LETTERS.iter().fold(0, |all, (flag, _)| all | flag.0);
    let is_as_implied = StandardSection::of(name).is_none_or(|standard| match name {
        // Every source starts in this one.
        ".text" if !is_namesake && !header.flags.contains(elf::SHF_GROUP) => {
            header.flags == standard.flags && header.kind == standard.kind
        }
        _ => header.flags.contains(standard.flags),
    });
    is_as_implied && header.flags.0 & !spelled == 0 && header.entry_size <= u32::MAX.into()
}

fn extents(object: &CodeObject, list: &[KeptSection]) -> Result<Vec<Extent>> {
    let mut extents = Vec::new();
    for (section, KeptSection { header, .. }) in list.iter().enumerate() {
        let has_place =
            if object.is_linked() { header.is_allocated() } else { header.has_contents() };
        if has_place && header.span.size > 0 {
            let start = object.place_of(header.address, header.span.offset);
            extents.push(Extent { start, size: header.span.size, section });
        }
    }
    extents.sort_unstable();
    let mut free = 0;
    for extent in &extents {
        let end = extent.start.checked_add(extent.size).filter(|_| extent.start >= free);
        free = end.ok_or_else(|| {
            let section = &list[extent.section];
            let cause = format_args!("section {} overlaps another", section.name);
            Error::malformed(section.header.span.offset, cause)
        })?;
    }
    Ok(extents)
}
