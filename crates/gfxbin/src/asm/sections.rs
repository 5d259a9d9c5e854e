//! The directives that choose a section.

use object::elf::{self, SectionFlags, SectionType};

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use crate::code_object::builder::contents::{SectionId, StandardSection};

pub(super) const ONLY_ZEROS: &str = "this section can hold only zeros";

/// The sections that `.previous` and `.popsection` go back to.
#[derive(Default)]
pub(super) struct SectionHistory {
    previous: Option<SectionId>,
    pushed: Vec<PushedSection>,
}

struct PushedSection {
    current: SectionId,
    previous: Option<SectionId>,
}

impl Assembler<'_> {
    pub fn enter_section(&mut self, section: SectionId) {
        self.section_history.previous = Some(std::mem::replace(&mut self.section, section));
    }

    pub fn push_section(&mut self, scanner: &mut Scanner) -> Result {
        let history = &mut self.section_history;
        history.pushed.push(PushedSection { current: self.section, previous: history.previous });
        self.switch_section(scanner)
    }

    pub fn pop_section(&mut self) -> Result {
        let pushed = self.section_history.pushed.pop();
        let pushed = pushed.ok_or_else(|| self.error("no .pushsection is open"))?;
        self.section = pushed.current;
        self.section_history.previous = pushed.previous;
        Ok(())
    }

    pub fn previous_section(&mut self) -> Result {
        let previous = self.section_history.previous;
        self.enter_section(previous.ok_or_else(|| self.error("no section came before this one"))?);
        Ok(())
    }

    /// The number of a subsection, if one follows.
    pub fn subsection(&mut self, scanner: &mut Scanner) -> Result {
        if scanner.is_at_line_end() {
            return Ok(());
        }
        let number = self.integer(scanner)?;
        if number.value == 0 {
            return Ok(());
        }
        let problem = Problem::new(number.span, "only subsection 0 is supported");
        Err(problem.help("use a section of its own, such as .text.1"))
    }

    /// `.section NAME, "FLAGS", @TYPE, ENTRY_SIZE`
    pub fn switch_section(&mut self, scanner: &mut Scanner) -> Result {
        let name = scanner.section_name()?;
        let is_new = self.builder.contents.find_section(name).is_none();
        let section = self.builder.contents.section(name);
        self.enter_section(section);
        if !scanner.eat(",") {
            return Ok(());
        }
        let mut flags = self.section_flags(scanner)?;
        let kind = self.section_type(scanner)?;
        let entry_size = if flags.contains(elf::SHF_MERGE) { self.entry_size(scanner)? } else { 0 };
        if let Some(standard) = StandardSection::of(name) {
            flags |= standard.flags;
        }

        let section = &mut self.builder.contents.sections[self.section];
        let kind = kind.unwrap_or(section.kind);
        if is_new {
            section.flags = flags;
            section.kind = kind;
            section.entry_size = entry_size;
        } else if section.flags != flags || section.kind != kind || section.entry_size != entry_size
        {
            return Err(self.error(format_args!("section {name} had other flags or another type")));
        }
        Ok(())
    }

    /// `"aw"`, or `#alloc, #write`.
    fn section_flags(&mut self, scanner: &mut Scanner) -> Result<SectionFlags> {
        let start = scanner.position();
        let mut names = Vec::new();
        if scanner.peek() == Some(b'#') {
            self.comma_separated(scanner, |_, scanner| {
                scanner.expect("#")?;
                names.push(scanner.word());
                Ok(())
            })?;
        } else {
            let letters = scanner.quoted()?.split_inclusive(|_| true);
            names.extend(letters);
        }

        let mut flags = SectionFlags(0);
        for name in names {
            flags |= match name {
                "a" | "alloc" => elf::SHF_ALLOC,
                "w" | "write" => elf::SHF_WRITE,
                "x" | "execinstr" => elf::SHF_EXECINSTR,
                "M" => elf::SHF_MERGE,
                "S" => elf::SHF_STRINGS,
                _ => {
                    let message = format_args!("the section flag `{name}` is not supported");
                    return Err(Problem::new(scanner.since(start), message));
                }
            };
        }
        Ok(flags)
    }

    /// A comma and a type, if a comma follows.
    fn section_type(&mut self, scanner: &mut Scanner) -> Result<Option<SectionType>> {
        let start = scanner.position();
        if !scanner.eat(",") {
            return Ok(None);
        }
        match scanner.type_name()? {
            "progbits" => Ok(Some(elf::SHT_PROGBITS)),
            "nobits" => Ok(Some(elf::SHT_NOBITS)),
            "note" => Ok(Some(elf::SHT_NOTE)),
            _ => {
                let message = "expected @progbits, @nobits or @note";
                Err(Problem::new(scanner.since(start), message))
            }
        }
    }

    fn entry_size(&mut self, scanner: &mut Scanner) -> Result<u64> {
        match self.further_integer(scanner)? {
            Some(size) => size.unsigned(),
            None => Err(scanner.expected("the entry size")),
        }
    }
}
