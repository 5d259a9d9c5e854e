//! One piece of GPU code, and the handle on its bytes.

pub mod names;
mod payload;
mod set;
mod siblings;
mod variant;

use std::sync::Arc;

pub use names::KernelFilter;
pub(crate) use payload::Payload;
pub use set::{Bundle, ImageSet};
pub(crate) use siblings::{LARGEST_SIDECAR, SIDECAR_EXTENSION, Siblings};
pub use variant::Variant;

use crate::base::{Error, ErrorKind, Location, Result, Span, Step};
use crate::code_object::{self, CodeObject};
use crate::format::{Format, elf};
use crate::io::Bytes;
use crate::target::{EntryId, TargetId};

/// The code for one GPU: an entry of a bundle, or a code object on its own.
///
/// Clones are cheap and share the bytes. An image in a compressed bundle inflates it at the first
/// call of [`Image::data`], and that buffer is freed with the last of the bundle's images. The
/// row of a database is read at each call, so that its bytes live only as long as the caller's.
#[derive(Clone, Debug)]
pub struct Image {
    location: Location,
    id: Option<Arc<str>>,
    target: Option<TargetId>,
    variant: Option<Variant>,
    payload: Payload,
    is_container: bool,
    /// Only for a code object that is a file of its own.
    siblings: Option<Arc<dyn Siblings>>,
}

impl Image {
    /// An entry of a bundle. Where its ID names no target, the ELF header may.
    pub(crate) fn entry(
        location: Location,
        id: Arc<str>,
        target: Option<TargetId>,
        payload: Payload,
    ) -> Self {
        Self {
            location: location.then(Step::Entry(id.clone())),
            id: Some(id),
            target: target.or_else(|| target_in_header(&payload)),
            variant: None,
            payload,
            is_container: false,
            siblings: None,
        }
    }

    /// An entry of a kernel store.
    pub(crate) fn of_variant(
        location: Location,
        variant: Variant,
        target: Option<TargetId>,
        payload: Payload,
    ) -> Self {
        let entry = Self::entry(location, variant.name.clone(), target, payload);
        Self { variant: Some(variant), ..entry }
    }

    /// An image that is in no bundle.
    pub(crate) fn bare(location: Location, data: Bytes) -> Self {
        let payload = Payload::Plain(data);
        Self {
            location,
            id: None,
            target: target_in_header(&payload),
            variant: None,
            payload,
            is_container: false,
            siblings: None,
        }
    }

    /// For an entry whose name states no GPU, and whose bytes had to be inflated to tell.
    pub(crate) fn take_target_from(&mut self, code: &Bytes) {
        self.target = target_in_header(&Payload::Plain(code.clone()));
    }

    pub(crate) fn with_siblings(self, siblings: Option<Arc<dyn Siblings>>) -> Self {
        Self { siblings, ..self }
    }

    /// For a code object that is a file of its own, the JSON file of the same name in its
    /// directory or archive: `tile.json` for `tile.hsaco`.
    pub fn sidecar(&self) -> Option<Bytes> {
        siblings::read_sidecar(self.siblings.as_deref()?)
    }

    /// Where the image is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The entry ID as stored; `triple--arch` in an OffloadBinary, the [`Variant`]'s name in a kernel
    /// store, and `None` for a bare image.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// What a kernel store says of this entry.
    pub fn variant(&self) -> Option<&Variant> {
        self.variant.as_ref()
    }

    /// The GPU that the entry ID names or, failing that, the ELF header.
    pub fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    /// Whether this is the host's entry of a bundle, and so not GPU code.
    pub fn is_host(&self) -> bool {
        self.variant.is_none() && self.id().is_some_and(|id| EntryId::parse(id).is_host())
    }

    /// Whether this entry holds other bundles or compressed code objects, and so is no GPU code
    /// itself. A walk gives what it holds right after the entry's own bundle.
    pub fn is_container(&self) -> bool {
        self.is_container
    }

    pub(crate) fn mark_as_container(&mut self) {
        self.is_container = true;
    }

