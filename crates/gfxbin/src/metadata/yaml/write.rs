//! A [`Value`] to YAML text.

use std::fmt::Write;

use super::{Dialect, scalar};
use crate::metadata::Value;

/// The text of one document, without `---` and `...` around it.
pub fn to_string(value: &Value, dialect: Dialect) -> String {
    let mut writer = Writer::new(dialect);
    writer.document(value);
    writer.text
}

/// Writes YAML in block style. A long document can be given to it, and taken from it, in parts.
#[derive(Clone, Debug)]
pub struct Writer {
    /// What has been written.
    pub text: String,
    dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quotes {
    None,
    Single,
    Double,
}

const SPACES: &str = "                ";

impl Writer {
    /// A writer with no text yet.
    pub fn new(dialect: Dialect) -> Self {
        Self { text: String::new(), dialect }
    }

    /// Writes a whole document.
    pub fn document(&mut self, value: &Value) {
        self.block(value, 0);
    }

    /// Writes a key of the root map, with its value.
    pub fn root_pair(&mut self, key: &Value, value: &Value) {
        self.pair(key, value, 0);
    }

    /// Writes a key of the root map, whose value is the one or more items that follow.
    pub fn root_list(&mut self, key: &Value) {
        self.key(key);
        self.text.push('\n');
    }

    /// Writes an item of the list that [`Writer::root_list`] began.
    pub fn root_list_item(&mut self, item: &Value) {
        self.item(item, 2, false);
    }

    /// Writes `value`, whose first line is indented already.
    fn block(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Map(pairs) if !pairs.is_empty() => {
                for (index, (key, value)) in pairs.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.pair(key, value, indent);
                }
            }
            Value::List(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.item(item, indent, index == 0);
                }
            }
            _ => {
                self.scalar(value);
                self.text.push('\n');
            }
        }
    }

    fn item(&mut self, item: &Value, indent: usize, is_indented: bool) {
        // LLVM forgets the indent and the dash of an empty list in a list.
        if self.dialect == Dialect::Llvm && !is_indented && item.as_list() == Some(&[]) {
            return self.text.push_str("[]\n");
        }
        self.indent(if is_indented { 0 } else { indent });
        self.text.push_str("- ");
        self.block(item, indent + 2);
    }

    #[inline]
    fn pair(&mut self, key: &Value, value: &Value, indent: usize) {
        let key_len = self.key(key);
        let is_block = value.as_map().is_some_and(|pairs| !pairs.is_empty())
            || value.as_list().is_some_and(|items| !items.is_empty());
        if is_block {
            self.text.push('\n');
            self.indent(indent + 2);
        } else if self.dialect == Dialect::Llvm {
            self.indent(16usize.saturating_sub(key_len).max(1));
        } else {
            self.text.push(' ');
        }
        self.block(value, indent + 2);
    }

    /// Returns the length of the key without its quotes.
    #[inline]
    fn key(&mut self, key: &Value) -> usize {
        let start = self.text.len();
        let len = match (key.as_str(), self.dialect) {
            (Some(text), Dialect::Llvm) => {
                self.quoted(text, quotes_for_characters(text, Dialect::Llvm));
                text.len()
            }
            (Some(text), Dialect::Standard) => {
                self.string(text);
                text.len()
            }
            (None, _)
                if matches!(
                    key,
                    Value::List(_) | Value::Map(_) | Value::Binary(_) | Value::Extension(..)
                ) =>
            {
                return self.key(&key.to_string().into());
            }
            (None, Dialect::Standard) => {
                self.scalar(key);
                self.text.len() - start
            }
            (None, Dialect::Llvm) => {
                let text = match key {
                    Value::Nil => String::new(),
                    Value::Float(number) => c_exponent_form(*number),
                    _ => key.to_string(),
                };
                return self.key(&text.into());
            }
        };
        self.text.push(':');
        len
    }

    #[inline]
    fn scalar(&mut self, value: &Value) {
        match (value, self.dialect) {
            (Value::Uint(number), _) => self.text.push_str(itoa::Buffer::new().format(*number)),
            (Value::String(bytes), _) => match str::from_utf8(bytes) {
                Ok(text) => self.string(text),
                Err(_) => self.string(&String::from_utf8_lossy(bytes)),
            },
            (Value::Bool(value), _) => self.text.push_str(if *value { "true" } else { "false" }),
            (Value::Nil, Dialect::Llvm) => self.text.push_str("!nil ''"),
            (Value::Float(number), Dialect::Llvm) => self.text.push_str(&c_exponent_form(*number)),
            (Value::Float(number), Dialect::Standard) => self.text.push_str(&yaml_float(*number)),
            _ => self.text.push_str(&value.to_string()),
        }
    }

    #[inline]
    fn string(&mut self, text: &str) {
        if self.dialect == Dialect::Llvm && scalar::llvm_reading(text).is_some() {
            self.text.push_str("!str ");
        }
        let least = if looks_typed(text, self.dialect) { Quotes::Single } else { Quotes::None };
        self.quoted(text, quotes_for_characters(text, self.dialect).max(least));
    }

    #[inline]
    fn quoted(&mut self, text: &str, quotes: Quotes) {
        match quotes {
            Quotes::None => self.text.push_str(text),
            Quotes::Single => self.text.extend(["'", &text.replace('\'', "''"), "'"]),
            Quotes::Double => {
                self.text.push('"');
                text.chars().for_each(|c| self.escaped(c));
                self.text.push('"');
            }
        }
    }

    fn escaped(&mut self, c: char) {
        const SHORT: [(char, char); 15] = [
            ('\\', '\\'),
            ('"', '"'),
            ('\0', '0'),
            ('\x07', 'a'),
            ('\x08', 'b'),
            ('\t', 't'),
            ('\n', 'n'),
            ('\x0b', 'v'),
            ('\x0c', 'f'),
            ('\r', 'r'),
            ('\x1b', 'e'),
            ('\u{85}', 'N'),
            ('\u{a0}', '_'),
            ('\u{2028}', 'L'),
            ('\u{2029}', 'P'),
        ];
        // After a letter, Rust's own escaping leaves alone just what can be printed.
        let is_printable = || format!("a{c}").escape_debug().count() == 2;
        let code = u32::from(c);
        let _ = match SHORT.iter().find(|(long, _)| *long == c) {
            Some((_, short)) => write!(self.text, "\\{short}"),
            None if c == '\x7f' && self.dialect == Dialect::Llvm => self.text.write_char(c),
            None if c.is_ascii_graphic() || is_printable() => self.text.write_char(c),
            None if code <= 0xff => write!(self.text, "\\x{code:02X}"),
            None if code <= 0xffff => write!(self.text, "\\u{code:04X}"),
            None => write!(self.text, "\\U{code:08X}"),
        };
    }

    #[inline]
    fn indent(&mut self, mut count: usize) {
        while count > 0 {
            let part = count.min(SPACES.len());
            self.text.push_str(&SPACES[..part]);
            count -= part;
        }
    }
}

