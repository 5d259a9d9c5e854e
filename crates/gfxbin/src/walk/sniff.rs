//! Telling what a file is from its contents.

use crate::bundle::{binary, compressed, kpack, offload_binary, text};
use crate::codec::Codec;
use crate::container::{ar, host, rpm, tar, zip};
use crate::{Format, elf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Image(Format),
    /// Binary bundles, compressed bundles or OffloadBinaries, one after another.
    Bundles,
    TextBundle {
        comment: &'static [u8],
    },
    Kpack,
    Host,
    Ar,
    Zip,
    Tar,
    Rpm,
    Cpio,
    Stream(Codec),
}

impl Kind {
    /// Whether this is a package that can be read, but not written again.
    pub fn is_sealed(self) -> bool {
        matches!(self, Self::Tar | Self::Rpm | Self::Cpio | Self::Stream(_))
    }

    pub fn of(data: &[u8]) -> Self {
        let format = Format::of(data);
        // What is left of a magic in a file that was cut very short is still no accident.
        let is_cut_bundle = data.len() >= 4 && binary::MAGIC.starts_with(data);
        // Text can start with these letters too, but no letter is a version.
        let versioned = |magic| data.strip_prefix(magic).is_some_and(|rest| rest.get(1) < Some(&9));
        match data {
            _ if format != Format::Unknown => Self::Image(format),
            _ if data.starts_with(binary::MAGIC) || is_cut_bundle => Self::Bundles,
            _ if versioned(compressed::MAGIC) => Self::Bundles,
            _ if data.starts_with(offload_binary::MAGIC) => Self::Bundles,
            _ if versioned(kpack::MAGIC) => Self::Kpack,
            _ if data.starts_with(elf::MAGIC) || host::is_coff(data) => Self::Host,
            _ if ar::has_magic(data) => Self::Ar,
            _ if data.starts_with(zip::MAGIC) => Self::Zip,
            _ if data.starts_with(rpm::MAGIC) => Self::Rpm,
            _ if rpm::is_cpio(data) => Self::Cpio,
            _ if tar::has_header(data) => Self::Tar,
            _ if let Some(codec) = Codec::sniff(data) => Self::Stream(codec),
            _ if let Some(comment) = text::comment_of(data) => Self::TextBundle { comment },
            _ if zip::has_directory_at_end(data) => Self::Zip,
            _ => Self::Image(Format::Unknown),
        }
    }
}
