//! The operands of `.section`, and the directives that fill sections for a linker.

use object::elf::{self, SectionFlags, SectionType};

use super::assembler::Assembler;
use super::problem::{At, Problem, Result};
use super::scanner::{Scanner, parse_integer};
use crate::code_object::builder::contents::{
    Place, Qualifiers, SectionId, StandardSection, SymbolId,
};

/// What follows a section's name. Whatever is not stated follows from that name.
#[derive(Default)]
struct Header {
    flags: SectionFlags,
    kind: Option<SectionType>,
    entry_size: u64,
    qualifiers: Qualifiers,
}

impl Assembler<'_> {
    /// `.section NAME, "FLAGS", @TYPE, ENTRY_SIZE, LINKED_TO, GROUP, comdat, unique, NUMBER`
    pub fn switch_section(&mut self, scanner: &mut Scanner) -> Result {
        let name = scanner.section_name()?;
        self.enter_named_section(name, scanner)
    }

    /// Reads what follows the name.
    pub fn enter_named_section(&mut self, name: &str, scanner: &mut Scanner) -> Result {
        let mut header = Header::default();
        if scanner.eat(",") {
            self.read_header(&mut header, scanner)?;
        }
        let contents = &mut self.builder.contents;
        let is_new = contents.find_qualified_section(name, header.qualifiers).is_none();
        let id = contents.qualified_section(name, header.qualifiers);
        self.enter_section(id);

        let Header { mut flags, kind, entry_size, .. } = header;
        if flags == SectionFlags(0) && kind.is_none() {
            return Ok(());
        }
        if let Some(standard) = StandardSection::of(name) {
            flags |= standard.flags;
        }
        let section = &mut self.builder.contents.sections[id];
        let kind = kind.unwrap_or(section.kind);
        if is_new {
            section.flags = flags;
            section.kind = kind;
            section.entry_size = entry_size;
            return Ok(());
        }
        let has_same_flags = if self.options.shared {
            // Only a linker merges, and it leaves these two on a `.rodata` that took in a string.
            let merging = elf::SHF_MERGE | elf::SHF_STRINGS;
            (section.flags | merging) == (flags | merging)
        } else {
            section.flags == flags && section.entry_size == entry_size
        };
        if !has_same_flags || section.kind != kind {
            return Err(self.error(format_args!("section {name} had other flags or another type")));
        }
        Ok(())
    }

    fn read_header(&mut self, header: &mut Header, scanner: &mut Scanner) -> Result {
        let takes_group = self.read_flags(header, scanner)?;
        if scanner.eat(",") {
            header.kind = Some(section_type(scanner)?);
        }
        if header.flags.contains(elf::SHF_MERGE) {
            let size = self.further_integer(scanner)?;
            header.entry_size =
                size.ok_or_else(|| scanner.expected("the entry size"))?.unsigned()?;
        }
        if header.flags.contains(elf::SHF_LINK_ORDER) {
            header.qualifiers.linked_to = self.linked_symbol(scanner)?;
        }
        if header.flags.contains(elf::SHF_GROUP) {
            header.qualifiers.group = Some(self.group(scanner)?);
        } else if takes_group
            && let Some(group) = self.builder.contents.sections[self.section].qualifiers.group
        {
            header.flags |= elf::SHF_GROUP;
            header.qualifiers.group = Some(group);
        }
        if scanner.eat(",") {
            scanner.expect("unique")?;
            scanner.expect(",")?;
            header.qualifiers.unique = Some(self.integer(scanner)?.ranged("a section's number")?);
        }
        Ok(())
    }

    /// `"aw"`, `"3"`, or `#alloc, #write`. Returns whether `?` asks for the current section's group.
    fn read_flags(&mut self, header: &mut Header, scanner: &mut Scanner) -> Result<bool> {
        let start = scanner.position();
        let mut names = Vec::new();
        if scanner.peek() == Some(b'#') {
            self.comma_separated(scanner, |_, scanner| {
                scanner.expect("#")?;
                names.push(scanner.word());
                Ok(())
            })?;
        } else {
            let letters = scanner.quoted()?;
            match parse_integer(letters) {
                Some(bits) => header.flags = SectionFlags(bits as u64),
                None => names.extend(letters.split_inclusive(|_| true)),
            }
        }
        for &name in names.iter().filter(|&&name| name != "?") {
            header.flags |= section_flag(name).ok_or_else(|| {
                let message = format_args!("the section flag `{name}` is not supported");
                Problem::new(scanner.since(start), message).help("there are awxeMSGoRT and ?")
            })?;
        }
        Ok(names.contains(&"?"))
    }

    /// `0` stands for no symbol.
    fn linked_symbol(&mut self, scanner: &mut Scanner) -> Result<Option<SymbolId>> {
        scanner.expect(",")?;
        if scanner.eat("0") {
            return Ok(None);
        }
        let start = scanner.position();
        let name = scanner.name()?;
        let contents = &self.builder.contents;
        match contents.find_symbol(name) {
            Some(id) if matches!(contents.symbols[id].place, Place::In(..)) => Ok(Some(id)),
            _ => {
                Err(Problem::new(scanner.since(start), format_args!("`{name}` is not a label yet")))
            }
        }
    }

    fn group(&mut self, scanner: &mut Scanner) -> Result<SectionId> {
        if !scanner.eat(",") {
            return Err(scanner.expected("the group's name"));
        }
        let name = if scanner.peek() == Some(b'"') { scanner.quoted()? } else { scanner.word() };
        if name.is_empty() {
            return Err(scanner.expected("the group's name"));
        }
        let is_comdat = scanner.eat(",");
        if is_comdat {
            scanner.expect("comdat")?;
        }
        let signature = self.builder.contents.symbol(name);
        Ok(self.builder.contents.group(signature, is_comdat))
    }

    /// `.ident "TEXT"`
    pub fn identify(&mut self, scanner: &mut Scanner) -> Result {
        let mut text = scanner.string()?;
        text.push(0);
        let contents = &mut self.builder.contents;
        let comment = contents.section(".comment");
        if contents.end_of(comment) == 0 {
            text.insert(0, 0);
        }
        contents.append(comment, &text).map(drop).at(&self.directive)
    }

    /// `.addrsig`, and `.addrsig_sym NAME`
    pub fn significant_address(&mut self, directive: &str, scanner: &mut Scanner) -> Result {
        let names = self.builder.contents.significant_addresses.get_or_insert_default();
        if directive == ".addrsig_sym" {
            names.push(scanner.name()?.to_owned());
        }
        Ok(())
    }
}

