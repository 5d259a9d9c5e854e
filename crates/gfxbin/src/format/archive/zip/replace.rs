//! Replacing and removing some members of a zip file. The others, and every name, time, mode and extra field,
//! keep their bytes.

use std::collections::{HashMap, HashSet};

use flate2::write::DeflateEncoder;
use rawzip::{ZipArchive, ZipSliceArchive};

use super::end::{self, Directory};
use super::header::{CENTRAL, LOCAL, MemberHeader};
use crate::base::{Error, ErrorKind, Result, Span};
use crate::format::archive::wheel::Digest;
use crate::format::archive::{Member, Storage, malformed};
use crate::io::codec::Codec;
use crate::io::patch::{Patch, Shifts};
use crate::io::{Bytes, Rope, spool};

/// Where and how a member is stored. What replaces it is stored the same way.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    span: Span,
    is_deflated: bool,
}

impl Encoding {
    pub fn of(member: &Member) -> Result<Self> {
        match member.storage {
            Storage::Plain { span, .. } => Ok(Self { span, is_deflated: false }),
            Storage::Compressed { span, codec: Codec::Deflate, .. } => {
                Ok(Self { span, is_deflated: true })
            }
            _ => {
                let cause = format_args!("member {} is neither stored nor deflated", member.name);
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
        }
    }

    /// The bytes that the file would hold for `data`.
    pub fn encode(self, data: &Bytes) -> Result<Bytes> {
        if !self.is_deflated {
            return Ok(data.clone());
        }
        spool::collect(|out| {
            let mut encoder = DeflateEncoder::new(out, flate2::Compression::default());
            data.write_to(&mut encoder)?;
            encoder.try_finish()
        })
    }
}

/// What the headers and a wheel's `RECORD` say about a member's contents.
pub(crate) struct Checksums {
    crc32: u32,
    digest: Digest,
}

impl Checksums {
    pub fn of(data: &Bytes) -> Self {
        let mut crc = flate2::Crc::new();
        let digest = Digest::of(data, |piece| crc.update(piece));
        Self { crc32: crc.sum(), digest }
    }
}

/// New contents for a member.
pub(crate) struct Replacement {
    /// Where the old contents are stored.
    old: Span,
    encoded: Bytes,
    crc32: u32,
    pub digest: Digest,
}

impl Replacement {
    /// `encoded` and `checksums` are of the same data. Each takes a pass over it, so the caller may
    /// want to make them at the same time.
    pub fn from_parts(encoding: Encoding, encoded: Bytes, checksums: Checksums) -> Self {
        Self { old: encoding.span, encoded, crc32: checksums.crc32, digest: checksums.digest }
    }

    fn describe_in(&self, header: &mut MemberHeader) -> Result<()> {
        header.set_contents(self.crc32, self.digest.size, self.encoded.len() as u64)
    }
}

/// Changes to the members of one zip file. A member is known by where its contents start.
#[derive(Default)]
pub(crate) struct Edits {
    replaced: HashMap<u64, Replacement>,
    removed: HashSet<u64>,
}

impl Edits {
    pub fn replace(&mut self, replacement: Replacement) {
        self.replaced.insert(replacement.old.offset, replacement);
    }

    pub fn remove(&mut self, member: &Member) {
        if let Storage::Plain { span, .. } | Storage::Compressed { span, .. } = member.storage {
            self.removed.insert(span.offset);
        }
    }

    /// What the zip file `data` becomes.
    pub fn apply(&self, data: &Bytes) -> Result<Rope> {
        let archive = ZipArchive::from_slice(&**data).map_err(|error| malformed(0, error))?;
        let members = headers_in_file_order(&archive)?;
        let mut patch = Patch::new(data);
        let mut shifts = Shifts::default();
        let mut directory = Directory::default();
        for (index, offsets) in members.iter().enumerate() {
            let mut local = MemberHeader::read(data, offsets.local, &LOCAL)?;
            let mut central = MemberHeader::read(data, offsets.central, &CENTRAL)?;
            // Up to the next member, so that an old data descriptor goes too.
            let end = members.get(index + 1).map_or(archive.directory_offset(), |next| next.local);
            let old = Span::between(offsets.local, end);

            if self.removed.contains(&local.span.end()) {
                shifts.resize(old, 0);
                patch.replace(old, Rope::default());
                patch.replace(central.span, Rope::default());
                continue;
            }
            central.set_local_header_offset(shifts.moved(offsets.local))?;
            if let Some(replacement) = self.replaced.get(&local.span.end()) {
                if replacement.old.end() > end {
                    return Err(Error::malformed(offsets.local, "two members overlap"));
                }
                replacement.describe_in(&mut local)?;
                replacement.describe_in(&mut central)?;
                let mut new = Rope::from(local.bytes);
                new.push(replacement.encoded.clone());
                shifts.resize(old, new.len());
                patch.replace(old, new);
            }
            directory.entries += 1;
            directory.size += central.span.size;
            patch.replace(central.span, central.bytes);
        }
        directory.offset = shifts.moved(archive.directory_offset());
        end::update(data, &archive, &directory, &mut patch)?;
        patch.finish()
    }
}

/// Where a member's two headers are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HeaderOffsets {
    local: u64,
    central: u64,
}

fn headers_in_file_order(archive: &ZipSliceArchive<&[u8]>) -> Result<Vec<HeaderOffsets>> {
    let mut members = Vec::new();
    for record in archive.entries() {
        let record = record.map_err(|error| malformed(0, error))?;
        members.push(HeaderOffsets {
            local: record.local_header_offset(),
            central: record.central_directory_offset(),
        });
    }
    members.sort_unstable();
    Ok(members)
}
