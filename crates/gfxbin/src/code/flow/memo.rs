//! Remembering what instructions do. Compiled code repeats itself a great deal.

use std::cell::Cell;

use gfxbin_isa::{Access, Cache, Decoder, RegisterId, Role};

use super::step::Summary;
use crate::code::cursor::WORD_SIZE;

const ENTRIES: usize = 8192;
/// Larger instructions, and those with more accesses, are rare and are not kept.
const MAX_SIZE: usize = 3 * WORD_SIZE;
const MAX_ACCESSES: usize = 7;

pub(super) struct Memo {
    entries: Vec<Entry>,
    /// The decoder that the entries with the present `epoch` are for.
    decoder: Option<Decoder>,
    epoch: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The instruction's bytes, with zeros after them.
    code: [u8; MAX_SIZE],
    epoch: u32,
    summary: Summary,
    accesses: [Access; MAX_ACCESSES],
}

impl Memo {
    /// Lends this thread's, which stays warm from one function to the next.
    pub fn with<T>(decoder: Decoder, work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static MEMO: Cell<Option<Memo>> = const { Cell::new(None) });
        let mut memo = MEMO.take().unwrap_or_else(Self::new);
        if memo.decoder.replace(decoder) != Some(decoder) {
            memo.epoch += 1;
        }
        let result = work(&mut memo);
        MEMO.set(Some(memo).filter(|memo| memo.epoch < u32::MAX));
        result
    }

    fn new() -> Self {
        let accesses = [Access::implicit(RegisterId::SCC, 0, Role::Read); MAX_ACCESSES];
        let empty = Entry { code: [0; MAX_SIZE], epoch: 0, summary: Summary::UNDECODED, accesses };
        Self { entries: vec![empty; ENTRIES], decoder: None, epoch: 0 }
    }

    /// If the instruction at the start of `code` is known, appends its accesses.
    #[inline(always)]
    pub fn recall(&self, code: &[u8], accesses: &mut Vec<Access>) -> Option<Summary> {
        let start = Self::number(code.first_chunk()?);
        let entry = &self.entries[Cache::entry_index::<ENTRIES>(start as u64)];
        let compared = (1 << (8 * u32::from(entry.summary.step.size))) - 1;
        if entry.epoch != self.epoch || start & compared != Self::number(&entry.code) {
            return None;
        }
        // Appending a fixed size and cutting it back is quicker than appending a variable one.
        let end = accesses.len() + usize::from(entry.summary.step.access_count);
        accesses.extend_from_slice(&entry.accesses);
        accesses.truncate(end);
        Some(entry.summary)
    }

    #[inline]
    pub fn keep(&mut self, code: &[u8], summary: Summary, accesses: &[Access]) {
        let size = usize::from(summary.step.size);
        let Some(start) = code.first_chunk().map(Self::number) else { return };
        if size <= MAX_SIZE && accesses.len() <= MAX_ACCESSES {
            let entry = &mut self.entries[Cache::entry_index::<ENTRIES>(start as u64)];
            let own = start & ((1 << (8 * size)) - 1);
            entry.code.copy_from_slice(&own.to_le_bytes()[..MAX_SIZE]);
            entry.epoch = self.epoch;
            entry.summary = summary;
            entry.accesses[..accesses.len()].copy_from_slice(accesses);
        }
    }

    #[inline(always)]
    fn number(code: &[u8; MAX_SIZE]) -> u128 {
        let mut bytes = [0; size_of::<u128>()];
        bytes[..MAX_SIZE].copy_from_slice(code);
        u128::from_le_bytes(bytes)
    }
}
