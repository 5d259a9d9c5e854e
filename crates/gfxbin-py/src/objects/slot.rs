//! Serde's side of a [`Converter`].

use std::mem;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use pythonize::PythonizeError;
use serde::Serialize;
use serde::ser::{
    Error as _, Impossible, SerializeMap, SerializeSeq, SerializeStruct, SerializeTuple, Serializer,
};

use super::{Converter, PlaceId, Scalar};

type Result<T> = std::result::Result<T, PythonizeError>;

/// Takes one value and leaves its object at `place`, or takes a key and gives the place under it.
pub struct Slot<'a, 'py> {
    converter: &'a mut Converter,
    py: Python<'py>,
    place: PlaceId,
    is_key: bool,
}

impl<'a, 'py> Slot<'a, 'py> {
    pub fn top(converter: &'a mut Converter, py: Python<'py>) -> Self {
        Self { converter, py, place: 0, is_key: false }
    }

    #[inline]
    fn at(&mut self, place: PlaceId) -> Slot<'_, 'py> {
        Slot { converter: self.converter, py: self.py, place, is_key: false }
    }

    #[inline]
    fn put(self, scalar: Scalar, value: impl IntoPyObject<'py>) -> Result<PlaceId> {
        if self.is_key {
            return Err(PythonizeError::custom("a row has a key that is no text"));
        }
        let place = &mut self.converter.places[self.place];
        if scalar == Scalar::Other || scalar != place.scalar {
            mem::replace(&mut place.object, value.into_py_any(self.py)?).drop_ref(self.py);
            place.scalar = scalar;
        }
        Ok(self.place)
    }
}

/// Methods of [`Serializer`] that hand their value to the one for a wider type.
macro_rules! widen {
    ($($method:ident($narrow:ty) => $wider:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $narrow) -> Result<PlaceId> {
            self.$wider(value.into())
        }
    )*};
}

fn no_such_row<T>() -> Result<T> {
    Err(PythonizeError::custom("no row has a tuple struct, or a variant with fields"))
}

impl<'a, 'py> Serializer for Slot<'a, 'py> {
    type Ok = PlaceId;
    type Error = PythonizeError;
    type SerializeSeq = ListSlot<'a, 'py>;
    type SerializeTuple = ListSlot<'a, 'py>;
    type SerializeMap = DictSlot<'a, 'py>;
    type SerializeStruct = DictSlot<'a, 'py>;
    type SerializeTupleStruct = Impossible<PlaceId, PythonizeError>;
    type SerializeTupleVariant = Impossible<PlaceId, PythonizeError>;
    type SerializeStructVariant = Impossible<PlaceId, PythonizeError>;

    widen! {
        serialize_u8(u8) => serialize_u64;
        serialize_u16(u16) => serialize_u64;
        serialize_u32(u32) => serialize_u64;
        serialize_i8(i8) => serialize_i64;
        serialize_i16(i16) => serialize_i64;
        serialize_i32(i32) => serialize_i64;
        serialize_f32(f32) => serialize_f64;
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<PlaceId> {
        self.put(Scalar::Bool(value), value)
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Result<PlaceId> {
        self.put(Scalar::Number(value), value)
    }

    fn serialize_i64(self, value: i64) -> Result<PlaceId> {
        self.put(value.try_into().map_or(Scalar::Other, Scalar::Number), value)
    }

    fn serialize_f64(self, value: f64) -> Result<PlaceId> {
        self.put(Scalar::Other, value)
    }

    fn serialize_char(self, value: char) -> Result<PlaceId> {
        self.collect_str(&value)
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result<PlaceId> {
        if self.is_key {
            return Ok(self.converter.follower(self.py, self.place, value));
        }
        let place = &mut self.converter.places[self.place];
        match &mut place.scalar {
            Scalar::Text(last) if last == value => return Ok(self.place),
            // This reuses the buffer.
            Scalar::Text(last) => value.clone_into(last),
            other => *other = Scalar::Text(value.to_owned()),
        }
        let text = PyString::new(self.py, value).into_any().unbind();
        mem::replace(&mut place.object, text).drop_ref(self.py);
        Ok(self.place)
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<PlaceId> {
        let bytes = PyBytes::new(self.py, value);
        self.put(Scalar::Other, bytes)
    }

    #[inline]
    fn serialize_none(self) -> Result<PlaceId> {
        self.put(Scalar::Nothing, None::<bool>)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<PlaceId> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<PlaceId> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Result<PlaceId> {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<PlaceId> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<PlaceId> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self::SerializeSeq> {
        let items = self.converter.inner(self.py, self.place);
        Ok(ListSlot { list: PyList::empty(self.py), slot: self, items })
    }

    fn serialize_tuple(self, length: usize) -> Result<Self::SerializeTuple> {
        self.serialize_seq(Some(length))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap> {
        let last = self.converter.inner(self.py, self.place);
        Ok(DictSlot { slot: self, last })
    }

    fn serialize_struct(self, _: &str, length: usize) -> Result<Self::SerializeStruct> {
        self.serialize_map(Some(length))
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self::SerializeTupleStruct> {
        no_such_row()
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Result<PlaceId> {
        no_such_row()
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant> {
        no_such_row()
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant> {
        no_such_row()
    }
}

pub struct ListSlot<'a, 'py> {
    slot: Slot<'a, 'py>,
    list: Bound<'py, PyList>,
    items: PlaceId,
}

impl SerializeSeq for ListSlot<'_, '_> {
    type Ok = PlaceId;
    type Error = PythonizeError;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let place = value.serialize(self.slot.at(self.items))?;
        Ok(self.list.append(&self.slot.converter.places[place].object)?)
    }

    fn end(self) -> Result<PlaceId> {
        self.slot.put(Scalar::Other, self.list)
    }
}

impl SerializeTuple for ListSlot<'_, '_> {
    type Ok = PlaceId;
    type Error = PythonizeError;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        SerializeSeq::serialize_element(self, value)
    }

    fn end(self) -> Result<PlaceId> {
        SerializeSeq::end(self)
    }
}

pub struct DictSlot<'a, 'py> {
    slot: Slot<'a, 'py>,
    /// The place of the latest key.
    last: PlaceId,
}

impl SerializeMap for DictSlot<'_, '_> {
    type Ok = PlaceId;
    type Error = PythonizeError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.last = key.serialize(Slot { is_key: true, ..self.slot.at(self.last) })?;
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        value.serialize(self.slot.at(self.last)).map(drop)
    }

    fn end(self) -> Result<PlaceId> {
        let dict = self.slot.converter.dict(self.slot.py, self.last)?;
        self.slot.put(Scalar::Other, dict)
    }
}

impl SerializeStruct for DictSlot<'_, '_> {
    type Ok = PlaceId;
    type Error = PythonizeError;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result<()> {
        self.serialize_entry(key, value)
    }

    fn end(self) -> Result<PlaceId> {
        SerializeMap::end(self)
    }
}
