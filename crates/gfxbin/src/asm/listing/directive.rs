//! The lines of a directive.

use super::{Listing, quoted_if_odd};
use crate::asm::problem::SourceRange;
use crate::asm::scanner::Scanner;

impl Listing {
    pub(super) fn assignment(&mut self, name: &str) {
        self.operand_labels();
        let Some(value) = self.operands.pop() else { return };
        match name {
            "." => self.line([".org ", &value.text, ", 0"]),
            _ => self.line([".set ", &quoted_if_odd(name), ", ", &value.text]),
        }
    }

    /// `operands` are a part of the text that `scanner` reads.
    pub(super) fn directive(&mut self, name: &str, operands: SourceRange, scanner: &Scanner) {
        let name = &*name.to_ascii_lowercase();
        let text = self.resolved(operands, scanner);
        match name {
            ".macro" | ".purgem" | ".exitm" | ".endm" | ".endmacro" | ".altmacro"
            | ".noaltmacro" | ".macros_on" | ".macros_off" | ".rept" | ".rep" | ".irp"
            | ".irpc" | ".include" | ".warning" | ".print" | ".end" | ".amdgcn_target" => {}
            ".set" | ".equ" | ".equiv" => {
                self.assignment(Scanner::new(&text, 0).name().unwrap_or_default());
            }
            ".byte" | ".short" | ".long" | ".quad" => {
                for value in std::mem::take(&mut self.operands) {
                    self.line([&value.labels, "\t", name, "\t", &value.text]);
                }
            }
            _ => {
                self.operand_labels();
                self.line(["\t", name, separator(name, &text), &text]);
            }
        }
    }

    /// The text of `span`, with each expression as it is printed.
    fn resolved(&self, span: SourceRange, scanner: &Scanner) -> String {
        let mut text = String::new();
        let mut copied = span.start;
        for operand in &self.operands {
            // A repetition also leaves the operands of its last statement.
            if copied <= operand.span.start && operand.span.end <= span.end {
                text.extend([scanner.text(copied..operand.span.start), &operand.text]);
                copied = operand.span.end;
            }
        }
        text + scanner.text(copied..span.end)
    }
}

/// What LLVM puts between a directive and its operands.
fn separator(name: &str, operands: &str) -> &'static str {
    if operands.is_empty() || operands.starts_with('\n') {
        ""
    } else if name.starts_with(".amd") || name.starts_with(".cfi_") {
        " "
    } else {
        "\t"
    }
}
