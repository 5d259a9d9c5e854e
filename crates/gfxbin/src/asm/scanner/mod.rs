//! The words of a text: names, numbers, strings and punctuation, between blanks and comments.
//!
//! There are no tokens. Each directive asks for what it expects, straight from the bytes.

mod lines;
mod numbers;
mod strings;

pub(super) use numbers::{Decimal, Real, parse_integer};

use super::problem::{Problem, Result, SourceRange};

/// A position in a text. It always rests on a word or at the end of a line.
#[derive(Clone)]
pub(super) struct Scanner<'t> {
    text: &'t str,
    /// The address of the text's first byte.
    start: usize,
    offset: usize,
    /// The offset at which the last word ended.
    previous_end: usize,
    /// The address of a `/*` that is never closed.
    pub open_comment: Option<usize>,
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'?');
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// How many of `bytes` are those that names are made of, before any other.
#[inline]
pub(super) fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(bytes.len())
}

impl<'t> Scanner<'t> {
    /// A scanner for a text whose first byte has the address `start`.
    #[inline]
    pub fn new(text: &'t str, start: usize) -> Self {
        let mut scanner = Self { text, start, offset: 0, previous_end: 0, open_comment: None };
        scanner.advance(0);
        scanner
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.start + self.offset
    }

    /// Goes to an address of this text.
    #[inline]
    pub fn seek(&mut self, address: usize) {
        self.offset = address - self.start;
        self.advance(0);
    }

    #[inline]
    pub fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    #[inline]
    pub fn rest_bytes(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// The text from an address on.
    #[inline]
    pub fn bytes_from(&self, address: usize) -> &'t [u8] {
        &self.text.as_bytes()[address - self.start..]
    }

    pub fn text(&self, span: SourceRange) -> &'t str {
        &self.text[span.start - self.start..span.end - self.start]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// From `start` to the end of the last word.
    #[inline]
    pub fn since(&self, start: usize) -> SourceRange {
        start..(self.start + self.previous_end).max(start)
    }

    /// Passes `length` bytes, and the blanks and comments after them.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.offset += length;
        self.previous_end = self.offset;
        if let Some(b';' | b'/') = self.skip_blanks() {
            self.skip_comments();
        }
    }

    /// Returns the byte after them.
    #[inline]
    fn skip_blanks(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        let mut offset = self.offset;
        while let Some(b' ' | b'\t') = bytes.get(offset) {
            offset += 1;
        }
        self.offset = offset;
        self.peek()
    }

    fn skip_comments(&mut self) {
        loop {
            match self.rest_bytes() {
                [b';', ..] | [b'/', b'/', ..] => return self.offset += self.line_length(),
                [b'/', b'*', ..] => self.skip_block_comment(),
                _ => return,
            }
            self.skip_blanks();
        }
    }

    fn skip_block_comment(&mut self) {
        match block_comment_length(self.rest_bytes()) {
            Some(length) => self.offset += length,
            None => {
                self.open_comment = Some(self.position());
                self.offset = self.text.len();
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = match *token.as_bytes() {
            [byte] => self.peek() == Some(byte),
            _ => self.rest().starts_with(token),
        };
        if is_there {
            self.advance(token.len());
        }
        is_there
    }

    /// Passes an `=` that is no `==`.
    #[inline]
    pub fn eat_assignment(&mut self) -> bool {
        !matches!(self.rest_bytes(), [b'=', b'=', ..]) && self.eat("=")
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Problem {
        let length = self.word_length().max(self.rest().ceil_char_boundary(1));
        match &self.rest()[..length] {
            "" | "\n" => {
                let end = self.start + self.previous_end;
                Problem::new(end..end, format_args!("expected {what}"))
            }
            found => {
                let span = self.position()..self.position() + length;
                Problem::new(span, format_args!("expected {what}, found `{found}`"))
            }
        }
    }

    #[inline]
    fn word_length(&self) -> usize {
        word_length(self.rest_bytes())
    }

    /// A run of the characters that names are made of; empty if there is none.
    #[inline]
    pub fn word(&mut self) -> &'t str {
        let word = &self.text[self.offset..self.offset + self.word_length()];
        self.advance(word.len());
        word
    }

    /// A name, bare or in quotes.
    #[inline]
    pub fn name(&mut self) -> Result<&'t str> {
        match self.peek() {
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => Ok(self.word()),
            Some(b'"') => self.quoted(),
            _ => Err(self.expected("a name")),
        }
    }

    /// A symbol's or a section's type, in any of its spellings: `@name`, `%name` or `"name"`.
    pub fn type_name(&mut self) -> Result<&'t str> {
        if matches!(self.peek(), Some(b'@' | b'%' | b'#')) {
            self.advance(1);
        }
        self.name()
    }

    /// A section's name, which may hold any character but a blank or a comma, and no comment.
    pub fn section_name(&mut self) -> Result<&'t str> {
        let rest = self.rest();
        let is_end = |index: &usize| {
            matches!(
                rest.as_bytes()[*index..],
                [b' ' | b'\t' | b'\n' | b',' | b';', ..] | [b'/', b'/' | b'*', ..]
            )
        };
        let name = &rest[..(0..rest.len()).find(is_end).unwrap_or(rest.len())];
        if name.is_empty() || name.starts_with('"') {
            return self.name();
        }
        self.advance(name.len());
        Ok(name)
    }
}

/// The length of the `/* */` at the start of `bytes`, if it is closed.
pub(super) fn block_comment_length(bytes: &[u8]) -> Option<usize> {
    let inside = bytes.get("/*".len()..)?;
    let mut slashes = memchr::memchr_iter(b'/', inside);
    let last = slashes.find(|&slash| inside[..slash].ends_with(b"*"))?;
    Some("/*".len() + last + 1)
}

/// The length of the string or the character at the start of `bytes`, if it is closed.
pub(super) fn quoted_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\'', b'\\', b' '..=b'~', b'\'', ..] => return Some(4),
        [b'\'', b' '..=b'~' | b'\t', b'\'', ..] => return Some(3),
        [b'"', ..] => {}
        _ => return None,
    }
    let mut index = 1;
    loop {
        match bytes[index..] {
            [b'"', ..] => return Some(index + 1),
            [] | [b'\n' | 0, ..] | [b'\\'] | [b'\\', b'\n', ..] => return None,
            [b'\\', ..] => index += 2,
            _ => index += 1,
        }
    }
}
