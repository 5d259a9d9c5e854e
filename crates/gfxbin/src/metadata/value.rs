//! The tree that every metadata syntax is read into.

use std::borrow::Cow;

/// A metadata value that borrows its strings. Maps keep their order and may have any key.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Nil,
    /// True or false.
    Bool(bool),
    /// An integer that is not negative.
    Uint(u64),
    /// A negative integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// A string. It should be UTF-8, but nothing enforces that.
    String(Cow<'a, [u8]>),
    /// Raw bytes.
    Binary(Cow<'a, [u8]>),
    /// A MessagePack extension: its type and its bytes.
    Extension(i8, Cow<'a, [u8]>),
    /// A list.
    List(Vec<Value<'a>>),
    /// Keys with their values.
    Map(Vec<(Value<'a>, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// The value of a string key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        let is_key = |other: &Value| matches!(other, Value::String(s) if **s == *key.as_bytes());
        self.as_map()?.iter().find(|(other, _)| is_key(other)).map(|(_, value)| value)
    }

    /// The number, if this is an integer that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Uint(number) = self { Some(*number) } else { None }
    }

    /// The text, if this is a string in UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value<'a>]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The keys and values, if this is a map.
    pub fn as_map(&self) -> Option<&[(Value<'a>, Value<'a>)]> {
        if let Self::Map(pairs) = self { Some(pairs) } else { None }
    }
}
