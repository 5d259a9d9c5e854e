//! The directives that choose a section or a subsection.

use std::collections::BTreeMap;

use super::assembler::Assembler;
use super::problem::{At, Result};
use super::scanner::Scanner;
use crate::base::limits;
use crate::code_object::builder::contents::SectionId;

pub(super) const ONLY_ZEROS: &str = "this section can hold only zeros";

/// A part of a section. The parts follow each other in the order of their numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Subsection {
    section: SectionId,
    number: u32,
}

/// Where the source has been.
#[derive(Default)]
pub(super) struct SectionHistory {
    /// That of the current subsection.
    number: u32,
    previous: Option<Subsection>,
    pushed: Vec<PushedSection>,
    /// The bytes of each subsection but 0, after zeros for all that is assumed to come before it.
    /// While one is current, it has changed places with its section's own bytes.
    parts: BTreeMap<Subsection, Vec<u8>>,
}

struct PushedSection {
    current: Subsection,
    previous: Option<Subsection>,
}

impl Assembler<'_> {
    pub fn enter_section(&mut self, section: SectionId) {
        self.enter(Subsection { section, number: 0 });
    }

    pub fn current_subsection(&self) -> Subsection {
        Subsection { section: self.section, number: self.section_history.number }
    }

    pub fn enter(&mut self, next: Subsection) {
        let current = self.current_subsection();
        if next != current {
            self.debug.leave_section();
        }
        self.swap_part(current);
        self.swap_part(next);
        self.section = next.section;
        self.section_history.number = next.number;
        self.section_history.previous = Some(current);
    }

    fn swap_part(&mut self, subsection: Subsection) {
        if subsection.number != 0 {
            let part = self.section_history.parts.entry(subsection).or_default();
            std::mem::swap(part, &mut self.builder.contents.sections[subsection.section].data);
        }
    }

    /// Like `.section`, with the number of a subsection, if any, after the name.
    pub fn push_section(&mut self, scanner: &mut Scanner) -> Result {
        let current = self.current_subsection();
        let history = &mut self.section_history;
        history.pushed.push(PushedSection { current, previous: history.previous });

        let name = scanner.section_name()?;
        let mut ahead = scanner.clone();
        if !ahead.eat(",") || matches!(ahead.peek(), Some(b'"' | b'#')) {
            return self.enter_named_section(name, scanner);
        }
        *scanner = ahead;
        let number = self.integer(scanner)?.ranged("a subsection")?;
        self.enter_named_section(name, scanner)?;
        self.enter_numbered(Subsection { section: self.section, number })?;
        self.section_history.previous = Some(current);
        Ok(())
    }

    pub fn pop_section(&mut self) -> Result {
        let pushed = self.section_history.pushed.pop();
        let pushed = pushed.ok_or_else(|| self.error("no .pushsection is open"))?;
        self.enter(pushed.current);
        self.section_history.previous = pushed.previous;
        Ok(())
    }

    pub fn previous_section(&mut self) -> Result {
        let previous = self.section_history.previous;
        self.enter(previous.ok_or_else(|| self.error("no section came before this one"))?);
        Ok(())
    }

    /// Goes to the subsection of `section` whose number follows, or to the first.
    pub fn subsection(&mut self, section: SectionId, scanner: &mut Scanner) -> Result {
        let mut number = 0;
        if !scanner.is_at_line_end() {
            number = self.integer(scanner)?.ranged("a subsection")?;
        }
        self.enter_numbered(Subsection { section, number })
    }

    /// Enters a subsection that may be new, and so lack the room for what comes before it.
    fn enter_numbered(&mut self, subsection: Subsection) -> Result {
        let parts = &self.section_history.parts;
        if subsection.number != 0 && !parts.contains_key(&subsection) {
            let numbered = |number| Subsection { number, ..subsection };
            let count = parts.range(numbered(1)..=numbered(u32::MAX)).count() + 1;
            limits::SUBSECTIONS.check(count as u64).at(&self.directive)?;
        }
        self.enter(subsection);
        let lacking = self.layout.start_of(subsection).saturating_sub(self.offset());
        self.builder.contents.repeat(self.section, &[0], lacking).map(drop).at(&self.directive)
    }

    /// Appends each subsection to its section.
    pub fn finish_subsections(&mut self) {
        self.swap_part(self.current_subsection());
        self.section_history.number = 0;
        let parts = std::mem::take(&mut self.section_history.parts);
        for (&subsection, part) in &parts {
            let data = &mut self.builder.contents.sections[subsection.section].data;
            let assumed = self.layout.start_of(subsection) as usize;
            self.layout.set_start(subsection, data.len() as u64);
            data.extend(part.get(assumed..).unwrap_or_default());
        }
        // After a wrong assumption, the rest of the pass still writes where it meant to.
        for (subsection, part) in &parts {
            let data = &mut self.builder.contents.sections[subsection.section].data;
            data.resize(data.len().max(part.len()), 0);
        }
    }
}
