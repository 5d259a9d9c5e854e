//! Remembering something of each instruction by its words. Compiled code repeats itself a great deal.

use gfxbin_isa::{Cache, Instruction};

/// The bytes of code for each entry, so that a small object does not pay for a large table.
const CODE_PER_ENTRY: usize = 8;
const MAX_ENTRIES: usize = 1 << 15;

/// The size and a `T` of instructions of at most two words that were seen lately.
pub struct Known<T>(Vec<Entry<T>>);

#[derive(Clone, Copy, Default)]
struct Entry<T> {
    /// Its first word, and the next one even if that is not its own.
    start: u64,
    size: u8,
    /// 0 in an entry that is free.
    wavefront_size: u8,
    value: T,
}

impl<T: Copy + Default> Known<T> {
    pub fn for_code(size: usize) -> Self {
        let count = (size / CODE_PER_ENTRY).min(MAX_ENTRIES).next_power_of_two();
        Self(vec![Entry::default(); count])
    }

    /// The size and the value of the instruction at the start of `code`, if it is one of them.
    #[inline]
    pub fn get(&self, code: &[u8], wavefront_size: u32) -> Option<(u8, T)> {
        let start = u64::from_le_bytes(*code.first_chunk()?);
        let entry = self.0[self.index_of(start)];
        let has_two_words = usize::from(entry.size) == size_of_val(&start);
        let compared = if has_two_words { u64::MAX } else { u32::MAX.into() };
        let is_same = (entry.start ^ start) & compared == 0
            && u32::from(entry.wavefront_size) == wavefront_size;
        is_same.then_some((entry.size, entry.value))
    }

    /// `code` starts with `instruction`.
    #[inline]
    pub fn add(&mut self, instruction: &Instruction, code: &[u8], wavefront_size: u32, value: T) {
        if let Some(start) = code.first_chunk()
            && instruction.size() <= start.len()
            && !instruction.depends_on_next_words()
        {
            let start = u64::from_le_bytes(*start);
            let index = self.index_of(start);
            let size = instruction.size() as u8;
            self.0[index] = Entry { start, size, wavefront_size: wavefront_size as u8, value };
        }
    }

    #[inline]
    fn index_of(&self, start: u64) -> usize {
        Cache::entry_index::<MAX_ENTRIES>(start) & (self.0.len() - 1)
    }
}
