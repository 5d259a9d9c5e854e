//! An image's bytes, which may have to be inflated first.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::base::{Error, Result, Span};
use crate::io::Bytes;

#[derive(Clone, Debug)]
pub(crate) enum Payload {
    Plain(Bytes),
    /// The image's own span of what this inflates to.
    Packed(Arc<Pack>),
}

/// Compressed bytes that several images can lie in, and that are inflated at most once.
pub(crate) struct Pack {
    pub stored_size: u64,
    pub inflated_size: u64,
    /// Where it starts among the offsets of its images. The rows of a database are packs of their
    /// own, and are addressed as if they followed each other.
    pub start: u64,
    is_shared: bool,
    inflate: Box<dyn Fn() -> Result<Bytes> + Send + Sync>,
    inflated: OnceLock<Result<Bytes>>,
}

impl Payload {
    pub fn packed(
        stored_size: u64,
        inflated_size: u64,
        inflate: impl Fn() -> Result<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self::Packed(Arc::new(Pack::new(stored_size, inflated_size, inflate)))
    }

    /// The pack of a single image, which is the bytes of `span`.
    pub fn packed_alone(
        stored_size: u64,
        span: Span,
        inflate: impl Fn() -> Result<Bytes> + Send + Sync + 'static,
    ) -> Self {
        let pack = Pack::new(stored_size, span.size, inflate);
        Self::Packed(Arc::new(Pack { start: span.offset, is_shared: false, ..pack }))
    }
}

impl Pack {
    fn new(
        stored_size: u64,
        inflated_size: u64,
        inflate: impl Fn() -> Result<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self {
            stored_size,
            inflated_size,
            start: 0,
            is_shared: true,
            inflate: Box::new(inflate),
            inflated: OnceLock::new(),
        }
    }

    /// The bytes of a single image's pack, which does not keep them unless it has them already.
    /// Whoever holds all the rows of a database would otherwise come to hold all their code.
    pub fn inflate_unless_shared(&self) -> Option<Result<Bytes>> {
        (!self.is_shared).then(|| self.inflated.get().cloned().unwrap_or_else(&self.inflate))
    }

    pub fn inflated(&self) -> Result<&Bytes> {
        self.inflated.get_or_init(&self.inflate).as_ref().map_err(Error::clone)
    }

    /// Whether inflating was tried, and failed.
    pub fn is_damaged(&self) -> bool {
        matches!(self.inflated.get(), Some(Err(_)))
    }
}

impl fmt::Debug for Pack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pack({} bytes)", self.inflated_size)
    }
}
