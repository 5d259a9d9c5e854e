//! Which type a scalar's text has.

use crate::base::number::split_llvm_radix;
use crate::metadata::Value;

/// What LLVM makes of an untagged scalar, or `None` if it is a string.
#[inline]
pub(super) fn llvm_reading(text: &str) -> Option<Value<'static>> {
    // How a number, `true`, `false`, `inf` or `nan` can start. Most strings start otherwise.
    let may_be_typed = matches!(
        text.as_bytes(),
        [] | [b'0'..=b'9' | b'+' | b'-' | b'\t'..=b'\r' | b' ', ..]
            | [b'.', b'0'..=b'9', ..]
            | [b't' | b'f', ..]
            | [b'i' | b'I', b'n' | b'N', ..]
            | [b'n' | b'N', b'a' | b'A', ..]
    );
    if !may_be_typed {
        return None;
    }
    integer(text).or_else(|| boolean(text)).or_else(|| float(text))
}

/// What a YAML library makes of a scalar without quotes, or `None` if it is a string.
pub(super) fn standard_reading(text: &str) -> Option<Value<'static>> {
    match text {
        "~" | "null" | "Null" | "NULL" => return Some(Value::Nil),
        "true" | "True" | "TRUE" => return Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => return Some(Value::Bool(false)),
        _ => {}
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") {
        return float(&text.replace('.', ""));
    }
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    integer(text).or_else(|| float(text))
}

/// With LLVM's prefixes. A number with a plus sign is no integer to LLVM.
pub(crate) fn integer(text: &str) -> Option<Value<'static>> {
    let (digits, radix) = split_llvm_radix(text.strip_prefix('-').unwrap_or(text));
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        return 0_i64.checked_sub_unsigned(magnitude).map(Value::from);
    }
    Some(Value::Uint(magnitude))
}

pub(super) fn boolean(text: &str) -> Option<Value<'static>> {
    text.parse().ok().map(Value::Bool)
}

/// As C's `strtod`, which takes the empty string for zero.
pub(super) fn float(text: &str) -> Option<Value<'static>> {
    if text.is_empty() {
        return Some(Value::Float(0.0));
    }
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let number = text.parse().ok().or_else(|| hexadecimal_float(&text.to_ascii_lowercase()));
    number.map(Value::Float)
}

/// Such as `0x1.8p3`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text).strip_prefix("0x")?;
    Some(sign * gfxbin_isa::hexadecimal_real(text)?)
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
