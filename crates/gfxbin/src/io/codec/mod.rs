//! The compression methods of packages and bundles, behind one interface.

#[cfg(feature = "packages")]
mod bzip2;
#[cfg(feature = "edit")]
mod encode;
mod gzip;
#[cfg(feature = "packages")]
mod xz;
mod zstd;

use std::error::Error as StdError;
use std::fmt;
use std::io::{self, BufRead, Read};

use flate2::bufread::{DeflateDecoder, ZlibDecoder};
use flate2::write::ZlibEncoder;

pub(crate) use self::zstd::compress as compress_zstd;
use super::{Bytes, Rope, spool};
use crate::base::{Error, ErrorKind, Result, limits};

/// What is said to inflate to more than this goes to a temporary file.
const INFLATE_IN_MEMORY: u64 = 1 << 30;
const ZLIB_DEFAULT_LEVEL: i32 = 6;
const ZLIB_MAX_LEVEL: i32 = 9;

pub(crate) type Decoder<'a> = Box<dyn Read + Send + 'a>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Deflate,
    Zlib,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    /// The method of a compressed file, from its first bytes.
    pub fn sniff(data: &[u8]) -> Option<Self> {
        match data {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] => Some(Self::Bzip2),
            // A parallel zstd writer starts with a skippable frame.
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ if data.starts_with(zstd::FRAME_MAGIC) => Some(Self::Zstd),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Zlib => "zlib",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }

    /// A decoder of `data`. [`Codec::error`] describes its failures.
    pub fn reader<'a>(self, data: impl BufRead + Send + 'a) -> io::Result<Decoder<'a>> {
        self.parallel_reader(data, 1)
    }

    /// Like [`Codec::reader`], on up to `threads` threads where the data allows it.
    #[cfg_attr(not(feature = "packages"), expect(unused_variables, reason = "only xz has any"))]
    pub fn parallel_reader<'a>(
        self,
        data: impl BufRead + Send + 'a,
        threads: usize,
    ) -> io::Result<Decoder<'a>> {
        Ok(match self {
            Self::Deflate => Box::new(DeflateDecoder::new(data)),
            Self::Zlib => Box::new(ZlibDecoder::new(data)),
            Self::Gzip => Box::new(gzip::decoder(data)),
            Self::Zstd => Box::new(zstd::decoder(data)?),
            #[cfg(feature = "packages")]
            Self::Xz => Box::new(xz::decoder(data, threads)?),
            #[cfg(feature = "packages")]
            Self::Bzip2 => Box::new(bzip2::decoder(data)),
            #[cfg(not(feature = "packages"))]
            Self::Xz | Self::Bzip2 => {
                return Err(io::Error::other(Error::needs_feature("packages", self.name())));
            }
        })
    }

    /// Inflates `data`, which is said to give at most `capacity` bytes, straight into memory or,
    /// if it is very large, into a temporary file.
    pub fn inflate(self, data: &[u8], capacity: u64) -> Result<Bytes> {
        limits::INFLATED_SIZE.check(capacity)?;
        if capacity > INFLATE_IN_MEMORY {
            return self.inflate_to_spool(data, capacity);
        }
        Bytes::filled(capacity, |buffer| {
            self.inflate_to_buffer(data, buffer).map_err(|error| self.error(error))
        })
    }

    fn inflate_to_buffer(self, data: &[u8], mut buffer: &mut [u8]) -> io::Result<usize> {
        if self == Self::Zstd {
            return zstd::inflate_to_buffer(data, buffer);
        }
        let len = io::copy(&mut self.reader(data)?, &mut buffer)?;
        Ok(len as usize)
    }

    fn inflate_to_spool(self, data: &[u8], capacity: u64) -> Result<Bytes> {
        let reader = self.reader(data).map_err(|error| self.error(error))?;
        let spooled = spool::read(reader.take(capacity + 1))?;
        if let Some(error) = spooled.failure {
            return Err(self.error(error));
        }
        if spooled.data.len() as u64 > capacity {
            return Err(self.longer_than_declared());
        }
        Ok(spooled.data)
    }

    /// The length of the first zstd frame or zlib stream in `data`.
    pub fn stream_len(self, data: &[u8]) -> Result<u64> {
        let len = match self {
            Self::Zstd => zstd::frame_len(data),
            _ => self.len_by_inflating(data),
        };
        len.map(|len| len as u64).map_err(|error| self.error(error))
    }

    fn len_by_inflating(self, data: &[u8]) -> io::Result<usize> {
        let mut rest = data;
        io::copy(&mut self.reader(rest.by_ref())?, &mut io::sink())?;
        Ok(data.len() - rest.len())
    }

    /// Whether `data` is zstd with a checksum in every frame, which the decoder then checks.
    pub fn has_frame_checksums(self, data: &[u8]) -> bool {
        self == Self::Zstd && zstd::has_frame_checksums(data)
    }

    /// Describes a decoder's failure.
    pub fn error(self, error: io::Error) -> Error {
        let described = match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Error::truncated(0, format_args!("the {} data ends too soon", self.name()))
            }
            // The buffer that it was inflated to is full.
            io::ErrorKind::WriteZero => self.longer_than_declared(),
            _ if is_checksum_mismatch(&error) => self.damaged(ErrorKind::Checksum, &error),
            _ => self.damaged(ErrorKind::Malformed, &error),
        };
        described.caused_by(error)
    }

    /// The error for data that inflates to more than its container says.
    pub fn longer_than_declared(self) -> Error {
        self.damaged(ErrorKind::Malformed, "it is longer than declared")
    }

    fn damaged(self, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        Error::new(kind, format_args!("damaged {} data: {cause}", self.name())).at(0)
    }
}

