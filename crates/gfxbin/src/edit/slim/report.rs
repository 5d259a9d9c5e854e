//! What slimming did.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::Location;
use crate::rewrite::{Caveat, Obstacle};
use crate::target::TargetId;

/// The outcome for a whole input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SlimReport {
    /// The size of the input; for a directory, of its files.
    pub size_before: u64,
    /// The size of the result.
    pub size_after: u64,
    /// Each file or member that has GPU code, or that was skipped, in order.
    pub files: Vec<FileReport>,
    /// The `RECORD` of each installed Python package that was brought up to date.
    pub records: Vec<String>,
    /// Where the result on the disk is not all that one might expect.
    pub caveats: Vec<Caveat>,
}

/// The outcome for one file, or one member of an archive.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The path, with any members after a `!`.
    pub file: String,
    /// Its size before, not counting any compression by the archive that holds it.
    pub size_before: u64,
    /// Its size afterwards.
    pub size_after: u64,
    /// The targets that it still has code for.
    pub kept: BTreeSet<TargetId>,
    /// The targets whose code was taken out of at least one bundle.
    pub removed: BTreeSet<TargetId>,
    /// How many images were taken out.
    pub images_removed: usize,
    /// The bytes of debug information that were taken out, uncompressed.
    pub debug_bytes: u64,
    /// How many plain bundles were compressed. They need ROCm 6.2 or later.
    pub bundles_compressed: usize,
    /// The GPUs to keep that some of its bundles have no code for.
    pub lacking: Vec<MissingCode>,
    /// Code that was not wanted, but cannot be removed safely.
    pub untouched: Vec<Untouched>,
    /// Why it was left as it is, if it was refused and skipped.
    pub skipped: Option<String>,
    /// Whether it had GPU code, and has none left.
    pub emptied: bool,
    /// The GPUs to keep that it has any code for, by their place in the list.
    #[serde(skip)]
    pub(super) served: BTreeSet<usize>,
}

/// Bundles whose kernels will not run on a GPU that is kept, just as before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MissingCode {
    /// The GPU, as it was asked for.
    pub gpu: String,
    /// The bundles, counted from 0 in their file.
    pub bundles: Vec<usize>,
}

/// Images that stay for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Untouched {
    /// Why they stay.
    pub reason: Reason,
    /// How many there are.
    pub images: usize,
    /// Their size, uncompressed.
    pub bytes: u64,
}

/// Why code that is not wanted stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It is embedded in other data.
    Embedded,
    /// It is a file of its own.
    Loose,
    /// It is in a linked OpenMP program, or shares an OffloadBinary with wanted code.
    OffloadBinary,
    /// It is in a tar file or a compressed file.
    Packaged,
    /// Its target or a kept GPU is not fully known, so that GPU might load it.
    Unknown,
}

impl From<Obstacle> for Reason {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Embedded => Self::Embedded,
            Obstacle::Loose => Self::Loose,
            Obstacle::OffloadBinary => Self::OffloadBinary,
            Obstacle::Packaged => Self::Packaged,
        }
    }
}

impl FileReport {
    /// For a file in which nothing has changed.
    pub(super) fn new(file: &Location) -> Self {
        let size = file.span().size;
        Self { file: file.file(), size_before: size, size_after: size, ..Self::default() }
    }

    pub(super) fn note_missing_code(&mut self, gpu: &str, bundle: usize) {
        match self.lacking.iter_mut().find(|missing| missing.gpu == gpu) {
            Some(missing) => missing.bundles.push(bundle),
            None => self.lacking.push(MissingCode { gpu: gpu.to_owned(), bundles: vec![bundle] }),
        }
    }

    pub(super) fn note_untouched(&mut self, reason: Reason, bytes: u64) {
        match self.untouched.iter_mut().find(|untouched| untouched.reason == reason) {
            Some(untouched) => {
                untouched.images += 1;
                untouched.bytes = untouched.bytes.saturating_add(bytes);
            }
            None => self.untouched.push(Untouched { reason, images: 1, bytes }),
        }
    }
}
