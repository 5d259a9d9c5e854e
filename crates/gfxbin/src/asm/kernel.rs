//! `.amdhsa_kernel` blocks.

use object::elf;

use super::assembler::Assembler;
use super::expression::Expression;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::sections::ONLY_ZEROS;
use crate::code_object::builder::contents::{Place, SectionId, SymbolId};
use crate::code_object::descriptor::{BitOverride, DirectiveError, Directives, Field};

pub(super) const END_KERNEL: &str = ".end_amdhsa_kernel";

/// A block that has been read.
pub(super) struct KernelBlock {
    name: SourceRange,
    /// `None` after an error in the block's first line.
    room: Option<DescriptorRoom>,
    lines: Vec<DirectiveLine>,
    overrides: Vec<BitOverride>,
}

/// Where a descriptor's bytes are to go.
struct DescriptorRoom {
    section: SectionId,
    offset: u64,
}

struct DirectiveLine {
    field: Field,
    directive: SourceRange,
    /// `None` if it could not be read.
    value: Option<Expression>,
}

/// The symbol of a descriptor's code, and where the block names it.
pub(super) struct KernelEntry {
    code: SymbolId,
    name: SourceRange,
}

impl KernelBlock {
    fn line(&self, field: Field) -> Option<&DirectiveLine> {
        self.lines.iter().find(|line| line.field == field)
    }

    fn has_forward_reference(&self) -> bool {
        let mut values = self.lines.iter().filter_map(|line| line.value.as_ref());
        values.any(|value| value.folded().is_none())
    }
}

impl Assembler<'_> {
    pub fn kernel(&mut self, scanner: &mut Scanner) -> Result {
        let opening = self.directive.clone();
        let start = scanner.position();
        let name = scanner.name();
        let mut block = KernelBlock {
            name: scanner.since(start),
            room: None,
            lines: Vec::new(),
            overrides: Vec::new(),
        };
        let result = name.and_then(|name| self.make_room(name, &mut block));
        self.recover(scanner, result);
        loop {
            if !self.has_statement(scanner) {
                return Err(Problem::new(opening, format_args!("{END_KERNEL} is missing")));
            }
            let start = scanner.position();
            let word = scanner.word();
            self.directive = scanner.since(start);
            if word == END_KERNEL {
                break;
            }
            let result = self.kernel_directive(word, &mut block, scanner);
            self.recover(scanner, result);
        }
        if block.has_forward_reference() {
            self.deferred.kernels.push(block);
        } else {
            self.encode_descriptor(&block);
        }
        Ok(())
    }

    fn make_room(&mut self, name: &str, block: &mut KernelBlock) -> Result {
        if self.builder.contents.sections[self.section].kind == elf::SHT_NOBITS {
            return Err(self.error(ONLY_ZEROS));
        }
        let offset = self.builder.add_descriptor(self.section, name).at(&block.name)?;
        block.room = Some(DescriptorRoom { section: self.section, offset });
        let code = self.builder.contents.symbol(name);
        self.sources.keep();
        self.deferred.entries.push(KernelEntry { code, name: block.name.clone() });
        Ok(())
    }

    fn kernel_directive(
        &mut self,
        word: &str,
        block: &mut KernelBlock,
        scanner: &mut Scanner,
    ) -> Result {
        if word == ".gfxbin_bits" {
            block.overrides.push(self.bit_override(scanner)?);
            return Ok(());
        }
        let Some(name) = word.strip_prefix(".amdhsa_") else {
            return Err(self.error(format_args!("expected an .amdhsa_ directive or {END_KERNEL}")));
        };
        let Some(field) = Field::named(name).filter(|field| field.has_directive()) else {
            return Err(self.error(format_args!("unknown directive {word}")));
        };
        if block.line(field).is_some() {
            return Err(self.error(format_args!("{field} is repeated")));
        }
        // The line counts even if its value is bad, so that it is not called missing as well.
        let directive = self.directive.clone();
        let line = block.lines.push_mut(DirectiveLine { field, directive, value: None });
        line.value = Some(self.expression(scanner)?);
        Ok(())
    }

    fn encode_descriptor(&mut self, block: &KernelBlock) {
        let mut directives = self.default_directives();
        for line in &block.lines {
            let Some(value) = &line.value else { continue };
            match self.directive_value(line.field, value) {
                Ok(number) => directives.set(line.field, number),
                Err(problem) => self.report(problem),
            }
        }
        match directives.encode(self.builder.processor(), self.builder.target().xnack()) {
            Ok(mut descriptor) => {
                block.overrides.iter().for_each(|bits| descriptor.apply(bits));
                if let Some(room) = &block.room {
                    self.builder.fill_descriptor(room.section, room.offset, &descriptor);
                }
            }
            Err(errors) => {
                for error in errors {
                    self.report_directive_error(block, &directives, error);
                }
            }
        }
    }

    /// Those that the options change from the processor's own defaults.
    fn default_directives(&self) -> Directives {
        let mut directives = Directives::default();
        for (is_changed, field, value) in [
            (self.wavefront_size() == 64, Field::WavefrontSize32, 0),
            (self.options.cu_mode, Field::WorkgroupProcessorMode, 0),
            (self.options.tg_split, Field::TgSplit, 1),
        ] {
            if is_changed && field.is_on(self.builder.processor()) {
                directives.set(field, value);
            }
        }
        directives
    }

    fn directive_value(&self, field: Field, value: &Expression) -> Result<u64> {
        let number = self.absolute(value)?;
        u64::try_from(number).map_err(|_| {
            let message = format_args!("{field} is out of range: {number} is negative");
            Problem::new(value.span.clone(), message)
        })
    }

    fn report_directive_error(
        &mut self,
        block: &KernelBlock,
        directives: &Directives,
        error: DirectiveError,
    ) {
        let is_supported = error.field.is_on(self.builder.processor());
        let span = match block.line(error.field) {
            None => &block.name,
            // Its own error has been reported.
            Some(_) if directives.get(error.field).is_none() => return,
            Some(DirectiveLine { value: Some(value), .. }) if is_supported => &value.span,
            Some(line) => &line.directive,
        };
        self.report(Problem::new(span.clone(), error));
    }

    pub fn finish_kernels(&mut self) {
        for block in std::mem::take(&mut self.deferred.kernels) {
            self.encode_descriptor(&block);
        }
        for entry in std::mem::take(&mut self.deferred.entries) {
            let result = self.check_entry(entry);
            self.record(result);
        }
    }

    fn check_entry(&self, entry: KernelEntry) -> Result {
        let code = &self.builder.contents.symbols[entry.code];
        let linker_may_define = !self.options.shared && !code.is_temporary;
        if code.place != Place::Undefined || linker_may_define {
            return Ok(());
        }
        let message = format_args!("the kernel's code `{}` is not defined", code.name);
        let problem = Problem::new(entry.name, message);
        if self.options.shared {
            let help = "a shared object cannot hold an unresolved reference; label the code";
            return Err(problem.help(help));
        }
        Err(problem)
    }
}
