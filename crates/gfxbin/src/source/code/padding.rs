//! The words that only fill up to an entry, and so may give way to code that grows.

use super::{Scanner, WORD};
use crate::source::regions::{Item, ItemKind, Mark, MarkKind, Step};

pub const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;
/// Firmware that preloads a kernel's arguments starts it this many bytes after its entry.
const PRELOAD_ENTRY: u64 = 256;

impl Scanner<'_, '_> {
    /// Where the words start with which an assembler or a linker has filled up to `end`.
    pub(super) fn padding_before(&self, end: u64) -> u64 {
        let start = self.region.start.offset;
        if !(end - start).is_multiple_of(WORD) {
            return end;
        }
        let (words, _) = self.bytes[start as usize..end as usize].as_chunks();
        let steps = words.iter().zip(&self.scan.steps).rev();
        let fillers = steps.take_while(|(word, step)| {
            matches!(u32::from_le_bytes(**word), 0 | S_NOP | S_CODE_END)
                && matches!(step, Step::Data | Step::Instruction(4))
        });
        end - WORD * fillers.count() as u64
    }

    /// The code before that entry can grow into the padding, and no further.
    pub(super) fn keep_preload_entry(&mut self) {
        if self.region.size <= PRELOAD_ENTRY {
            return;
        }
        let base = self.region.start;
        let entry = base.offset + PRELOAD_ENTRY;
        let kind = MarkKind::Pin { base, distance: PRELOAD_ENTRY as i64 };
        self.scan.marks.push(Mark { offset: entry, kind });
        let padding = self.padding_before(entry);
        let is_aligned =
            self.input.sections.list[base.section].alignment_at(entry) >= PRELOAD_ENTRY;
        if is_aligned && padding < entry {
            self.scan.items.push(Item::new(
                padding,
                entry - padding,
                ItemKind::Padding(PRELOAD_ENTRY),
            ));
        }
    }
}
