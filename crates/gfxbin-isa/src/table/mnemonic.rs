//! The way into the tables for the encoder: from a mnemonic to the forms that it may take.

use super::{
    BUCKETS, CHOICES, Isa, MEANINGS, MNEMONICS, MODIFIER_SETS, ModifierSet, OPCODES, Opcode, RULES,
    Rules, Span, Text, hash,
};

/// A mnemonic without its suffix, or an alias of one.
pub(crate) struct Mnemonic {
    pub name: Text,
    pub(super) meanings: Span,
}

impl Mnemonic {
    #[inline]
    pub fn named(name: &[u8]) -> Option<&'static Mnemonic> {
        let mut bucket = hash::bucket(name);
        loop {
            // An empty bucket holds no index.
            let mnemonic = MNEMONICS.get(usize::from(BUCKETS[bucket]))?;
            if mnemonic.name.as_bytes() == name {
                return Some(mnemonic);
            }
            bucket = (bucket + 1) % hash::BUCKETS;
        }
    }

    pub fn all() -> &'static [Mnemonic] {
        &MNEMONICS
    }

    #[inline]
    pub fn meaning(&self, isa: &Isa) -> Option<&'static Meaning> {
        MEANINGS[self.meanings.range()].iter().find(|meaning| meaning.isas >> isa.index & 1 != 0)
    }
}

/// What a mnemonic stands for in some instruction sets.
pub(crate) struct Meaning {
    /// A bit for each of them.
    pub(super) isas: u32,
    pub(super) first_choice: u32,
    pub(super) choice_count: u8,
    /// The least that any choice has. Before that many, no word is a modifier.
    pub fewest_operands: u8,
    /// With an image address as one.
    pub most_operands: u8,
    /// A bit for each operand that is a field in the first choice.
    pub field_operands: u16,
    /// Whether `off` is an operand of any choice, and so no symbol.
    pub takes_off: bool,
    pub(super) modifiers: u16,
}

impl Meaning {
    /// In the order in which LLVM tries them, which is the shortest first.
    #[inline]
    pub fn choices(&self) -> &'static [Choice] {
        &CHOICES[self.first_choice as usize..][..self.choice_count.into()]
    }

    /// Those that any choice takes.
    #[inline]
    pub fn modifiers(&self) -> ModifierSet {
        MODIFIER_SETS[usize::from(self.modifiers)]
    }
}

/// One way to encode a mnemonic.
pub(crate) struct Choice {
    /// The encoding's prefix and the opcode, as they stand in the first word.
    pub identity: u32,
    pub(super) opcode: u16,
    pub(super) rules: u16,
    /// A bit for each [`Suffix`] that may ask for this.
    pub(super) suffixes: u8,
    pub sixteen_bits: SixteenBits,
    pub kind: Kind,
    pub bus: Bus,
}

impl Choice {
    #[inline]
    pub fn opcode(&self) -> &'static Opcode {
        &OPCODES[usize::from(self.opcode)]
    }

    #[inline]
    pub fn rules(&self) -> &'static Rules {
        &RULES[usize::from(self.rules)]
    }

    #[inline]
    pub fn takes(&self, suffix: Option<Suffix>) -> bool {
        suffix.is_none_or(|suffix| self.suffixes >> suffix as u8 & 1 != 0)
    }
}

/// The end of a mnemonic that asks for one encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suffix {
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
}

impl Suffix {
    pub const ALL: [Suffix; 5] = [Self::E32, Self::E64, Self::Sdwa, Self::Dpp, Self::E64Dpp];

    #[inline]
    pub fn text(self) -> &'static str {
        ["_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"][self as usize]
    }

    #[inline]
    pub fn of(mnemonic: &[u8]) -> Option<Suffix> {
        Some(match mnemonic.last_chunk()? {
            b"_e32" => Self::E32,
            b"_e64" => Self::E64,
            b"_dpp" if mnemonic.ends_with(b"_e64_dpp") => Self::E64Dpp,
            b"_dpp" => Self::Dpp,
            b"sdwa" if mnemonic.ends_with(b"_sdwa") => Self::Sdwa,
            _ => return None,
        })
    }
}

/// How a choice's text names its 16-bit vector operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SixteenBits {
    /// It has none that could be named in two ways.
    None,
    /// `v0.l`: LLVM's "real true16".
    Halves,
    /// `v0`: LLVM's "fake16".
    Wholes,
}

/// The instructions that have rules beyond the classes of their operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Vopd,
    Vopd3,
    /// A dense matrix product.
    Mfma,
    /// `v_pk_add_f32` and the like.
    PackedSingles,
    Flat,
    /// Before gfx12.
    Buffer,
    ScalarBuffer,
    Image,
    ImageAtomic,
    ImageGather,
    ImageMsaa,
    Export,
}

impl Kind {
    #[inline]
    pub fn is_image(self) -> bool {
        matches!(self, Self::Image | Self::ImageAtomic | Self::ImageGather | Self::ImageMsaa)
    }
}

/// How an instruction uses the constant bus, which brings scalars and literals to the vector ALU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bus {
    Unused,
    Shared,
    /// VCC takes a place, though no operand names it.
    WithVcc,
    /// M0 does.
    WithM0,
    /// A 64-bit shift. It has one place, also where most other instructions have two.
    Narrow,
    /// `v_writelane_b32`, whose lane may be in M0 without taking a place.
    WithFreeM0,
}
