//! Remembering instructions and their text. Compiled code repeats itself a great deal.

use crate::plain::{Patterns, PlainText};
use crate::source_code;
use crate::table::first_two;
use crate::{Context, Decoder, Instruction};

/// 512 KiB, which a core's second-level cache can hold.
const ENTRIES: usize = 4096;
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
    patterns: Patterns,
    plain_text: PlainText,
    /// The instructions that no pattern matches.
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
        Self {
            patterns: Patterns::default(),
            plain_text: [0; _],
            entries: vec![None; ENTRIES],
            fresh: None,
            text: Vec::new(),
        }
    }
}

impl Cache {
    /// A hash of the instruction whose first two words may be `start`, as an index in a table of
    /// `N` entries. It takes in the second word where that is likely to be part of the instruction.
    #[doc(hidden)]
    #[inline]
    pub fn entry_index<const N: usize>(start: u64) -> usize {
        let has_long_encoding = (start >> 30) & 0b11 == 0b11;
        let source_adds_a_word = start as u8 >= source_code::SDWA;
        let key = if has_long_encoding || source_adds_a_word { start } else { start & FIRST_WORD };
        (key.wrapping_mul(HASH_MULTIPLIER) >> (u64::BITS - N.ilog2())) as usize
    }

    /// What [`Decoder::decode`] gives, and its text in the default [`Context`].
    #[inline(always)]
    pub fn decode(&mut self, decoder: &Decoder, code: &[u8]) -> Option<(&Instruction, &[u8])> {
        // The last word of the code cannot be looked up.
        let Some(two_words) = code.first_chunk() else {
            return self.decode_afresh(decoder, code, None);
        };
        let start = u64::from_le_bytes(*two_words);
        if let Some(pattern) = self.patterns.of(decoder, start as u32)
            && let Some(len) = pattern.print(start, &mut self.plain_text)
        {
            let instruction = self.fresh.insert(pattern.instruction(decoder, two_words));
            return Some((instruction, &self.plain_text[..len]));
        }
        let index = Self::entry_index::<ENTRIES>(start);
        if !self.entries[index].as_ref().is_some_and(|entry| entry.holds(decoder, start, code)) {
            return self.decode_afresh(decoder, code, Some(index));
        }
        let entry = self.entries[index].as_ref()?;
        Some((&entry.instruction, &entry.text[..usize::from(entry.text_len)]))
    }

    /// Decodes and prints, and keeps the result in the entry with this index.
    #[inline(never)]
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
        if let Some(index) = index
            && len <= MAX_TEXT
            && !instruction.depends_on_next_words()
        {
            self.text.resize(MAX_TEXT, 0);
            let text = *self.text.first_chunk()?;
            self.entries[index] =
                Some(Entry { instruction: *instruction, text, text_len: len as u8 });
        }
        Some((instruction, &self.text[..len]))
    }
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
        let words = code.as_chunks().0;
        words.len() >= own.len() && own.iter().zip(words).all(|(own, it)| own.to_le_bytes() == *it)
    }
}
