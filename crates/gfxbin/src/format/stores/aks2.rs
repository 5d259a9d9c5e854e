//! AOTriton's `.aks2`: a header, then one xz stream of a directory and the code objects.

use std::io::Read;
use std::sync::Arc;

use crate::base::{Error, ErrorKind, Result, Span, limits};
use crate::io::codec::Codec;
use crate::io::cursor::Cursor;
use crate::io::{Bytes, Rope};

pub(crate) const MAGIC: &[u8] = b"AKS2";
const HEADER_SIZE: u64 = 16;
const COUNT_OFFSET: u64 = 8;
const DIRECTORY_SIZE_OFFSET: u64 = 12;

/// Whether AOTriton gives this name to an archive. macOS keeps a file's attributes in `._NAME`.
pub(crate) fn is_archive_name(file_name: &str) -> bool {
    file_name.ends_with(".aks2") && !file_name.starts_with("._")
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Aks2Header {
    /// Of the directory and the code objects together.
    pub inflated_size: u64,
    count: u64,
    pub directory_size: u64,
}

/// One variant of the archive's kernel.
#[derive(Clone, Debug)]
pub(crate) struct Aks2Entry {
    pub name: Arc<str>,
    pub launch: StoredLaunch,
    /// In the inflated data. It is empty for a variant that did not compile.
    pub span: Span,
}

/// How AOTriton launches a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StoredLaunch {
    pub lds: u32,
    pub workgroup_size: u32,
}

impl Aks2Header {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::at(file, MAGIC.len() as u64, "the AKS2 header");
        let header = Self {
            inflated_size: cursor.u32()?.into(),
            count: cursor.u32()?.into(),
            directory_size: cursor.u32()?.into(),
        };
        limits::STORE_ENTRIES.check(header.count).map_err(|error| error.at(COUNT_OFFSET))?;
        let directory_size = limits::STORE_DIRECTORY.check(header.directory_size);
        directory_size.map_err(|error| error.at(DIRECTORY_SIZE_OFFSET))?;
        if header.directory_size > header.inflated_size {
            let cause = "the directory is larger than all that the archive inflates to";
            return Err(Error::malformed(DIRECTORY_SIZE_OFFSET, cause));
        }
        Ok(header)
    }

    /// Inflates the directory, and nothing after it.
    pub fn inflate_directory(self, file: &[u8]) -> Result<Vec<u8>> {
        let mut directory = Vec::new();
        let stream = Codec::Xz.reader(xz_stream(file));
        stream
            .and_then(|stream| stream.take(self.directory_size).read_to_end(&mut directory))
            .map_err(|error| Codec::Xz.error(error).shifted(HEADER_SIZE))?;
        Ok(directory)
    }

    /// Inflates everything, and so checks the stream's checksum.
    pub fn inflate(self, file: &[u8]) -> Result<Bytes> {
        let inflated = Codec::Xz.inflate(xz_stream(file), self.inflated_size);
        let inflated = inflated.map_err(|error| error.shifted(HEADER_SIZE))?;
        if (inflated.len() as u64) < self.inflated_size {
            let cause = "the archive inflates to less than its header says";
            return Err(Error::truncated(HEADER_SIZE, cause));
        }
        Ok(inflated)
    }

    /// The entries of the directory with which `inflated` starts. Offsets are into `inflated`.
    pub fn entries(self, inflated: &[u8]) -> Result<Vec<Aks2Entry>> {
        let directory = Span::new(0, self.directory_size).of(inflated, "the directory")?;
        let mut cursor = Cursor::new(directory, "an entry of the directory");
        let entries: Vec<_> =
            (0..self.count).map(|_| self.entry(&mut cursor)).collect::<Result<_>>()?;
        if !cursor.rest().is_empty() {
            let cause = format_args!("the directory goes on after its {} entries", self.count);
            return Err(Error::malformed(cursor.position(), cause));
        }
        // Shared bytes would be read, and written, once for each entry.
        if entries.iter().map(|entry| entry.span.size).sum::<u64>() > self.inflated_size {
            return Err(Error::unsupported(0, "the archive's entries overlap"));
        }
        Ok(entries)
    }

    fn entry(self, cursor: &mut Cursor) -> Result<Aks2Entry> {
        let start = cursor.position();
        let launch = StoredLaunch { lds: cursor.u32()?, workgroup_size: cursor.u32()? };
        let span = Span::new(cursor.u32()?.into(), cursor.u32()?.into());
        let span = span.shifted(self.directory_size);
        let name_size = cursor.u32()?.into();
        limits::VARIANT_NAME.check(name_size).map_err(|error| error.at(start))?;
        let name = cursor.bytes(name_size)?.strip_suffix(b"\0");
        let Some(name) = name.and_then(|name| str::from_utf8(name).ok()) else {
            return Err(Error::malformed(start, "an entry's name is not UTF-8 that ends in a NUL"));
        };
        if span.end() > self.inflated_size {
            let cause = format_args!("entry {name} runs past the end of the archive");
            return Err(Error::malformed(start, cause));
        }
        Ok(Aks2Entry { name: name.into(), launch, span })
    }
}

/// A variant for [`write()`].
pub(crate) struct NewEntry<'a> {
    pub name: &'a str,
    pub launch: StoredLaunch,
    pub code: Rope,
}

#[cfg(feature = "edit")]
pub(crate) fn write(entries: Vec<NewEntry>) -> Result<Rope> {
    let count = entries.len() as u64;
    let mut directory = Vec::new();
    let mut images = Rope::default();
    for NewEntry { name, launch, code } in entries {
        let StoredLaunch { lds, workgroup_size } = launch;
        let name_size = name.len() as u64 + 1;
        put_fields(&mut directory, [lds.into(), workgroup_size.into()])?;
        put_fields(&mut directory, [images.len(), code.len(), name_size])?;
        directory.extend(name.bytes().chain([0]));
        images.append(code);
    }
    let directory_size = directory.len() as u64;
    let mut contents = Rope::from(directory);
    contents.append(images);

    let mut header = MAGIC.to_vec();
    put_fields(&mut header, [contents.len(), count, directory_size])?;
    let mut archive = Rope::from(header);
    archive.push(Codec::Xz.compress(&contents)?);
    Ok(archive)
}

fn put_fields(out: &mut Vec<u8>, fields: impl IntoIterator<Item = u64>) -> Result<()> {
    for field in fields {
        let field = u32::try_from(field)
            .map_err(|_| Error::new(ErrorKind::Limit, "an AOTriton archive holds under 4 GiB"))?;
        out.extend(field.to_le_bytes());
    }
    Ok(())
}

fn xz_stream(file: &[u8]) -> &[u8] {
    file.get(HEADER_SIZE as usize..).unwrap_or_default()
}
