//! Text to a [`Statement`].
//!
//! As in LLVM, the commas between operands may be left out, and one may come before a modifier.

mod counters;
mod format;
mod keyword;
mod lanes;
mod message;
mod modifier;
mod number;
mod operand;
mod register;
mod scanner;
mod special;

pub(super) use modifier::TemporalHint;
pub(super) use register::{is_register, numbered_registers};
pub(super) use scanner::statement_end;
pub(super) use special::named_registers;

use super::statement::{Argument, Span, Statement, Term};
use super::{Encoder, Expressions, Problem, SyntaxError, explain};
use crate::Family;
use crate::table::{Joint, Kind, Meaning, Mnemonic, Modifier, Suffix};
use scanner::END;

/// The error is boxed so that success, which is what must be fast, has little to return.
type Result<T> = std::result::Result<T, Box<SyntaxError>>;

/// No mnemonic is longer.
const MAX_MNEMONIC_LEN: usize = 64;

struct Parser<'a> {
    encoder: &'a Encoder,
    text: &'a [u8],
    /// The index of the next byte, which is no space.
    position: usize,
    /// The end of what has been read, before any spaces.
    end: usize,
    expressions: &'a mut dyn Expressions,
    statement: &'a mut Statement,
}

/// An unknown mnemonic is left for the caller to explain, as the search for a likelier one is slow.
#[inline]
pub(super) fn statement(
    encoder: &Encoder,
    text: &[u8],
    expressions: &mut dyn Expressions,
    statement: &mut Statement,
) -> Result<()> {
    let mut parser = Parser { encoder, text, position: 0, end: 0, expressions, statement };
    parser.advance_to(0);
    let name = parser.peek_word();
    parser.statement.mnemonic_span = parser.take(name);
    let Some(meaning) = look_up(encoder, name, parser.statement) else {
        let problem = Problem::UnknownMnemonic { nearest: Vec::new() };
        return Err(error(parser.statement.mnemonic_span, problem));
    };
    parser.arguments(meaning)?;
    parser.statement.len = parser.position;
    Ok(())
}

/// Gives the statement what a mnemonic stands for.
#[inline]
pub(super) fn look_up(
    encoder: &Encoder,
    name: &[u8],
    statement: &mut Statement,
) -> Option<&'static Meaning> {
    statement.suffix = Suffix::of(name);
    let stem = &name[..name.len() - statement.suffix.map_or(0, |suffix| suffix.text().len())];
    statement.meaning = Mnemonic::named(stem).and_then(|stem| stem.meaning(encoder.decoder.isa));
    match statement.meaning {
        None if name.len() <= MAX_MNEMONIC_LEN && name.iter().any(u8::is_ascii_uppercase) => {
            look_up(encoder, &name.to_ascii_lowercase(), statement)
        }
        meaning => meaning,
    }
}

#[cold]
fn error(span: Span, problem: Problem) -> Box<SyntaxError> {
    Box::new(SyntaxError { span: span.range(), problem })
}

