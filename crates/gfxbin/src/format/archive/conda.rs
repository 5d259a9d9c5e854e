//! Conda packages: the files under `info/` that describe their contents.

use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::ledger::FileChange;
use crate::base::number::hex;
use crate::base::{Error, ErrorKind, Result};

/// Whether this member of a `.conda` file is the archive of its `part`: `info` or `pkg`.
pub(crate) fn is_part(name: &str, part: &str) -> bool {
    name.split_once('-').is_some_and(|(start, rest)| start == part && rest.ends_with(".tar.zst"))
        && !name.contains('/')
}

/// `info/paths.json`, which has the hash and the size of each file.
pub(crate) fn updated_paths<'c>(
    old: &[u8],
    change_of: impl Fn(&str) -> Option<&'c FileChange>,
) -> Result<Vec<u8>> {
    let malformed = |error| Error::new(ErrorKind::Malformed, format_args!("paths.json: {error}"));
    let mut json: Value = serde_json::from_slice(old).map_err(malformed)?;
    let Some(Value::Array(paths)) = json.get_mut("paths") else { return Ok(old.to_vec()) };
    let mut has_changed = false;
    paths.retain_mut(|file| {
        let Some(change) = file["_path"].as_str().and_then(&change_of) else { return true };
        has_changed = true;
        let FileChange::New(contents) = change else { return false };
        file["sha256"] = hex(&Sha256::digest(contents)).to_string().into();
        file["size_in_bytes"] = contents.len().into();
        true
    });
    if has_changed { serde_json::to_vec_pretty(&json).map_err(malformed) } else { Ok(old.to_vec()) }
}

/// The path in a line of `info/has_prefix`: `PLACEHOLDER MODE PATH`, or only the path.
pub(crate) fn path_with_prefix(line: &str) -> &str {
    let after_mode = [" text ", " binary "].iter().find_map(|mode| line.split_once(mode));
    after_mode.map_or(line, |(_, path)| path).trim_matches('"')
}
