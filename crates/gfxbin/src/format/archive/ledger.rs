//! What the files that list a package's contents have in common.

use crate::io::Bytes;

/// What has become of a listed file.
pub(crate) enum FileChange {
    Gone,
    New(Bytes),
}

pub(super) enum LineChange {
    None,
    Gone,
    New(Vec<u8>),
}

/// `text` with each line changed as `change_of` says. It does not see the line's break.
pub(super) fn updated_lines(text: &[u8], change_of: impl Fn(&[u8]) -> LineChange) -> Vec<u8> {
    let mut updated = Vec::with_capacity(text.len());
    for whole in text.split_inclusive(|&byte| byte == b'\n') {
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        match change_of(line) {
            LineChange::None => updated.extend(whole),
            LineChange::Gone => {}
            LineChange::New(new) => updated.extend(new.iter().chain(&whole[line.len()..])),
        }
    }
    updated
}

/// `list` without the lines whose path, as `path_in` finds it, has gone.
pub(crate) fn without_gone_paths<'c>(
    list: &[u8],
    path_in: fn(&str) -> &str,
    change_of: impl Fn(&str) -> Option<&'c FileChange>,
) -> Vec<u8> {
    updated_lines(list, |line| match change_of(path_in(&String::from_utf8_lossy(line))) {
        Some(FileChange::Gone) => LineChange::Gone,
        _ => LineChange::None,
    })
}
