//! The entries of a zip file that are no regular files.

use std::io::Read;
use std::path::PathBuf;

use rawzip::ZipArchive;

use super::storage;
use crate::base::Result;
use crate::format::archive::{Member, Storage, malformed};

/// Linux's `PATH_MAX`.
const LONGEST_TARGET: u64 = 4096;

pub(crate) struct FolderOrLink {
    pub member: Member,
    /// Where it leads, if it is a symbolic link.
    pub target: Option<PathBuf>,
}

/// All that [`members`](super::members) leaves out.
pub(crate) fn folders_and_links(data: &[u8]) -> Result<Vec<FolderOrLink>> {
    let archive = ZipArchive::from_slice(data).map_err(|error| malformed(0, error))?;
    let mut found = Vec::new();
    for record in archive.entries() {
        let record = record.map_err(|error| malformed(archive.directory_offset(), error))?;
        if record.is_dir() || record.mode().is_symlink() {
            let member = Member::new(record.file_path().as_bytes(), storage(&archive, &record)?);
            let target = if record.is_dir() { None } else { Some(link_target(data, &member)?) };
            found.push(FolderOrLink { member, target });
        }
    }
    Ok(found)
}

/// A link's contents are its target.
fn link_target(data: &[u8], link: &Member) -> Result<PathBuf> {
    let mut target = Vec::new();
    match link.storage {
        Storage::Plain { span, .. } => {
            target.extend(span.of(data, "a link")?.iter().take(LONGEST_TARGET as usize));
        }
        Storage::Compressed { span, codec, .. } => {
            let stream = codec.reader(span.of(data, "a link")?);
            stream
                .and_then(|stream| stream.take(LONGEST_TARGET).read_to_end(&mut target))
                .map_err(|error| malformed(span.offset, error))?;
        }
        _ => {}
    }
    Ok(String::from_utf8_lossy(&target).into_owned().into())
}
