//! Packing the bundles of one section or file together, and saying where each went.

use crate::base::Span;
use crate::io::Rope;

/// A bundle, or a code object between bundles.
pub(crate) struct Item {
    /// Where it was in the file.
    pub old: Span,
    /// What it becomes; empty if it goes.
    pub contents: Rope,
    /// The largest alignment that it can have been given on purpose.
    pub max_align: u32,
}

/// The new contents of a section of bundles.
pub(crate) struct Packed {
    /// Where the section was in the file.
    pub old: Span,
    pub contents: Rope,
    /// One for each item, in order.
    moves: Vec<Move>,
}

/// The two places of an item, counted from the start of the section.
struct Move {
    old: Span,
    new: Span,
}

impl Packed {
    /// Packs `items`, which are all that `section` holds, keeping the alignment that they share.
    pub fn new(section: Span, items: Vec<Item>) -> Self {
        let starts = items.iter().map(|item| item.old.offset - section.offset);
        let max_aligns = items.iter().map(|item| item.max_align.into());
        let align = alignment(starts.chain(max_aligns));

        let mut contents = Rope::default();
        let mut moves = Vec::new();
        for item in items {
            if !item.contents.is_empty() {
                contents.align(align);
            }
            moves.push(Move {
                old: Span::new(item.old.offset - section.offset, item.old.size),
                new: Span::new(contents.len(), item.contents.len()),
            });
            contents.append(item.contents);
        }
        Self { old: section, contents, moves }
    }

    /// Where each item started.
    pub(in crate::format) fn starts(&self) -> impl Iterator<Item = u64> {
        self.moves.iter().map(|item| item.old.offset)
    }

    /// The offset of `pointer` in the old section, if it points into it when that is at `address`.
    pub(in crate::format) fn offset_of(&self, pointer: u64, address: u64) -> Option<u64> {
        pointer.checked_sub(address).filter(|&offset| offset < self.old.size)
    }

    /// The new place of the item that started at `offset`.
    pub(in crate::format) fn moved(&self, offset: u64) -> Option<u64> {
        let index = self.moves.binary_search_by_key(&offset, |item| item.old.offset).ok()?;
        Some(self.moves[index].new.offset)
    }

    /// The new range of a symbol, which must cover whole items or mark the edge of one.
    pub(in crate::format) fn moved_symbol(&self, symbol: Span) -> Option<Span> {
        let start = self.moved(symbol.offset).or_else(|| self.moved_end(symbol.offset))?;
        let end = if symbol.size == 0 { start } else { self.moved_end(symbol.end())? };
        Some(Span::between(start, end))
    }

    /// The new end of the last item before `offset`; `None` if `offset` is inside that item.
    fn moved_end(&self, offset: u64) -> Option<u64> {
        let count_before = self.moves.partition_point(|item| item.old.offset < offset);
        match self.moves[..count_before].last() {
            None => Some(0),
            Some(item) => (item.old.end() <= offset).then_some(item.new.end()),
        }
    }
}

/// The largest power of two that divides all of `offsets`; 1 if they are all zero.
pub(crate) fn alignment(offsets: impl IntoIterator<Item = u64>) -> u32 {
    let bits = offsets.into_iter().fold(0, |bits, offset| bits | offset);
    let lowest_bit = bits & bits.wrapping_neg();
    lowest_bit.clamp(1, 1 << 31) as u32
}
