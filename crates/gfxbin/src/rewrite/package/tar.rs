//! Writing a tar file again with some entries changed, and reading that back.

use std::collections::BTreeMap;
use std::io::{self, BufWriter};
use std::path::Path;

use crate::base::parallel::Meter;
use crate::base::{Error, ErrorKind, Result, Span};
use crate::format::archive::tar::write::{END_SIZE, padding, resized};
use crate::format::container::Sha256Writer;
use crate::io::codec::Codec;
use crate::io::{Bytes, Rope};
use crate::rewrite::Policy;
use crate::rewrite::check::Expected;
use crate::rewrite::engine::Engine;
use crate::rewrite::plan::Fate;
use crate::rewrite::source::Source;
use crate::walk::{Container, Entries, FileFormat, Node, Solid};

/// What is copied at a time.
const PIECE_SIZE: u64 = 1 << 20;

/// What becomes of the entries that change, by their indices.
pub(super) type Edits = BTreeMap<usize, Edit>;

#[derive(Clone)]
pub(super) enum Edit {
    Drop,
    /// New contents under the same headers.
    Replace(Bytes),
    /// Another entry altogether.
    Substitute {
        headers: Vec<u8>,
        contents: Bytes,
    },
}

impl Edit {
    pub fn of(fate: &Fate<Bytes>) -> Option<Self> {
        match fate {
            Fate::Keep => None,
            Fate::Drop => Some(Self::Drop),
            Fate::Replace(contents) => Some(Self::Replace(contents.clone())),
        }
    }
}

pub(super) struct NewTar {
    pub contents: Rope,
    pub written: WrittenTar,
}

/// What reading a new tar file back must show.
pub(in crate::rewrite) struct WrittenTar {
    pub codec: Option<Codec>,
    /// The size of each entry.
    pub sizes: Vec<u64>,
    pub is_image: bool,
}

impl WrittenTar {
    pub fn check(&self, file: &Node, threads: usize) -> Result<()> {
        let format = FileFormat::Tar;
        let solid = Solid { file: file.clone(), codec: self.codec, format, threads, overlay: None };
        let entries = solid.list(Meter::default()).whole()?;
        if !entries.iter().map(|entry| &entry.contents.size).eq(&self.sizes) {
            return Err(file.locate(Error::new(ErrorKind::Malformed, "its members differ")));
        }
        if self.is_image && Container::in_archive(&solid)?.is_none() {
            return Err(file.locate(Error::new(ErrorKind::Malformed, "it is no container image")));
        }
        Ok(())
    }
}

impl<P: Policy> Engine<'_, P> {
    /// `solid` with these `edits`, compressed as it was.
    pub(super) fn write_tar(&self, solid: &Solid, edits: &Edits, meter: Meter) -> Result<NewTar> {
        self.write_tar_as(solid, solid.codec, edits, meter, &mut |_| Ok(()))
    }

    /// Also returns the SHA-256 of the archive before it is compressed.
    pub(super) fn write_hashed_tar(
        &self,
        solid: &Solid,
        edits: &Edits,
        meter: Meter,
    ) -> Result<(NewTar, String)> {
        let mut hash = Sha256Writer::new(io::sink());
        let new = self.write_tar_as(solid, solid.codec, edits, meter, &mut |piece| {
            io::Write::write_all(&mut hash, piece)
        })?;
        Ok((new, hash.finish()))
    }

    /// What was written for `old`, in one piece and read back.
    pub(super) fn checked_contents(&self, old: &Solid, new: NewTar) -> Result<Bytes> {
        let contents = self.in_one_piece(&new.contents, old.file.location.path())?;
        if self.writes() {
            Expected::Tar(new.written)
                .check(&Source::new(old.file.clone(), old.threads), contents.clone())?;
        }
        Ok(contents)
    }

    /// `rope`, which was made of `input`, as one buffer.
    pub fn in_one_piece(&self, rope: &Rope, input: &Path) -> Result<Bytes> {
        if let [only] = rope.parts() {
            return Ok(only.clone());
        }
        let mut spool = self.scratch_for(input);
        rope.write_to(&mut spool)?;
        spool.into_bytes()
    }

    /// `observe` sees each piece before it is compressed.
    pub(super) fn write_tar_as(
        &self,
        solid: &Solid,
        codec: Option<Codec>,
        edits: &Edits,
        meter: Meter,
        observe: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<NewTar> {
        if self.is_trial {
            let written = WrittenTar { codec, sizes: Vec::new(), is_image: false };
            return Ok(NewTar { contents: solid.file.data.clone().into(), written });
        }
        let entries = solid.entries_again(meter)?;
        let mut contents = Rope::default();
        let sizes = match codec {
            None => copy_entries(entries, edits, &mut |piece| {
                observe(&piece)?;
                piece.release();
                contents.push(piece);
                Ok(())
            }),
            Some(codec) => {
                let mut spool = self.scratch_for(solid.file.location.path());
                let mut out = BufWriter::with_capacity(PIECE_SIZE as usize, &mut spool);
                let mut encoder = codec.encoder(&mut out, solid.threads)?;
                let sizes = copy_entries(entries, edits, &mut |piece| {
                    observe(&piece)?;
                    encoder.write_all(&piece)?;
                    piece.release();
                    Ok(())
                })?;
                encoder.end()?;
                drop(encoder);
                out.into_inner().map_err(io::IntoInnerError::into_error)?;
                contents.push(spool.into_bytes()?);
                Ok(sizes)
            }
        };
        Ok(NewTar { contents, written: WrittenTar { codec, sizes: sizes?, is_image: false } })
    }
}

/// Gives `out` the new archive piece by piece, and returns the size of each entry.
fn copy_entries(
    mut entries: Entries,
    edits: &Edits,
    out: &mut dyn FnMut(Bytes) -> io::Result<()>,
) -> Result<Vec<u64>> {
    let mut sizes = Vec::new();
    while let Some(entry) = entries.next_entry()? {
        let size = match edits.get(&entries.index()) {
            Some(Edit::Drop) => continue,
            Some(Edit::Replace(contents)) => {
                write_entry(resized(entries.headers(), contents.len() as u64)?, contents, out)?
            }
            Some(Edit::Substitute { headers, contents }) => {
                write_entry(headers.clone(), contents, out)?
            }
            None => {
                out(entries.headers().to_vec().into())?;
                let end = entry.contents.end();
                for start in (entry.contents.offset..end).step_by(PIECE_SIZE as usize) {
                    out(entries
                        .read(Span::between(start, end.min(start.saturating_add(PIECE_SIZE))))?)?;
                }
                entry.contents.size
            }
        };
        out(padding(size).into())?;
        sizes.push(size);
    }
    copy_end(entries, out)?;
    Ok(sizes)
}

fn write_entry(
    headers: Vec<u8>,
    contents: &Bytes,
    out: &mut dyn FnMut(Bytes) -> io::Result<()>,
) -> io::Result<u64> {
    out(headers.into())?;
    contents.pieces().try_for_each(out)?;
    Ok(contents.len() as u64)
}

/// Whatever follows the mark of the end is kept too. A mark that is missing is added.
fn copy_end(mut entries: Entries, out: &mut dyn FnMut(Bytes) -> io::Result<()>) -> Result<()> {
    let mut piece = entries.headers().to_vec();
    entries.append_up_to(&mut piece, PIECE_SIZE)?;
    piece.resize(piece.len().max(END_SIZE as usize), 0);
    while !piece.is_empty() {
        out(std::mem::take(&mut piece).into())?;
        entries.append_up_to(&mut piece, PIECE_SIZE)?;
    }
    Ok(())
}
