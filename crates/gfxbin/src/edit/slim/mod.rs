//! Making a file smaller by leaving out the code for GPUs that it will never meet.
//!
//! The result is written beside its destination, read back and checked, and only then renamed.

mod approval;
mod debug;
mod files;
mod policy;
mod report;

use std::num::NonZero;

pub use report::{FileReport, MissingCode, Reason, SlimReport, Untouched};

use self::policy::Slimming;
use crate::base::{Monitor, Result};
pub use crate::rewrite::{Caveat, WriteMode};
use crate::rewrite::{RewriteOptions, rewrite};
use crate::target::TargetFilter;
use crate::walk::Input;

/// What [`slim`] takes out. By default that is nothing.
#[derive(Clone, Debug, Default)]
pub struct SlimOptions {
    /// Keeps only what the runtime could choose for these GPUs: every feature variant, and a
    /// generic or SPIR-V entry where that is the only match. An entry that cannot be ruled out stays.
    pub keep: TargetFilter,
    /// Removes the entries for these targets, even if `keep` covers them. A glob spares a generic
    /// target that also serves GPUs which are not dropped.
    pub drop: TargetFilter,
    /// Changes only bundles. Every file stays, and so do the entries of stores and databases.
    pub keep_files: bool,
    /// Removes the DWARF sections of the code objects that are kept. Their symbols stay.
    pub strip_debug: bool,
    /// Compresses plain binary bundles, which then need ROCm 6.2 or later.
    pub compress: bool,
    /// The level at which bundles are compressed; `None` is the compiler's default.
    pub level: Option<i32>,
    /// Leaves a file that cannot be slimmed as it is, and reports it, instead of failing.
    pub skip_refused: bool,
    /// Works on about this many things at once; `None` means one for each core.
    pub threads: Option<NonZero<usize>>,
    /// Sees the progress, and can cancel the work.
    pub monitor: Monitor,
}

/// Slims a library, executable, bundle, object, archive, store, package, container image or
/// directory. After an error, nothing has been written, replaced or removed.
///
/// A file that only other GPUs use goes whole: a loose code object, or an index or database that its
/// library opens for no kept GPU. So do the links to it, and the folders that are left empty.
///
/// The error is of the kind [`NoMatch`](crate::ErrorKind::NoMatch) if the input has GPU code, but
/// none for a GPU that is to be kept, and [`Unsupported`](crate::ErrorKind::Unsupported) for a
/// layout that is not understood or a signature that would break. If the output is an input, the
/// error has the detail [`OutputIsInput`](super::OutputIsInput).
///
/// ```
/// use gfxbin::edit::slim::{SlimOptions, WriteMode, slim};
///
/// # std::env::set_current_dir("../..")?;
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("libdemo.so");
/// let options = SlimOptions { keep: "gfx1100".parse()?, compress: true, ..Default::default() };
/// let report = slim("examples/libdemo.so", &WriteMode::CopyTo(output), &options)?;
/// assert!(report.size_after < report.size_before / 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn slim(
    input: impl Into<Input>,
    mode: &WriteMode,
    options: &SlimOptions,
) -> Result<SlimReport> {
    if *mode == WriteMode::InPlace {
        approval::check_override(options)?;
    }
    let rewriting = RewriteOptions {
        compress: options.compress,
        level: options.level,
        threads: options.threads,
        monitor: options.monitor.clone(),
    };
    let input = input.into();
    let outcome = rewrite(&input, mode, &Slimming::new(&input, options)?, &rewriting)?;
    Ok(SlimReport {
        size_before: outcome.size_before,
        size_after: outcome.size_after,
        files: outcome.reports,
        records: outcome.records,
        caveats: outcome.caveats,
    })
}
