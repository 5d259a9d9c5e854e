//! Registers and constants, with what may be written around them.

use super::{Parser, Result};
use crate::encode::Extent;
use crate::encode::statement::{Argument, LiteralSize, Term};
use crate::table::{Kinds, Meaning};

impl Parser<'_> {
    #[inline]
    pub(super) fn operand(&mut self, meaning: &Meaning) -> Result<Argument> {
        let start = self.position;
        let term = match self.peek() {
            b'0'..=b'9' => self.constant(Extent::Whole)?,
            b'-' if self.byte_at(start + 1).is_ascii_digit() => self.constant(Extent::Whole)?,
            b'o' if self.peek_word() == b"off" && meaning.takes_off => {
                self.take(b"off");
                Term::Off
            }
            _ => match self.register()? {
                Some(registers) => Term::Register(registers),
                None => return self.modified_operand(),
            },
        };
        Ok(Argument::new(term, self.since(start)))
    }

    /// From the outside in: `-` or `neg(`, `abs(`, `lit(` and `|`. Or `sext(` and `lit(`.
    fn modified_operand(&mut self) -> Result<Argument> {
        let start = self.position;
        let mut modifiers = Kinds::NONE;
        let mut parentheses = 0;
        if self.eat_call("sext") {
            modifiers = Kinds::SEXT;
            parentheses += 1;
        } else {
            if self.is_at_negation() {
                self.eat(b'-');
                modifiers = Kinds::NEG;
            } else if self.eat_call("neg") {
                modifiers = Kinds::NEG;
                parentheses += 1;
            }
            if self.eat_call("abs") {
                modifiers = modifiers | Kinds::ABS;
                parentheses += 1;
            }
        }
        let mut literal = self.literal_size();
        parentheses += usize::from(literal.is_some());

        let has_bars = !modifiers.has_any(Kinds::ABS | Kinds::SEXT) && self.eat(b'|');
        let extent = if has_bars { Extent::Primary } else { Extent::Whole };
        let inner_literal = if has_bars && literal.is_none() { self.literal_size() } else { None };
        let term = match self.register()? {
            Some(registers) => Term::Register(registers),
            None => self.constant(extent)?,
        };
        if inner_literal.is_some() {
            literal = inner_literal;
            self.expect(b')')?;
        }
        if has_bars {
            self.expect(b'|')?;
            modifiers = modifiers | Kinds::ABS;
        }
        for _ in 0..parentheses {
            self.expect(b')')?;
        }

        match term {
            Term::Register(_) if literal.is_some() => {
                Err(self.breaks(start, "a literal is a number"))
            }
            Term::Symbol(_) if literal.is_some() || modifiers != Kinds::NONE => {
                Err(self.breaks(start, "this must be a number, or a symbol that is set before it"))
            }
            _ => Ok(Argument {
                input_modifiers: modifiers,
                literal,
                ..Argument::new(term, self.since(start))
            }),
        }
    }

    /// Whether a `-` is next that is no part of a number or an expression.
    fn is_at_negation(&self) -> bool {
        let next = self.after_spaces(self.position + 1);
        self.peek() == b'-'
            && (self.byte_at(next) == b'|'
                || self.is_register_at(next)
                || self.word_at(next) == b"abs"
                || self.is_negated_literal(next))
    }

    /// LLVM prints `-lit(1)`, though it reads only `neg(lit(1))`.
    fn is_negated_literal(&self, next: usize) -> bool {
        let rest = self.text.get(next..).unwrap_or_default();
        rest.starts_with(b"lit(") || rest.starts_with(b"lit64(")
    }

    /// Moves past `lit(` or `lit64(`.
    fn literal_size(&mut self) -> Option<LiteralSize> {
        if self.eat_call("lit") {
            return Some(LiteralSize::Word);
        }
        self.eat_call("lit64").then_some(LiteralSize::TwoWords)
    }
}
