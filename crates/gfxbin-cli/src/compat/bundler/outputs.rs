//! Refusing an output that would lose something.
//!
//! LLVM lets an output replace an input, and some builds bundle in place. So that is allowed
//! wherever the outputs hold all that the input did.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;
use gfxbin::bundle::{BundleId, Unbundler};
use gfxbin::edit::Destination;
use gfxbin::plumbing::{Content, Guard};
use gfxbin::{Bytes, Input};

/// No output may replace a response file, a linked library or a package.
pub fn check_kinds(outputs: &[Destination], response_files: &[PathBuf]) -> Result<()> {
    let guard = Guard::new().reading(response_files);
    for path in outputs.iter().filter_map(Destination::replaceable_file) {
        guard.check(path, Content::Intermediate)?;
    }
    Ok(())
}

/// No output may replace `input`.
pub fn check_spared(outputs: &[Destination], input: &OsStr) -> Result<()> {
    let input = if input == "-" { Input::Stdin } else { Input::Path(input.into()) };
    let guard = Guard::new().reading([input]);
    for path in outputs.iter().filter_map(Destination::replaceable_file) {
        guard.check_not_read(path)?;
    }
    Ok(())
}

/// A bundle holds all its inputs, except the entries of the host's object that it replaces. So that
/// object may be replaced only if none of them changes.
pub fn check_bundling(
    outputs: &[Destination],
    host_name: &OsStr,
    host_object: &Bytes,
    entries: &[(BundleId, Bytes)],
) -> Result<()> {
    let Err(refusal) = check_spared(outputs, host_name) else { return Ok(()) };
    let old = Unbundler::new(&host_name.to_string_lossy(), host_object.clone())?;
    let loses_entry = entries.iter().any(|(id, new)| changes_entry(&old, id, new));
    if loses_entry { Err(refusal) } else { Ok(()) }
}

fn changes_entry(bundle: &Unbundler, id: &BundleId, new: &[u8]) -> bool {
    let is_stored = !id.parts().is_host() && bundle.ids().any(|stored| stored == id.as_str());
    is_stored && !bundle.get(id).is_ok_and(|old| *old.to_bytes() == *new)
}

/// A bundle may be replaced only if every entry of it goes to a file.
pub fn check_unbundling(
    outputs: &[Destination],
    ids: &[BundleId],
    name: &OsStr,
    bundle: &Unbundler,
) -> Result<()> {
    let Err(refusal) = check_spared(outputs, name) else { return Ok(()) };
    let mut kept = Vec::new();
    for (id, output) in ids.iter().zip(outputs) {
        if output.replaceable_file().is_some() {
            kept.push(id.clone());
        }
    }
    if bundle.is_exhausted_by(&kept) { Ok(()) } else { Err(refusal) }
}
