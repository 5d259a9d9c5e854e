//! Remembering instructions and their text. Compiled code repeats itself a great deal.

use crate::{Class, Context, Decoder, Instruction};

/// 1 MiB, which a core's second-level cache can hold.
const ENTRIES: usize = 8192;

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
    text: [u8; 63],
    len: u8,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: vec![None; ENTRIES], fresh: None, text: Vec::new() }
    }
}

impl Cache {
    /// What [`Decoder::decode`] gives, and its text in the default [`Context`].
    #[inline]
    pub fn decode(&mut self, decoder: &Decoder, code: &[u8]) -> Option<(&Instruction, &[u8])> {
        let start = code.first_chunk().map(|start| u64::from_le_bytes(*start));
        let index = start.map(index);
        let is_known = index.zip(start).is_some_and(|(index, start)| {
            self.entries[index].as_ref().is_some_and(|entry| entry.holds(decoder, start, code))
        });
        if let Some(index) = index.filter(|_| is_known) {
            let entry = self.entries[index].as_ref()?;
            return Some((&entry.instruction, &entry.text[..usize::from(entry.len)]));
        }

        let instruction = self.fresh.insert(decoder.decode(code)?);
        self.text.clear();
        instruction.print(Context::default(), &mut self.text);
        // A matrix instruction that loads scales is one instruction or two, as the next words say.
        let len = self.text.len();
        if let Some(index) = index.filter(|_| len <= 63 && instruction.class() != Class::Matrix) {
            let entry = Entry { instruction: *instruction, text: [0; 63], len: len as u8 };
            self.entries[index].insert(entry).text[..len].copy_from_slice(&self.text);
        }
        Some((instruction, &self.text))
    }
}

/// Hashes the first word, and the second where that is likely to be part of the instruction.
#[inline]
fn index(start: u64) -> usize {
    let is_long = (start >> 30) & 3 == 3 || start as u8 >= 0xf9;
    let key = if is_long { start } else { start & 0xffff_ffff };
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - ENTRIES.ilog2())) as usize
}

impl Entry {
    #[inline]
    fn holds(&self, decoder: &Decoder, start: u64, code: &[u8]) -> bool {
        let Instruction { words, len, .. } = &self.instruction;
        let own = u64::from(words[1]) << 32 | u64::from(words[0]);
        let compared = if *len > 1 { u64::MAX } else { 0xffff_ffff };
        let rest_is_same = || {
            let rest = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
            rest.take(usize::from(*len)).eq(self.instruction.words().iter().copied())
        };
        (own ^ start) & compared == 0
            && self.instruction.decoder == *decoder
            && (*len <= 2 || rest_is_same())
    }
}
