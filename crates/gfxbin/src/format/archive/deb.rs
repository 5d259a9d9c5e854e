//! Debian packages: the files that describe their contents, and the `ar` archive around them.

use md5::{Digest as _, Md5};

use super::ledger::{FileChange, LineChange, updated_lines};
use crate::base::number::hex;
use crate::base::{Error, Result, Span};
use crate::io::{Bytes, Rope};

const START: &[u8] = b"!<arch>\ndebian-binary";
const INSTALLED_SIZE: &[u8] = b"Installed-Size:";
const MD5_DIGITS: usize = 32;
/// The size is the last field of an `ar` header, before the two bytes that end it.
const SIZE_FIELD_WIDTH: usize = 10;
const HEADER_END: &str = "`\n";

pub(crate) fn is_package(data: &[u8]) -> bool {
    data.starts_with(START)
}

/// Whether a member of this name is what debsigs or dpkg-sig add.
pub(crate) fn is_signature(name: &str) -> bool {
    name.starts_with("_gpg")
}

/// What one name adds to `Installed-Size`, in KiB: `size` is that of a regular file.
pub(crate) fn installed_size(size: Option<u64>) -> u64 {
    size.map_or(1, |size| size.div_ceil(1024))
}

/// `control` with `growth` added to its `Installed-Size`.
pub(crate) fn updated_control(control: &[u8], growth: i64) -> Vec<u8> {
    updated_lines(control, |line| {
        let new_size = line.split_at_checked(INSTALLED_SIZE.len()).and_then(|(field, value)| {
            let size: u64 = str::from_utf8(value).ok()?.trim().parse().ok()?;
            field.eq_ignore_ascii_case(INSTALLED_SIZE).then(|| size.saturating_add_signed(growth))
        });
        new_size.map_or(LineChange::None, |size| {
            LineChange::New(format!("Installed-Size: {size}").into())
        })
    })
}

/// `md5sums`, whose lines are a hash, two characters and a path.
pub(crate) fn updated_md5sums<'c>(
    md5sums: &[u8],
    change_of: impl Fn(&str) -> Option<&'c FileChange>,
) -> Vec<u8> {
    updated_lines(md5sums, |line| {
        let path = line.get(MD5_DIGITS + 2..).unwrap_or_default();
        match change_of(&String::from_utf8_lossy(path)) {
            None => LineChange::None,
            Some(FileChange::Gone) => LineChange::Gone,
            Some(FileChange::New(contents)) => {
                let hash = hex(&Md5::digest(contents)).to_string();
                LineChange::New([hash.as_bytes(), &line[MD5_DIGITS..]].concat())
            }
        }
    })
}

/// The `package` with new contents for the members at some spans, which are in order. All else in
/// their headers keeps its bytes.
pub(crate) fn with_members(package: &Bytes, members: &[(Span, Rope)]) -> Result<Rope> {
    let mut new = Rope::default();
    let mut copied_to = 0;
    for (span, contents) in members {
        let header_end = format!("{:<SIZE_FIELD_WIDTH$}{HEADER_END}", contents.len());
        if header_end.len() > SIZE_FIELD_WIDTH + HEADER_END.len() {
            return Err(Error::unsupported(
                span.offset,
                "the member would be too large for a .deb",
            ));
        }
        let size_field = span.offset.saturating_sub(header_end.len() as u64);
        new.push(package.slice(Span::between(copied_to, size_field), "the package")?);
        new.push(header_end.into_bytes());
        new.append(contents.clone());
        if contents.len() % 2 == 1 {
            new.push(b"\n".to_vec());
        }
        copied_to = span.end().next_multiple_of(2).min(package.len() as u64);
    }
    new.push(package.slice(Span::between(copied_to, package.len() as u64), "the package")?);
    Ok(new)
}
