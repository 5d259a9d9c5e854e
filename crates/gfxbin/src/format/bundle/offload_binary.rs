//! OffloadBinary, the container of clang's new offload driver, in versions 1 to 3.

use super::Entry;
use crate::base::{Error, Result, Span, limits};
use crate::format::elf::until_nul;
use crate::io::codec::Codec;
use crate::io::cursor::Cursor;
use crate::io::patch::{Patch, padded};
use crate::io::{Bytes, Rope};

pub(crate) const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const VERSION_OFFSET: u64 = 4;
const SIZE_FIELD: u64 = 8;
const ENTRIES_OFFSET_FIELD: u64 = 16;
/// Version 1 has the size of its one entry here.
const ENTRY_COUNT_FIELD: u64 = 24;
/// Version 3 adds a field.
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
/// Where an entry has the offset and the size of its image.
const IMAGE_FIELD: u64 = 24;
/// OffloadBinaries follow each other with no gap, and their sizes are multiples of this.
pub(crate) const ALIGN: u32 = 8;
/// An entry with this flag has strings, but no image.
const METADATA_ONLY: u32 = 1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct OffloadHeader {
    version: u32,
    /// The stored size of the whole blob.
    pub size: u64,
    entries_offset: u64,
    entry_count: u64,
    /// What version 1 states. Later ones have the count in its place.
    entry_size: u64,
    /// Zero unless everything from the entries on is compressed.
    inflated_size: u64,
}

impl OffloadHeader {
    pub fn parse(data: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::at(data, VERSION_OFFSET, "the OffloadBinary header");
        let version = cursor.u32()?;
        if !(1..=3).contains(&version) {
            let cause = format_args!("OffloadBinary version {version}; 1 to 3 are known");
            return Err(Error::unsupported(VERSION_OFFSET, cause));
        }
        let size = cursor.u64()?;
        let entries_offset = cursor.u64()?;
        let count_or_size = cursor.u64()?;
        let entry_count = if version == 1 { 1 } else { count_or_size };
        let entry_size = if version == 1 { count_or_size } else { ENTRY_SIZE };
        let inflated_size = if version == 3 { cursor.u64()? } else { 0 };
        limits::BUNDLE_ENTRIES.check(entry_count).map_err(|error| error.at(ENTRY_COUNT_FIELD))?;
        if !(cursor.position()..=size).contains(&entries_offset) {
            let cause = "the OffloadBinary's entries lie outside it";
            return Err(Error::malformed(ENTRIES_OFFSET_FIELD, cause));
        }
        Span::new(0, size).of(data, "the OffloadBinary")?;
        Ok(Self { version, size, entries_offset, entry_count, entry_size, inflated_size })
    }

    /// The blob with its contents inflated, in which its offsets hold; `None` if it is plain.
    pub fn inflate(&self, blob: &[u8]) -> Result<Option<Bytes>> {
        if self.inflated_size == 0 {
            return Ok(None);
        }
        let (header, stream) = blob.split_at(self.entries_offset as usize);
        let codec = Codec::sniff(stream).unwrap_or(Codec::Zlib);
        let contents = codec.inflate(stream, self.inflated_size);
        let contents = contents.map_err(|error| error.shifted(self.entries_offset))?;
        Ok(Some([header, &contents].concat().into()))
    }

    /// The entries that have an image. Each gets the ID `triple--arch`.
    pub fn entries(&self, blob: &[u8]) -> impl Iterator<Item = Result<Entry>> {
        let offsets = (0..self.entry_count).map(|index| self.entries_offset + index * ENTRY_SIZE);
        offsets
            .take_while(|&offset| offset <= blob.len() as u64)
            .filter_map(|offset| self.entry(blob, offset).transpose())
            .chain(self.check_entry_size().err().map(Err))
    }