/// Whether a reader would take the string for something else, were it not quoted.
#[inline]
fn looks_typed(text: &str, dialect: Dialect) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeral = matches!(unsigned.as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    let is_word = || text.len() <= 5 && scalar::standard_reading(text).is_some();
    match dialect {
        // Older YAML has more forms of numbers, dates, and more words for true and false.
        Dialect::Standard => {
            let is_old_word = |word: &&str| word.eq_ignore_ascii_case(text);
            is_numeral || is_word() || ["y", "n", "yes", "no", "on", "off"].iter().any(is_old_word)
        }
        Dialect::Llvm if is_numeral => {
            let has_digits = |prefix, radix| {
                let digits = text.strip_prefix(prefix).filter(|digits| !digits.is_empty());
                digits.is_some_and(|digits| digits.chars().all(|c| c.is_digit(radix)))
            };
            has_digits("0x", 16) || has_digits("0o", 8) || text.parse::<f64>().is_ok()
        }
        Dialect::Llvm => is_word(),
    }
}

#[inline]
fn quotes_for_characters(text: &str, dialect: Dialect) -> Quotes {
    let bytes = text.as_bytes();
    // With no early exit, this is vectorised.
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'_') | (*byte == b'.');
    if bytes.iter().fold(!bytes.is_empty(), |all, byte| all & is_word(byte)) {
        return if text == "..." && dialect == Dialect::Standard {
            Quotes::Single
        } else {
            Quotes::None
        };
    }
    let of_byte = |byte: &u8| match byte {
        b'\t' if dialect == Dialect::Llvm => Quotes::None,
        b'(' | b')' if dialect == Dialect::Standard => Quotes::None,
        b'-' | b'^' | b',' | b' ' => Quotes::None,
        _ if is_word(byte) => Quotes::None,
        b' '..=b'~' => Quotes::Single,
        _ => Quotes::Double,
    };
    let has_odd_end = matches!(bytes, [] | [b' ' | b'\t' | b'-' | b',', ..] | [.., b' ' | b'\t']);
    let least = if has_odd_end { Quotes::Single } else { Quotes::None };
    bytes.iter().map(of_byte).fold(least, Quotes::max)
}

/// C's `%e`, with LLVM's names for what is not finite.
fn c_exponent_form(number: f64) -> String {
    let text = format!("{number:.6e}");
    match text.split_once('e').and_then(|(digits, e)| Some((digits, e.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "nan".to_owned(),
        None => text.to_uppercase(),
    }
}

/// Older YAML asks for a point, and for a sign in the exponent.
fn yaml_float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e') {
        _ if !number.is_finite() => {
            text.to_lowercase().replace("inf", ".inf").replace("nan", ".nan")
        }
        None => text,
        Some((digits, exponent)) => {
            let point = if digits.contains('.') { "" } else { ".0" };
            let sign = if exponent.starts_with('-') { "" } else { "+" };
            format!("{digits}{point}e{sign}{exponent}")
        }
    }
}
