//! Telling what a file is from its contents.

use crate::format::archive::{ar, rpm, tar, zip};
use crate::format::bundle::{binary, compressed, kpack, offload_binary, text};
use crate::format::stores::{aks2, sqlite};
use crate::format::{Format, elf, host};
use crate::io::codec::Codec;

/// What a file is, and so how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileFormat {
    /// An image on its own or, with [`Format::Unknown`], data of no known kind.
    Image(Format),
    /// Binary bundles, compressed bundles or OffloadBinaries, one after another.
    Bundles,
    TextBundle {
        comment: &'static [u8],
    },
    Kpack,
    /// An ELF, COFF or PE file for any machine but an AMD GPU.
    Host,
    Ar,
    Zip,
    Tar,
    Rpm,
    Cpio,
    /// A gzip, zstd, xz or bzip2 file.
    Compressed(Codec),
    /// An AOTriton archive.
    Aks2,
    /// Any database. Its pages cut what it stores into pieces, so a search would find only damage.
    Sqlite,
    /// Loose pages of a database, which are read along with it.
    SqliteJournal,
}

impl FileFormat {
    pub fn of(data: &[u8]) -> Self {
        let format = Format::of(data);
        match data {
            _ if format != Format::Unknown => Self::Image(format),
            _ if starts_bundle(data) => Self::Bundles,
            _ if starts_header(data, kpack::MAGIC) => Self::Kpack,
            _ if data.starts_with(elf::MAGIC) || host::is_coff(data) => Self::Host,
            _ if ar::has_magic(data) => Self::Ar,
            _ if data.starts_with(zip::MAGIC) => Self::Zip,
            _ if data.starts_with(rpm::MAGIC) => Self::Rpm,
            _ if rpm::is_cpio(data) => Self::Cpio,
            _ if starts_header(data, aks2::MAGIC) => Self::Aks2,
            _ if sqlite::is_database(data) => Self::Sqlite,
            _ if sqlite::is_journal(data) => Self::SqliteJournal,
            _ if tar::has_header(data) => Self::Tar,
            _ if let Some(codec) = Codec::sniff(data) => Self::Compressed(codec),
            _ if let Some(comment) = text::comment_of(data) => Self::TextBundle { comment },
            _ if zip::has_directory_at_end(data) => Self::Zip,
            _ => Self::Image(Format::Unknown),
        }
    }

    /// Whether it has members.
    pub fn is_archive(self) -> bool {
        matches!(self, Self::Ar | Self::Zip | Self::Tar | Self::Rpm | Self::Cpio)
    }

    /// Whether this can be read only from front to back: a tar, RPM, cpio or compressed file.
    pub fn is_solid(self) -> bool {
        matches!(self, Self::Tar | Self::Rpm | Self::Cpio | Self::Compressed(_))
    }
}

/// Whether `data` starts with a binary bundle, a compressed one or an OffloadBinary, whole or not.
pub(super) fn starts_bundle(data: &[u8]) -> bool {
    // What is left of a magic in a file that was cut very short is still no accident.
    const SHORTEST_TELLING_MAGIC: usize = 4;
    let is_cut = data.len() >= SHORTEST_TELLING_MAGIC && binary::MAGIC.starts_with(data);
    is_cut
        || starts_header(data, binary::MAGIC)
        || starts_header(data, compressed::MAGIC)
        || data.starts_with(offload_binary::MAGIC)
}

/// Whether `data` starts with `magic` and goes on with numbers, where a text would go on with text.
fn starts_header(data: &[u8], magic: &[u8]) -> bool {
    const FIELDS_SIZE: usize = 32;
    let Some(rest) = data.strip_prefix(magic) else { return false };
    let mut fields = rest.iter().take(FIELDS_SIZE);
    rest.is_empty() || fields.any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}
