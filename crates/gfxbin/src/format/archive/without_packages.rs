//! Without the `packages` feature these formats are still recognised, so that a package is an
//! error, and never a file with no GPU code.

pub(crate) mod tar {
    use crate::base::{Error, Result};
    use crate::format::archive::Entry;

    pub(crate) const BLOCK_SIZE: usize = 512;
    const USTAR_MAGIC_OFFSET: usize = 257;

    pub(crate) fn has_header(data: &[u8]) -> bool {
        data.get(USTAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"))
    }

    pub(crate) fn read_entry(_: impl std::io::Read) -> Result<Option<Entry>> {
        Err(Error::needs_feature("packages", "a tar file"))
    }
}

pub(crate) mod zip {
    use crate::base::{Error, Result};
    use crate::format::archive::Member;

    pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";

    pub(crate) fn may_end_with_directory(_: &[u8]) -> bool {
        false
    }

    pub(crate) fn has_directory_at_end(_: &[u8]) -> bool {
        false
    }

    pub(crate) fn members(_: &[u8]) -> Vec<Result<Member>> {
        vec![Err(Error::needs_feature("packages", "a zip file"))]
    }
}
