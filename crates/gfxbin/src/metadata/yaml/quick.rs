//! The YAML that compilers and generators print, read a line at a time.
//!
//! A library's metadata can be megabytes, and a parser for all of YAML then takes most of an
//! assembler's time. This reader knows only values that end with their line, and gives up on
//! anything else, errors included. What it does return is what the full parser would.

use super::Dialect;
use super::read::{FEW_KEYS, typed_scalar};
use crate::base::limits;
use crate::metadata::Value;

/// YAML looks only so far ahead for a key's colon.
const LONGEST_KEY: usize = 1000;

/// The bytes that mean nothing to YAML inside a scalar, in any context.
const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'*' | b'<' | b'>' | b'(' | b')');
        byte += 1;
    }
    table
};

/// The document, if it is a map that keeps to this subset.
pub(super) fn parse(text: &str, dialect: Dialect) -> Option<Value<'_>> {
    let mut reader = Reader { text, position: 0, column: Some(0), dialect, pairs: Vec::new() };
    reader.start_line();
    if reader.is_at_marker("---") {
        reader.pass_marker()?;
    }
    let document = reader.block_map(reader.column?, 1)?;
    if reader.is_at_marker("...") {
        reader.pass_marker()?;
    }
    reader.column.is_none().then_some(document)
}

struct Reader<'a> {
    text: &'a str,
    position: usize,
    /// That of the key or the dash that is next. `None` at the end of the text.
    column: Option<usize>,
    dialect: Dialect,
    /// Those of all open maps, so that each map is allocated once, at its final size.
    pairs: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let is_next = self.rest().starts_with(prefix.as_bytes());
        self.position += if is_next { prefix.len() } else { 0 };
        is_next
    }

    /// Returns how many bytes it passed.
    fn skip_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> usize {
        let count = self.rest().iter().take_while(|&&byte| is_wanted(byte)).count();
        self.position += count;
        count
    }

    fn skip_spaces(&mut self) -> usize {
        self.skip_while(|byte| byte == b' ')
    }

    fn is_at_line_end(&self) -> bool {
        matches!(self.rest(), [] | [b'\n', ..])
    }

    /// Goes on to the first text of the next line that has any.
    fn start_line(&mut self) {
        let mut indentation = self.skip_spaces();
        while self.eat("\n") {
            indentation = self.skip_spaces();
        }
        self.column = (self.position < self.text.len()).then_some(indentation);
    }

    fn end_line(&mut self) -> Option<()> {
        self.skip_spaces();
        self.is_at_line_end().then(|| self.start_line())
    }

    fn is_at_marker(&self, marker: &str) -> bool {
        self.column == Some(0) && self.rest().starts_with(marker.as_bytes())
    }

    fn pass_marker(&mut self) -> Option<()> {
        self.position += "---".len();
        self.end_line()
    }

    fn is_at_item(&self) -> bool {
        self.rest().starts_with(b"- ")
    }

    fn block_map(&mut self, column: usize, depth: u64) -> Option<Value<'a>> {
        let first = self.pairs.len();
        while self.column == Some(column) && !self.is_at_marker("...") {
            let key = self.key()?;
            let value = self.block_value(column, depth)?;
            self.add_pair(first, key, value)?;
        }
        let is_whole = self.column < Some(column) || self.is_at_marker("...");
        (is_whole && self.pairs.len() > first).then(|| Value::Map(self.pairs.split_off(first)))
    }

    /// The value of a key that stands at `column`.
    fn block_value(&mut self, column: usize, depth: u64) -> Option<Value<'a>> {
        if !self.is_at_line_end() {
            return self.last_on_line(depth);
        }
        self.start_line();
        let inner = self.column.filter(|_| depth < limits::METADATA_DEPTH.max)?;
        if inner >= column && self.is_at_item() {
            return self.block_list(inner, depth + 1);
        }
        if inner > column { self.block_map(inner, depth + 1) } else { None }
    }

    fn block_list(&mut self, column: usize, depth: u64) -> Option<Value<'a>> {
        let mut items = Vec::new();
        while self.column == Some(column) && self.is_at_item() {
            self.position += 1;
            let inner = column + 1 + self.skip_spaces();
            let start = self.position;
            let is_map = self.key().is_some() && depth < limits::METADATA_DEPTH.max;
            self.position = start;
            self.column = Some(inner);
            let item =
                if is_map { self.block_map(inner, depth + 1) } else { self.last_on_line(depth) };
            items.push(item?);
        }
        (self.column <= Some(column)).then_some(Value::List(items))
    }

    fn last_on_line(&mut self, depth: u64) -> Option<Value<'a>> {
        let value = self.inline_value(depth)?;
        self.end_line()?;
        Some(value)
    }

    fn inline_value(&mut self, depth: u64) -> Option<Value<'a>> {
        match self.rest().first()? {
            b'[' | b'{' if depth >= limits::METADATA_DEPTH.max => None,
            b'[' => self.flow_list(depth + 1),
            b'{' => self.flow_map(depth + 1),
            b'\'' | b'"' => Some(typed_scalar(self.quoted()?.into(), false, self.dialect)),
            b'!' if self.eat("!str ") => Some(self.plain()?.into()),
            _ => Some(typed_scalar(self.plain()?.into(), true, self.dialect)),
        }
    }

    fn flow_list(&mut self, depth: u64) -> Option<Value<'a>> {
        let mut items = Vec::new();
        self.flow_members("]", |this| {
            items.push(this.inline_value(depth)?);
            Some(())
        })?;
        Some(Value::List(items))
    }

    fn flow_map(&mut self, depth: u64) -> Option<Value<'a>> {
        let first = self.pairs.len();
        self.flow_members("}", |this| {
            let key = this.key()?;
            let value = this.inline_value(depth)?;
            this.add_pair(first, key, value)
        })?;
        Some(Value::Map(self.pairs.split_off(first)))
    }

    /// Reads from an opening bracket to `close`.
    fn flow_members(
        &mut self,
        close: &str,
        mut read_member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.position += 1;
        self.skip_spaces();
        while !self.eat(close) {
            read_member(self)?;
            self.skip_spaces();
            if !self.eat(",") {
                return self.eat(close).then_some(());
            }
            self.skip_spaces();
        }
        Some(())
    }

    /// Adds to the map whose pairs start at `first`.
    fn add_pair(&mut self, first: usize, key: Value<'a>, value: Value<'a>) -> Option<()> {
        let earlier = &self.pairs[first..];
        let is_new = earlier.len() < FEW_KEYS && earlier.iter().all(|(other, _)| *other != key);
        is_new.then(|| self.pairs.push((key, value)))
    }

    /// A word, its colon and the spaces after that.
    fn key(&mut self) -> Option<Value<'a>> {
        let word = self.word()?;
        let has_colon = self.eat(":") && (self.skip_spaces() > 0 || self.is_at_line_end());
        let is_key = has_colon && word.len() <= LONGEST_KEY;
        is_key.then(|| typed_scalar(word.into(), true, self.dialect))
    }

    fn word(&mut self) -> Option<&'a str> {
        let start = self.position;
        match self.rest() {
            [b'-', b'0'..=b'9', ..] | [b'_' | b'.' | b'$', ..] => {}
            [first, ..] if first.is_ascii_alphanumeric() => {}
            _ => return None,
        }
        self.skip_while(|byte| IS_WORD_BYTE[usize::from(byte)]);
        Some(&self.text[start..self.position])
    }

    /// Words with spaces between them.
    fn plain(&mut self) -> Option<&'a str> {
        let start = self.position;
        self.word()?;
        let mut end = self.position;
        while self.skip_spaces() > 0 && self.word().is_some() {
            end = self.position;
        }
        Some(&self.text[start..end])
    }

    /// What stands between two quotes, if it has no escapes.
    fn quoted(&mut self) -> Option<&'a str> {
        let quote = self.text.get(self.position..=self.position)?;
        self.position += 1;
        let start = self.position;
        self.skip_while(|byte| matches!(byte, b' '..=b'~') && !b"'\"\\".contains(&byte));
        let end = self.position;
        self.eat(quote).then(|| &self.text[start..end])
    }
}

