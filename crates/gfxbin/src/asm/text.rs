//! From a file as it was saved to the text that the scanner reads.

use std::borrow::Cow;

use crate::base::{Error, Result};

/// A byte that is not UTF-8 is carried as this private character plus its value.
const STRAY_BYTES: u32 = 0x10_ff00;

/// A NUL among this many bytes at its start shows that a file is not text.
const SNIFFED: usize = 256;

/// The text, with no byte order mark and with `\n` as its only line ending.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes).into(),
        _ if bytes[..bytes.len().min(SNIFFED)].contains(&0) => {
            return Err(Error::invalid("this is a binary file, and not assembler source"));
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => from_utf8(rest),
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return Ok(text);
    }
    Ok(with_unix_line_ends(&text).into())
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units)
}

fn from_utf8(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let strays = chunk.invalid().iter().map(|&byte| STRAY_BYTES + u32::from(byte));
        text.extend(strays.filter_map(char::from_u32));
    }
    text.into()
}

fn with_unix_line_ends(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for carriage_return in memchr::memchr_iter(b'\r', text.as_bytes()) {
        result.push_str(&text[copied..carriage_return]);
        copied = carriage_return + 1;
        if !text[copied..].starts_with('\n') {
            result.push('\n');
        }
    }
    result + &text[copied..]
}

fn stray_byte(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(STRAY_BYTES)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

/// Appends the bytes that `text` was decoded from.
pub(super) fn push_as_saved(bytes: &mut Vec<u8>, text: &str) {
    if text.is_ascii() {
        return bytes.extend(text.as_bytes());
    }
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// `text` for people, with its stray bytes read as Latin-1.
pub(super) fn legible(text: &str) -> String {
    text.chars().map(|c| stray_byte(c).map_or(c, char::from)).collect()
}
