//! Strings and characters, with C's escapes.

use super::{Scanner, quoted_length};
use crate::asm::problem::{Problem, Result};
use crate::asm::text::push_as_saved;

impl<'t> Scanner<'t> {
    /// What stands between double quotes, with its escapes as they are.
    pub fn quoted(&mut self) -> Result<&'t str> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string in double quotes"));
        }
        let start = self.position();
        self.between_quotes()
            .ok_or_else(|| Problem::new(start..start + 1, "the string is not closed"))
    }

    fn between_quotes(&mut self) -> Option<&'t str> {
        let length = quoted_length(self.rest_bytes())?;
        let text = &self.rest()[1..length - 1];
        self.advance(length);
        Some(text)
    }

    /// The bytes that a string stands for.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let start = self.position();
        let text = self.quoted()?;
        unescape(text).ok_or_else(|| Problem::new(self.since(start), "invalid escape sequence"))
    }

    /// A character in single quotes.
    pub fn character(&mut self) -> Result<u8> {
        let error = self.expected("one character");
        match self.between_quotes().and_then(unescape).as_deref() {
            Some(&[byte]) => Ok(byte),
            _ => Err(error),
        }
    }
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        push_as_saved(&mut bytes, plain);
        rest = escape;
        bytes.push(take_escape(&mut rest)?);
    }
    push_as_saved(&mut bytes, rest);
    Some(bytes)
}

/// Takes what follows a backslash from the front of `text`.
fn take_escape(text: &mut &str) -> Option<u8> {
    let first = text.bytes().next()?;
    if let b'0'..=b'7' = first {
        return take_digits(text, 8, 3)?.try_into().ok();
    }
    *text = text.get(1..)?;
    match first {
        // Any number of digits may follow, of which the last two count.
        b'x' | b'X' => take_digits(text, 16, usize::MAX).map(|value| value as u8),
        b'b' => Some(b'\x08'),
        b'f' => Some(b'\x0c'),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'"' | b'\'' | b'\\' => Some(first),
        _ => None,
    }
}

/// Takes from one to `most` digits from the front of `text`.
fn take_digits(text: &mut &str, radix: u32, most: usize) -> Option<u32> {
    let mut value = 0_u32;
    let mut count = 0;
    for digit in text.chars().take(most).map_while(|c| c.to_digit(radix)) {
        value = value.wrapping_mul(radix) | digit;
        count += 1;
    }
    *text = &text[count..];
    (count > 0).then_some(value)
}
