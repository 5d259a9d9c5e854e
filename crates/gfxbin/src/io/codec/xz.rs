//! xz.

use std::io::{self, BufRead, Read};

use liblzma::stream::{self, Action, MtStreamBuilder, Status, Stream};

use super::skip_zeros;
use crate::base::parallel;

/// xz's largest preset needs 64 MiB.
const MEMORY_LIMIT: u64 = 2 << 30;
/// The decoder uses fewer threads, if their blocks would need more than this.
const MEMORY_FOR_THREADS: u64 = 1 << 30;
/// An encoding thread needs 170 MiB.
const MAX_THREADS: usize = 8;

/// Reads the streams of a file in turn. The blocks of one are decoded on up to `threads` threads.
pub(super) fn decoder(data: impl BufRead, threads: usize) -> io::Result<impl Read> {
    let threads = usable_threads(threads);
    Ok(XzStreams { data, current: Some(stream_decoder(threads)?), threads })
}

#[cfg(feature = "edit")]
pub(super) fn encoder<W: io::Write>(
    out: W,
    threads: usize,
) -> io::Result<liblzma::write::XzEncoder<W>> {
    const PRESET: u32 = 6;
    const CHECK: stream::Check = stream::Check::Crc64;
    let stream = match usable_threads(threads) {
        1 => Stream::new_easy_encoder(PRESET, CHECK),
        threads => MtStreamBuilder::new().threads(threads).preset(PRESET).check(CHECK).encoder(),
    };
    Ok(liblzma::write::XzEncoder::new_stream(out, stream?))
}

/// liblzma gives up if the system refuses it a thread.
fn usable_threads(wanted: usize) -> u32 {
    let has_threads = wanted > 1 && parallel::try_join(|| (), || ()).is_some();
    if has_threads { wanted.min(MAX_THREADS) as u32 } else { 1 }
}

fn stream_decoder(threads: u32) -> Result<Stream, stream::Error> {
    if threads == 1 {
        return Stream::new_stream_decoder(MEMORY_LIMIT, 0);
    }
    MtStreamBuilder::new()
        .threads(threads)
        .memlimit_threading(MEMORY_FOR_THREADS)
        .memlimit_stop(MEMORY_LIMIT)
        .decoder()
}

/// The crate's own reader stops after the first stream, when it has threads.
struct XzStreams<R> {
    data: R,
    current: Option<Stream>,
    threads: u32,
}

impl<R: BufRead> Read for XzStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.current
            && !buffer.is_empty()
        {
            let input = self.data.fill_buf()?;
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let read_before = stream.total_in();
            let written_before = stream.total_out();
            let status = stream.process(input, buffer, action)?;
            self.data.consume((stream.total_in() - read_before) as usize);
            let written = (stream.total_out() - written_before) as usize;
            match status {
                Status::StreamEnd => {
                    let has_more = skip_zeros(&mut self.data)?;
                    self.current = has_more.then(|| stream_decoder(self.threads)).transpose()?;
                }
                // This is `LZMA_BUF_ERROR`: it cannot go on without more input.
                Status::MemNeeded => return Err(io::ErrorKind::UnexpectedEof.into()),
                Status::Ok | Status::GetCheck => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::ErrorKind;
    use crate::io::codec::Codec;
    use crate::io::codec::tests::kind_of_damage;
    use crate::io::spool;

    fn compressed(text: &str) -> Vec<u8> {
        Codec::Xz.compress(&text.as_bytes().to_vec().into()).unwrap().to_vec()
    }

    #[test]
    fn every_stream_is_read_and_a_cut_is_noticed_with_any_number_of_threads() {
        let file = [compressed("first "), vec![0; 8], compressed("second")].concat();
        for threads in [1, 3] {
            let read = |data| spool::read(Codec::Xz.parallel_reader(data, threads).unwrap());
            let whole = read(&file[..]).unwrap();
            assert_eq!(*whole.data, *b"first second");
            assert!(whole.failure.is_none());
            let failure = read(&file[..file.len() - 1]).unwrap().failure.unwrap();
            assert_eq!(Codec::Xz.error(failure).kind(), ErrorKind::Truncated);
        }
    }

    #[test]
    fn a_wrong_checksum_is_damage() {
        let file = compressed("code");
        let contents = memchr::memmem::find(&file, b"code").unwrap();
        assert_eq!(kind_of_damage(Codec::Xz, &file, contents), ErrorKind::Malformed);
    }
}
