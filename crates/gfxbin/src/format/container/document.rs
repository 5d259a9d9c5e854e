//! The files of an image, and the JSON documents among them.

use serde_json::Value;

use super::digest;
use crate::base::text::BYTE_ORDER_MARK;
use crate::base::{Error, ErrorKind, Location, Result, limits};
use crate::io::Bytes;

/// One file of an image's folder or tar file.
#[derive(Clone)]
pub(crate) struct Blob {
    /// From the top of the image, once any link has been followed.
    pub path: String,
    pub data: Bytes,
    pub location: Location,
}

/// Where an image's files are.
pub(crate) trait Blobs {
    /// The file at `path`, which counts from the top and never leads above it.
    fn find(&self, path: &str) -> Result<Option<Blob>>;
}

/// An index, a manifest or a configuration.
pub(super) struct Document {
    pub blob: Blob,
    pub json: Value,
}

impl Document {
    pub fn parse(blob: Blob) -> Result<Self> {
        let locate = |error: Error| error.within(&blob.location);
        limits::IMAGE_DOCUMENT.check(blob.data.len() as u64).map_err(locate)?;
        digest::check_named_digest(&blob)?;
        let text = blob.data.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&blob.data);
        let json = serde_json::from_slice(text).map_err(|error| {
            let cause = format_args!("this file of the container image is not JSON: {error}");
            locate(Error::new(ErrorKind::Malformed, cause))
        })?;
        Ok(Self { blob, json })
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Malformed, cause).within(&self.blob.location)
    }

    /// The list under `key` in `object`. Go writes an empty one as `null`.
    pub fn list<'v>(&self, object: &'v Value, key: &str) -> Result<&'v [Value]> {
        match object.get(key) {
            Some(Value::Array(items)) => Ok(items),
            Some(Value::Null) => Ok(&[]),
            _ => Err(self.error(format_args!("expected a list under `{key}`"))),
        }
    }

    /// The path of the blob that one of this document's descriptors stands for.
    pub fn path_in(&self, blobs: &dyn Blobs, descriptor: &Value) -> Result<String> {
        let digest = &descriptor["digest"];
        let path = digest::path_of(blobs, digest.as_str().unwrap_or_default())?;
        path.ok_or_else(|| self.error(format_args!("a descriptor has {digest} for its digest")))
    }

    /// The blob of `descriptor`, which must be there and have the stated size.
    pub fn described(&self, blobs: &dyn Blobs, descriptor: &Value) -> Result<Blob> {
        let blob = self.named(blobs, &self.path_in(blobs, descriptor)?)?;
        let size = blob.data.len() as u64;
        match descriptor["size"].as_u64() {
            Some(stated) if stated != size => {
                let kind = if size < stated { ErrorKind::Truncated } else { ErrorKind::Malformed };
                let cause =
                    format_args!("the blob has {size} bytes, but its manifest says {stated}");
                Err(Error::new(kind, cause).within(&blob.location))
            }
            _ => Ok(blob),
        }
    }

    /// The file at `path`, which this document names.
    pub fn named(&self, blobs: &dyn Blobs, path: &str) -> Result<Blob> {
        let missing = || self.error(format_args!("it names {path}, which the image does not have"));
        blobs.find(path)?.ok_or_else(missing)
    }

    /// A file that Docker's manifest names by its path.
    pub fn listed(&self, blobs: &dyn Blobs, path: &Value) -> Result<Blob> {
        let no_path = || self.error(format_args!("expected the path of a file, but found {path}"));
        self.named(blobs, path.as_str().ok_or_else(no_path)?)
    }
}
