//! Serialisable values as Python objects, made quickly.
//!
//! There can be millions of rows, and each is much like the one before it. So a value that has not
//! changed is the same object again, and a dict is a copy of the last one that had its keys, with
//! only what differs set anew. That is several times quicker than building it.

mod slot;

use std::mem;

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use serde::Serialize;

use self::slot::Slot;

/// An index into [`Converter::places`].
type PlaceId = usize;

/// Metadata can have any keys, so what is remembered of them is bounded.
const MOST_PLACES: usize = 1 << 16;

/// One value as an object.
pub fn object(py: Python<'_>, value: &impl Serialize) -> PyResult<Py<PyAny>> {
    Converter::default().convert(py, value)
}

/// Converts values, and remembers each part of the last one.
#[derive(Default)]
pub struct Converter {
    places: Vec<Place>,
}

/// Where a value stands: at the top, in a list, or under a key that follows certain other keys.
struct Place {
    /// The last value here.
    object: Py<PyAny>,
    scalar: Scalar,
    /// The place of the items of a list that is here, or the one before a dict's first key.
    inner: Option<PlaceId>,
    key: Box<str>,
    /// The places of the keys that have followed this one, and the latest of them.
    followers: HashMap<Box<str>, PlaceId>,
    last_follower: Option<PlaceId>,
    /// The place of the key before this one.
    previous: Option<PlaceId>,
    /// The last dict that ended with this key.
    template: Option<Template>,
}

/// What an object was made from, if it cannot change and so may be shared.
#[derive(PartialEq)]
enum Scalar {
    Other,
    Nothing,
    Bool(bool),
    Number(u64),
    Text(String),
}

/// A dict that is never given out, so that nobody can have changed it.
struct Template {
    dict: Py<PyDict>,
    entries: Vec<Entry>,
    /// If a key stands twice, the later value must win even if it has not changed.
    has_repeats: bool,
}

struct Entry {
    place: PlaceId,
    key: Py<PyString>,
    value: Py<PyAny>,
}

impl Converter {
    pub fn convert(&mut self, py: Python<'_>, value: &impl Serialize) -> PyResult<Py<PyAny>> {
        if self.places.is_empty() || self.places.len() > MOST_PLACES {
            self.places.clear();
            self.add_place(py);
        }
        value.serialize(Slot::top(self, py))?;
        self.places[0].scalar = Scalar::Other;
        Ok(mem::replace(&mut self.places[0].object, py.None()))
    }

    fn add_place(&mut self, py: Python<'_>) -> PlaceId {
        self.places.push(Place {
            object: py.None(),
            scalar: Scalar::Nothing,
            inner: None,
            key: Box::default(),
            followers: HashMap::default(),
            last_follower: None,
            previous: None,
            template: None,
        });
        self.places.len() - 1
    }

    fn inner(&mut self, py: Python<'_>, outer: PlaceId) -> PlaceId {
        let inner = self.places[outer].inner.unwrap_or_else(|| self.add_place(py));
        *self.places[outer].inner.insert(inner)
    }

    #[inline]
    fn follower(&mut self, py: Python<'_>, previous: PlaceId, key: &str) -> PlaceId {
        match self.places[previous].last_follower {
            Some(place) if *self.places[place].key == *key => place,
            _ => self.other_follower(py, previous, key),
        }
    }

    fn other_follower(&mut self, py: Python<'_>, previous: PlaceId, key: &str) -> PlaceId {
        let known = self.places[previous].followers.get(key).copied();
        let place = known.unwrap_or_else(|| {
            let place = self.add_place(py);
            self.places[place].key = key.into();
            self.places[place].previous = Some(previous);
            self.places[previous].followers.insert(key.into(), place);
            place
        });
        *self.places[previous].last_follower.insert(place)
    }

    /// The dict of the values that lead up to the key at `last`.
    fn dict<'py>(&mut self, py: Python<'py>, last: PlaceId) -> PyResult<Bound<'py, PyDict>> {
        let mut template = match self.places[last].template.take() {
            Some(template) => template,
            None => self.template(py, last)?,
        };
        let dict = template.dict.bind(py);
        for entry in &mut template.entries {
            let value = &self.places[entry.place].object;
            if !value.is(&entry.value) || template.has_repeats {
                dict.set_item(&entry.key, value)?;
                mem::replace(&mut entry.value, value.clone_ref(py)).drop_ref(py);
            }
        }
        let copy = dict.copy();
        self.places[last].template = Some(template);
        copy
    }

    fn template(&self, py: Python<'_>, last: PlaceId) -> PyResult<Template> {
        let mut entries = Vec::new();
        let mut place = last;
        while let Some(previous) = self.places[place].previous {
            let key = PyString::new(py, &self.places[place].key).unbind();
            entries.push(Entry { place, key, value: py.None() });
            place = previous;
        }
        entries.reverse();
        let dict = PyDict::new(py);
        entries.iter().try_for_each(|entry| dict.set_item(&entry.key, &entry.value))?;
        Ok(Template { has_repeats: dict.len() < entries.len(), dict: dict.unbind(), entries })
    }
}
