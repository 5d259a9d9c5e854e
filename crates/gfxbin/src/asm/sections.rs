//! The directives that choose a section.

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use crate::code_object::builder::contents::SectionId;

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
        if section != self.section {
            self.debug.leave_section();
        }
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
        self.enter_section(pushed.current);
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
}
