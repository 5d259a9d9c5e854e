//! The tree that every metadata syntax is read into.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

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
        self.as_map()?.iter().find(|(other, _)| other.is(key)).map(|(_, value)| value)
    }

    /// Like [`Value::get`], for changing the value.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value<'a>> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter_mut().find(|(other, _)| other.is(key)).map(|(_, value)| value)
    }

    /// A map with string keys.
    pub fn map(pairs: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Self {
        Self::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is(&self, text: &str) -> bool {
        matches!(self, Self::String(bytes) if **bytes == *text.as_bytes())
    }

    /// The truth value, if this is a boolean, or 0 or 1 as LLVM writes some flags.
    pub fn as_bool(&self) -> Option<bool> {
        match *self {
            Self::Bool(value) => Some(value),
            Self::Uint(number @ (0 | 1)) => Some(number == 1),
            _ => None,
        }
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

    /// The string that `key` has.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The number that `key` has.
    pub(crate) fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.as_u64()
    }

    /// The list of exactly `N` numbers that `key` has.
    pub(crate) fn numbers<const N: usize>(&self, key: &str) -> Option<[u64; N]> {
        self.items(key).iter().map(Self::as_u64).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The items of the list that `key` has, or none.
    pub(crate) fn items(&self, key: &str) -> &[Self] {
        self.get(key).and_then(Self::as_list).unwrap_or_default()
    }

    /// The pairs of the map that `key` has, or none.
    pub(crate) fn pairs(&self, key: &str) -> &[(Self, Self)] {
        self.get(key).and_then(Self::as_map).unwrap_or_default()
    }

    /// The same value with nothing borrowed.
    pub fn into_owned(self) -> Value<'static> {
        let own = |bytes: Cow<[u8]>| Cow::Owned(bytes.into_owned());
        match self {
            Self::Nil => Value::Nil,
            Self::Bool(value) => Value::Bool(value),
            Self::Uint(value) => Value::Uint(value),
            Self::Int(value) => Value::Int(value),
            Self::Float(value) => Value::Float(value),
            Self::String(bytes) => Value::String(own(bytes)),
            Self::Binary(bytes) => Value::Binary(own(bytes)),
            Self::Extension(kind, bytes) => Value::Extension(kind, own(bytes)),
            Self::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Map(pairs) => Value::Map(
                pairs.into_iter().map(|(k, v)| (k.into_owned(), v.into_owned())).collect(),
            ),
        }
    }

    /// Puts the keys of every map in the order in which LLVM keeps and writes them. Returns false
    /// if some map has a key twice.
    pub fn sort_keys(&mut self) -> bool {
        match self {
            Self::List(items) => items.iter_mut().fold(true, |all, item| item.sort_keys() & all),
            Self::Map(pairs) => {
                let ascends =
                    |pairs: &[(Self, Self)]| pairs.is_sorted_by(|a, b| a.0.key_order(&b.0).is_lt());
                let is_unique = ascends(pairs) || {
                    pairs.sort_by(|a, b| a.0.key_order(&b.0));
                    ascends(pairs)
                };
                pairs.iter_mut().fold(is_unique, |all, (_, value)| value.sort_keys() & all)
            }
            _ => true,
        }
    }

    /// By type, then by value.
    #[inline]
    pub(super) fn key_order(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Int(_) => 0,
            Self::Uint(_) => 1,
            Self::Nil => 2,
            Self::Bool(_) => 3,
            Self::Float(_) => 4,
            Self::String(_) => 5,
            Self::Binary(_) => 6,
            Self::List(_) | Self::Map(_) | Self::Extension(..) => 7,
        };
        match (self, other) {
            (Self::String(a), Self::String(b)) | (Self::Binary(a), Self::Binary(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Uint(a), Self::Uint(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            _ if rank(self) == 7 && rank(other) == 7 => self.to_string().cmp(&other.to_string()),
            _ => rank(self).cmp(&rank(other)),
        }
    }

    /// Adds a later note's document to this one, as a linker's inputs add up: maps gain keys, and
    /// the lists of kernels, printf formats and pipelines gain items. Otherwise the first stands.
    pub fn merge(&mut self, later: Self) {
        const GROWING: [&str; 3] = ["amdhsa.kernels", "amdhsa.printf", "amdpal.pipelines"];
        let (Self::Map(pairs), Self::Map(later)) = (self, later) else { return };
        // A handful of keys is usual, and only the first few are looked for again.
        const SEARCHED: usize = 64;
        for (key, value) in later {
            match (pairs.iter_mut().take(SEARCHED).find(|(known, _)| *known == key), value) {
                (None, value) => pairs.push((key, value)),
                (Some((_, Self::List(items))), Self::List(more)) => {
                    if GROWING.iter().any(|name| key.is(name)) {
                        items.extend(more);
                    }
                }
                (Some((_, known)), value) => known.merge(value),
            }
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.as_bytes().into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into_bytes().into())
    }
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Self::Uint(number)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        u64::try_from(number).map_or(Self::Int(number), Self::Uint)
    }
}

pub(super) fn hex(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")))
}

/// One line, for messages and for keys that are no strings. Strings are not quoted or escaped.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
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
                items.iter().zip(0..).try_for_each(|(item, i)| write!(f, "{}{item}", comma(i)))?;
                f.write_str("]")
            }
            Self::Map(pairs) => {
                f.write_str("{")?;
                pairs
                    .iter()
                    .zip(0..)
                    .try_for_each(|((k, v), i)| write!(f, "{}{k}: {v}", comma(i)))?;
                f.write_str("}")
            }
        }
    }
}

/// Fit for JSON: keys become strings, bytes become `{"binary": "00ff"}`, and a number that is not
/// finite becomes its name.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Nil => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Uint(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Float(value) if value.is_finite() => value.serialize(serializer),
            Self::Float(_) | Self::String(_) => AsText(self).serialize(serializer),
            Self::Binary(bytes) | Self::Extension(_, bytes) => {
                let mut map = serializer.serialize_map(None)?;
                if let Self::Extension(kind, _) = self {
                    map.serialize_entry("extension", kind)?;
                }
                map.serialize_entry("binary", &hex(bytes).to_string())?;
                map.end()
            }
            Self::List(items) => items.serialize(serializer),
            Self::Map(pairs) => serializer.collect_map(pairs.iter().map(|(k, v)| (AsText(k), v))),
        }
    }
}

struct AsText<'v, 'a>(&'v Value<'a>);

impl Serialize for AsText<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_str(self.0),
        }
    }
}
