//! kpack: archives that hold the code objects split out of ROCm's libraries, and the marker that
//! is left in such a library.

mod write;

use std::sync::Arc;

pub(crate) use write::{KeptCode, rewrite};

use super::Entry;
use crate::base::{Error, Result, Span};
use crate::io::cursor::Cursor;
use crate::metadata::{Value, msgpack};

pub(crate) const MAGIC: &[u8] = b"KPAK";
const VERSION: u32 = 1;
const VERSION_OFFSET: u64 = MAGIC.len() as u64;

/// The code objects of one bundle of one library.
pub(crate) struct KpackBundle {
    /// `<path in the install tree>#<index of the bundle>`.
    pub key: Arc<str>,
    pub objects: Vec<Result<KpackObject>>,
}

pub(crate) struct KpackObject {
    /// The target ID, and the stored bytes in the archive.
    pub entry: Entry,
    /// The size once inflated, if the stored bytes are a zstd frame.
    pub inflated_size: Option<u64>,
}

/// The bundles of an archive: a header, the code objects, then a table of contents in MessagePack.
pub(crate) fn parse(data: &[u8]) -> Result<Vec<KpackBundle>> {
    let toc = Toc::parse(data)?;
    let blobs = toc.blobs(data)?;
    let bundles = toc.root.get("toc").and_then(Value::as_map).ok_or_else(|| toc.lacks("toc"))?;
    bundles.iter().map(|(key, targets)| toc.bundle(key, targets, &blobs)).collect()
}

/// The stored bytes of every code object, by ordinal.
struct Blobs {
    spans: Vec<Span>,
    are_compressed: bool,
}

/// The table of contents. Its errors are said to be at its `offset`.
struct Toc<'a> {
    root: Value<'a>,
    offset: u64,
}

impl<'a> Toc<'a> {
    fn parse(archive: &'a [u8]) -> Result<Self> {
        let mut header = Cursor::at(archive, VERSION_OFFSET, "the kpack header");
        let version = header.u32()?;
        let offset = header.u64()?;
        if version != VERSION {
            let cause = format_args!("kpack version {version}; {VERSION} is known");
            return Err(Error::unsupported(VERSION_OFFSET, cause));
        }
        let span = Span::between(offset, archive.len() as u64);
        let root = msgpack::parse(span.of(archive, "the table of contents")?);
        Ok(Self { root: root.map_err(|error| error.shifted(offset))?, offset })
    }

    fn blobs(&self, archive: &[u8]) -> Result<Blobs> {
        let root = &self.root;
        match root.get("compression_scheme").and_then(Value::as_str).unwrap_or("none") {
            "none" => {
                let blobs = root.get("blobs").and_then(Value::as_list);
                let mut spans = Vec::new();
                for blob in blobs.ok_or_else(|| self.lacks("blobs"))? {
                    spans.push(self.span(blob, "offset", "size")?);
                }
                Ok(Blobs { spans, are_compressed: false })
            }
            "zstd-per-kernel" => {
                let area = self.span(root, "zstd_offset", "zstd_size")?;
                Ok(Blobs { spans: zstd_frames(archive, area)?, are_compressed: true })
            }
            other => {
                Err(Error::unsupported(self.offset, format_args!("kpack compression `{other}`")))
            }
        }
    }

    fn bundle(&self, key: &Value, targets: &Value, blobs: &Blobs) -> Result<KpackBundle> {
        let key = key.as_str().ok_or_else(|| self.lacks("toc"))?;
        let targets = targets.as_map().ok_or_else(|| self.lacks("toc"))?;
        let objects = targets.iter().map(|(target, fields)| self.object(target, fields, blobs));
        Ok(KpackBundle { key: key.into(), objects: objects.collect() })
    }

    fn object(&self, target: &Value, fields: &Value, blobs: &Blobs) -> Result<KpackObject> {
        let id = target.as_str().ok_or_else(|| self.lacks("target ID"))?;
        let ordinal = usize::try_from(self.number(fields, "ordinal")?).unwrap_or(usize::MAX);
        let span = *blobs.spans.get(ordinal).ok_or_else(|| self.lacks("ordinal"))?;
        let inflated_size =
            if blobs.are_compressed { Some(self.number(fields, "original_size")?) } else { None };
        Ok(KpackObject { entry: Entry { id: id.into(), span }, inflated_size })
    }

    fn span(&self, map: &Value, offset_key: &str, size_key: &str) -> Result<Span> {
        Ok(Span::new(self.number(map, offset_key)?, self.number(map, size_key)?))
    }

    fn number(&self, map: &Value, key: &str) -> Result<u64> {
        map.get(key).and_then(Value::as_u64).ok_or_else(|| self.lacks(key))
    }

    fn lacks(&self, key: &str) -> Error {
        Error::malformed(self.offset, format_args!("the table of contents has no valid `{key}`"))
    }
}

/// The zstd frames in `area`: a count, then each frame after its length.
fn zstd_frames(data: &[u8], area: Span) -> Result<Vec<Span>> {
    area.of(data, "the compressed area")?;
    let mut cursor = Cursor::at(&data[..area.end() as usize], area.offset, "a compressed frame");
    let count = cursor.u32()?;
    let mut frames = Vec::new();
    for _ in 0..count {
        let size = cursor.u32()?.into();
        frames.push(Span::new(cursor.position(), size));
        cursor.skip(size)?;
    }
    Ok(frames)
}

/// What the marker section of a library says about the code that was taken out of it.
pub(crate) struct KpackMarker {
    /// The library's key in the archives.
    pub key: String,
    /// Where those are.
    pub search_paths: Vec<String>,
}

impl KpackMarker {
    pub fn parse(section: &[u8]) -> Result<Self> {
        let cause = "the kpack marker lacks `kernel_name` or `kpack_search_paths`";
        Self::from_value(&msgpack::parse(section)?).ok_or_else(|| Error::malformed(0, cause))
    }

    fn from_value(marker: &Value) -> Option<Self> {
        let key = marker.get("kernel_name")?.as_str()?.to_owned();
        let mut search_paths = Vec::new();
        for path in marker.get("kpack_search_paths")?.as_list()? {
            search_paths.push(path.as_str()?.to_owned());
        }
        Some(Self { key, search_paths })
    }
}
