//! `ar` archives: GNU, BSD, COFF and thin. A `.deb` is one too.

use object::read::archive::ArchiveFile;

use super::{Member, Storage};
use crate::{Error, Result, Span, platform};

pub(crate) fn has_magic(data: &[u8]) -> bool {
    data.starts_with(&object::archive::MAGIC) || data.starts_with(&object::archive::THIN_MAGIC)
}

/// The members, up to the first damaged header.
pub(crate) fn members(data: &[u8]) -> Vec<Result<Member>> {
    let mut offset = object::archive::MAGIC.len() as u64;
    let archive = match ArchiveFile::parse(data) {
        Ok(archive) => archive,
        Err(error) => return vec![Err(Error::malformed(offset, error))],
    };
    let members = archive.members().map(|member| {
        let member = member.map_err(|error| Error::malformed(offset, error))?;
        if member.is_thin() {
            let path = platform::path_from_bytes(member.name().to_vec());
            return Ok(Member::new(member.name(), Storage::External(path)));
        }
        let (start, size) = member.file_range();
        let span = Span::new(start, size);
        offset = span.end();
        Ok(Member::new(member.name(), Storage::Plain { span, crc: None }))
    });
    members.collect()
}
