//! Remembering instructions and their text. Compiled code repeats itself a great deal.

use std::ops::Range;

use crate::plain::{Patterns, PlainText};
use crate::source_code;
use crate::table::first_two;
use crate::{Context, Decoder, Instruction};

/// With their texts they take about 450 KiB, which a core's second-level cache can hold.
const MAX_ENTRIES: usize = 4096;
/// More than there are entries, so that few share one.
const BUCKETS: usize = 4 * MAX_ENTRIES;
const NO_ENTRY: u16 = u16::MAX;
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
    /// For each hash, an index in `entries`, or [`NO_ENTRY`].
    buckets: Vec<u16>,
    /// The instructions that no pattern matches, as they came. When it is full, it starts again.
    entries: Vec<Entry>,
    texts: Vec<u8>,
    /// The last instruction that a pattern matched.
    plain: Option<Instruction>,
}

struct Entry {
    instruction: Instruction,
    /// In [`Cache::texts`].
    text: Range<u32>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            patterns: Patterns::default(),
            plain_text: [0; _],
            buckets: vec![NO_ENTRY; BUCKETS],
            entries: Vec::with_capacity(MAX_ENTRIES),
            texts: Vec::new(),
            plain: None,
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
            let index = self.add(decoder, code, None)?;
            return Some(self.entry(index));
        };
        let start = u64::from_le_bytes(*two_words);
        if let Some(pattern) = self.patterns.of(decoder, start as u32)
            && let Some(len) = pattern.print(start, &mut self.plain_text)
        {
            let instruction = self.plain.insert(pattern.instruction(decoder, two_words));
            return Some((instruction, &self.plain_text[..len]));
        }
        let bucket = Self::entry_index::<BUCKETS>(start);
        let mut index = usize::from(self.buckets[bucket]);
        if !self.entries.get(index).is_some_and(|entry| entry.holds(decoder, start, code)) {
            index = self.add(decoder, code, Some(bucket))?;
        }
        Some(self.entry(index))
    }

    #[inline(always)]
    fn entry(&self, index: usize) -> (&Instruction, &[u8]) {
        let Entry { instruction, text } = &self.entries[index];
        (instruction, &self.texts[text.start as usize..text.end as usize])
    }

    /// Decodes and prints, and returns the index of the new entry.
    #[inline(never)]
    fn add(&mut self, decoder: &Decoder, code: &[u8], bucket: Option<usize>) -> Option<usize> {
        let instruction = decoder.decode(code)?;
        if self.entries.len() == MAX_ENTRIES {
            self.buckets.fill(NO_ENTRY);
            self.entries.clear();
            self.texts.clear();
        }
        let start = self.texts.len() as u32;
        instruction.print(Context::default(), &mut self.texts);
        let index = self.entries.len();
        self.entries.push(Entry { instruction, text: start..self.texts.len() as u32 });
        if let Some(bucket) = bucket.filter(|_| !instruction.depends_on_next_words()) {
            self.buckets[bucket] = index as u16;
        }
        Some(index)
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
