//! Formats that hold other files. Each module lists the direct children, and goes no deeper.

pub(crate) mod ar;
mod bitcode;
#[cfg(feature = "edit")]
pub(crate) mod conda;
#[cfg(feature = "edit")]
pub(crate) mod deb;
mod entry;
mod exports;
#[cfg(feature = "edit")]
pub(crate) mod ledger;
pub(crate) mod rpm;
#[cfg(feature = "packages")]
pub(crate) mod tar;
#[cfg(feature = "edit")]
pub(crate) mod wheel;
#[cfg(not(feature = "packages"))]
mod without_packages;
#[cfg(feature = "packages")]
pub(crate) mod zip;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use entry::{Entry, EntryKind};
#[cfg(not(feature = "packages"))]
pub(crate) use without_packages::{tar, zip};

use crate::base::{Error, Span};
use crate::io::codec::Codec;

/// A file in an archive.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: Arc<str>,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// These bytes of the archive, with a CRC-32 if the format keeps one.
    Plain { span: Span, crc: Option<u32> },
    /// These bytes of the archive, once inflated.
    Compressed { span: Span, codec: Codec, size: u64, crc: u32 },
    /// Another file, named from the archive's directory.
    External(PathBuf),
}

impl Member {
    fn new(name: &[u8], storage: Storage) -> Self {
        Self { name: String::from_utf8_lossy(name).into(), storage }
    }

    /// A member that is stored as it is, with no checksum.
    fn plain(name: &[u8], span: Span) -> Self {
        Self::new(name, Storage::Plain { span, crc: None })
    }
}

/// A parser's complaint about the header at `offset`.
fn malformed(offset: u64, error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::malformed(offset, &error).caused_by(error)
}
