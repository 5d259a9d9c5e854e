//! An instruction as it is written, before any encoding is chosen.

use std::ops::Range;

use super::NextFree;
use crate::Half;
use crate::source_code::{VGPR_COUNT, VGPR_MIN};
use crate::table::{Choice, Joint, Kinds, Meaning, Modifier, ModifierSet, Suffix, Text};

/// An image instruction of gfx10 has the most.
const MAX_ARGUMENTS: usize = 16;
const MAX_SETTINGS: usize = 12;

pub(super) struct Statement {
    pub meaning: Option<&'static Meaning>,
    pub suffix: Option<Suffix>,
    /// The second mnemonic of a VOPD pair, or nothing.
    pub dual: Text,
    pub mnemonic_span: Span,
    pub dual_span: Span,
    /// The bytes of text.
    pub len: usize,
    arguments: [Argument; MAX_ARGUMENTS],
    argument_count: u8,
    settings: [Setting; MAX_SETTINGS],
    setting_count: u8,
    /// Those of the settings.
    pub modifiers: ModifierSet,
    pub next_free: NextFree,
}

/// Bytes of the text.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

/// An operand as it is written.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub term: Term,
    /// Any of [`Kinds::NEG`], [`Kinds::ABS`] and [`Kinds::SEXT`].
    pub input_modifiers: Kinds,
    /// What `lit(…)` or `lit64(…)` asks for.
    pub literal: Option<LiteralSize>,
    /// [`Joint::List`], [`Joint::Dual`], or else [`Joint::Comma`].
    pub joint: Joint,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Term {
    Off,
    Register(Registers),
    Integer(i64),
    Float(f64),
    /// The handle of a value that is not known yet.
    Symbol(u32),
    /// The bits of a field with a syntax of its own, such as `vmcnt(0)`.
    Keyword(u32),
}

/// One or more registers, with a number or a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Registers {
    pub kind: Kinds,
    /// The number of the first as a source.
    pub code: u16,
    pub count: u8,
    pub half: Option<Half>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LiteralSize {
    Word,
    TwoWords,
}

/// A modifier as it is written.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub modifier: Modifier,
    pub value: i64,
    pub span: Span,
}

impl Span {
    pub const EMPTY: Span = Span { start: 0, end: 0 };

    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Argument {
    #[inline]
    pub const fn new(term: Term, span: Span) -> Argument {
        Argument { term, input_modifiers: Kinds::NONE, literal: None, joint: Joint::Comma, span }
    }

    #[inline]
    pub fn vector(&self) -> Option<Registers> {
        match self.term {
            Term::Register(registers) if registers.is_vector() => Some(registers),
            _ => None,
        }
    }
}

impl Registers {
    /// Whether they are VGPRs or accumulators.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.code >= VGPR_MIN
    }

    /// The number of the first in its file, if they are vector registers.
    #[inline]
    pub fn first(self) -> u32 {
        u32::from(self.code) % VGPR_COUNT
    }

    pub fn overlap(self, other: Registers) -> bool {
        self.kind == other.kind
            && self.code < other.code + u16::from(other.count)
            && other.code < self.code + u16::from(self.count)
    }
}

impl Statement {
    pub const EMPTY: Statement = Statement {
        meaning: None,
        suffix: None,
        dual: Text::EMPTY,
        mnemonic_span: Span::EMPTY,
        dual_span: Span::EMPTY,
        len: 0,
        arguments: [Argument::new(Term::Off, Span::EMPTY); MAX_ARGUMENTS],
        argument_count: 0,
        settings: [Setting { modifier: Modifier::A16, value: 0, span: Span::EMPTY }; MAX_SETTINGS],
        setting_count: 0,
        modifiers: ModifierSet::of(&[]),
        next_free: NextFree { vgpr: 0, agpr: 0, sgpr: 0 },
    };

    #[inline]
    pub fn choices(&self) -> &'static [Choice] {
        self.meaning.map_or(&[], Meaning::choices)
    }

    #[inline]
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments[..self.argument_count.into()]
    }

    pub fn arguments_mut(&mut self) -> &mut [Argument] {
        &mut self.arguments[..self.argument_count.into()]
    }

    #[inline]
    pub fn settings(&self) -> &[Setting] {
        &self.settings[..self.setting_count.into()]
    }

    #[inline]
    pub fn setting(&self, modifier: Modifier) -> Option<&Setting> {
        self.settings().iter().find(|setting| setting.modifier == modifier)
    }

    /// `None` if no instruction has that many.
    #[inline]
    pub fn add_argument(&mut self, argument: Argument) -> Option<()> {
        *self.arguments.get_mut(usize::from(self.argument_count))? = argument;
        self.argument_count += 1;
        Some(())
    }

    /// `None` if it is there already, or if no instruction has that many.
    #[inline]
    pub fn add_setting(&mut self, setting: Setting) -> Option<()> {
        if self.modifiers.has(setting.modifier) {
            return None;
        }
        *self.settings.get_mut(usize::from(self.setting_count))? = setting;
        self.setting_count += 1;
        self.modifiers = self.modifiers.with(setting.modifier);
        Some(())
    }
}
