//! Compressing a whole file, by any of the methods that are read.

use std::io::{self, Write};

use bzip2::write::BzEncoder;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use super::{Codec, xz};
use crate::base::Result;
use crate::io::{Bytes, Rope, spool};

/// Packagers use 3 to 19. This is near the size of the latter, at twenty times its speed.
const ZSTD_LEVEL: i32 = 10;

/// Compresses what is written to it.
pub(crate) trait Encoder: Write {
    /// Writes the end of the stream.
    fn end(&mut self) -> io::Result<()>;
}

impl Codec {
    /// An encoder that writes to `out`, on up to `threads` threads.
    pub fn encoder<'a>(
        self,
        out: impl Write + 'a,
        threads: usize,
    ) -> io::Result<Box<dyn Encoder + 'a>> {
        let level = flate2::Compression::default();
        Ok(match self {
            Self::Deflate => Box::new(DeflateEncoder::new(out, level)),
            Self::Zlib => Box::new(ZlibEncoder::new(out, level)),
            Self::Gzip => Box::new(GzEncoder::new(out, level)),
            Self::Zstd => Box::new(super::zstd::encoder(out, ZSTD_LEVEL)?),
            Self::Xz => Box::new(xz::encoder(out, threads)?),
            Self::Bzip2 => Box::new(BzEncoder::new(out, bzip2::Compression::best())),
        })
    }

    /// Compresses `data` on this thread.
    pub fn compress(self, data: &Rope) -> Result<Bytes> {
        spool::collect(|out| {
            let mut encoder = self.encoder(out, 1)?;
            // `Rope::write_to` flushes, which would end a block early.
            data.parts().iter().try_for_each(|part| part.write_to(&mut encoder))?;
            encoder.end()
        })
    }
}

macro_rules! ends_with {
    ($method:ident: $($encoder:ty),+) => {
        $(impl<W: Write> Encoder for $encoder {
            fn end(&mut self) -> io::Result<()> {
                self.$method()
            }
        })+
    };
}

ends_with!(try_finish: DeflateEncoder<W>, ZlibEncoder<W>, GzEncoder<W>, BzEncoder<W>);
ends_with!(try_finish: liblzma::write::XzEncoder<W>);
ends_with!(do_finish: zstd::Encoder<'_, W>);
