//! Trying a statement on each form that its mnemonic has.

mod bus;
mod constant;
mod float;
mod input_modifiers;
mod modifiers;
mod operands;
mod pair;
mod restrictions;

use super::statement::Statement;
use super::{Assembled, Encoder, Fixup, FixupKind, Warning};
use crate::Instruction;
use crate::source_code::INTEGER_0;
use crate::table::{Bits, Choice, Flag, Form, Modifier, Rules, Run, SixteenBits, WORD_SIZE, Words};
use constant::Literal;

/// Why a statement does not fit a choice. It is small, as most statements meet one on their way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Misfit {
    /// The second mnemonic is another, or one of the two has none.
    Pair,
    Suffix,
    WaveSize,
    OperandCount,
    MissingModifier(Modifier),
    Setting {
        index: u8,
        fault: Fault,
    },
    Argument {
        index: u8,
        fault: Fault,
    },
    /// Each part fits, but this argument breaks a rule together with the others.
    Conflict {
        index: u8,
        rule: &'static Rule,
    },
    /// The 16-bit operands are written in the way that the encoder has been told to refuse.
    SixteenBits,
}

/// A rule of the hardware, in words.
pub(super) type Rule = &'static str;

/// What is wrong with one operand or modifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    /// It is not of the slot's class, or does not have `count` registers.
    Class {
        slot: u8,
        count: u8,
    },
    /// The form has no such modifier.
    Unknown,
    /// It stands after this modifier, and must not.
    After(Modifier),
    Range {
        min: i32,
        max: i32,
    },
    Rule(&'static Rule),
}

type Result<T> = std::result::Result<T, Misfit>;

/// An instruction in the making.
struct Draft<'a> {
    encoder: &'a Encoder,
    statement: &'a Statement,
    choice: &'static Choice,
    form: &'static Form,
    rules: &'static Rules,
    words: Words,
    literal: Option<Literal>,
    /// The handle of a branch's target.
    branch: Option<u32>,
    /// A bit for each argument that takes a place on the constant bus, if this is a vector operation.
    bus_arguments: u16,
    warning: Option<Warning>,
}

#[inline]
pub(super) fn first_fit(encoder: &Encoder, statement: &Statement) -> Option<Assembled> {
    for choice in statement.choices() {
        match fit(encoder, statement, choice) {
            Ok(assembled) => return Some(assembled),
            // Once each operand fits, LLVM tries another encoding only for a pair.
            Err(Misfit::Conflict { .. }) if statement.dual.len() == 0 => break,
            Err(_) => {}
        }
    }
    None
}

#[inline(always)]
pub(super) fn fit(
    encoder: &Encoder,
    statement: &Statement,
    choice: &'static Choice,
) -> Result<Assembled> {
    let opcode = choice.opcode();
    if opcode.dual != statement.dual {
        return Err(Misfit::Pair);
    }
    if !choice.takes(statement.suffix) {
        return Err(Misfit::Suffix);
    }
    let form = opcode.form();
    if !form.allows_wave64(encoder.decoder.is_wave64) {
        return Err(Misfit::WaveSize);
    }
    let rules = choice.rules();
    if rules.needs_modifiers
        && let Some(missing) = rules.exceptions().required.first_not_in(statement.modifiers)
    {
        return Err(Misfit::MissingModifier(missing));
    }
    Draft::new(encoder, statement, choice, form, rules).finish()
}

impl<'a> Draft<'a> {
    #[inline(always)]
    fn new(
        encoder: &'a Encoder,
        statement: &'a Statement,
        choice: &'static Choice,
        form: &'static Form,
        rules: &'static Rules,
    ) -> Self {
        let mut words = form.fixed_bits();
        for (word, canonical) in words.iter_mut().zip(rules.canonical) {
            *word |= canonical;
        }
        words[0] |= choice.identity;
        Flag::WAVE64.put(&mut words, encoder.decoder.is_wave64);
        Flag::SET.put(&mut words, true);
        Self {
            encoder,
            statement,
            choice,
            form,
            rules,
            words,
            literal: None,
            branch: None,
            bus_arguments: 0,
            warning: None,
        }
    }

    /// Modifiers go first, as they decide the widths of some operands.
    #[inline(always)]
    fn finish(mut self) -> Result<Assembled> {
        if !self.statement.settings().is_empty() {
            self.put_modifiers()?;
        }
        self.put_operands()?;
        self.check_restrictions()?;
        let is_spelling_taken = match self.choice.sixteen_bits {
            SixteenBits::None => true,
            SixteenBits::Halves => self.encoder.takes_halves,
            SixteenBits::Wholes => self.encoder.takes_wholes,
        };
        if !is_spelling_taken && !self.rules.is_for_either_true16 {
            return Err(Misfit::SixteenBits);
        }

        if self.encoder.fills_unused_sources {
            self.fill_unused_sources();
        }
        let literal_words = self.put_literal();
        self.words[Bits::NOWHERE] = 0;
        Ok(Assembled {
            instruction: Instruction {
                decoder: self.encoder.decoder,
                opcode: self.choice.opcode(),
                words: self.words,
                len: self.form.words + literal_words,
                is_sized: true,
            },
            len: self.statement.len,
            fixup: self.fixup(),
            next_free: self.statement.next_free,
            warning: self.warning,
        })
    }

    fn fill_unused_sources(&mut self) {
        let opcode = self.choice.opcode();
        let mnemonic = opcode.mnemonic.as_str();
        let is_dpp = self.form.words == 3;
        let is_filled = matches!(opcode.encoding.as_bytes(), b"vop3" | b"vop3p")
            && !mnemonic.starts_with("v_interp")
            && (!is_dpp || mnemonic.starts_with("v_cmpx"));
        if !is_filled {
            return;
        }
        // With DPP, the field of the first source says so.
        for source in Run::VOP3_SOURCES.into_iter().skip(is_dpp.into()) {
            if self.form.slots().all(|slot| !slot.code.starts_with(source)) {
                source.put(&mut self.words, INTEGER_0.into());
            }
        }
    }

    /// Returns the count of its words.
    #[inline(always)]
    fn put_literal(&mut self) -> u8 {
        let first = usize::from(self.form.words);
        match self.literal {
            None => 0,
            Some(Literal::Word(word)) => {
                self.words[first] = word;
                1
            }
            Some(Literal::TwoWords(value)) => {
                self.words[first] = value as u32;
                self.words[first + 1] = (value >> 32) as u32;
                2
            }
            Some(Literal::Symbol { is_wide, .. }) => 1 + u8::from(is_wide),
        }
    }

    #[inline(always)]
    fn fixup(&self) -> Option<Fixup> {
        if let Some(handle) = self.branch {
            return Some(Fixup { offset: 0, kind: FixupKind::Branch, handle });
        }
        let Literal::Symbol { handle, is_wide } = self.literal? else { return None };
        let kind = if is_wide { FixupKind::Literal64 } else { FixupKind::Literal32 };
        Some(Fixup { offset: WORD_SIZE * usize::from(self.form.words), kind, handle })
    }
}