impl Parser<'_> {
    #[inline]
    fn arguments(&mut self, meaning: &'static Meaning) -> Result<()> {
        let mut follows_comma = false;
        let mut joint = Joint::Comma;
        while self.peek() != END {
            let index = self.statement.arguments().len();
            if let Some(mut argument) = self.plain_register(meaning, index)? {
                argument.joint = std::mem::replace(&mut joint, Joint::Comma);
                self.add(argument)?;
            } else if self.rest().starts_with(b"::") {
                self.second_mnemonic()?;
                joint = Joint::Dual;
            } else {
                self.other_argument(
                    meaning,
                    std::mem::replace(&mut joint, Joint::Comma),
                    follows_comma,
                )?;
            }
            follows_comma = self.eat(b',');
        }
        if meaning.choices()[0].kind == Kind::Export {
            self.pair_compressed_exports();
        }
        Ok(())
    }

    /// The commonest operand, which nothing else can be taken for.
    #[inline(always)]
    fn plain_register(&mut self, meaning: &Meaning, index: usize) -> Result<Option<Argument>> {
        // After the resource of an image, `a16` is a modifier and no accumulator.
        let may_be_a16 = self.rest().starts_with(b"a16")
            && index >= meaning.fewest_operands.into()
            && meaning.modifiers().has(Modifier::A16);
        if may_be_a16 || meaning.field_operands >> index.min(15) & 1 != 0 {
            return Ok(None);
        }
        let start = self.position;
        let registers = self.numbered_register()?;
        Ok(registers.map(|registers| Argument::new(Term::Register(registers), self.since(start))))
    }

    fn other_argument(
        &mut self,
        meaning: &Meaning,
        joint: Joint,
        follows_comma: bool,
    ) -> Result<()> {
        let index = self.statement.arguments().len();
        if let Some(modifier) = self.modifier_here(meaning, index)? {
            return self.modifier(modifier, follows_comma);
        }
        if self.peek() == b'[' && index == 1 && self.takes_address_list(meaning) {
            return self.address_list();
        }
        let start = self.position;
        let is_field = meaning.field_operands >> index.min(15) & 1 != 0;
        let keyword = if is_field { self.keyword(meaning, index)? } else { None };
        let argument = match keyword {
            Some(bits) => Argument::new(Term::Keyword(bits), self.since(start)),
            None => self.operand(meaning)?,
        };
        self.add(Argument { joint, ..argument })
    }

    #[inline(always)]
    fn add(&mut self, argument: Argument) -> Result<()> {
        if !self.statement.settings().is_empty() {
            self.check_operand_after_modifier(argument.span)?;
        }
        let is_added = self.statement.add_argument(argument).is_some();
        if is_added {
            Ok(())
        } else {
            Err(error(argument.span, explain::operand_count(self.statement)))
        }
    }

    /// Only the older spelling of a buffer's format comes before an operand, its last.
    #[cold]
    fn check_operand_after_modifier(&self, span: Span) -> Result<()> {
        match self.statement.settings() {
            [only]
                if only.modifier == Modifier::Format && self.statement.arguments().len() == 3 =>
            {
                Ok(())
            }
            _ => Err(error(span, Problem::Rule("operands must come before the modifiers"))),
        }
    }

    fn second_mnemonic(&mut self) -> Result<()> {
        let is_first = self.statement.dual_span.end == 0 && self.statement.settings().is_empty();
        if !is_first {
            return Err(self.expected("the end of the instruction"));
        }
        self.advance_to(self.position + "::".len());
        let name = self.peek_word();
        self.statement.dual_span = self.take(name);
        match Mnemonic::named(name) {
            Some(mnemonic) => self.statement.dual = mnemonic.name,
            None => return Err(error(self.statement.dual_span, explain::pair(self.statement))),
        }
        Ok(())
    }

    fn takes_address_list(&self, meaning: &Meaning) -> bool {
        self.encoder.family() >= Family::Rdna1 && meaning.choices()[0].kind.is_image()
    }

    /// `[v4, v7, v[8:9]]`
    fn address_list(&mut self) -> Result<()> {
        self.expect(b'[')?;
        let mut joint = Joint::Comma;
        loop {
            let start = self.position;
            let Some(registers) = self.register()? else { return Err(self.expected("a register")) };
            self.add(Argument {
                joint,
                ..Argument::new(Term::Register(registers), self.since(start))
            })?;
            joint = Joint::List;
            if !self.eat(b',') {
                return self.expect(b']');
            }
        }
    }

    /// A compressed export has two registers, each written twice. LLVM reads the first of each two.
    fn pair_compressed_exports(&mut self) {
        if !self.statement.modifiers.has(Modifier::Compr) {
            return;
        }
        let Some((_target, sources)) = self.statement.arguments_mut().split_first_mut() else {
            return;
        };
        for [first, second] in sources.as_chunks_mut().0 {
            let is_valid = second
                .vector()
                .is_some_and(|registers| registers.count == 1 && registers.half.is_none());
            if is_valid || matches!(second.term, Term::Off) {
                second.term = first.term;
            }
        }
    }
}
