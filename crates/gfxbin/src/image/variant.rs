//! What a kernel store says of one of its entries.

use std::borrow::Cow;
use std::sync::Arc;

use crate::format::stores::aks2::StoredLaunch;
use crate::format::stores::without_gpu;

/// One build of a kernel in a store. Its symbol is that of the others, so only its name tells it
/// from them. It serialises as that name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub(crate) name: Arc<str>,
    pub(crate) launch: Option<StoredLaunch>,
}

impl Variant {
    pub(crate) fn named(name: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), launch: None }
    }

    /// AOTriton's entry name, MIOpen's source file and compiler flags, or rocFFT's kernel name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name without the GPU, which is the same for this variant on every GPU.
    pub fn key(&self) -> Cow<'_, str> {
        without_gpu(&self.name)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Variant {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name)
    }
}
