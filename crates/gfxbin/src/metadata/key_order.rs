//! The order in which LLVM keeps the keys of a map.

use std::cmp::Ordering;

use super::Value;

/// The types of keys, in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum KeyType {
    Int,
    Uint,
    Nil,
    Bool,
    Float,
    String,
    Binary,
    /// Lists, maps and extensions, which are ordered by their text.
    Other,
}

impl Value<'_> {
    /// Puts the keys of every map in the order in which LLVM keeps and writes them. Returns false
    /// if some map has a key twice.
    #[doc(hidden)]
    pub fn sort_keys(&mut self) -> bool {
        let mut are_unique = true;
        match self {
            Self::List(items) => {
                for item in items {
                    are_unique &= item.sort_keys();
                }
            }
            Self::Map(pairs) => {
                if !keys_ascend(pairs) {
                    pairs.sort_by(|(a, _), (b, _)| a.key_order(b));
                    are_unique = keys_ascend(pairs);
                }
                for (_, value) in pairs {
                    are_unique &= value.sort_keys();
                }
            }
            _ => {}
        }
        are_unique
    }

    /// By type, then by value.
    #[inline]
    pub(super) fn key_order(&self, other: &Self) -> Ordering {
        match (self, other) {
            // Keys differ within their first bytes, where a loop is quicker than a call of `memcmp`.
            (Self::String(a), Self::String(b)) | (Self::Binary(a), Self::Binary(b)) => {
                a.iter().cmp(b.iter())
            }
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Uint(a), Self::Uint(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            _ => match (self.key_type(), other.key_type()) {
                (KeyType::Other, KeyType::Other) => self.to_string().cmp(&other.to_string()),
                (a, b) => a.cmp(&b),
            },
        }
    }

    fn key_type(&self) -> KeyType {
        match self {
            Self::Int(_) => KeyType::Int,
            Self::Uint(_) => KeyType::Uint,
            Self::Nil => KeyType::Nil,
            Self::Bool(_) => KeyType::Bool,
            Self::Float(_) => KeyType::Float,
            Self::String(_) => KeyType::String,
            Self::Binary(_) => KeyType::Binary,
            Self::List(_) | Self::Map(_) | Self::Extension(..) => KeyType::Other,
        }
    }
}

/// Whether the keys are in order, with none twice.
fn keys_ascend<'a>(pairs: &[(Value<'a>, Value<'a>)]) -> bool {
    pairs.is_sorted_by(|(a, _), (b, _)| a.key_order(b).is_lt())
}