/// By RFC 1950, `CMF` and `FLG` together are a multiple of 31.
pub(crate) fn starts_zlib_stream(data: &[u8]) -> bool {
    const CMF_DEFLATE_32K_WINDOW: u8 = 0x78;
    let &[CMF_DEFLATE_32K_WINDOW, flags, ..] = data else { return false };
    u16::from_be_bytes([CMF_DEFLATE_32K_WINDOW, flags]).is_multiple_of(31)
}

/// Compresses `data` to one zlib stream.
pub(crate) fn compress_zlib(data: &Rope, level: Option<i32>) -> Result<Bytes> {
    let level = level.unwrap_or(ZLIB_DEFAULT_LEVEL).clamp(0, ZLIB_MAX_LEVEL);
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::new(level as u32));
    data.write_to(&mut encoder)?;
    Ok(encoder.finish()?.into())
}

/// Passes over the padding after a stream, and says whether anything follows it.
fn skip_zeros(data: &mut impl BufRead) -> io::Result<bool> {
    while data.fill_buf()?.first() == Some(&0) {
        data.consume(1);
    }
    Ok(!data.fill_buf()?.is_empty())
}

fn is_checksum_mismatch(error: &io::Error) -> bool {
    let Some(inner) = error.get_ref() else { return false };
    inner.is::<ChecksumMismatch>() || zstd::is_checksum_mismatch(inner)
}

/// Marks the error of a decoder that has no type or code of its own for a wrong checksum.
#[derive(Debug)]
struct ChecksumMismatch(io::Error);

impl ChecksumMismatch {
    fn mark(error: io::Error) -> io::Error {
        io::Error::new(error.kind(), Self(error))
    }
}

impl fmt::Display for ChecksumMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl StdError for ChecksumMismatch {}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// The kind of error that reading `data` gives once the byte at `offset` is inverted.
    pub(super) fn kind_of_damage(codec: Codec, data: &[u8], offset: usize) -> ErrorKind {
        let mut damaged = data.to_vec();
        damaged[offset] ^= 0xff;
        let failure = spool::read(codec.reader(&damaged[..]).unwrap()).unwrap().failure;
        codec.error(failure.unwrap()).kind()
    }

    #[test]
    fn a_wrong_gzip_checksum_is_told_from_other_damage() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(b"code").unwrap();
        let data = encoder.finish().unwrap();
        let method = 2;
        let stored_block_len = 11;
        let crc = data.len() - 8;
        assert_eq!(kind_of_damage(Codec::Gzip, &data, method), ErrorKind::Malformed);
        assert_eq!(kind_of_damage(Codec::Gzip, &data, stored_block_len), ErrorKind::Malformed);
        assert_eq!(kind_of_damage(Codec::Gzip, &data, crc), ErrorKind::Checksum);
    }

    #[test]
    fn a_wrong_zstd_checksum_is_told_from_other_damage() {
        let data = compress_zstd(&b"code".to_vec().into(), None).unwrap();
        assert_eq!(kind_of_damage(Codec::Zstd, &data, 0), ErrorKind::Malformed);
        assert_eq!(kind_of_damage(Codec::Zstd, &data, data.len() - 1), ErrorKind::Checksum);
    }
}
