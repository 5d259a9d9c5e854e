//! Bytes to instructions.

use std::fmt;

use crate::table::{Flag, Isa, Opcode, Slot, WORD_SIZE, Words};
use crate::{Dialect, Family, Instruction, Processor, Value};

/// Decodes the instructions of one processor at one wave size. It costs nothing to make or copy.
#[derive(Clone, Copy)]
pub struct Decoder {
    pub(crate) isa: &'static Isa,
    pub(crate) family: Family,
    pub(crate) dialect: Dialect,
    pub(crate) is_wave64: bool,
}

impl Decoder {
    /// The most bytes that one instruction takes.
    pub const MAX_SIZE: usize = 24;

    /// A decoder for `processor`, or `None` for those before gfx8.
    ///
    /// `wavefront_size`, 32 or 64, matters only where the processor has both.
    pub fn new(processor: &Processor, wavefront_size: u32) -> Option<Decoder> {
        let is_wave64 = processor.has_both_wave_sizes() && wavefront_size == 64;
        Some(Decoder {
            isa: Isa::of(processor.name)?,
            family: processor.family,
            dialect: Dialect::of(processor),
            is_wave64,
        })
    }

    /// The instruction at the start of `code`, or `None` if there is none or it is cut short.
    #[inline]
    pub fn decode(&self, code: &[u8]) -> Option<Instruction> {
        // A copy of a known size needs no loop.
        let words = match code.first_chunk::<{ Self::MAX_SIZE }>() {
            Some(code) => self.words(code),
            None => self.words(code),
        };
        for opcode in self.isa.candidates(words[0]) {
            if let Some(Fit { len, is_sized }) = self.measure(opcode, &words)
                && WORD_SIZE * usize::from(len) <= code.len()
            {
                return Some(Instruction { decoder: *self, opcode, words, len, is_sized });
            }
        }
        None
    }

    /// The first words of `code`, as the tables expect them.
    #[inline(always)]
    pub(crate) fn words(&self, code: &[u8]) -> Words {
        let mut words = Words::default();
        for (word, bytes) in words.iter_mut().zip(code.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        Flag::WAVE64.put(&mut words, self.is_wave64);
        Flag::SET.put(&mut words, true);
        words
    }

    /// `None` unless the words are valid for `opcode`.
    #[inline]
    fn measure(&self, opcode: &'static Opcode, words: &Words) -> Option<Fit> {
        let form = opcode.form();
        if !form.fits(words) {
            return None;
        }
        if !form.slots().any(|slot| is_rare_source(slot, words)) {
            return Some(Fit { len: form.words, is_sized: true });
        }
        // An image instruction whose modifiers ask for impossible operands keeps its usual ones.
        for is_sized in [true, false] {
            let draft = Instruction { decoder: *self, opcode, words: *words, len: 0, is_sized };
            if let Some(literal_words) = literal_words(&draft) {
                return Some(Fit { len: form.words + literal_words, is_sized });
            }
        }
        None
    }
}

/// The fields of an [`Instruction`] that its operands decide.
struct Fit {
    len: u8,
    is_sized: bool,
}

/// Whether the slot has a source that may be invalid or a literal.
#[inline]
fn is_rare_source(slot: &Slot, words: &Words) -> bool {
    slot.common(words).is_none() && slot.field().is_none()
}

/// The words of the instruction's literal, or `None` if a source is invalid.
#[inline]
fn literal_words(draft: &Instruction) -> Option<u8> {
    let mut count = 0;
    for slot in draft.opcode.form().slots() {
        if is_rare_source(slot, &draft.words)
            && let Value::Constant(constant) = draft.source(slot)?
        {
            count = count.max(constant.words());
        }
    }
    Some(count)
}

impl PartialEq for Decoder {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.isa, other.isa) && self.is_wave64 == other.is_wave64
    }
}

impl Eq for Decoder {}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decoder { family, is_wave64, .. } = self;
        f.debug_struct("Decoder").field("family", family).field("is_wave64", is_wave64).finish()
    }
}
