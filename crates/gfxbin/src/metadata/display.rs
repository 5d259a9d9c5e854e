//! A value as one line of text.

use std::fmt;

use super::Value;
use crate::base::number::hex;

/// One line, for messages and for keys that are no strings. Strings are not quoted or escaped.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Uint(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::String(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Binary(bytes) => write!(f, "{{binary: '{}'}}", hex(bytes)),
            Self::Extension(kind, bytes) => {
                write!(f, "{{extension: {kind}, binary: '{}'}}", hex(bytes))
            }
            Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", separator_before(index))?;
                }
                f.write_str("]")
            }
            Self::Map(pairs) => {
                f.write_str("{")?;
                for (index, (key, value)) in pairs.iter().enumerate() {
                    write!(f, "{}{key}: {value}", separator_before(index))?;
                }
                f.write_str("}")
            }
        }
    }
}

fn separator_before(index: usize) -> &'static str {
    if index == 0 { "" } else { ", " }
}
