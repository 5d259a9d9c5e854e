//! Zstandard.

use std::error::Error as StdError;
use std::io::{self, BufRead, Read, Write};

use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode};

use crate::base::Result;
use crate::io::{Bytes, Rope};

pub(super) const FRAME_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// In the `Frame_Header_Descriptor`, which follows the magic.
const CONTENT_CHECKSUM_FLAG: u8 = 1 << 2;
/// The largest window. The default limit is below what long-distance matching can ask for.
const MAX_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
const DEFAULT_LEVEL: i32 = 3;

pub(super) fn decoder(data: impl BufRead) -> io::Result<impl Read> {
    let mut decoder = zstd::Decoder::with_buffer(data)?;
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    Ok(decoder)
}

/// Quicker than the decoder, as it needs no window of its own.
pub(super) fn inflate_to_buffer(data: &[u8], buffer: &mut [u8]) -> io::Result<usize> {
    zstd::bulk::decompress_to_buffer(data, buffer)
}

/// An encoder of one frame with a checksum.
pub(super) fn encoder<W: Write>(out: W, level: i32) -> io::Result<zstd::Encoder<'static, W>> {
    let mut encoder = zstd::Encoder::new(out, level)?;
    // One kernel looks much the same for every GPU, but its copies are megabytes apart.
    encoder.long_distance_matching(true)?;
    encoder.include_checksum(true)?;
    Ok(encoder)
}

/// Compresses `data` to one frame that states its size.
pub(crate) fn compress(data: &Rope, level: Option<i32>) -> Result<Bytes> {
    let mut encoder = encoder(Vec::new(), level.unwrap_or(DEFAULT_LEVEL))?;
    encoder.set_pledged_src_size(Some(data.len()))?;
    data.write_to(&mut encoder)?;
    Ok(encoder.finish()?.into())
}

/// The length of the first frame in `data`.
pub(super) fn frame_len(data: &[u8]) -> io::Result<usize> {
    zstd_safe::find_frame_compressed_size(data)
        .map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))
}

/// Whether `data` is whole frames, each skippable or with a checksum.
pub(super) fn has_frame_checksums(mut data: &[u8]) -> bool {
    while !data.is_empty() {
        let Ok(len) = frame_len(data) else { return false };
        if let Some([descriptor, ..]) = data.strip_prefix(FRAME_MAGIC)
            && descriptor & CONTENT_CHECKSUM_FLAG == 0
        {
            return false;
        }
        data = &data[len..];
    }
    true
}

pub(super) fn is_checksum_mismatch(error: &(dyn StdError + 'static)) -> bool {
    let error = error.downcast_ref::<zstd::Error>();
    error.is_some_and(|error| error.is(ZSTD_ErrorCode::ZSTD_error_checksum_wrong))
}
