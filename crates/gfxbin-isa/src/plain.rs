//! Printing the commonest instructions with hardly a branch.
//!
//! Most instructions are *plain*: they have no modifier, and only [common](crate::common) operands.
//! One [`Pattern`] for each opcode recognises them, and finds their text.

use crate::common::Spelling;
use crate::table::{Flag, Form, Isa, Joint, Lookup, Opcode, Text, first_two};
use crate::{Decoder, Instruction};

/// Few instructions have more, and each place costs time whether it is used or not.
const MAX_OPERANDS: usize = 4;

/// Room for any length that a byte holds, and for the padding that is copied with the last part.
pub(crate) type PlainText = [u8; 256 + Text::PADDED];

/// The patterns of the opcodes that have been met.
pub(crate) struct Patterns {
    /// For each wave size and opcode number, an index in `patterns`, or [`Self::UNSEEN`].
    indices: Vec<u16>,
    patterns: Vec<Option<Pattern>>,
}

/// What the plain instructions of one opcode have in common.
#[repr(align(64))]
pub(crate) struct Pattern {
    opcode: &'static Opcode,
    /// The fixed bits of the first two words, and their values.
    mask: u64,
    value: u64,
    operands: [Lookup; MAX_OPERANDS],
    mnemonic: Text,
    words: u8,
}

impl Default for Patterns {
    fn default() -> Self {
        Self { indices: vec![Self::UNSEEN; 2 * Isa::OPCODE_NUMBERS], patterns: vec![None] }
    }
}

impl Patterns {
    /// Zero, so that the part of the table that is not used takes no memory.
    const UNSEEN: u16 = 0;

    /// The pattern for the opcode in an instruction's first word, if it has plain instructions.
    #[inline(always)]
    pub fn of(&mut self, decoder: &Decoder, word: u32) -> Option<&Pattern> {
        let number = decoder.isa.opcode_number(word)?;
        let key = usize::from(decoder.is_wave64) * Isa::OPCODE_NUMBERS + number;
        let index = match self.indices[key] {
            Self::UNSEEN => self.add(key, decoder, word),
            index => index,
        };
        self.patterns[usize::from(index)].as_ref()
    }

    #[cold]
    fn add(&mut self, key: usize, decoder: &Decoder, word: u32) -> u16 {
        if self.patterns.len() > u16::MAX.into() {
            *self = Self::default();
        }
        self.indices[key] = self.patterns.len() as u16;
        self.patterns.push(Pattern::among(decoder.isa.candidates(word), decoder));
        self.indices[key]
    }
}

impl Pattern {
    /// That of the first candidate that has one, unless the decoder could choose an earlier form.
    fn among(candidates: &'static [Opcode], decoder: &Decoder) -> Option<Self> {
        let mut earlier: Vec<&Form> = Vec::new();
        for opcode in candidates.iter().filter(|it| it.form().allows_wave64(decoder.is_wave64)) {
            if let Some(pattern) = Self::new(opcode, decoder) {
                return earlier.iter().all(|form| pattern.excludes(form)).then_some(pattern);
            }
            earlier.push(opcode.form());
        }
        None
    }

    fn new(opcode: &'static Opcode, decoder: &Decoder) -> Option<Self> {
        let form = opcode.form();
        if form.words > 2
            || !(1..=MAX_OPERANDS).contains(&form.slots().len())
            || opcode.mnemonic.len() > Text::PADDED
        {
            return None;
        }
        let mut mask = form.fixed_mask();
        let mut value = form.fixed_bits();
        Flag::WAVE64.put(&mut value, decoder.is_wave64);
        for modifier in form.modifiers() {
            modifier.bits.put(&mut mask, u32::MAX);
            modifier.bits.put(&mut value, modifier.hidden_value()?);
        }

        let mut operands = [Lookup::NOTHING; MAX_OPERANDS];
        let mut flags = 0;
        for (index, slot) in form.slots().enumerate() {
            let joint = if index == 0 { Joint::Space } else { Joint::Comma };
            operands[index] = slot.lookup(&value).filter(|_| slot.joint == joint)?;
            flags |= slot.flags;
        }
        if !form.fits(&value) || first_two(&value) & flags != 0 {
            return None;
        }
        Some(Self {
            opcode,
            mask: first_two(&mask) | flags,
            value: first_two(&value),
            operands,
            mnemonic: opcode.mnemonic,
            words: form.words,
        })
    }

    /// Whether no instruction with this pattern has the fixed bits of `other`.
    fn excludes(&self, other: &Form) -> bool {
        let mask = first_two(&other.fixed_mask());
        let value = first_two(&other.fixed_bits());
        let is_made_rare =
            |operand: &Lookup| operand.mask() & !mask == 0 && !operand.get(value).is_common();
        (value ^ self.value) & mask & self.mask != 0 || self.operands.iter().any(is_made_rare)
    }

    /// Writes the text of the instruction that starts with `bits`, and gives its length, if it is plain.
    #[inline(always)]
    pub fn print(&self, bits: u64, text: &mut PlainText) -> Option<usize> {
        let [first, second, third, fourth] = &self.operands;
        let operands = [first.get(bits), second.get(bits), third.get(bits), fourth.get(bits)];
        let lengths = operands.iter().fold(0, |all, operand| all | operand.len());
        if bits & self.mask != self.value || lengths == Spelling::NONE.len() {
            return None;
        }

        let mnemonic = self.mnemonic.padded();
        text[..Text::PADDED].copy_from_slice(mnemonic);
        // The first operand's comma falls on the mnemonic's last letter, which is then put back.
        let last_letter = (self.mnemonic.len() + Text::PADDED - 1) % Text::PADDED;
        let mut len = last_letter as u8;
        for operand in operands {
            let padded = operand.padded();
            text[usize::from(len)..][..padded.len()].copy_from_slice(padded);
            len += operand.len() as u8;
        }
        text[last_letter] = mnemonic[last_letter];
        Some(len.into())
    }

    /// The instruction at the start of `code`, which is plain.
    #[inline(always)]
    pub fn instruction(&self, decoder: &Decoder, code: &[u8]) -> Instruction {
        let Self { opcode, words: len, .. } = *self;
        Instruction { decoder: *decoder, opcode, words: decoder.words(code), len, is_sized: true }
    }
}
