//! Which method reads which directive, and the directives that only say something.

use object::elf;

use super::assembler::Assembler;
use super::data::Precision;
use super::layout::AlignOperand;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use super::statement::Flow;
use super::text::legible;
use super::variables::Redefinition;
use crate::base::leb128;

impl Assembler<'_> {
    pub fn directive(&mut self, name: &str, scanner: &mut Scanner) -> Result {
        match name {
            ".set" | ".equ" => self.set_variable(Redefinition::Allowed, scanner),
            ".equiv" => self.set_variable(Redefinition::Refused, scanner),

            ".byte" | ".dc.b" => self.integers(1, scanner),
            ".short" | ".2byte" | ".value" | ".dc" | ".dc.w" => self.integers(2, scanner),
            ".long" | ".4byte" | ".int" | ".dc.l" => self.integers(4, scanner),
            ".quad" | ".8byte" | ".dc.a" => self.integers(8, scanner),
            ".octa" => self.wide_integers(scanner),
            ".float" | ".single" | ".dc.s" => self.reals(Precision::Single, scanner),
            ".double" | ".dc.d" => self.reals(Precision::Double, scanner),
            ".uleb128" => self.leb128(|bytes, n| leb128::push_unsigned(bytes, n as u64), scanner),
            ".sleb128" => self.leb128(leb128::push_signed, scanner),
            ".ascii" => self.strings(b"", scanner),
            ".asciz" | ".string" => self.strings(b"\0", scanner),
            ".base64" => self.base64(scanner),
            ".dcb.b" => self.repeated_integer(1, scanner),
            ".dcb" | ".dcb.w" => self.repeated_integer(2, scanner),
            ".dcb.l" => self.repeated_integer(4, scanner),
            ".dcb.s" => self.repeated_real(Precision::Single, scanner),
            ".dcb.d" => self.repeated_real(Precision::Double, scanner),
            ".incbin" => self.include_binary(scanner),
            ".reloc" => self.explicit_relocation(scanner),
            ".version" => self.version_note(scanner),

            ".zero" | ".space" | ".skip" => self.space(scanner),
            ".ds.b" => self.reserve(1, scanner),
            ".ds" | ".ds.w" => self.reserve(2, scanner),
            ".ds.l" | ".ds.s" => self.reserve(4, scanner),
            ".ds.d" => self.reserve(8, scanner),
            ".ds.p" | ".ds.x" => self.reserve(12, scanner),
            ".fill" => self.fill(scanner),
            ".org" => self.origin(scanner),
            ".p2align" => self.align(AlignOperand::Exponent, 1, scanner),
            ".p2alignw" => self.align(AlignOperand::Exponent, 2, scanner),
            ".p2alignl" => self.align(AlignOperand::Exponent, 4, scanner),
            ".align" | ".balign" => self.align(AlignOperand::Bytes, 1, scanner),
            ".balignw" => self.align(AlignOperand::Bytes, 2, scanner),
            ".align32" | ".balignl" => self.align(AlignOperand::Bytes, 4, scanner),

            ".text" | ".rodata" | ".data" | ".bss" | ".tdata" | ".tbss" => {
                let section = self.builder.contents.section(name);
                self.subsection(section, scanner)
            }
            ".section" => self.switch_section(scanner),
            ".pushsection" => self.push_section(scanner),
            ".popsection" => self.pop_section(),
            ".previous" => self.previous_section(),
            ".subsection" => self.subsection(self.section, scanner),

            ".ident" => self.identify(scanner),
            ".addrsig" | ".addrsig_sym" => self.significant_address(name, scanner),

            ".globl" | ".global" => self.set_binding(elf::STB_GLOBAL, scanner),
            ".weak" => self.set_binding(elf::STB_WEAK, scanner),
            ".local" => self.set_binding(elf::STB_LOCAL, scanner),
            ".protected" => self.set_visibility(elf::STV_PROTECTED, scanner),
            ".hidden" => self.set_visibility(elf::STV_HIDDEN, scanner),
            ".internal" => self.set_visibility(elf::STV_INTERNAL, scanner),
            ".type" => self.set_type(scanner),
            ".size" => self.set_size(scanner),
            ".comm" | ".common" => self.common(None, scanner),
            ".lcomm" => self.common(Some(elf::STB_LOCAL), scanner),
            ".weakref" => self.weak_reference(scanner),
            ".symver" => self.symbol_version(scanner),

            ".macro" => self.define_macro(scanner),
            ".purgem" => self.purge_macro(scanner),
            ".exitm" | ".endm" | ".endmacro" => self.leave_expansion(name),
            ".altmacro" | ".noaltmacro" => {
                self.macros.scope.is_alternate = name == ".altmacro";
                Ok(())
            }
            ".macros_on" | ".macros_off" => {
                self.macros.scope.is_disabled = name == ".macros_off";
                Ok(())
            }
            ".rept" | ".rep" => self.repeat(scanner),
            ".irp" => self.repeat_for_values(scanner),
            ".irpc" => self.repeat_for_characters(scanner),
            ".endr" => Err(self.error(".endr ends no .rept, .irp or .irpc")),
            ".include" => self.include(scanner),

            ".err" | ".error" => Err(self.message(name, scanner)?),
            ".warning" => self.message(name, scanner).map(|warning| self.warn(warning)),
            ".print" => scanner.quoted().map(|text| self.messages.printed.push(legible(text))),
            ".abort" => {
                self.flow = Flow::GivenUp;
                let reason = scanner.rest_of_statement();
                Err(self.error(format!("stopped at .abort {reason}").trim_end()))
            }
            ".end" => {
                self.flow = Flow::Ended;
                Ok(())
            }
            // These change nothing that is loaded.
            ".extern" | ".line" | ".cg_profile" => {
                scanner.skip_line();
                Ok(())
            }

            _ => self.other_directive(name, scanner),
        }
    }

    fn other_directive(&mut self, name: &str, scanner: &mut Scanner) -> Result {
        if name.starts_with(".amd") || name.starts_with(".hsa_") {
            return self.amdgpu_directive(name, scanner);
        }
        if name.starts_with(".gfxbin_") {
            return self.extension(name, scanner);
        }
        if let Some(result) = self.debug_directive(name, scanner) {
            return result;
        }
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return self.directive(&name.to_ascii_lowercase(), scanner);
        }
        Err(self.unknown(scanner))
    }

    #[cold]
    pub fn unknown(&self, scanner: &Scanner) -> Problem {
        let name = scanner.text(self.directive.clone());
        self.macros.suggest(name, self.error(format_args!("unknown directive {name}")))
    }

    /// What `.error` or `.warning` says.
    fn message(&self, directive: &str, scanner: &mut Scanner) -> Result<Problem> {
        if scanner.is_at_line_end() {
            return Ok(self.error(format_args!("the source reached {directive}")));
        }
        Ok(self.error(scanner.quoted()?))
    }
}
