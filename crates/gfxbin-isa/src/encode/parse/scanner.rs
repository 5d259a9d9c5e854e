//! Moving through the text.

use super::{Parser, Result, error};
use crate::encode::statement::Span;
use crate::encode::{Problem, SyntaxError, explain};

/// What [`Parser::peek`] gives where the statement ends.
pub(super) const END: u8 = b'\n';

/// Whether each byte may be part of a name.
static IS_IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'?');
        byte += 1;
    }
    table
};

#[inline(always)]
pub(super) fn is_in_word(byte: u8) -> bool {
    IS_IN_WORD[usize::from(byte)]
}

/// The length of the first statement of `text`.
pub(in crate::encode) fn statement_end(text: &[u8]) -> usize {
    (0..text.len()).find(|&index| is_end(text, index)).unwrap_or(text.len())
}

#[inline(always)]
fn is_end(text: &[u8], index: usize) -> bool {
    match text.get(index) {
        None | Some(b'\n' | b'\r' | b';') => true,
        Some(b'/') => text.get(index + 1) == Some(&b'/'),
        Some(_) => false,
    }
}

impl<'a> Parser<'a> {
    #[inline(always)]
    pub(super) fn byte_at(&self, index: usize) -> u8 {
        self.text.get(index).copied().unwrap_or(END)
    }

    /// The next byte, or [`END`].
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        if is_end(self.text, self.position) { END } else { self.byte_at(self.position) }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.get(self.position..).unwrap_or_default()
    }

    /// The index of the first byte from `index` on that is no space.
    #[inline(always)]
    pub(super) fn after_spaces(&self, mut index: usize) -> usize {
        while matches!(self.byte_at(index), b' ' | b'\t') {
            index += 1;
        }
        index
    }

    /// Takes everything before `end` as read.
    #[inline(always)]
    pub(super) fn advance_to(&mut self, end: usize) {
        self.end = end;
        self.position = self.after_spaces(end);
    }

    /// The name or the number that starts at `index`, which may be empty.
    #[inline(always)]
    pub(super) fn word_at(&self, index: usize) -> &'a [u8] {
        let rest = self.text.get(index..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !is_in_word(byte)).unwrap_or(rest.len())]
    }

    #[inline(always)]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        self.word_at(self.position)
    }

    /// The byte after the next, which is `word`, and after any spaces.
    #[inline(always)]
    pub(super) fn peek_after(&self, word: &[u8]) -> u8 {
        self.byte_at(self.after_spaces(self.position + word.len()))
    }

    /// Moves past `word`, which is next.
    #[inline(always)]
    pub(super) fn take(&mut self, word: &[u8]) -> Span {
        let start = self.position;
        self.advance_to(start + word.len());
        self.since(start)
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.byte_at(self.position) == byte;
        if is_next {
            self.advance_to(self.position + 1);
        }
        is_next
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Moves past `name(` if that is next.
    #[inline]
    pub(super) fn eat_call(&mut self, name: &str) -> bool {
        let name = name.as_bytes();
        let is_next = self.rest().starts_with(name) && self.peek_after(name) == b'(';
        if is_next {
            self.take(name);
            self.eat(b'(');
        }
        is_next
    }

    /// Whether a name and `(` are next.
    pub(super) fn is_at_call(&self) -> bool {
        let word = self.peek_word();
        word.first().is_some_and(|first| !first.is_ascii_digit()) && self.peek_after(word) == b'('
    }

    /// The index of the next word among `names`, of which `what` is one. Empty names are none.
    pub(super) fn one_of(
        &mut self,
        what: &'static str,
        names: impl IntoIterator<Item = &'static str, IntoIter: Clone>,
    ) -> Result<usize> {
        let word = self.peek_word();
        let names = names.into_iter();
        let index = names.clone().position(|name| !name.is_empty() && name.as_bytes() == word);
        let index = index.ok_or_else(|| self.unknown_name(what, names))?;
        self.take(word);
        Ok(index)
    }

    #[inline(always)]
    pub(super) fn since(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    /// The next word, or else the next byte.
    pub(super) fn next_span(&self) -> Span {
        let len = if self.peek() == END { 0 } else { self.peek_word().len().max(1) };
        Span::new(self.position, self.position + len)
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<SyntaxError> {
        error(self.next_span(), Problem::Expected(what.to_owned()))
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Box<SyntaxError> {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    #[cold]
    pub(super) fn unknown_name(
        &self,
        what: &'static str,
        names: impl Iterator<Item = &'static str>,
    ) -> Box<SyntaxError> {
        let choices = explain::likeliest(self.peek_word(), names);
        error(self.next_span(), Problem::UnknownName { what, choices })
    }

    /// For what has been read since `start`.
    #[cold]
    pub(super) fn breaks(&self, start: usize, rule: &'static str) -> Box<SyntaxError> {
        error(self.since(start), Problem::Rule(rule))
    }
}
