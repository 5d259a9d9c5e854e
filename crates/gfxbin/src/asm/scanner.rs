//! The words of a source: names, numbers, strings and punctuation, between blanks and comments.

use super::diagnostic::{Problem, Result, Span};

/// A position in a source. It always rests on a token or at the end of a line.
#[derive(Clone)]
pub struct Scanner<'s> {
    source: &'s str,
    position: usize,
    /// Where the last token ended.
    previous_end: usize,
    /// The start of a `/*` that is never closed.
    pub open_comment: Option<usize>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'?')
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        let mut scanner = Self { source, position: 0, previous_end: 0, open_comment: None };
        scanner.advance(0);
        scanner
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'s str {
        &self.source[self.position..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.position).copied()
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Span {
        start..self.previous_end.max(start)
    }

    /// Passes `length` bytes, and the blanks and comments after them.
    pub fn advance(&mut self, length: usize) {
        self.position += length;
        self.previous_end = self.position;
        loop {
            self.position += match self.source.as_bytes()[self.position..] {
                [b' ' | b'\t', ..] => 1,
                [b';', ..] | [b'/', b'/', ..] => self.line_length(),
                [b'/', b'*', ..] => {
                    self.rest()[2..].find("*/").map(|n| n + 4).unwrap_or_else(|| {
                        self.open_comment = Some(self.position);
                        self.rest().len()
                    })
                }
                _ => return,
            };
        }
    }

    fn line_length(&self) -> usize {
        memchr::memchr(b'\n', self.rest().as_bytes()).unwrap_or(self.rest().len())
    }

    pub fn skip_line(&mut self) {
        self.position += self.line_length();
    }

    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n'))
    }

    /// Passes empty lines and `#` comments, and returns whether a statement follows.
    pub fn next_statement(&mut self) -> bool {
        loop {
            match self.peek() {
                Some(b'\n') => self.advance(1),
                Some(b'#') => self.skip_line(),
                other => return other.is_some(),
            }
        }
    }

    pub fn end_statement(&self) -> Result {
        if self.is_at_line_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.rest().starts_with(token);
        if is_there {
            self.advance(token.len());
        }
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Problem {
        let length = self.word_length().max(self.rest().ceil_char_boundary(1));
        let span = self.position..self.position + length;
        match &self.source[span.clone()] {
            "" | "\n" => {
                Problem::new(self.since(self.previous_end), format_args!("expected {what}"))
            }
            found => Problem::new(span, format_args!("expected {what}, found `{found}`")),
        }
    }

    fn word_length(&self) -> usize {
        self.rest().bytes().position(|byte| !is_name_byte(byte)).unwrap_or(self.rest().len())
    }

    /// A run of the characters that names are made of; empty if there is none.
    pub fn word(&mut self) -> &'s str {
        let word = &self.rest()[..self.word_length()];
        self.advance(word.len());
        word
    }

    /// A name, bare or in quotes.
    pub fn name(&mut self) -> Result<&'s str> {
        match self.peek() {
            Some(b'"') => self.quoted(),
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => Ok(self.word()),
            _ => Err(self.expected("a name")),
        }
    }

    /// A section's name, which may hold any character but a blank or a comma.
    pub fn section_name(&mut self) -> Result<&'s str> {
        match self.rest().split([' ', '\t', '\n', ',', ';']).next() {
            Some(name) if !name.is_empty() && !name.starts_with('"') => {
                self.advance(name.len());
                Ok(name)
            }
            _ => self.name(),
        }
    }

    /// What stands between double quotes, with its escapes as they are.
    pub fn quoted(&mut self) -> Result<&'s str> {
        let Some(text) = self.rest().strip_prefix('"') else {
            return Err(self.expected("a string in double quotes"));
        };
        let mut bytes = text.bytes().enumerate();
        while let Some((index, byte)) = bytes.next() {
            match byte {
                b'"' => {
                    self.advance(index + 2);
                    return Ok(&text[..index]);
                }
                b'\n' | 0 => break,
                b'\\' => _ = bytes.next(),
                _ => {}
            }
        }
        Err(Problem::new(self.position..self.position + 1, "the string is not closed"))
    }

    /// The bytes that a string stands for.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let start = self.position;
        let text = self.quoted()?;
        unescape(text).ok_or_else(|| Problem::new(self.since(start), "invalid escape sequence"))
    }

    /// An integer with C's prefixes and suffixes, or a character in single quotes.
    pub fn number(&mut self) -> Result<i64> {
        let start = self.position;
        if let Some(rest) = self.rest().strip_prefix('\'') {
            let length = if rest.starts_with('\\') { 2 } else { 1 };
            let text = rest.get(..length).filter(|_| rest[length..].starts_with('\''));
            let byte = text.and_then(unescape).ok_or_else(|| self.expected("one character"))?[0];
            self.advance(length + 2);
            return Ok(byte.into());
        }
        let word = self.word();
        let text = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        u64::from_str_radix(digits, radix).map(u64::cast_signed).map_err(|_| {
            Problem::new(self.since(start), format_args!("`{word}` is not an integer of 64 bits"))
        })
    }

    /// The lines from the next one up to the one that starts with `end`, which is passed too. If
    /// there is none, all is passed.
    pub fn block(&mut self, end: &str) -> Option<Span> {
        self.skip_line();
        let (start, text) = (self.position, self.rest());
        let found = memchr::memmem::find_iter(text.as_bytes(), end).find_map(|at| {
            let before = text[..at].trim_end_matches([' ', '\t']);
            let is_whole = !text.as_bytes().get(at + end.len()).copied().is_some_and(is_name_byte);
            (before.ends_with('\n') && is_whole).then_some((before.len(), at))
        });
        self.advance(found.map_or(text.len(), |(_, at)| at + end.len()));
        found.map(|(length, _)| start + 1..start + length)
    }

    pub fn text(&self, span: Span) -> &'s str {
        &self.source[span]
    }
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |digits: &str, radix, most: usize| {
            let digits = digits.chars().take(most).map_while(|c| c.to_digit(radix));
            digits.fold((0_u32, 0), |(n, count), d| (n.wrapping_mul(radix) | d, count + 1))
        };
        let (byte, length) = match escape.bytes().next()? {
            b'x' | b'X' => match number(&escape[1..], 16, usize::MAX) {
                (_, 0) => return None,
                (value, count) => (value as u8, count + 1),
            },
            b'0'..=b'7' => (u8::try_from(number(escape, 8, 3).0).ok()?, number(escape, 8, 3).1),
            letter => (b"\x08\x0c\n\r\t\"'\\"[memchr::memchr(letter, b"bfnrt\"'\\")?], 1),
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
