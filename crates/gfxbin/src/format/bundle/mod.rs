//! The encodings that hold one image for each GPU, one to a module.

pub(crate) mod binary;
pub mod compressed;
pub(crate) mod id;
pub(crate) mod kpack;
pub(crate) mod normal_id;
pub(crate) mod object;
pub(crate) mod offload_binary;
pub(crate) mod text;
mod triple;

use std::sync::Arc;

pub use compressed::{CompressedHeader, Compression, Method};
pub use id::{BundleId, IdError};

use crate::base::Span;
use crate::format::stores::StoreKind;

/// How a bundle is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// An entry table, then the payloads.
    Binary,
    /// A binary bundle in a compressed wrapper.
    Compressed(CompressedHeader),
    /// Payloads between comment lines.
    Text,
    /// One section for each entry, in an object file.
    Object,
    /// The container of clang's new offload driver.
    OffloadBinary,
    /// The code objects that a kpack archive holds for one bundle of a library.
    Kpack,
    /// The named code objects of a library's kernel store.
    Store(StoreKind),
}

/// A row of a bundle's entry table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// The ID, as stored.
    pub id: Arc<str>,
    /// Where the payload is, counted from the start of the bundle. It has not been checked.
    pub span: Span,
}

impl Entry {
    pub fn new(id: &[u8], span: Span) -> Self {
        Self { id: String::from_utf8_lossy(id).into(), span }
    }
}
