//! Instructions, in text that gives the same bits again.

use std::ops::Range;

use gfxbin_isa::Context;

use super::Printer;
use crate::source::code::Codec;
use crate::source::expression::Referent;
use crate::source::regions::{Region, Step};

/// 2^64 divided by the golden ratio, for Fibonacci hashing.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// The bytes of code for each entry of [`Spellings`].
const CODE_PER_ENTRY: usize = 8;
const MOST_ENTRIES: usize = 1 << 15;

/// Where the text already has the line of an instruction. Compiled code repeats itself a great
/// deal, and each new line must be assembled to see that it is exact.
pub struct Spellings(Vec<Spelling>);

#[derive(Clone, Copy, Default)]
struct Spelling {
    words: u64,
    start: u32,
    length: u16,
    /// 0 in an entry that is free.
    size: u8,
    wavefront_size: u8,
}

impl Spellings {
    pub fn for_code(size: usize) -> Self {
        let count = (size / CODE_PER_ENTRY).clamp(2, MOST_ENTRIES).next_power_of_two();
        Self(vec![Spelling::default(); count])
    }

    #[inline]
    fn index_of(&self, words: u64) -> usize {
        (words.wrapping_mul(HASH_MULTIPLIER) >> (u64::BITS - self.0.len().ilog2())) as usize
    }
}

impl Printer<'_, '_> {
    /// Prints the first step at `offsets`, and all others that end within them. Returns their end.
    pub(super) fn instructions(&mut self, region: &Region, offsets: Range<u64>) -> u64 {
        let section = self.section(region.start).bytes;
        let codec = self.codec;
        let mut offset = offsets.start;
        let mut size = region.size_of_step(offset);
        loop {
            let bytes = &section[offset as usize..][..size as usize];
            match (region.step_at(offset), &codec, bytes.first_chunk()) {
                (Some(Step::Instruction(_)), Some(codec), _) => self.remembered(bytes, codec),
                (_, _, Some(&word)) => self.out.list(".long", [u32::from_le_bytes(word)], 8),
                _ => self.out.numbers(bytes),
            }
            offset += size;
            if offset >= offsets.end {
                return offset;
            }
            size = region.size_of_step(offset);
            if offset + size > offsets.end {
                return offset;
            }
        }
    }

    #[inline]
    fn remembered(&mut self, bytes: &[u8], codec: &Codec) {
        let wavefront_size = codec.wavefront_size as u8;
        let words = match (bytes.try_into(), bytes.try_into()) {
            (Ok(one), _) => u32::from_le_bytes(one).into(),
            (_, Ok(two)) => u64::from_le_bytes(two),
            _ => return self.spell(bytes, codec),
        };
        let size = bytes.len() as u8;
        let index = self.spellings.index_of(words);
        let known = self.spellings.0[index];
        if known.words == words && known.size == size && known.wavefront_size == wavefront_size {
            let start = known.start as usize;
            return self.out.0.extend_from_within(start..start + usize::from(known.length));
        }
        let start = self.out.len();
        self.spell(bytes, codec);
        if let (Ok(length), Ok(start)) =
            (u16::try_from(self.out.len() - start), u32::try_from(start))
        {
            self.spellings.0[index] = Spelling { words, start, length, size, wavefront_size };
        }
    }

    fn spell(&mut self, bytes: &[u8], codec: &Codec) {
        let Some(instruction) = codec.decoder.decode(bytes) else { return self.out.numbers(bytes) };
        self.out.str("\t");
        codec.encoder.print_exactly(&instruction, Context::default(), &mut self.out.0);
        self.out.line("");
    }

    pub(super) fn branch(&mut self, bytes: &[u8], target: Referent) {
        let branch = self.codec.and_then(|codec| codec.decoder.decode(bytes));
        let branch = branch.expect("the scan has decoded it");
        // The label is the last operand of every branch.
        self.out.str("\t");
        branch.print(Context { label: Some(b""), ..Context::default() }, &mut self.out.0);
        self.referent(target);
        self.out.line("");
    }
}
