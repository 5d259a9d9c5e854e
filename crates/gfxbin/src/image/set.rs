//! What a walk finds.

use super::Image;
use crate::base::{Location, Result};
use crate::format::bundle::{Form, object};
use crate::format::stores::StoreKind;
use crate::io::{Bytes, Rope};

/// A bundle, or an image that is in none.
#[derive(Clone, Debug)]
pub enum ImageSet {
    /// The images of one translation unit or program, one for each GPU, or all those of a kernel
    /// store.
    Bundle(Bundle),
    /// A code object on its own, or whatever a URI names.
    Image(Image),
}

/// A bundle of any form, with the entries that could be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bundle {
    /// Where it is; the span is its stored bytes. For an object bundle that is the whole object.
    pub location: Location,
    /// How it is stored.
    pub form: Form,
    /// Every entry in stored order, the host's too.
    pub entries: Vec<Image>,
    /// The bytes at its location.
    pub(crate) stored: Bytes,
}

impl Bundle {
    /// What unbundling gives for one of the entries. That is its data, except for the host's entry
    /// of an object bundle, which stands for the object without the bundle's sections.
    pub fn contents(&self, entry: &Image) -> Result<Rope> {
        let data = entry.data()?;
        if self.form == Form::Object && entry.is_host() {
            return object::host(&self.stored, data).map_err(|error| error.within(&self.location));
        }
        Ok(data.into())
    }
}

impl ImageSet {
    /// Where the bundle or the image is.
    pub fn location(&self) -> &Location {
        match self {
            Self::Bundle(bundle) => &bundle.location,
            Self::Image(image) => image.location(),
        }
    }

    /// How the bundle is stored; `None` for an image that is in none.
    pub(crate) fn form(&self) -> Option<Form> {
        if let Self::Bundle(bundle) = self { Some(bundle.form) } else { None }
    }

    /// The kind of kernel store that this is. It has many images for one GPU, and each is needed.
    pub fn store(&self) -> Option<StoreKind> {
        if let Some(Form::Store(kind)) = self.form() { Some(kind) } else { None }
    }

    /// Every entry, the host's too.
    pub fn entries(&self) -> &[Image] {
        match self {
            Self::Bundle(bundle) => &bundle.entries,
            Self::Image(image) => std::slice::from_ref(image),
        }
    }

    /// The memory that reading its images takes, if they must be inflated.
    pub(crate) fn pack_size(&self) -> Option<u64> {
        self.images().find_map(Image::pack_size)
    }

    pub(crate) fn entries_mut(&mut self) -> &mut [Image] {
        match self {
            Self::Bundle(bundle) => &mut bundle.entries,
            Self::Image(image) => std::slice::from_mut(image),
        }
    }

    /// The device images: every entry but the host's and those that only
    /// [hold other bundles](Image::is_container).
    pub fn images(&self) -> impl Iterator<Item = &Image> + Clone {
        self.entries().iter().filter(|image| !image.is_host() && !image.is_container())
    }
}
