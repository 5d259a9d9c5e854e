//! Changing a few places of a file, without copying the rest.

use object::pod::{Pod, bytes_of, bytes_of_slice};

use super::{Bytes, Rope};
use crate::base::{Error, Result, Span};

/// Changes to a file, each stated in the offsets of the unchanged file.
pub(crate) struct Patch {
    source: Bytes,
    replacements: Vec<Replacement>,
}

struct Replacement {
    span: Span,
    contents: Rope,
}

impl Patch {
    pub fn new(source: &Bytes) -> Self {
        Self { source: source.clone(), replacements: Vec::new() }
    }

    /// Puts `contents`, of any size, in the place of `span`.
    pub fn replace(&mut self, span: Span, contents: impl Into<Rope>) {
        self.replacements.push(Replacement { span, contents: contents.into() });
    }

    /// Writes `value` over the bytes at `offset`.
    pub fn set(&mut self, offset: u64, value: &impl Pod) {
        self.set_all(offset, bytes_of(value));
    }

    /// Writes an array over the bytes at `offset`.
    pub fn set_all(&mut self, offset: u64, values: &[impl Pod]) {
        let bytes = bytes_of_slice(values).to_vec();
        self.replace(Span::new(offset, bytes.len() as u64), bytes);
    }

    /// The bytes of `span` with the changes to them, which are then no longer made in the file.
    pub fn take(&mut self, span: Span) -> Result<Rope> {
        let mut part = Self::new(&self.source.slice(span, "a structure")?);
        let range = span.offset..span.end();
        for change in self.replacements.extract_if(.., |change| range.contains(&change.span.offset))
        {
            let offset = change.span.offset - span.offset;
            part.replace(Span::new(offset, change.span.size), change.contents);
        }
        part.finish().map_err(|error| error.shifted(span.offset))
    }

    /// The changed file. Changes that overlap mean that the file's structures do.
    pub fn finish(mut self) -> Result<Rope> {
        self.replacements.sort_by_key(|Replacement { span, .. }| (span.offset, span.size));
        let mut rope = Rope::default();
        let mut position = 0;
        for Replacement { span, contents } in self.replacements {
            if span.offset < position {
                return Err(Error::malformed(span.offset, "two structures of the file overlap"));
            }
            span.of(&self.source, "a structure")?;
            rope.push(self.source.slice(Span::between(position, span.offset), "")?);
            rope.append(contents);
            position = span.end();
        }
        rope.push(self.source.slice(Span::between(position, self.source.len() as u64), "")?);
        Ok(rope)
    }
}

/// Where the bytes of a file go when some ranges of it change their size.
#[derive(Default)]
pub(crate) struct Shifts {
    /// One for each range, in order.
    shifts: Vec<Shift>,
}

struct Shift {
    /// The old end of the range.
    from: u64,
    /// How much the file has grown up to there.
    growth: i64,
}

impl Shifts {
    /// Notes that `old`, which follows every range so far, now takes `size` bytes.
    pub fn resize(&mut self, old: Span, size: u64) {
        let earlier_growth = self.shifts.last().map_or(0, |shift| shift.growth);
        let growth = earlier_growth + size as i64 - old.size as i64;
        self.shifts.push(Shift { from: old.end(), growth });
    }

    /// The new place of `offset`, which is inside none of the ranges.
    pub fn moved(&self, offset: u64) -> u64 {
        let count_before = self.shifts.partition_point(|shift| shift.from <= offset);
        let growth = self.shifts[..count_before].last().map_or(0, |shift| shift.growth);
        offset.saturating_add_signed(growth)
    }
}

/// `rope` with zeros after it, up to `len` bytes.
pub(crate) fn padded(mut rope: Rope, len: u64) -> Rope {
    rope.push(vec![0; len.saturating_sub(rope.len()) as usize]);
    rope
}

/// `rope` with as few zeros after it as make its size differ from `old_size` by whole granules.
pub(crate) fn padded_like(rope: Rope, old_size: u64, granule: u64) -> Rope {
    let size = match old_size.checked_sub(rope.len()) {
        Some(freed) => old_size - freed / granule * granule,
        None => old_size + (rope.len() - old_size).next_multiple_of(granule),
    };
    padded(rope, size)
}