    /// The bytes, unless they must be inflated.
    pub(crate) fn plain_data(&self) -> Option<&Bytes> {
        if let Payload::Plain(data) = &self.payload { Some(data) } else { None }
    }

    /// The size in bytes, uncompressed.
    pub fn size(&self) -> u64 {
        self.location.span().size
    }

    /// The size in the bundle; in a compressed one, this image's proportional share of it.
    pub fn stored_size(&self) -> u64 {
        match &self.payload {
            Payload::Plain(_) => self.size(),
            Payload::Packed(pack) => proportion(pack.stored_size, self.size(), pack.inflated_size),
        }
    }

    /// The format, or `None` if only inflating would tell.
    pub fn format(&self) -> Option<Format> {
        match &self.payload {
            Payload::Plain(data) => Some(Format::of(data)),
            Payload::Packed(_) => None,
        }
    }

    /// The bytes. It fails if they are in a compressed bundle that is damaged.
    pub fn data(&self) -> Result<Bytes> {
        if let Payload::Packed(pack) = &self.payload
            && let Some(data) = pack.inflate_unless_shared()
        {
            return data;
        }
        let (buffer, span) = self.buffer()?;
        buffer.slice(span, "the entry")
    }

    /// The same image with a copy of its bytes. Those of a mapped file change with that file.
    #[cfg(all(feature = "asm", feature = "edit"))]
    pub(crate) fn snapshot(&self) -> Result<Self> {
        Ok(Self { payload: Payload::Plain(self.data()?.to_vec().into()), ..self.clone() })
    }

    /// The image as a code object, or `None` if it has another format.
    pub fn code_object(&self) -> Result<Option<CodeObject<'_>>> {
        let (buffer, span) = self.buffer()?;
        let data = span.of(buffer, "the entry")?;
        if !elf::is_amdgpu(data) {
            return Ok(None);
        }
        CodeObject::parse(data).map(Some).map_err(|error| error.within(&self.location))
    }

    /// A buffer, and a span that is known to lie inside it.
    fn buffer(&self) -> Result<(&Bytes, Span)> {
        let pack = match &self.payload {
            Payload::Plain(data) => return Ok((data, Span::new(0, data.len() as u64))),
            Payload::Packed(pack) => pack,
        };
        let inflated = pack.inflated()?;
        let Span { offset, size } = self.location.span();
        let span = Span::new(offset - pack.start, size);
        if span.end() > inflated.len() as u64 {
            let cause = "truncated: the bundle inflates to less than its header says";
            return Err(Error::new(ErrorKind::Truncated, cause).at(0).within(&self.location));
        }
        Ok((inflated, span))
    }

    /// The memory that reading this image and the others of its pack takes, if they must be inflated.
    pub(crate) fn pack_size(&self) -> Option<u64> {
        if let Payload::Packed(pack) = &self.payload { Some(pack.inflated_size) } else { None }
    }

    pub(crate) fn shares_pack_with(&self, other: &Image) -> bool {
        match (&self.payload, &other.payload) {
            (Payload::Packed(mine), Payload::Packed(theirs)) => Arc::ptr_eq(mine, theirs),
            _ => false,
        }
    }

    /// Whether the compressed data around this image was tried, and is damaged.
    pub(crate) fn pack_is_damaged(&self) -> bool {
        matches!(&self.payload, Payload::Packed(pack) if pack.is_damaged())
    }

    /// See [`Bytes::release`].
    pub(crate) fn release(&self) {
        if let Payload::Plain(data) = &self.payload {
            data.release();
        }
    }
}

fn target_in_header(payload: &Payload) -> Option<TargetId> {
    match payload {
        Payload::Plain(data) if elf::is_amdgpu(data) => code_object::target_of(data),
        _ => None,
    }
}

/// `amount * part / whole`, where `part` is at most `whole`.
pub(crate) fn proportion(amount: u64, part: u64, whole: u64) -> u64 {
    (u128::from(amount) * u128::from(part) / u128::from(whole.max(1))) as u64
}
