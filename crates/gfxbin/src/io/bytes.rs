//! A shared buffer, mapped or on the heap, with a range.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use memmap2::{Mmap, MmapMut};

use super::{FileState, spool};
use crate::base::{Location, Result, Span, platform};

/// Below this size, reading a file is quicker than mapping it.
const SMALL_FILE: u64 = 64 << 10;
/// What is streamed between two calls of [`Bytes::release`].
const PIECE_SIZE: usize = 4 << 20;
/// Giving pages back is a system call that stalls every thread, so it is done this many at a time.
const RELEASE_BATCH: usize = 12 << 20;

/// Immutable bytes that are cheap to clone and to slice. The buffer lives as long as any slice.
#[derive(Clone)]
pub struct Bytes {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

enum Buffer {
    File {
        map: Mmap,
        /// The range that has been read but not yet given back.
        pending: Mutex<Option<Range<usize>>>,
        /// The file's state before it was mapped, unless it is a temporary one.
        state: Option<FileState>,
    },
    Memory(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Buffer {
    fn as_slice(&self) -> &[u8] {
        match self {
            Self::File { map, .. } => map,
            Self::Memory(owner) => (**owner).as_ref(),
        }
    }
}

impl Bytes {
    fn new(buffer: Buffer) -> Self {
        Self { range: 0..buffer.as_slice().len(), buffer: Arc::new(buffer) }
    }

    pub(crate) fn empty() -> Self {
        Self::from_owner([])
    }

    /// Shares bytes that are already in memory, without copying them.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self::new(Buffer::Memory(Box::new(owner)))
    }

    /// Maps a file, or reads it if it is small, a pipe or a device.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::open_with_state(path)?.0)
    }

    /// Also returns the file's state from before it was read, if it is a regular file.
    pub(crate) fn open_with_state(path: &Path) -> Result<(Self, Option<FileState>)> {
        Self::load(path).map_err(|error| error.within(&Location::of_file(path, 0)))
    }

    fn load(path: &Path) -> Result<(Self, Option<FileState>)> {
        let file = platform::open(path)?;
        if platform::is_device_name(path) {
            return Ok((Self::read(file)?, None));
        }
        let metadata = file.metadata()?;
        let size = metadata.len();
        let is_file = metadata.is_file();
        let state = FileState::from_metadata(path, metadata);
        // The kernel's own files say that they are empty.
        let data = if !is_file || size == 0 {
            Self::read(file)?
        } else if size >= SMALL_FILE {
            Self::map(&file, state.clone())?
        } else {
            // With its size known, this is one system call.
            let mut contents = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut contents)?;
            contents.into()
        };
        Ok((data, state))
    }

    /// Reads a stream to its end. A long one is kept in an unnamed temporary file.
    pub fn read(stream: impl Read) -> Result<Self> {
        let spooled = spool::read(stream)?;
        match spooled.failure {
            None => Ok(spooled.data),
            Some(error) => Err(error.into()),
        }
    }

    /// What `fill` writes to a buffer of `capacity` bytes; it returns how many. Only pages that are
    /// written take memory, so a size that a damaged header overstates costs nothing.
    pub(crate) fn filled(
        capacity: u64,
        fill: impl FnOnce(&mut [u8]) -> Result<usize>,
    ) -> Result<Self> {
        let mut map = MmapMut::map_anon(usize::try_from(capacity).unwrap_or(usize::MAX))?;
        platform::prefer_huge_pages(&map);
        let len = fill(&mut map)?;
        Ok(Self { range: 0..len, ..Self::from_owner(map) })
    }

    #[allow(unsafe_code)]
    pub(super) fn map(file: &File, state: Option<FileState>) -> Result<Self> {
        // SAFETY: sound unless another process changes the file meanwhile. Every reader of
        // gigabyte binaries takes that risk; copying them would cost more than the job itself.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self::new(Buffer::File { map, pending: Mutex::default(), state }))
    }

    /// The bytes of `span`, or an error that says `what` runs past the end.
    pub fn slice(&self, span: Span, what: impl fmt::Display) -> Result<Self> {
        let len = span.of(self, what)?.len();
        let start = self.range.start + span.offset as usize;
        Ok(Self { buffer: self.buffer.clone(), range: start..start + len })
    }

    /// Says that these bytes have been read, so that their pages stop counting as this process's
    /// memory. They stay valid, and are mapped again if they are used again.
    pub(crate) fn release(&self) {
        self.release_in_batches(RELEASE_BATCH);
    }

    /// Gives pages back once those that have been read span `batch` bytes.
    fn release_in_batches(&self, batch: usize) {
        let Buffer::File { map, pending, .. } = &*self.buffer else { return };
        let mut pending = pending.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = pending.take().unwrap_or(self.range.clone());
        let read = earlier.start.min(self.range.start)..earlier.end.max(self.range.end);
        if read.len() < batch {
            *pending = Some(read);
            return;
        }
        drop(pending);
        // A fault also maps the pages before the one that it is for, up to a whole huge page.
        let start = read.start.saturating_sub(PIECE_SIZE);
        platform::release_pages(map, start, read.end - start);
    }

    /// Consecutive pieces of a size that suits streaming. Call [`Bytes::release`] after each.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Bytes> + use<> {
        let Self { buffer, range } = self.clone();
        range.clone().step_by(PIECE_SIZE).map(move |start| Self {
            buffer: buffer.clone(),
            range: start..range.end.min(start + PIECE_SIZE),
        })
    }

    /// Reads the bytes in order, releasing them on the way.
    pub(crate) fn reader(&self) -> impl BufRead + use<> {
        PieceReader { pieces: self.pieces(), current: io::Cursor::new(Vec::new().into()) }
    }

    /// Writes all the bytes without ever holding many of a mapped file's pages. It is an error if
    /// that file has changed since it was opened, for the copy may then be of neither version.
    pub fn write_to(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let written = self.write_pieces(out);
        if let Buffer::File { state: Some(state), .. } = &*self.buffer {
            state.check().map_err(io::Error::other)?;
        }
        written
    }

    fn write_pieces(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        for piece in self.pieces() {
            if let Buffer::File { map, .. } = &*self.buffer {
                platform::populate_pages(map, piece.range.start, piece.len());
            }
            out.write_all(&piece)?;
            // A file that was copied to its end is done with, and many such remainders add up.
            let is_last = piece.range.end == self.buffer.as_slice().len();
            piece.release_in_batches(if is_last { 0 } else { RELEASE_BATCH });
        }
        Ok(())
    }
}

struct PieceReader<I> {
    pieces: I,
    current: io::Cursor<Bytes>,
}

impl<I: Iterator<Item = Bytes>> BufRead for PieceReader<I> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty()
            && let Some(next) = self.pieces.next()
        {
            self.current.get_ref().release();
            self.current = io::Cursor::new(next);
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.current.consume(len);
    }
}

impl<I: Iterator<Item = Bytes>> Read for PieceReader<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer.as_slice()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::from_owner(bytes)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({} bytes)", self.len())
    }
}
