//! Collecting bytes of unknown length: in memory at first, then in an unnamed temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use super::Bytes;
use crate::base::{Result, Span, limits, platform};

/// A stream longer than this goes to a temporary file.
pub(crate) const SPOOL_IN_MEMORY: u64 = 32 << 20;
const CHUNK_SIZE: u64 = 1 << 20;
const SMALLEST_HOLE: usize = 4096;

/// What a stream gave before it ended.
pub(crate) struct Spooled {
    pub data: Bytes,
    /// Why it ended, if that was too soon.
    pub failure: Option<io::Error>,
}

/// Reads a stream to its end or its first failure. The error is for a limit or a full disk.
pub(crate) fn read(mut stream: impl Read) -> Result<Spooled> {
    let mut spool = Spool::default();
    let mut chunk = Vec::new();
    let failure = loop {
        chunk.clear();
        let outcome = (&mut stream).take(CHUNK_SIZE).read_to_end(&mut chunk);
        limits::INFLATED_SIZE.check(spool.len + chunk.len() as u64)?;
        spool.append(&chunk)?;
        match outcome {
            Ok(0) => break None,
            Ok(_) => {}
            Err(error) => break Some(error),
        }
    };
    Ok(Spooled { data: spool.into_bytes()?, failure })
}

/// What `write` writes.
pub(crate) fn collect(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Bytes> {
    let mut spool = Spool::default();
    write(&mut spool)?;
    spool.into_bytes()
}

/// Its errors name the directory of the temporary file. The caller adds what was being stored.
#[derive(Default)]
pub(crate) struct Spool {
    memory: Vec<u8>,
    file: Option<File>,
    len: u64,
    /// `None` is the system's directory for temporary files.
    directory: Option<PathBuf>,
}

impl Spool {
    /// One that is known to get `size` bytes.
    pub fn for_size(size: u64) -> Result<Self> {
        let mut spool = Self::default();
        spool.make_room(size).map_err(|error| spool.disk_error(error))?;
        Ok(spool)
    }

    #[cfg(feature = "edit")]
    pub fn in_directory(directory: Option<PathBuf>) -> Self {
        Self { directory, ..Self::default() }
    }

    /// Adds `data`, and returns where it is.
    pub fn append(&mut self, data: &[u8]) -> Result<Span> {
        let offset = self.len;
        self.write_all(data)?;
        Ok(Span::between(offset, self.len))
    }

    /// Like [`Spool::append`], without ever holding many of a mapped file's pages.
    #[cfg(feature = "edit")]
    pub fn append_all(&mut self, data: &Bytes) -> Result<Span> {
        let offset = self.len;
        data.write_to(self)?;
        Ok(Span::between(offset, self.len))
    }

    pub fn into_bytes(self) -> Result<Bytes> {
        match &self.file {
            None => Ok(self.memory.into()),
            Some(file) => Bytes::map(file, None),
        }
    }

    fn store(&mut self, data: &[u8]) -> io::Result<()> {
        self.make_room(data.len() as u64)?;
        match &mut self.file {
            None => self.memory.write_all(data),
            // Zeros become a hole, which takes no room on the disk.
            Some(file) if data.len() >= SMALLEST_HOLE && is_all_zeros(data) => {
                // A seek alone does not make the file longer.
                file.seek_relative(data.len() as i64 - 1)?;
                file.write_all(&[0])
            }
            Some(file) => file.write_all(data),
        }
    }

    /// Moves to a temporary file, if `len` more bytes would be too many for memory.
    #[cfg(feature = "files")]
    fn make_room(&mut self, len: u64) -> io::Result<()> {
        if self.file.is_none() && self.len + len > SPOOL_IN_MEMORY {
            let directory = self.directory.clone().unwrap_or_else(std::env::temp_dir);
            let file = self.file.insert(tempfile::tempfile_in(directory)?);
            file.write_all(&std::mem::take(&mut self.memory))?;
        }
        Ok(())
    }

    #[cfg(not(feature = "files"))]
    fn make_room(&mut self, _: u64) -> io::Result<()> {
        Ok(())
    }

    /// The file has no name, so the error names its directory.
    fn disk_error(&self, error: io::Error) -> io::Error {
        let place = match &self.directory {
            Some(directory) => directory.display().to_string(),
            None => format!("{} ({})", std::env::temp_dir().display(), platform::TEMP_VARIABLE),
        };
        io::Error::new(error.kind(), format!("cannot keep a temporary file in {place}: {error}"))
    }
}

impl Write for Spool {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.store(data).map_err(|error| self.disk_error(error))?;
        self.len += data.len() as u64;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Within a block nothing ends the loop early, so that it is vectorised.
fn is_all_zeros(data: &[u8]) -> bool {
    data.chunks(SMALLEST_HOLE).all(|block| block.iter().fold(0, |all, byte| all | byte) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_stream_keeps_its_start_and_its_last_zeros() {
        let zeros = SPOOL_IN_MEMORY + 3 * CHUNK_SIZE;
        let spooled = read(b"start".chain(io::repeat(0).take(zeros))).unwrap();
        assert!(spooled.failure.is_none());
        assert_eq!(spooled.data.len() as u64, 5 + zeros);
        assert!(spooled.data.starts_with(b"start\0"));
    }
}
