//! The source map. Each text that is read gets its own range of addresses, so a number names a
//! byte of any file or expansion. A text is kept only if something may still point into it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::problem::SourceRange;

/// Where a text comes from, other than the source itself.
pub(super) enum Origin {
    File(Rc<Path>),
    /// `body` is the address of what was expanded. It has the same lines.
    Macro {
        name: Rc<str>,
        body: usize,
    },
    Repetition {
        body: usize,
        index: u64,
    },
}

/// The statement that brought a text in, and what it brought.
pub(super) struct Entry {
    pub statement: SourceRange,
    pub origin: Origin,
}

pub(super) struct Text<'s> {
    /// The address of its first byte.
    pub start: usize,
    pub content: std::borrow::Cow<'s, str>,
    /// `None` for the source itself.
    pub entry: Option<Entry>,
    line_starts: OnceCell<Vec<usize>>,
}

impl Text<'_> {
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let newlines = memchr::memchr_iter(b'\n', self.content.as_bytes());
            std::iter::once(0).chain(newlines.map(|newline| newline + 1)).collect()
        })
    }

    /// The index of the line that holds an address.
    pub fn line_of(&self, address: usize) -> usize {
        self.line_starts().partition_point(|&start| self.start + start <= address) - 1
    }

    /// The offsets of a line, without its end.
    pub fn line(&self, index: usize) -> Range<usize> {
        let starts = self.line_starts();
        let index = index.min(starts.len() - 1);
        starts[index]..starts.get(index + 1).map_or(self.content.len(), |next| next - 1)
    }
}

pub(super) struct Sources<'s> {
    /// In the order of their addresses, once [`Self::finish`] has been called.
    kept: Vec<Text<'s>>,
    next_address: usize,
    keep_count: u64,
}

/// A text that is being read.
pub(super) struct OpenText {
    pub start: usize,
    keep_count: u64,
}

impl<'s> Sources<'s> {
    /// The source itself starts at address 0.
    pub fn new(source: &'s str) -> Self {
        let text =
            Text { start: 0, content: source.into(), entry: None, line_starts: OnceCell::new() };
        Self { kept: vec![text], next_address: source.len() + 1, keep_count: 0 }
    }

    /// Keeps the texts that are being read, since a place in one of them has been stored.
    #[inline]
    pub fn keep(&mut self) {
        self.keep_count += 1;
    }

    pub fn open(&mut self, content: &str) -> OpenText {
        let start = self.next_address;
        // The end of a text has an address too.
        self.next_address += content.len() + 1;
        OpenText { start, keep_count: self.keep_count }
    }

    pub fn close(&mut self, text: OpenText, content: &str, entry: impl FnOnce() -> Entry) {
        if text.keep_count == self.keep_count {
            return;
        }
        self.kept.push(Text {
            start: text.start,
            content: content.to_owned().into(),
            entry: Some(entry()),
            line_starts: OnceCell::new(),
        });
    }

    /// Readies the map for [`Self::text_at`], when every text has been closed.
    pub fn finish(&mut self) {
        self.kept.sort_unstable_by_key(|text| text.start);
    }

    pub fn text_at(&self, address: usize) -> Option<&Text<'s>> {
        let text = &self.kept[self.kept.partition_point(|text| text.start <= address) - 1];
        (address <= text.start + text.content.len()).then_some(text)
    }
}
