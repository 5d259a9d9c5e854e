//! Zip files: wheels and `.conda` packages among them.

#[cfg(feature = "edit")]
mod end;
mod header;
#[cfg(feature = "edit")]
mod others;
#[cfg(feature = "edit")]
mod replace;

use std::fmt;

use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};
#[cfg(feature = "edit")]
pub(crate) use {
    others::folders_and_links,
    replace::{Checksums, Edits, Encoding, Replacement},
};

use super::{Member, Storage, malformed};
use crate::base::{Error, ErrorKind, Result, Span};
use crate::io::codec::Codec;

pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";
/// The end of central directory record (EOCD).
const EOCD_MAGIC: &[u8] = b"PK\x05\x06";
/// With no comment.
const EOCD_SIZE: usize = 22;

/// Whether `data` ends as a zip file does. Python's zip apps start with a `#!` line instead.
pub(crate) fn has_directory_at_end(data: &[u8]) -> bool {
    may_end_with_directory(data)
        && ZipArchive::from_slice(data).is_ok_and(|archive| archive.entries_hint() > 0)
}

/// What the last bytes of a file can tell of that.
pub(crate) fn may_end_with_directory(end: &[u8]) -> bool {
    end.last_chunk::<EOCD_SIZE>().is_some_and(|record| record.starts_with(EOCD_MAGIC))
}

/// The regular files, in the order of the central directory.
pub(crate) fn members(data: &[u8]) -> Vec<Result<Member>> {
    let archive = match ZipArchive::from_slice(data) {
        Ok(archive) => archive,
        Err(error) => {
            let cause = format!("the zip file's directory cannot be read ({error})");
            return vec![Err(Error::truncated(data.len() as u64, cause).caused_by(error))];
        }
    };
    let mut members = Vec::new();
    let mut stored_size = 0;
    for record in archive.entries() {
        let record = match record {
            Ok(record) if record.is_dir() || record.mode().is_symlink() => continue,
            Ok(record) => record,
            Err(error) => {
                members.push(Err(malformed(archive.directory_offset(), error)));
                break;
            }
        };
        let storage = storage(&archive, &record);
        if let Ok(Storage::Plain { span, .. } | Storage::Compressed { span, .. }) = storage {
            stored_size += span.size;
        }
        // Members that share their bytes would multiply the work at each level of nesting.
        if stored_size > data.len() as u64 {
            let cause = "it overlaps other members";
            members.push(Err(member_error(&record, ErrorKind::Malformed, cause)));
            break;
        }
        members.push(storage.map(|storage| Member::new(record.file_path().as_bytes(), storage)));
    }
    members
}

fn storage(archive: &ZipSliceArchive<&[u8]>, record: &ZipFileHeaderRecord) -> Result<Storage> {
    let entry = archive
        .get_entry(record.wayfinder())
        .map_err(|error| member_error(record, ErrorKind::Malformed, &error).caused_by(error))?;
    if record.flags().is_encrypted() {
        return Err(member_error(record, ErrorKind::Unsupported, "it is encrypted"));
    }
    let (start, end) = entry.compressed_data_range();
    let span = Span::between(start, end);
    let crc = record.crc32();
    let codec = match record.compression_method() {
        CompressionMethod::STORE => return Ok(Storage::Plain { span, crc: Some(crc) }),
        CompressionMethod::DEFLATE => Codec::Deflate,
        CompressionMethod::BZIP2 => Codec::Bzip2,
        CompressionMethod::XZ => Codec::Xz,
        CompressionMethod::ZSTD | CompressionMethod::ZSTD_DEPRECATED => Codec::Zstd,
        other => {
            let cause = format_args!("compression method {other} is not supported");
            return Err(member_error(record, ErrorKind::Unsupported, cause));
        }
    };
    Ok(Storage::Compressed { span, codec, size: record.uncompressed_size_hint(), crc })
}

fn member_error(record: &ZipFileHeaderRecord, kind: ErrorKind, cause: impl fmt::Display) -> Error {
    let name = record.file_path().as_bytes().escape_ascii();
    Error::new(kind, format_args!("member {name}: {cause}")).at(record.local_header_offset())
}
