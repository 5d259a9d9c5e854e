//! Integers as C spells them.

use std::fmt;
use std::num::ParseIntError;

/// Reads `0x1f`, `017` or `15`.
pub(crate) fn parse_c_integer(text: &str) -> Result<u64, ParseIntError> {
    let (digits, radix) = split_radix(text);
    u64::from_str_radix(digits, radix)
}

/// The digits after the prefix, and the radix that the prefix stands for.
pub(crate) fn split_radix(text: &str) -> (&str, u32) {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    }
}

/// The digits and the radix of an integer with C's prefixes or those that LLVM adds: `0b` and `0o`.
pub fn split_llvm_radix(text: &str) -> (&str, u32) {
    match text.as_bytes() {
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', b'o', ..] => (&text[2..], 8),
        // Without its zero, this would pass for a number with a sign.
        [b'0', b'+' | b'-', ..] => (text, 8),
        _ => split_radix(text),
    }
}

/// Two lower-case digits for each byte.
pub(crate) fn hex(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")))
}