#[cfg(test)]
mod tests {
    use super::super::read;
    use super::*;

    const DOCUMENT: &str = "\
---
amdhsa.kernels:
  - .args:
      - .name:      !str n
        .type_name: 'float*'
      - { .size: 8, .offset: -1, .in: [ a b, \"2\", {} ], }
    .language:  OpenCL C

    .list:
    - 1
    - true
amdhsa.version: [1,0x2]
...
";

    #[test]
    fn what_compilers_print_is_in_the_subset() {
        for dialect in [Dialect::Llvm, Dialect::Standard] {
            let full = read::parse_any(DOCUMENT, dialect).unwrap();
            assert_eq!(parse(DOCUMENT, dialect), Some(full));
        }
    }

    /// Each byte in turn is removed, replaced or given a neighbour.
    #[test]
    fn a_damaged_document_is_read_as_by_the_full_parser_or_not_at_all() {
        let pieces = ["", " ", "\n", "\t", ":", ": ", "- ", "#", "'", ",", "]", "a", "...", "é"];
        let mut read_count = 0;
        for position in 0..DOCUMENT.len() {
            let (before, after) = DOCUMENT.split_at(position);
            for piece in pieces {
                for text in [[before, piece, after], [before, piece, &after[1..]]] {
                    let text = text.concat();
                    let Some(quick) = parse(&text, Dialect::Llvm) else { continue };
                    assert_eq!(Ok(quick), read::parse_any(&text, Dialect::Llvm), "{text}");
                    read_count += 1;
                }
            }
        }
        assert!(read_count > 500);
    }
}
