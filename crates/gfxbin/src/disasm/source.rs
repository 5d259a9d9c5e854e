//! Which source line the code at each place comes from. A place is an address or, in a relocatable
//! object, an offset in the file.

use std::ops::RangeInclusive;
use std::sync::Arc;

/// A line of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source<'a> {
    /// The path, as the compiler knew it.
    pub file: &'a str,
    /// The number of the line, from 1.
    pub line: u32,
}

/// A [`Source`] that borrows nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SourceLine {
    /// The path, as the compiler knew it.
    pub file: Arc<str>,
    /// The number of the line, from 1.
    pub line: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Before,
    After,
}

#[derive(Default)]
pub(crate) struct SourceTable {
    files: Vec<Arc<str>>,
    /// By place.
    ranges: Vec<SourceRange>,
}

/// Places whose code comes from one line.
pub(super) struct SourceRange {
    pub start: u64,
    pub end: u64,
    /// An index in the table's files.
    pub file: u32,
    pub line: u32,
}

impl SourceTable {
    pub(super) fn new(files: Vec<Arc<str>>, mut ranges: Vec<SourceRange>) -> Self {
        ranges.sort_by_key(|range| range.start);
        Self { files, ranges }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn at(&self, place: u64) -> Option<Source<'_>> {
        self.index_at(place).map(|index| self.source(index))
    }

    pub fn line_at(&self, place: u64) -> Option<SourceLine> {
        self.index_at(place).map(|index| self.owned(&self.ranges[index]))
    }

    /// The line of the nearest code on one side of a place that has none, if it is `within`.
    pub fn line_beside(
        &self,
        place: u64,
        side: Side,
        within: RangeInclusive<u64>,
    ) -> Option<SourceLine> {
        let (before, after) =
            self.ranges.split_at(self.ranges.partition_point(|range| range.start <= place));
        let range = match side {
            Side::Before => before.last().filter(|range| range.end > *within.start()),
            Side::After => after.first().filter(|range| range.start <= *within.end()),
        };
        range.map(|range| self.owned(range))
    }

    fn owned(&self, range: &SourceRange) -> SourceLine {
        SourceLine { file: self.files[range.file as usize].clone(), line: range.line }
    }

    /// The line at `place`, unless it is that of the range with index `last`, which this updates.
    pub fn change_at(&self, place: u64, last: &mut Option<usize>) -> Option<Source<'_>> {
        let index = self.index_at(place)?;
        let source = self.source(index);
        let previous = last.replace(index).map(|last| self.source(last));
        (previous != Some(source)).then_some(source)
    }

    fn index_at(&self, place: u64) -> Option<usize> {
        let index = self.ranges.partition_point(|range| range.start <= place).checked_sub(1)?;
        (place < self.ranges[index].end).then_some(index)
    }

    fn source(&self, index: usize) -> Source<'_> {
        let range = &self.ranges[index];
        Source { file: &self.files[range.file as usize], line: range.line }
    }
}
