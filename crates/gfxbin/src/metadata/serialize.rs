//! A [`Value`] through serde.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Value;
use crate::base::number::hex;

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
            Self::Map(pairs) => {
                serializer.collect_map(pairs.iter().map(|(key, value)| (AsText(key), value)))
            }
        }
    }
}

/// Any value as a string.
struct AsText<'v, 'a>(&'v Value<'a>);

impl Serialize for AsText<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_str(self.0),
        }
    }
}
