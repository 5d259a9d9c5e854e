//! New and changed headers of a tar file.

use std::io;

use tar::{Builder, EntryType, Header};

use super::BLOCK_SIZE;
use crate::base::{Error, Result, platform};

/// The size of the two empty blocks that end an archive.
pub(crate) const END_SIZE: u64 = 2 * BLOCK_SIZE as u64;

/// The ends of the keys of PAX records that speak of the old contents.
const STALE_RECORDS: [&[u8]; 2] = [b".xattr.security.ima", b".xattr.security.evm"];

/// The zeros that follow `size` bytes of contents.
pub(crate) fn padding(size: u64) -> Vec<u8> {
    vec![0; (size.next_multiple_of(BLOCK_SIZE as u64) - size) as usize]
}

/// The `headers` of a regular file, for new contents of `size` bytes. All else keeps its bytes:
/// the name, the mode, the owner, the times and the extended attributes.
pub(crate) fn resized(headers: &[u8], size: u64) -> Result<Vec<u8>> {
    let damaged = || Error::malformed(0, "the member's extended header is damaged");
    let (mut extensions, own) = headers.split_last_chunk::<BLOCK_SIZE>().ok_or_else(damaged)?;
    let mut out = Vec::with_capacity(headers.len());
    while let Some((block, rest)) = extensions.split_first_chunk::<BLOCK_SIZE>() {
        let header = Header::from_byte_slice(block);
        let len = header.entry_size()? as usize;
        let (padded, rest) =
            rest.split_at_checked(len.next_multiple_of(BLOCK_SIZE)).ok_or_else(damaged)?;
        extensions = rest;

        let mut contents = padded[..len].to_vec();
        if header.entry_type().is_pax_local_extensions() {
            contents = lasting_records(&contents).ok_or_else(damaged)?;
        }
        if !contents.is_empty() {
            out.extend(with_size(block, contents.len() as u64));
            out.extend(&contents);
            out.extend(padding(contents.len() as u64));
        }
    }
    out.extend(with_size(own, size));
    Ok(out)
}

fn with_size(block: &[u8; BLOCK_SIZE], size: u64) -> [u8; BLOCK_SIZE] {
    let mut header = Header::from_byte_slice(block).clone();
    header.set_size(size);
    header.set_cksum();
    *header.as_bytes()
}

/// The PAX records that stay true. Each is `LENGTH KEY=VALUE\n`, where the value may be any bytes.
fn lasting_records(mut records: &[u8]) -> Option<Vec<u8>> {
    let mut lasting = Vec::new();
    while !records.is_empty() {
        let space = memchr::memchr(b' ', records)?;
        let length = str::from_utf8(&records[..space]).ok()?.parse().ok()?;
        let (record, rest) = records.split_at_checked(length)?;
        let key = record.get(space + 1..)?.split(|&byte| byte == b'=').next()?;
        if key != b"size" && !STALE_RECORDS.iter().any(|end| key.ends_with(end)) {
            lasting.extend(record);
        }
        records = rest;
    }
    Some(lasting)
}

/// The headers of a new file of `size` bytes, which belongs to root and has no time.
pub(crate) fn file_headers(path: &[u8], size: u64) -> Result<Vec<u8>> {
    let mut header = new_header(EntryType::Regular, 0o644);
    header.set_size(size);
    let mut builder = Builder::new(Vec::new());
    builder.append_data(&mut header, relative(path), io::empty()).map_err(unfit_name)?;
    Ok(builder.get_ref().clone())
}

/// The headers of a new symbolic link.
pub(crate) fn link_headers(path: &[u8], target: &str) -> Result<Vec<u8>> {
    let mut header = new_header(EntryType::Symlink, 0o777);
    let mut builder = Builder::new(Vec::new());
    builder.append_link(&mut header, relative(path), target).map_err(unfit_name)?;
    Ok(builder.get_ref().clone())
}

fn new_header(kind: EntryType, mode: u32) -> Header {
    let mut header = Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header.set_size(0);
    header
}

fn relative(path: &[u8]) -> std::path::PathBuf {
    let slashes = path.iter().take_while(|&&byte| byte == b'/').count();
    platform::path_from_bytes(path[slashes..].to_vec())
}

fn unfit_name(error: io::Error) -> Error {
    Error::from_source(crate::base::ErrorKind::Unsupported, error)
}
