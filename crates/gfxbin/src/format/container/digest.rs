//! Digests, and the files that are named after them.

use std::io::{self, Write};

use sha2::{Digest as _, Sha256};

use super::{Blob, Blobs, skopeo};
use crate::base::number::hex;
use crate::base::{Error, ErrorKind, Result};
use crate::io::Bytes;

pub(super) const SHA256_PREFIX: &str = "sha256:";
const SHA256_DIGITS: usize = 64;

/// Hashes what passes through it.
pub(crate) struct Sha256Writer<W> {
    out: W,
    hash: Sha256,
}

impl<W: Write> Sha256Writer<W> {
    pub fn new(out: W) -> Self {
        Self { out, hash: Sha256::new() }
    }

    /// The hash in hexadecimal.
    pub fn finish(self) -> String {
        hex(&self.hash.finalize()).to_string()
    }
}

impl<W: Write> Write for Sha256Writer<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let len = self.out.write(data)?;
        self.hash.update(&data[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub(super) fn sha256_of(data: &Bytes) -> Result<String> {
    let mut hash = Sha256Writer::new(io::sink());
    data.write_to(&mut hash)?;
    Ok(hash.finish())
}

/// Where `blobs` keep `ALGORITHM:HASH`; `None` if that is no digest. None leads out of the image.
pub(super) fn path_of(blobs: &dyn Blobs, digest: &str) -> Result<Option<String>> {
    let is_word = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric());
    match digest.split_once(':').filter(|(algorithm, hash)| is_word(algorithm) && is_word(hash)) {
        Some((_, hash)) if skopeo::is_layout(blobs)? => skopeo::path_of(blobs, hash).map(Some),
        parts => Ok(parts.map(|(algorithm, hash)| format!("blobs/{algorithm}/{hash}"))),
    }
}

/// The hash in a name such as `HASH`, `HASH.json`, `HASH.tar.gz` or `sha256:HASH`.
pub(super) fn hash_in_name(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    let stem = name.strip_prefix(SHA256_PREFIX).unwrap_or(name).split('.').next()?;
    (stem.len() == SHA256_DIGITS && stem.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then_some(stem)
}

/// Whether some tool would give this path to a layer or a manifest, or to what describes a layer.
pub(crate) fn is_blob_path(path: &str) -> bool {
    let Some((folder, name)) = path.rsplit_once('/') else { return hash_in_name(path).is_some() };
    let is_legacy = matches!(name, "layer.tar" | "json" | "VERSION");
    hash_in_name(if is_legacy { folder } else { name }).is_some()
}

/// Fails if `blob` is in an OCI layout's store, or in skopeo's, under the digest of other contents.
pub(crate) fn check_named_digest(blob: &Blob) -> Result<()> {
    match blob.path.strip_prefix("blobs/sha256/").or_else(|| skopeo::hash_in_path(&blob.path)) {
        Some(named) if named != sha256_of(&blob.data)? => {
            let error = Error::new(ErrorKind::Checksum, "the blob does not match its digest");
            Err(error.within(&blob.location))
        }
        _ => Ok(()),
    }
}
