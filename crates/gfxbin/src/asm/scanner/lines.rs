//! Statements as wholes: finding the next, and passing those that are not read.

use super::{Scanner, block_comment_length, is_name_byte, quoted_length};
use crate::asm::problem::{Result, SourceRange};

impl<'t> Scanner<'t> {
    #[inline]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n'))
    }

    #[inline]
    pub fn end_statement(&self) -> Result {
        if self.is_at_line_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Passes empty lines and `#` comments, and returns whether a statement follows.
    #[inline]
    pub fn next_statement(&mut self) -> bool {
        loop {
            match self.peek() {
                Some(b'\n') => self.advance(1),
                Some(b'#') => self.offset += self.line_length(),
                other => return other.is_some(),
            }
        }
    }

    /// The rest of the text, cut at the first line break after each `size` bytes.
    pub fn pieces(&self, size: usize) -> impl Iterator<Item = Self> + use<'t> {
        let mut rest = self.rest();
        let mut address = self.position();
        std::iter::from_fn(move || {
            let beyond = rest.as_bytes().get(size..).unwrap_or_default();
            let length = memchr::memchr(b'\n', beyond).map_or(rest.len(), |end| size + end + 1);
            let piece = (length > 0).then(|| Self::new(&rest[..length], address));
            rest = &rest[length..];
            address += length;
            piece
        })
    }

    pub(super) fn line_length(&self) -> usize {
        let rest = self.rest_bytes();
        memchr::memchr(b'\n', rest).unwrap_or(rest.len())
    }

    /// Passes the rest of the statement, which a `/* */` may carry on to later lines.
    #[inline]
    pub fn skip_line(&mut self) {
        let rest = self.rest_bytes();
        let mut searched = 0;
        while let Some(found) = memchr::memchr2(b'\n', b'*', &rest[searched..]) {
            let found = searched + found;
            if rest[found] == b'\n' {
                self.offset += found;
                return;
            }
            if rest[..found].ends_with(b"/") {
                self.rest_of_statement();
                return;
            }
            searched = found + 1;
        }
        self.offset = self.text.len();
    }

    /// Takes all up to the end of the line or to a comment that ends it.
    pub fn rest_of_statement(&mut self) -> &'t str {
        self.text_before(b'\n')
    }

    /// Takes all up to `stop`, or else the rest of the statement. Quotes and comments hide `stop`.
    pub fn text_before(&mut self, stop: u8) -> &'t str {
        let bytes = self.rest_bytes();
        let mut length = 0;
        loop {
            let rest = &bytes[length..];
            length += match rest {
                [] | [b'\n' | b';', ..] | [b'/', b'/', ..] => break,
                [byte, ..] if *byte == stop => break,
                [b'"' | b'\'', ..] => quoted_length(rest).unwrap_or(1),
                [b'/', b'*', ..] => match block_comment_length(rest) {
                    Some(length) => length,
                    None => break,
                },
                _ => 1,
            };
        }
        let text = &self.rest()[..length];
        self.advance(length);
        text
    }

    /// The rest of the statement with blanks in place of each `/* */`, if it has one.
    pub fn without_block_comments(&self) -> Option<String> {
        let statement = self.clone().rest_of_statement();
        let mut result = String::new();
        let mut rest = statement;
        while let Some(start) = rest.find("/*")
            && let Some(length) = block_comment_length(&rest.as_bytes()[start..])
        {
            result.push_str(&rest[..start]);
            result.extend(std::iter::repeat_n(' ', length));
            rest = &rest[start + length..];
        }
        (!result.is_empty()).then(|| result + rest)
    }

    /// Passes statements up to the next that starts with a `.`, and returns whether there is one.
    #[inline]
    pub fn next_directive(&mut self) -> bool {
        while self.next_statement() {
            if self.peek() == Some(b'.') {
                return true;
            }
            self.skip_line();
        }
        false
    }

    /// The statements from the next line up to one of `closers`, which is passed too. Each of
    /// `openers` on the way takes a closer of its own. If there is none, all is passed.
    pub fn body(&mut self, openers: &[&str], closers: &[&str]) -> Option<SourceRange> {
        self.skip_line();
        let start = self.position() + 1;
        let mut depth = 0;
        while self.next_directive() {
            let end = self.position();
            let word = self.word();
            if is_one_of(word, closers) {
                if depth == 0 {
                    return Some(start..end);
                }
                depth -= 1;
            } else if is_one_of(word, openers) {
                depth += 1;
            }
            self.skip_line();
        }
        None
    }

    /// Like [`Self::body`], for lines in another language.
    pub fn block(&mut self, end: &str) -> Option<SourceRange> {
        self.skip_line();
        let newline = self.position();
        let text = self.rest();
        for found in memchr::memmem::find_iter(text.as_bytes(), end) {
            let lines = text[..found].trim_end_matches([' ', '\t']);
            let after = found + end.len();
            let name_goes_on = text.as_bytes().get(after).copied().is_some_and(is_name_byte);
            if lines.ends_with('\n') && !name_goes_on {
                self.advance(after);
                return Some(newline + 1..newline + lines.len());
            }
        }
        self.advance(text.len());
        None
    }
}

#[inline]
fn is_one_of(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(word))
}
