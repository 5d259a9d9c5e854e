//! `.amdhsa_kernel` blocks.

use object::elf;

use super::assembler::Assembler;
use super::diagnostic::{At, Problem, Result, Span};
use super::expression::Expression;
use crate::code_object::builder::contents::{Place, SectionId};
use crate::code_object::descriptor::{Directives, Field};

const END: &str = ".end_amdhsa_kernel";

/// A block that has been read, and whose descriptor has its room.
pub struct Block {
    /// The section and the offset; `None` after an error.
    room: Option<(SectionId, u64)>,
    name: Span,
    /// Each directive with its place, and its value unless that had an error.
    lines: Vec<(Field, Span, Option<Expression>)>,
}

impl Assembler<'_> {
    pub fn kernel(&mut self) -> Result {
        let (opening, start) = (self.directive.clone(), self.scanner.position());
        let name = self.scanner.name();
        let mut block = Block { room: None, name: self.scanner.since(start), lines: Vec::new() };
        let result = name.and_then(|name| self.make_room(name, &mut block));
        self.recover(result);
        loop {
            if !self.has_statement() {
                return Err(Problem::new(opening, format_args!("{END} is missing")));
            }
            let start = self.scanner.position();
            let word = self.scanner.word();
            self.directive = self.scanner.since(start);
            if word == END {
                break;
            }
            let result = self.kernel_directive(word, &mut block);
            self.recover(result);
        }
        let is_known = |value: &Expression| value.folded().is_some();
        if block.lines.iter().flat_map(|(.., value)| value).all(is_known) {
            self.encode(block);
        } else {
            self.waiting.kernels.push(block);
        }
        Ok(())
    }

    fn make_room(&mut self, name: &str, block: &mut Block) -> Result {
        if self.builder.contents.sections[self.section].kind == elf::SHT_NOBITS {
            return Err(self.error("this section can hold only zeros"));
        }
        let offset = self.builder.add_descriptor(self.section, name).at(&block.name)?;
        block.room = Some((self.section, offset));
        self.waiting.entries.push((self.builder.contents.symbol(name), block.name.clone()));
        Ok(())
    }

    fn kernel_directive(&mut self, word: &str, block: &mut Block) -> Result {
        let Some(name) = word.strip_prefix(".amdhsa_") else {
            return Err(self.error(format_args!("expected an .amdhsa_ directive or {END}")));
        };
        let field = Field::named(name).filter(|field| field.has_directive());
        let field = field.ok_or_else(|| self.error(format_args!("unknown directive {word}")))?;
        if block.lines.iter().any(|(other, ..)| *other == field) {
            return Err(self.error(format_args!("{field} is repeated")));
        }
        let (value, result) = match self.expression() {
            Ok(value) => (Some(value), Ok(())),
            Err(problem) => (None, Err(problem)),
        };
        block.lines.push((field, self.directive.clone(), value));
        result
    }

    fn encode(&mut self, block: Block) {
        let mut directives = Directives::new();
        for (field, _, value) in &block.lines {
            let Some(value) = value else { continue };
            match self.absolute(value).map(|number| (number, u64::try_from(number))) {
                Ok((_, Ok(number))) => directives.set(*field, number),
                Ok((number, Err(_))) => {
                    let message = format_args!("{field} is out of range: {number} is negative");
                    self.problems.push(Problem::new(value.span.clone(), message));
                }
                Err(problem) => self.problems.push(problem),
            }
        }
        let gpu = self.builder.processor();
        let faults = match (directives.encode(gpu, self.builder.target().xnack()), block.room) {
            (Ok(bits), Some((section, at))) => {
                return self.builder.fill_descriptor(section, at, &bits);
            }
            (encoded, _) => encoded.err().unwrap_or_default(),
        };
        for fault in faults {
            let span = match block.lines.iter().find(|(field, ..)| *field == fault.field) {
                None => &block.name,
                // Its own error has been reported.
                Some(_) if directives.get(fault.field).is_none() => continue,
                Some((_, _, Some(value))) if fault.field.is_on(gpu) => &value.span,
                Some((_, directive, _)) => directive,
            };
            self.problems.push(Problem::new(span.clone(), fault));
        }
    }

    pub fn finish_kernels(&mut self) {
        std::mem::take(&mut self.waiting.kernels).into_iter().for_each(|block| self.encode(block));
        for (code, span) in std::mem::take(&mut self.waiting.entries) {
            let code = &self.builder.contents.symbols[code];
            if code.place == Place::Undefined && (self.options.shared || code.is_temporary) {
                let message = format_args!("the kernel's code `{}` is not defined", code.name);
                let help = "a shared object cannot hold an unresolved reference; label the code";
                let problem = Problem::new(span, message);
                self.problems.push(if self.options.shared { problem.help(help) } else { problem });
            }
        }
    }
}
