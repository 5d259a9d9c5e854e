//! Bytes to instructions.

use std::fmt;

use crate::table::{Flag, Isa, Opcode, Words};
use crate::{Family, Instruction, Processor, Value};

/// Decodes the instructions of one processor at one wave size. It costs nothing to make or copy.
#[derive(Clone, Copy)]
pub struct Decoder {
    pub(crate) isa: &'static Isa,
    pub(crate) family: Family,
    is_wave64: bool,
}

impl Decoder {
    /// The most bytes that one instruction takes.
    pub const MAX_SIZE: usize = 24;

    /// A decoder for `processor`, or `None` for those before gfx8.
    ///
    /// `wavefront_size`, 32 or 64, matters only where the processor has both.
    pub fn new(processor: &Processor, wavefront_size: u32) -> Option<Decoder> {
        let has_both = (Family::Rdna1..=Family::Rdna4).contains(&processor.family);
        let is_wave64 = has_both && wavefront_size == 64;
        Some(Decoder { isa: Isa::of(processor.name)?, family: processor.family, is_wave64 })
    }

    /// The instruction at the start of `code`, or `None` if there is none or it is cut short.
    #[inline]
    pub fn decode(&self, code: &[u8]) -> Option<Instruction> {
        let mut words = Words::default();
        let mut fill = |code: &[u8]| {
            for (word, bytes) in words.iter_mut().zip(code.as_chunks().0) {
                *word = u32::from_le_bytes(*bytes);
            }
        };
        match code.first_chunk::<{ Self::MAX_SIZE }>() {
            Some(code) => fill(code),
            None => fill(code),
        }
        Flag::WAVE64.put(&mut words, self.is_wave64);
        Flag::SET.put(&mut words, true);

        let candidates = self.isa.candidates(&words).iter();
        candidates
            .filter(|opcode| opcode.form().fits(&words))
            .filter_map(|opcode| self.complete(opcode, words))
            .find(|instruction| instruction.size() <= code.len())
    }

    /// Checks the operands and finds the length.
    #[inline]
    fn complete(&self, opcode: &'static Opcode, words: Words) -> Option<Instruction> {
        let mut instruction = Instruction { decoder: *self, opcode, words, len: 0, is_sized: true };
        // An image instruction whose modifiers ask for impossible operands keeps its usual ones.
        let literal_words = literal_words(&instruction).or_else(|| {
            instruction.is_sized = false;
            literal_words(&instruction)
        })?;
        instruction.len = opcode.form().words + literal_words;
        Some(instruction)
    }
}

/// The length of the literal that follows, or `None` if an operand is invalid.
#[inline]
fn literal_words(instruction: &Instruction) -> Option<u8> {
    let mut words = 0;
    for slot in instruction.opcode.form().slots().filter(|slot| slot.field().is_none()) {
        if let Value::Constant(constant) = instruction.source(slot)? {
            words = words.max(constant.words());
        }
    }
    Some(words)
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decoder { family, is_wave64, .. } = self;
        f.debug_struct("Decoder").field("family", family).field("is_wave64", is_wave64).finish()
    }
}
