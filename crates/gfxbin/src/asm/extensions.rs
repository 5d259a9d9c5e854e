//! The `.gfxbin_` directives. They say what a shipped code object can hold, and LLVM's cannot.

use gfxbin_isa::Dialect;
use object::elf;

use super::Options;
use super::assembler::Assembler;
use super::expression::{Expression, SymbolReference};
use super::instruction::Spelling;
use super::macros::MacroScope;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use super::sections::Subsection;
use crate::code_object::builder::contents::{Place, SectionId};
use crate::code_object::descriptor::BitOverride;

/// Two expressions that must stand for one address.
pub(super) struct Pin {
    place: Expression,
    wanted: Expression,
}

/// How the text around a `.gfxbin_scope` is read.
pub(super) struct OuterScope {
    subsection: Subsection,
    macros: MacroScope,
    spelling: Spelling,
}

struct PinEnd {
    section: SectionId,
    offset: u64,
}

impl Assembler<'_> {
    pub fn extension(&mut self, name: &str, scanner: &mut Scanner) -> Result {
        match name {
            ".gfxbin_wavefront_size" => self.switch_wavefront_size(scanner),
            ".gfxbin_llvm_release" => self.switch_dialect(scanner),
            ".gfxbin_feature_flags" => self.feature_flags(scanner),
            ".gfxbin_name" => self.rename(scanner),
            ".gfxbin_import" => self.import(scanner),
            ".gfxbin_pin" => self.pin(scanner),
            ".gfxbin_scope" => self.open_scope(),
            ".gfxbin_end_scope" => self.close_scope(),
            ".gfxbin_bits" => Err(self.error("this belongs in an .amdhsa_kernel block")),
            _ => Err(self.unknown(scanner)),
        }
    }

    /// `.gfxbin_wavefront_size SIZE`, for the instructions that follow.
    fn switch_wavefront_size(&mut self, scanner: &mut Scanner) -> Result {
        let size = self.integer(scanner)?.ranged("a wave size")?;
        self.switch_instructions(size)
    }

    /// From here on, a 16-bit operand may be written in both ways unless the caller chose one.
    pub(super) fn switch_instructions(&mut self, wavefront_size: u32) -> Result {
        let options = Options {
            wavefront_size: Some(wavefront_size),
            real_true16: self.options.real_true16,
            ..Options::default()
        };
        let result = self.instructions.switch(self.builder.processor(), &options);
        result.map_err(|problem| self.error(problem.0.message))
    }

    /// `.gfxbin_llvm_release NUMBER`, for the bits that the following instructions ignore.
    fn switch_dialect(&mut self, scanner: &mut Scanner) -> Result {
        let release = self.integer(scanner)?;
        self.instructions.set_dialect(match release.value {
            22 => Dialect::Llvm22,
            23 => Dialect::Llvm23,
            _ => return Err(Problem::new(release.span, "expected 22 or 23")),
        });
        Ok(())
    }

    fn open_scope(&mut self) -> Result {
        if self.outer_scope.is_some() {
            return Err(self.error("the scope before this one has no .gfxbin_end_scope"));
        }
        self.outer_scope = Some(OuterScope {
            subsection: self.current_subsection(),
            macros: std::mem::take(&mut self.macros.scope),
            spelling: self.instructions.spelling,
        });
        Ok(())
    }

    fn close_scope(&mut self) -> Result {
        let outer =
            self.outer_scope.take().ok_or_else(|| self.error("no .gfxbin_scope is open"))?;
        self.enter(outer.subsection);
        self.macros.scope = outer.macros;
        self.instructions.spelling = outer.spelling;
        Ok(())
    }

    /// `.gfxbin_feature_flags BITS`
    fn feature_flags(&mut self, scanner: &mut Scanner) -> Result {
        let bits: u32 = self.integer(scanner)?.ranged("e_flags")?;
        if bits as u8 != 0 {
            return Err(self.error("the lowest byte is the processor, which the target names"));
        }
        self.builder.feature_flags = Some(bits);
        Ok(())
    }

    /// `.gfxbin_name SYMBOL, "NAME"`
    fn rename(&mut self, scanner: &mut Scanner) -> Result {
        let id = self.named_symbol(scanner)?;
        scanner.expect(",")?;
        let start = scanner.position();
        let name = String::from_utf8(scanner.string()?).ok();
        let Some(name) = name.filter(|name| !name.is_empty() && !name.contains('\0')) else {
            return Err(Problem::new(
                scanner.since(start),
                "expected a name in UTF-8, with no NUL",
            ));
        };
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.name = name.into();
        symbol.is_temporary = false;
        Ok(())
    }

    /// `.gfxbin_import SYMBOL`
    fn import(&mut self, scanner: &mut Scanner) -> Result {
        let id = self.named_symbol(scanner)?;
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.is_imported = true;
        symbol.binding.get_or_insert(elf::STB_GLOBAL);
        Ok(())
    }

    /// `.gfxbin_bits FIRST, COUNT, VALUE`
    pub fn bit_override(&mut self, scanner: &mut Scanner) -> Result<BitOverride> {
        let start = scanner.position();
        let first = self.integer(scanner)?.ranged("the number of a bit")?;
        scanner.expect(",")?;
        let count = self.integer(scanner)?.ranged("a count of bits")?;
        scanner.expect(",")?;
        let value = self.integer(scanner)?.ranged("a word")?;
        BitOverride::new(first, count, value).ok_or_else(|| {
            let message = "the bits must be in one word of the descriptor, and hold the value";
            Problem::new(scanner.since(start), message)
        })
    }

    /// `.gfxbin_pin PLACE, WANTED`
    fn pin(&mut self, scanner: &mut Scanner) -> Result {
        let place = self.expression(scanner)?;
        scanner.expect(",")?;
        let wanted = self.expression(scanner)?;
        self.deferred.pins.push(Pin { place, wanted });
        Ok(())
    }

    /// One change moves many places, so only the first is reported.
    pub fn finish_pins(&mut self) {
        let pins = std::mem::take(&mut self.deferred.pins);
        let result = pins.iter().try_for_each(|pin| self.check_pin(pin));
        self.record(result);
    }

    fn check_pin(&mut self, pin: &Pin) -> Result {
        let place = self.pin_end(&pin.place)?;
        let wanted = self.pin_end(&pin.wanted)?;
        let span = pin.place.span.start..pin.wanted.span.end;
        if place.section != wanted.section {
            if !self.options.shared {
                return Err(Problem::new(span, "only a shared object can keep two sections apart"));
            }
            let ends = [place, wanted].map(|end| Place::In(end.section, end.offset));
            self.builder.contents.pins.push(ends);
            return Ok(());
        }
        let moved = place.offset.wrapping_sub(wanted.offset) as i64;
        if moved == 0 {
            return Ok(());
        }
        let message = format_args!("this place is pinned, and has moved by {moved} bytes");
        let help = "a distance that is no label depends on it, so keep the size of what is between";
        Err(Problem::new(span, message).help(help))
    }

    fn pin_end(&self, expression: &Expression) -> Result<PinEnd> {
        let sum = self.evaluate(expression)?;
        if let Some(SymbolReference { id, specifier: None }) = sum.plus
            && sum.minus.is_none()
        {
            match self.place_of(id) {
                Place::In(section, label) => {
                    return Ok(PinEnd { section, offset: label.wrapping_add_signed(sum.constant) });
                }
                Place::Undefined => return Err(self.undefined(id, &expression.span)),
                _ => {}
            }
        }
        Err(Problem::new(expression.span.clone(), "expected a label, or a label and a distance"))
    }
}
