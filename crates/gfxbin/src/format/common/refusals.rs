//! Why the bundles of a host file cannot be resized.

use crate::base::{Error, Result};

pub fn stray_reference(offset: u64) -> Error {
    Error::unsupported(offset, "something other than a wrapper refers to the bundles")
}

pub fn stray_symbol(offset: u64) -> Error {
    Error::unsupported(offset, "a symbol names a place inside a bundle")
}

pub fn overlapping_section(offset: u64) -> Error {
    Error::malformed(offset, "another section overlaps the bundles")
}

pub fn signed(offset: u64) -> Error {
    Error::unsupported(
        offset,
        "the file is signed, and would no longer be; change it before signing",
    )
}

/// Refuses a file with more than zeros after `end`: what finds that data would lose it.
pub fn check_nothing_follows(data: &[u8], end: u64) -> Result<()> {
    let rest = data.get(end as usize..).unwrap_or_default();
    if rest.iter().all(|&byte| byte == 0) {
        return Ok(());
    }
    let cause = format_args!(
        "{} bytes are appended to the file; they may be a signature or an archive, which would break",
        rest.len()
    );
    Err(Error::unsupported(end, cause))
}
