//! Which type a scalar's text has.

use crate::metadata::Value;

/// What LLVM makes of an untagged scalar, or `None` if it is a string.
#[inline]
pub(super) fn llvm_reading(text: &str) -> Option<Value<'static>> {
    let may_be_typed = matches!(
        text.as_bytes(),
        [] | [b'0'..=b'9' | b'+' | b'-' | b'\t'..=b'\r' | b' ', ..]
            | [b'.', b'0'..=b'9', ..]
            | [b't' | b'f', ..]
            | [b'i' | b'I', b'n' | b'N', ..]
            | [b'n' | b'N', b'a' | b'A', ..]
    );
    may_be_typed.then(|| integer(text).or_else(|| boolean(text)).or_else(|| float(text)))?
}

/// What a YAML library makes of a scalar without quotes, or `None` if it is a string.
pub(super) fn standard_reading(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match unsigned {
        _ if matches!(text, "~" | "null" | "Null" | "NULL") => Some(Value::Nil),
        ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN" => float(&text.replace('.', "")),
        _ if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            integer(text).or_else(|| float(text))
        }
        _ if matches!(text, "True" | "TRUE" | "False" | "FALSE") => boolean(&text.to_lowercase()),
        _ => boolean(text),
    }
}

/// With C's prefixes, and `0o`.
pub(crate) fn integer(text: &str) -> Option<Value<'static>> {
    let (is_negative, unsigned) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match is_negative {
        true => 0i64.checked_sub_unsigned(magnitude).map(Value::from),
        false => Some(Value::Uint(magnitude)),
    }
}

pub(super) fn boolean(text: &str) -> Option<Value<'static>> {
    text.parse().ok().map(Value::Bool)
}

/// As C's `strtod`, which takes the empty string for zero.
pub(super) fn float(text: &str) -> Option<Value<'static>> {
    let number = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let value = if text.is_empty() { Some(0.0) } else { number.parse().ok() };
    value.or_else(|| hexadecimal_float(&number.to_ascii_lowercase())).map(Value::Float)
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text).strip_prefix("0x")?;
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars()).peekable();
    digits.peek()?;
    let mantissa = digits.try_fold(0.0, |sum, c| Some(sum * 16.0 + f64::from(c.to_digit(16)?)))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(sign * mantissa * exponent.exp2())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each answer was read from an object that `llvm-mc` 22 made.
    #[test]
    fn scalars_are_resolved_as_the_assembler_does() {
        for (text, value) in [
            ("010", Value::Uint(8)),
            ("0b11", Value::Uint(3)),
            ("0X1F", Value::Uint(31)),
            ("-0", Value::Uint(0)),
            ("-9223372036854775808", Value::Int(i64::MIN)),
            ("+1", Value::Float(1.0)),
            ("0x1p3", Value::Float(8.0)),
            ("18446744073709551616", Value::Float(18446744073709551616.0)),
            ("inf", Value::Float(f64::INFINITY)),
            ("", Value::Float(0.0)),
            ("true", Value::Bool(true)),
        ] {
            assert_eq!(llvm_reading(text), Some(value), "{text}");
        }
        for text in ["True", "yes", "n", "~", "null", "1_000", ".inf", "0o8", "1e", "1f", "0x"] {
            assert_eq!(llvm_reading(text), None, "{text}");
        }
    }
}
