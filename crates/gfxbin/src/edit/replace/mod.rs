//! Putting a code object back where a [`Walk`] found the old one.
//!
//! The result is written beside its destination, read back and checked, and only then renamed.
//! Every other image keeps its bytes.

mod choice;
mod contract;
mod policy;

use std::num::NonZero;

pub use choice::image_to_replace;
pub use contract::{Breach, Incompatible};
use serde::Serialize;

use self::choice::as_part_of_whole;
use self::policy::Replacing;
use crate::analysis::verify::{Finding, VerifyQuery};
use crate::base::{Error, ErrorKind, Location, Monitor, Result};
use crate::code_object::CodeObject;
use crate::image::Image;
use crate::image::names::demangle;
use crate::io::Bytes;
pub use crate::rewrite::{Caveat, WriteMode};
use crate::rewrite::{RewriteOptions, new_faults, rewrite, rewrite_to_memory, try_out};
use crate::target::TargetId;
use crate::walk::{Input, Walk};

/// What errors call the code that is put in.
const NEW_CODE: &str = "the new code";

/// How [`replace`] works.
#[derive(Clone, Debug, Default)]
pub struct ReplaceOptions {
    /// Goes on in spite of each [`Breach`].
    pub force: bool,
    /// Whether the new code's instructions are checked too, as by [`VerifyQuery::code`].
    pub check_code: bool,
    /// The level for a bundle that is compressed; `None` is the compiler's default.
    pub level: Option<i32>,
    /// Works on about this many things at once; `None` means one for each core.
    pub threads: Option<NonZero<usize>>,
    /// Sees the progress, and can cancel the work.
    pub monitor: Monitor,
}

/// What [`replace`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReplaceReport {
    /// The file that had the image, with any members after a `!`.
    pub file: String,
    /// The index of its bundle there, if it is in one.
    pub bundle: Option<usize>,
    /// The GPU of the old image.
    pub target: Option<TargetId>,
    /// The bytes of the old image.
    pub image_size_before: u64,
    /// The bytes of the new one.
    pub image_size_after: u64,
    /// The bytes of the outermost file.
    pub size_before: u64,
    /// The bytes of the result.
    pub size_after: u64,
    /// What was overruled by [`ReplaceOptions::force`].
    pub breaches: Vec<Breach>,
    /// What could not be done to the file system.
    pub caveats: Vec<Caveat>,
}

/// Writes the outermost file of `old`, or the container image whose folder has that file, with the
/// code object `new` in its place. After an error, nothing has been written or replaced.
///
/// The error has the detail [`Incompatible`] if the host could not use `new` as it uses `old`, and
/// is [`Unsupported`](ErrorKind::Unsupported) for a layout that is not understood.
///
/// ```
/// use gfxbin::Walk;
/// use gfxbin::edit::replace::{ReplaceOptions, WriteMode, replace};
///
/// # std::env::set_current_dir("../..")?;
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("libdemo.so");
/// let old = Walk::new("examples/libdemo.so").targets("gfx942".parse()?).images().next().unwrap()?;
/// let mut new = old.data()?.to_vec();
/// new.resize(new.len() + 100_000, 0);
/// let report = replace(&old, new, &WriteMode::CopyTo(output), &ReplaceOptions::default())?;
/// assert!(report.size_after > report.size_before + 90_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn replace(
    old: &Image,
    new: impl Into<Bytes>,
    mode: &WriteMode,
    options: &ReplaceOptions,
) -> Result<ReplaceReport> {
    let old = &as_part_of_whole(old)?;
    let location = old.location();
    let policy = Replacing { old, new: new.into() };
    let breaches = check(old, &policy.new, options)?;
    let outcome = rewrite(&location.path().into(), mode, &policy, &options.for_engine())?;
    Ok(ReplaceReport {
        file: location.file(),
        bundle: location.bundle(),
        target: old.target().cloned(),
        image_size_before: old.size(),
        image_size_after: policy.new.len() as u64,
        size_before: outcome.size_before,
        size_after: outcome.size_after,
        breaches,
        caveats: outcome.caveats,
    })
}

/// Fails if [`replace`] would refuse any code for `old` in this `mode`: for its output, or because
/// its file is signed or cannot be rewritten. Nothing is written.
pub fn check_replaceable(old: &Image, mode: &WriteMode) -> Result<()> {
    let old = &as_part_of_whole(old)?;
    // Zeros fit wherever the old code did, however well that was compressed.
    let policy = Replacing { old, new: vec![0_u8; old.size() as usize].into() };
    try_out(old.location().path(), mode, &policy)
}

/// Like [`replace`], but returns the new bytes of `file`, in which `old` was found.
pub fn replace_in_memory(
    file: impl Into<Bytes>,
    old: &Image,
    new: impl Into<Bytes>,
    options: &ReplaceOptions,
) -> Result<Bytes> {
    let policy = Replacing { old, new: new.into() };
    check(old, &policy.new, options)?;
    let input = Input::Memory(old.location().path().display().to_string(), file.into());
    rewrite_to_memory(&input, &policy, &options.for_engine())
}

/// Refuses `new` for its breaches, or returns them if they are overruled.
fn check(old: &Image, new: &Bytes, options: &ReplaceOptions) -> Result<Vec<Breach>> {
    let Some(old_object) = old.code_object()? else {
        let cause = "only a code object can be replaced, and this is none";
        return Err(Error::new(ErrorKind::Unsupported, cause).within(old.location()));
    };
    let mut breaches = contract::breaches(&old_object, &parse_new(new)?)
        .map_err(|error| error.within(&place_of_new(new)))?;
    if breaches.is_empty() {
        let alone = |code| Walk::new(Input::Memory(NEW_CODE.into(), code)).threads(options.threads);
        let query = VerifyQuery { code: options.check_code, ..VerifyQuery::default() };
        for fault in new_faults(&alone(old.data()?), &alone(new.clone()), query) {
            breaches.push(Breach::Fault(with_kernel(fault?)));
        }
    }
    if breaches.is_empty() || options.force {
        return Ok(breaches);
    }
    let refusal = Error::from_source(ErrorKind::InvalidArgument, Incompatible(breaches));
    Err(refusal.within(old.location()))
}

/// What a finding says, and of which kernel.
fn with_kernel(finding: Finding) -> String {
    match finding.kernel {
        Some(kernel) => format!("in {}, {}", demangle(&kernel), finding.message),
        None => finding.message,
    }
}

fn parse_new(new: &Bytes) -> Result<CodeObject<'_>> {
    let locate = |error: Error| error.within(&place_of_new(new));
    let object = CodeObject::parse(new).map_err(locate)?;
    // A file that was cut short may have lost only what nothing here reads.
    object.elf().extent().map_err(locate)?;
    Ok(object)
}

fn place_of_new(new: &Bytes) -> Location {
    Location::of_memory(NEW_CODE, new.len() as u64)
}

impl ReplaceOptions {
    fn for_engine(&self) -> RewriteOptions {
        RewriteOptions {
            level: self.level,
            threads: self.threads,
            monitor: self.monitor.clone(),
            ..RewriteOptions::default()
        }
    }
}
