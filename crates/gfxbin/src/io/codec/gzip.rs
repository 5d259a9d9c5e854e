//! gzip.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

use super::{ChecksumMismatch, skip_zeros};

/// Reads the members of a gzip file in turn. Unlike flate2's `MultiGzDecoder`, and like gzip, this
/// passes over the zeros with which tar programs pad the file to whole blocks.
pub(super) fn decoder(data: impl BufRead) -> impl Read {
    GzipMembers { current: Some(GzDecoder::new(data)) }
}

struct GzipMembers<R> {
    current: Option<GzDecoder<R>>,
}

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.current.take() {
            let len = match member.read(buffer) {
                Ok(len) => len,
                Err(error) if is_past_trailer(&mut member) => {
                    return Err(ChecksumMismatch::mark(error));
                }
                Err(error) => return Err(error),
            };
            if len > 0 || buffer.is_empty() {
                self.current = Some(member);
                return Ok(len);
            }
            let mut rest = member.into_inner();
            if skip_zeros(&mut rest)? {
                self.current = Some(GzDecoder::new(rest));
            }
        }
        Ok(0)
    }
}

/// Whether a decoder that has just failed got through the whole member, so that only the CRC-32 or
/// the size in the trailer can be at fault. One that is stuck before that fails again.
fn is_past_trailer(member: &mut GzDecoder<impl BufRead>) -> bool {
    member.header().is_some() && matches!(member.read(&mut [0]), Ok(0))
}
