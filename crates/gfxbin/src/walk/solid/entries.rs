//! One pass over a solid archive.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use super::Solid;
use crate::base::parallel::Meter;
use crate::base::{Error, Result, Span, limits};
use crate::format::archive::{Entry, rpm, tar};
use crate::io::Bytes;
use crate::io::codec::{Codec, Decoder};
use crate::io::spool::{SPOOL_IN_MEMORY, Spool};
use crate::walk::allowance::Allowance;
use crate::walk::{FileFormat, Node};

/// Decoders are slow at the size of a header. Larger reads go past this buffer.
const BUFFER_SIZE: usize = 32 << 10;
/// Small enough to stay in the processor's cache.
pub(super) const PIECE_SIZE: u64 = 256 << 10;

pub(crate) struct Entries {
    format: FileFormat,
    /// For errors. It has the bytes only if they are not compressed.
    unpacked: Node,
    source: Source,
    /// The offset of the next byte, in the archive as it is once inflated.
    position: u64,
    /// The entry that was read last.
    current: Option<Entry>,
    headers: Vec<u8>,
    cpio: rpm::CpioReader,
    count: usize,
}

enum Source {
    Plain { meter: Meter },
    Compressed(Box<BufReader<Inflater>>),
}

impl Entries {
    pub(super) fn new(solid: &Solid, allowance: Arc<Allowance>, meter: Meter) -> Result<Self> {
        solid.check_depth()?;
        let source = match solid.codec {
            Some(codec) => {
                let inflater = Inflater::new(solid, codec, allowance, meter)?;
                Source::Compressed(Box::new(BufReader::with_capacity(BUFFER_SIZE, inflater)))
            }
            None => Source::Plain { meter },
        };
        Ok(Self {
            format: solid.format,
            unpacked: solid.unpacked(),
            source,
            position: 0,
            current: None,
            headers: Vec::new(),
            cpio: rpm::CpioReader::default(),
            count: 0,
        })
    }

    /// Passes over what is left of the last entry, and reads the next one's headers.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        if let Some(end) = self.current.as_ref().map(|entry| entry.contents.end()) {
            self.skip_to(end)?;
            self.current = None;
            // Some tools end a layer without its last padding.
            self.skip_up_to(end.next_multiple_of(self.alignment()))?;
        }
        let start = self.position;
        self.headers.clear();
        let format = self.format;
        let mut cpio = std::mem::take(&mut self.cpio);
        let mut input = HeaderReader { entries: self, failure: None };
        let entry = match format {
            FileFormat::Cpio => cpio.read_entry(&mut input),
            _ => tar::read_entry(&mut input),
        };
        let entry = input.failure.map_or(entry, Err).and_then(|entry| self.checked(entry));
        self.cpio = cpio;
        self.current = entry.map_err(|error| self.locate_header(error, start))?;
        Ok(self.current.clone())
    }

    fn checked(&mut self, entry: Option<Entry>) -> Result<Option<Entry>> {
        let Some(entry) = entry else { return Ok(None) };
        self.count += 1;
        limits::ARCHIVE_ENTRIES.check(self.count as u64)?;
        limits::ENTRY_PATH.check(entry.longest_path() as u64)?;
        Ok(Some(Entry { contents: entry.contents.shifted(self.position), ..entry }))
    }

    fn locate_header(&self, error: Error, start: u64) -> Error {
        if error.location().is_some() { error } else { self.unpacked.locate(error.at(start)) }
    }

    fn alignment(&self) -> u64 {
        if self.format == FileFormat::Cpio { rpm::CPIO_ALIGN } else { tar::BLOCK_SIZE as u64 }
    }

    /// The place of the last entry among all.
    pub fn index(&self) -> usize {
        self.count.saturating_sub(1)
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes that [`Entries::next_entry`] has read last: the headers, or the mark of the end.
    #[cfg(feature = "edit")]
    pub fn headers(&self) -> &[u8] {
        &self.headers
    }

    /// The bytes of `span`, which lies ahead. Many inflated ones go to a temporary file.
    pub fn read(&mut self, span: Span) -> Result<Bytes> {
        self.skip_to(span.offset)?;
        if let Source::Plain { .. } = self.source {
            self.skip_to(span.end())?;
            return self.unpacked.data.slice(span, "the member");
        }
        if span.size > SPOOL_IN_MEMORY {
            return self.spool(&[], span.end());
        }
        let mut contents = Vec::with_capacity(span.size as usize);
        self.append(&mut contents, span.size)?;
        Ok(contents.into())
    }

    /// `start`, and then all up to the offset `end`, in a temporary file.
    pub(super) fn spool(&mut self, start: &[u8], end: u64) -> Result<Bytes> {
        let size = (end - self.position).saturating_add(start.len() as u64);
        self.check_size(size)?;
        let mut spool = Spool::for_size(size).map_err(|error| self.locate_member(error))?;
        spool.append(start).map_err(|error| self.locate_member(error))?;
        let mut piece = Vec::new();
        while self.position < end {
            piece.clear();
            self.append(&mut piece, PIECE_SIZE.min(end - self.position))?;
            spool.append(&piece).map_err(|error| self.locate_member(error))?;
        }
        spool.into_bytes().map_err(|error| self.locate_member(error))
    }

    /// Refuses at once a member that could not be inflated within the limits.
    pub(super) fn check_size(&self, size: u64) -> Result<()> {
        let Source::Compressed(reader) = &self.source else { return Ok(()) };
        let allowance = &reader.get_ref().allowance;
        let checked =
            limits::INFLATED_SIZE.check(size).and_then(|()| allowance.check_room_for(size));
        checked.map_err(|error| self.locate_member(error))
    }

    fn locate_member(&self, error: Error) -> Error {
        let Some(entry) = &self.current else { return self.unpacked.locate(error) };
        let member = self.unpacked.location.part(entry.contents);
        error.within(&member.then(crate::base::Step::Member(entry.name())))
    }

    /// Adds the next `len` bytes to `buffer`.
    pub fn append(&mut self, buffer: &mut Vec<u8>, len: u64) -> Result<()> {
        if self.append_up_to(buffer, len)? < len { Err(self.cut_short()) } else { Ok(()) }
    }

    /// Like [`Entries::append`], but the archive may end first. Returns the number of bytes.
    pub fn append_up_to(&mut self, buffer: &mut Vec<u8>, len: u64) -> Result<u64> {
        let start = self.position;
        let Source::Compressed(reader) = &mut self.source else {
            self.skip_up_to(start.saturating_add(len))?;
            buffer.extend(&self.unpacked.data[start as usize..self.position as usize]);
            return Ok(self.position - start);
        };
        let len = reader.take(len).read_to_end(buffer).map_err(inner_error)? as u64;
        self.position += len;
        Ok(len)
    }

    fn skip_to(&mut self, offset: u64) -> Result<()> {
        self.check_size(offset.saturating_sub(self.position))?;
        self.skip_up_to(offset)?;
        if self.position < offset { Err(self.cut_short()) } else { Ok(()) }
    }

    /// Goes to `offset`, or to the end if that comes first.
    fn skip_up_to(&mut self, offset: u64) -> Result<()> {
        match &mut self.source {
            Source::Plain { meter } => {
                let left = self.unpacked.size() - self.position;
                let len = offset.saturating_sub(self.position).min(left);
                self.unpacked.data.slice(Span::new(self.position, len), "")?.release();
                drop(meter.split_off(len, left));
                self.position += len;
            }
            Source::Compressed(reader) => {
                while self.position < offset {
                    let buffered = reader.fill_buf().map_err(inner_error)?.len() as u64;
                    if buffered == 0 {
                        break;
                    }
                    let len = buffered.min(offset - self.position);
                    reader.consume(len as usize);
                    self.position += len;
                }
            }
        }
        Ok(())
    }

    /// Reads what follows the last entry, for only then is the stream's checksum known.
    pub fn finish(mut self) -> Result<()> {
        self.skip_up_to(u64::MAX)
    }

    fn cut_short(&self) -> Error {
        let overrun = self.current.as_ref().and_then(|entry| {
            entry.contents.check(self.position, format_args!("member {}", entry.name())).err()
        });
        let error = overrun.unwrap_or_else(|| Error::truncated(self.position, "the archive ends"));
        self.unpacked.locate(error)
    }
}