    /// `blob` with `contents` in the place of one of its [entries](Self::entries). The result is
    /// not compressed.
    pub fn with_image(&self, blob: &Bytes, entry: usize, contents: Rope) -> Result<Rope> {
        let blob = self.inflate(blob)?.unwrap_or_else(|| blob.clone());
        let missing = || Error::malformed(self.entries_offset, "the OffloadBinary lacks an entry");
        let old = self.entries(&blob).nth(entry).ok_or_else(missing)??.span;
        let after_image = Span::between(old.end(), blob.len() as u64);
        let is_last = after_image.of(&blob, "the image")?.iter().all(|&byte| byte == 0);
        // An image before others leaves its place, so that no other offset changes.
        let end =
            Span::between(if is_last { old.offset } else { blob.len() as u64 }, after_image.end());
        let offset = end.offset.next_multiple_of(ALIGN.into());
        let size = (offset + contents.len()).next_multiple_of(ALIGN.into());

        let mut patch = Patch::new(&blob);
        patch.set(SIZE_FIELD, &size.to_le_bytes());
        if self.inflated_size != 0 {
            patch.set(HEADER_SIZE, &0_u64.to_le_bytes());
        }
        for index in 0..self.entry_count {
            let field = self.entries_offset + index * ENTRY_SIZE + IMAGE_FIELD;
            if Cursor::at(&blob, field, "an OffloadBinary entry").span()? == old {
                patch.set_all(field, &[offset.to_le_bytes(), contents.len().to_le_bytes()]);
            }
        }
        if !is_last {
            patch.replace(old, padded(Rope::default(), old.size));
        }
        let mut tail = padded(Rope::default(), offset - end.offset);
        tail.append(contents);
        patch.replace(end, padded(tail, size - end.offset));
        patch.finish()
    }

    /// Reading does not need this field, but LLVM refuses the whole blob for it.
    fn check_entry_size(&self) -> Result<()> {
        let Self { version, size, entry_size, .. } = *self;
        if version > 1 || entry_size <= size - HEADER_SIZE {
            return Ok(());
        }
        let cause =
            format_args!("an entry of {entry_size} bytes cannot be in an OffloadBinary of {size}");
        Err(Error::malformed(ENTRY_COUNT_FIELD, cause))
    }

    fn entry(&self, blob: &[u8], offset: u64) -> Result<Option<Entry>> {
        let mut cursor = Cursor::at(blob, offset, "an OffloadBinary entry");
        let _image_kind = cursor.u16()?;
        let _offload_kind = cursor.u16()?;
        let flags = cursor.u32()?;
        let strings_offset = cursor.u64()?;
        let string_count = cursor.u64()?;
        let image = cursor.span()?;
        if self.version > 1 && flags & METADATA_ONLY != 0 {
            return Ok(None);
        }
        limits::OFFLOAD_STRINGS.check(string_count).map_err(|error| error.at(offset))?;

        let mut triple: &[u8] = &[];
        let mut arch: &[u8] = &[];
        let mut strings = Cursor::at(blob, strings_offset, "an OffloadBinary string table");
        for _ in 0..string_count {
            let string = StringEntry::parse(&mut strings, self.version)?;
            let field = if string.has_key(blob, b"triple\0") {
                &mut triple
            } else if string.has_key(blob, b"arch\0") {
                &mut arch
            } else {
                continue;
            };
            *field = string.value(blob)?;
            limits::ID_LENGTH.check(field.len() as u64).map_err(|error| error.at(offset))?;
        }
        Ok(Some(Entry::new(&[triple, b"--", arch].concat(), image)))
    }
}

/// A key and its value, as offsets in the blob.
struct StringEntry {
    key_offset: u64,
    value_offset: u64,
    /// In version 1, only a NUL ends the value.
    value_size: Option<u64>,
}

impl StringEntry {
    fn parse(cursor: &mut Cursor, version: u32) -> Result<Self> {
        let key_offset = cursor.u64()?;
        let value_offset = cursor.u64()?;
        let value_size = if version > 1 { Some(cursor.u64()?) } else { None };
        Ok(Self { key_offset, value_offset, value_size })
    }

    fn has_key(&self, blob: &[u8], key_with_nul: &[u8]) -> bool {
        Cursor::at(blob, self.key_offset, "an OffloadBinary").rest().starts_with(key_with_nul)
    }

    fn value<'a>(&self, blob: &'a [u8]) -> Result<&'a [u8]> {
        let mut value = Cursor::at(blob, self.value_offset, "an OffloadBinary");
        match self.value_size {
            Some(size) => Ok(until_nul(value.bytes(size)?)),
            None => value.c_string(),
        }
    }
}
