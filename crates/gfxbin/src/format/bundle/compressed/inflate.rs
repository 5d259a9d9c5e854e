//! Inflating the payload, and checking it against the header.

use std::io::{self, Read};

use super::header::SIZES_OFFSET;
use super::{BundleHash, CompressedHeader, hash};
use crate::base::{Error, ErrorKind, Result};
use crate::io::Bytes;

impl CompressedHeader {
    /// Inflates `bundle`, and checks the result: by zstd's own checksum if the stream has one,
    /// and otherwise by the much slower hash in the header.
    #[doc(hidden)]
    pub fn inflate(&self, bundle: &[u8]) -> Result<Bytes> {
        let inflated = self.inflate_unhashed(bundle)?;
        if self.needs_hash(bundle) {
            self.check_hash(&inflated)?;
        }
        Ok(inflated)
    }

    /// Like [`Self::inflate`], but the hash and the size in the header must be right in any case.
    pub(crate) fn inflate_strictly(&self, bundle: &[u8]) -> Result<Bytes> {
        let inflated = self.inflate_unhashed(bundle)?;
        self.check_hash(&inflated)?;
        let stated = self.inflated_size;
        let real = inflated.len() as u64;
        if stated != real {
            let cause =
                format_args!("the header says {stated} bytes, but the bundle inflates to {real}");
            return Err(Error::malformed(SIZES_OFFSET, cause));
        }
        Ok(inflated)
    }

    /// Inflates `bundle`, and leaves the hash to the caller.
    #[doc(hidden)]
    pub fn inflate_unhashed(&self, bundle: &[u8]) -> Result<Bytes> {
        let inflated = self.method.codec().inflate(self.payload_of(bundle)?, self.inflated_size);
        inflated.map_err(|error| error.shifted(self.payload.offset))
    }

    /// A stream of the inflated bundle. [`Self::decoder_error`] describes its failures.
    pub(crate) fn decoder<'a>(&self, bundle: &'a [u8]) -> Result<Box<dyn Read + Send + 'a>> {
        let decoder = self.method.codec().reader(self.payload_of(bundle)?);
        decoder.map_err(|error| self.decoder_error(error))
    }

    pub(crate) fn decoder_error(&self, error: io::Error) -> Error {
        self.method.codec().error(error).shifted(self.payload.offset)
    }

    /// The error for a stream that goes on past the size in the header.
    pub(crate) fn longer_than_declared(&self) -> Error {
        self.method.codec().longer_than_declared().shifted(self.payload.offset)
    }

    /// Whether only the hash can tell that `bundle` is whole.
    pub(crate) fn needs_hash(&self, bundle: &[u8]) -> bool {
        let payload = self.payload_of(bundle);
        !payload.is_ok_and(|payload| self.method.codec().has_frame_checksums(payload))
    }

    /// Checks the inflated bundle against the hash in the header.
    #[doc(hidden)]
    pub fn check_hash(&self, inflated: &[u8]) -> Result<()> {
        self.compare_hash(hash(inflated))
    }

    /// The same, for a hash that has been worked out already.
    #[doc(hidden)]
    pub fn compare_hash(&self, real: BundleHash) -> Result<()> {
        if real == self.hash {
            return Ok(());
        }
        let hash_offset = self.payload.offset - size_of::<BundleHash>() as u64;
        let cause = "hash mismatch: the inflated bundle is not what was compressed";
        Err(Error::new(ErrorKind::Checksum, cause).at(hash_offset))
    }

    fn payload_of<'a>(&self, bundle: &'a [u8]) -> Result<&'a [u8]> {
        self.payload.of(bundle, "the payload")
    }
}