/// What a header is parsed from. It keeps the bytes, and the true cause of a failure.
struct HeaderReader<'a> {
    entries: &'a mut Entries,
    failure: Option<Error>,
}

impl Read for HeaderReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut headers = std::mem::take(&mut self.entries.headers);
        let start = headers.len();
        let len = (buffer.len() as u64).min(PIECE_SIZE);
        let read = self.entries.append_up_to(&mut headers, len);
        let checked = read.and_then(|_| limits::ENTRY_HEADERS.check(headers.len() as u64));
        let new = &headers[start..];
        let len = new.len();
        buffer[..len].copy_from_slice(new);
        self.entries.headers = headers;
        self.failure = checked.err();
        if self.failure.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(len) }
    }
}

/// Inflates within an allowance, until it is cancelled. Its errors hold an [`Error`].
struct Inflater {
    file: Node,
    codec: Codec,
    decoder: Decoder<'static>,
    allowance: Arc<Allowance>,
    /// Only to learn of a cancellation.
    meter: Meter,
}

impl Inflater {
    fn new(
        solid: &Solid,
        codec: Codec,
        allowance: Arc<Allowance>,
        mut meter: Meter,
    ) -> Result<Self> {
        let file = solid.file.clone();
        let input = Metered { input: file.data.reader(), meter: meter.take(), left: file.size() };
        let decoder = codec.parallel_reader(input, solid.threads);
        let decoder = decoder.map_err(|error| file.locate(codec.error(error)))?;
        Ok(Self { file, codec, decoder, allowance, meter })
    }

    fn inflate(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.meter.check()?;
        let len = self.decoder.read(buffer).map_err(|error| self.codec.error(error))?;
        self.allowance.spend(len as u64).map_err(|error| error.at(0))?;
        Ok(len)
    }
}

impl Read for Inflater {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inflate(buffer).map_err(|error| io::Error::other(self.file.locate(error)))
    }
}

fn inner_error(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(Error::from)
}

/// Moves a meter as its input is used up.
struct Metered<R> {
    input: R,
    meter: Meter,
    left: u64,
}

impl<R: BufRead> BufRead for Metered<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.input.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.input.consume(len);
        drop(self.meter.split_off(len as u64, self.left));
        self.left = self.left.saturating_sub(len as u64);
    }
}

impl<R: BufRead> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}
