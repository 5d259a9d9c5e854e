//! Remembering instructions and their text. Compiled code repeats itself a great deal.

use crate::source_code;
use crate::table::first_two;
use crate::{Class, Context, Decoder, Instruction};

/// 1 MiB, which a core's second-level cache can hold.
const ENTRIES: usize = 8192;
/// The longest text that is kept. With its length it fills one cache line.
const MAX_TEXT: usize = 63;
/// 2^64 divided by the golden ratio, for Fibonacci hashing.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const FIRST_WORD: u64 = 0xffff_ffff;

/// Decodes and prints long runs of code faster than doing each afresh, with the same results.
///
/// ```
/// use gfxbin_isa::{Cache, Decoder, Processor};
///
/// let decoder = Decoder::new(Processor::named("gfx90a").unwrap(), 64).unwrap();
/// let mut cache = Cache::default();
/// let (instruction, text) = cache.decode(&decoder, &[0, 0, 0x81, 0xbf]).unwrap();
/// assert_eq!((instruction.size(), text), (4, &b"s_endpgm"[..]));
/// ```
pub struct Cache {
    entries: Vec<Option<Entry>>,
    /// The last instruction that was decoded afresh, and its text.
    fresh: Option<Instruction>,
    text: Vec<u8>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry {
    instruction: Instruction,
    text: [u8; MAX_TEXT],
    text_len: u8,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: vec![None; ENTRIES], fresh: None, text: Vec::new() }
    }
}

impl Cache {
    /// The count of its entries.
    #[doc(hidden)]
    pub const ENTRIES: usize = ENTRIES;

    /// The entry for the instruction whose first two words may be `start`, for a cache of other things.
    #[doc(hidden)]
    #[inline]
    pub fn entry_index(start: u64) -> usize {
        entry_index(start)
    }

    /// What [`Decoder::decode`] gives, and its text in the default [`Context`].
    #[inline]
    pub fn decode(&mut self, decoder: &Decoder, code: &[u8]) -> Option<(&Instruction, &[u8])> {
        // The last word of the code cannot be looked up.
        let Some(start) = code.first_chunk() else {
            return self.decode_afresh(decoder, code, None);
        };
        let start = u64::from_le_bytes(*start);
        let index = entry_index(start);
        if !self.entries[index].as_ref().is_some_and(|entry| entry.holds(decoder, start, code)) {
            return self.decode_afresh(decoder, code, Some(index));
        }
        let entry = self.entries[index].as_ref()?;
        Some((&entry.instruction, &entry.text[..usize::from(entry.text_len)]))
    }

    /// Decodes and prints, and keeps the result in the entry with this index.
    #[inline]
    fn decode_afresh(
        &mut self,
        decoder: &Decoder,
        code: &[u8],
        index: Option<usize>,
    ) -> Option<(&Instruction, &[u8])> {
        let instruction = self.fresh.insert(decoder.decode(code)?);
        self.text.clear();
        instruction.print(Context::default(), &mut self.text);

        let len = self.text.len();
        // A matrix instruction that loads scales is one instruction or two, as the next words say.
        if let Some(index) = index
            && len <= MAX_TEXT
            && instruction.class() != Class::Matrix
        {
            let entry =
                Entry { instruction: *instruction, text: [0; MAX_TEXT], text_len: len as u8 };
            self.entries[index].insert(entry).text[..len].copy_from_slice(&self.text);
        }
        Some((instruction, &self.text))
    }
}

/// Hashes the first of two words, and the second where that is likely to be part of the instruction.
#[inline]
fn entry_index(start: u64) -> usize {
    let has_long_encoding = (start >> 30) & 0b11 == 0b11;
    let source_adds_a_word = start as u8 >= source_code::SDWA;
    let key = if has_long_encoding || source_adds_a_word { start } else { start & FIRST_WORD };
    (key.wrapping_mul(HASH_MULTIPLIER) >> (u64::BITS - ENTRIES.ilog2())) as usize
}

impl Entry {
    /// Whether this is what `decoder` makes of `code`, whose first two words are `start`.
    #[inline]
    fn holds(&self, decoder: &Decoder, start: u64, code: &[u8]) -> bool {
        let Instruction { words, len, .. } = &self.instruction;
        let compared = if *len > 1 { u64::MAX } else { FIRST_WORD };
        (first_two(words) ^ start) & compared == 0
            && self.instruction.decoder == *decoder
            && (*len <= 2 || self.has_all_words_of(code))
    }

    #[inline]
    fn has_all_words_of(&self, code: &[u8]) -> bool {
        let own = self.instruction.words();
        let words = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        words.take(own.len()).eq(own.iter().copied())
    }
}
