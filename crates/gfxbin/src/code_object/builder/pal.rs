//! PAL metadata: a front end's document, with each shader's register bits ORed into it.

use std::collections::BTreeMap;

use crate::base::{Error, Result};
use crate::code_object::notes::{self, NoteKind};
use crate::metadata::{Value, msgpack, pal};

/// The note of PAL metadata that is being put together.
#[derive(Clone, Debug, Default)]
pub(crate) struct PalNote {
    document: Option<Value<'static>>,
    /// Kept apart from the document, so that either can come first.
    registers: BTreeMap<u32, u32>,
    /// Whether to write register pairs, and nothing else.
    pub is_legacy: bool,
}

pub(crate) struct EncodedNote {
    pub kind: NoteKind<'static>,
    pub data: Vec<u8>,
}

impl PalNote {
    pub fn set_document(&mut self, mut document: Value) -> Result<()> {
        pal::number_registers(&mut document).map_err(|key| {
            Error::invalid(format_args!("the register `{key}` does not start with a number"))
        })?;
        let mut document = document.into_owned();
        let pairs = registers_of(&mut document).ok_or_else(|| {
            Error::invalid("PAL metadata is a map, with a list of maps as amdpal.pipelines")
        })?;
        // What is no pair of 32-bit numbers stays in the document.
        for (key, value) in std::mem::take(pairs) {
            match (as_u32(&key), as_u32(&value)) {
                (Some(number), Some(bits)) => self.add_register(number, bits),
                _ => pairs.push((key, value)),
            }
        }
        self.document = Some(document);
        Ok(())
    }

    pub fn add_register(&mut self, number: u32, bits: u32) {
        *self.registers.entry(number).or_default() |= bits;
    }

    /// `None` if there is nothing to write.
    pub(crate) fn encode(self) -> Option<EncodedNote> {
        if self.registers.is_empty() && (self.is_legacy || self.document.is_none()) {
            return None;
        }
        if self.is_legacy {
            let mut data = Vec::new();
            for (number, bits) in self.registers {
                data.extend(number.to_le_bytes());
                data.extend(bits.to_le_bytes());
            }
            return Some(EncodedNote { kind: notes::PAL_REGISTERS, data });
        }
        let mut document = self.document.unwrap_or(Value::Nil);
        let pairs = registers_of(&mut document)?;
        for (number, bits) in self.registers {
            pairs.push((Value::Uint(number.into()), Value::Uint(bits.into())));
        }
        document.sort_keys();
        Some(EncodedNote { kind: notes::METADATA, data: msgpack::encode(&document) })
    }
}

fn as_u32(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// The registers of the first pipeline. As in LLVM, what is missing on the way is added.
fn registers_of<'v, 'a>(root: &'v mut Value<'a>) -> Option<&'v mut Vec<(Value<'a>, Value<'a>)>> {
    let Value::List(pipelines) =
        value_or_insert(root, "amdpal.pipelines", Value::List(Vec::new()))?
    else {
        return None;
    };
    if pipelines.is_empty() {
        pipelines.push(Value::Nil);
    }
    match value_or_insert(&mut pipelines[0], ".registers", Value::Map(Vec::new()))? {
        Value::Map(pairs) => Some(pairs),
        _ => None,
    }
}

/// The value of `key`, which becomes `empty` if it is missing or nil. `None` if `map` is no map.
fn value_or_insert<'v, 'a>(
    map: &'v mut Value<'a>,
    key: &'static str,
    empty: Value<'a>,
) -> Option<&'v mut Value<'a>> {
    if *map == Value::Nil {
        *map = Value::Map(Vec::new());
    }
    map.merge(Value::map([(key, Value::Nil)]));
    let value = map.get_mut(key)?;
    if *value == Value::Nil {
        *value = empty;
    }
    Some(value)
}
