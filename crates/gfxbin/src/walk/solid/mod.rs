//! Solid archives: tar and cpio, plain or compressed as a whole. They are read from front to back,
//! and never inflated all at once.
//!
//! [`entries`] is one pass over an archive, and [`stream`] the walk's. [`sift`] passes over a large
//! member with no GPU code, and [`catalog`] finds a member's siblings.

mod catalog;
mod entries;
mod sift;
mod stream;

use std::io::Read;
use std::sync::Arc;

pub(crate) use catalog::Catalog;
pub(crate) use entries::Entries;
#[cfg(feature = "edit")]
pub(crate) use sift::Sieve;

use super::node::{Discovery, Node};
use super::sniff::FileFormat;
use crate::base::parallel::Meter;
use crate::base::{Error, Location, Result, Step, limits};
use crate::format::archive::{Entry, tar};
use crate::io::Bytes;
use crate::io::codec::Codec;

/// An archive that can be read any number of times. Clones are cheap.
#[derive(Clone)]
pub(crate) struct Solid {
    /// The bytes as they are stored.
    pub file: Node,
    pub codec: Option<Codec>,
    /// [`FileFormat::Tar`] or [`FileFormat::Cpio`].
    pub format: FileFormat,
    /// What its decoder may use.
    pub threads: usize,
    /// For a layer of a container image.
    pub overlay: Option<Overlay>,
}

/// What an image's merged file system shows of one layer.
#[derive(Clone)]
pub(crate) struct Overlay {
    /// What the layer's files are called members of.
    pub image: Location,
    /// The real path of each entry that is not hidden.
    pub paths: Arc<[Option<Arc<str>>]>,
}

/// The entries of an archive, up to any damage.
pub(crate) struct Listing {
    pub entries: Vec<Entry>,
    pub failure: Option<Error>,
}

impl Listing {
    pub fn whole(self) -> Result<Vec<Entry>> {
        self.failure.map_or(Ok(self.entries), Err)
    }
}

impl Solid {
    /// `None` if `file` is no such archive.
    pub fn of(file: &Node, format: FileFormat, threads: usize) -> Option<Self> {
        let (codec, format) = match format {
            FileFormat::Compressed(codec) => {
                (Some(codec), FileFormat::of(&first_block(file, codec)))
            }
            _ => (None, format),
        };
        let is_solid = matches!(format, FileFormat::Tar | FileFormat::Cpio);
        is_solid.then(|| Self { file: file.clone(), codec, format, threads, overlay: None })
    }

    /// The first pass, which is charged to the allowance of the outermost file.
    pub fn entries(&self, meter: Meter) -> Result<Entries> {
        Entries::new(self, self.file.allowance.clone(), meter)
    }

    /// Any other pass. It has an allowance of its own.
    pub fn entries_again(&self, meter: Meter) -> Result<Entries> {
        Entries::new(self, Arc::new(self.file.allowance.renewed()), meter)
    }

    pub fn list(&self, meter: Meter) -> Listing {
        let mut entries = Vec::new();
        let failure = self.list_into(&mut entries, meter).err();
        Listing { entries, failure }
    }

    fn list_into(&self, listed: &mut Vec<Entry>, meter: Meter) -> Result<()> {
        let mut entries = self.entries_again(meter)?;
        while let Some(entry) = entries.next_entry()? {
            listed.push(entry);
        }
        entries.finish()
    }

    /// The name of the entry at `index`; `None` if a higher layer hides it.
    pub fn name_of(&self, index: usize, entry: &Entry) -> Option<Arc<str>> {
        match &self.overlay {
            Some(overlay) => overlay.paths.get(index)?.clone(),
            None => Some(entry.name()),
        }
    }

    /// The archive once it is inflated, without its bytes.
    pub fn unpacked(&self) -> Node {
        match self.codec {
            Some(_) => Node { depth: self.file.depth + 1, ..self.file.inflated(Bytes::empty()) },
            None => self.file.clone(),
        }
    }

    pub fn location_of(&self, entry: &Entry, name: Arc<str>) -> Location {
        let mut location = self.unpacked().location.part(entry.contents);
        if let Some(overlay) = &self.overlay {
            location = location.shown_as(&overlay.image);
        }
        location.then(Step::Member(name))
    }

    /// The member at `location`, with these contents and no siblings.
    pub fn member(&self, location: Location, contents: Bytes) -> Node {
        let member = self.unpacked().leading_to(contents, location);
        Node { discovery: Discovery::InPackage, siblings: None, ..member }
    }

    fn check_depth(&self) -> Result<()> {
        let unpacked = self.unpacked();
        limits::NESTING.check(unpacked.depth).map_err(|error| unpacked.locate(error.at(0)))
    }
}

/// The start of what `file` inflates to. Damage is left for whoever reads it all.
fn first_block(file: &Node, codec: Codec) -> Vec<u8> {
    let mut block = Vec::new();
    if let Ok(decoder) = codec.reader(&file.data[..]) {
        let _ = decoder.take(tar::BLOCK_SIZE as u64).read_to_end(&mut block);
    }
    block
}
