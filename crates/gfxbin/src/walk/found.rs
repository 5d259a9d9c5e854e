//! What a walk finds.

use crate::bundle::Form;
use crate::{Image, Location};

/// A bundle, or an image that is in none.
#[derive(Clone, Debug)]
pub enum Found {
    /// The images of one translation unit or program, one for each GPU.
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
}

/// A library whose GPU code was moved to kpack archives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moved {
    /// The marker in the library.
    pub location: Location,
    /// The library's name in the archives.
    pub key: String,
    /// The archives, relative to the library. `@GFXARCH@` stands for a target ID.
    pub archives: Vec<String>,
}

impl Found {
    /// Where the bundle or the image is.
    pub fn location(&self) -> &Location {
        match self {
            Self::Bundle(bundle) => &bundle.location,
            Self::Image(image) => image.location(),
        }
    }

    /// Every entry, the host's too.
    pub fn entries(&self) -> &[Image] {
        match self {
            Self::Bundle(bundle) => &bundle.entries,
            Self::Image(image) => std::slice::from_ref(image),
        }
    }

    /// The device images: every entry but the host's.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.entries().iter().filter(|image| !image.is_host())
    }
}