fn section_flag(name: &str) -> Option<SectionFlags> {
    Some(match name {
        "a" | "alloc" => elf::SHF_ALLOC,
        "w" | "write" => elf::SHF_WRITE,
        "x" | "execinstr" => elf::SHF_EXECINSTR,
        "e" => elf::SHF_EXCLUDE,
        "M" => elf::SHF_MERGE,
        "S" => elf::SHF_STRINGS,
        "G" => elf::SHF_GROUP,
        "o" => elf::SHF_LINK_ORDER,
        "R" => elf::SHF_GNU_RETAIN,
        "T" | "tls" => elf::SHF_TLS,
        _ => return None,
    })
}

fn section_type(scanner: &mut Scanner) -> Result<SectionType> {
    let start = scanner.position();
    let is_marked = scanner.eat("@") || scanner.eat("%");
    let name = if is_marked { scanner.word() } else { scanner.quoted()? };
    let kind = match name {
        "progbits" => Some(elf::SHT_PROGBITS),
        "nobits" => Some(elf::SHT_NOBITS),
        "note" => Some(elf::SHT_NOTE),
        "init_array" => Some(elf::SHT_INIT_ARRAY),
        "fini_array" => Some(elf::SHT_FINI_ARRAY),
        "preinit_array" => Some(elf::SHT_PREINIT_ARRAY),
        // The lower numbers are those of tables that the writer makes itself.
        _ => parse_integer(name)
            .and_then(|number| number.try_into().ok().map(SectionType))
            .filter(|kind| kind.0 >= elf::SHT_LOOS || *kind == elf::SHT_PROGBITS),
    };
    kind.ok_or_else(|| {
        let message = "expected @progbits, @nobits, @note, @init_array or @fini_array";
        Problem::new(scanner.since(start), message)
    })
}
