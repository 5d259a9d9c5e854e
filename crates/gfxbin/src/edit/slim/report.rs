//! What slimming did.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::TargetId;

/// The first ROCm release whose runtime loads the bundles that compressing writes.
pub const COMPRESSION_NEEDS_ROCM: &str = "6.2";

/// The outcome for a whole input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The size of the input; for a directory, of its files.
    pub size_before: u64,
    /// The size of the result.
    pub size_after: u64,
    /// Each file or member that has GPU code, or that was skipped, in order.
    pub files: Vec<FileReport>,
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
    /// How many plain bundles were compressed. See [`COMPRESSION_NEEDS_ROCM`].
    pub bundles_compressed: usize,
    /// The GPUs to keep that some of its bundles have no code for.
    pub lacking: Vec<Lack>,
    /// Code that was not wanted, but cannot be removed safely.
    pub untouched: Vec<Untouched>,
    /// Why it was left as it is, if it was refused and skipped.
    pub skipped: Option<String>,
    /// The GPUs to keep that it has any code for, by their place in the list.
    #[serde(skip)]
    pub(super) served: BTreeSet<usize>,
}

/// Bundles whose kernels will not run on a GPU that is kept, just as before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lack {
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
#[non_exhaustive]
pub enum Reason {
    /// It is embedded in other data.
    Embedded,
    /// It is a file of its own.
    Loose,
    /// It is in a linked OpenMP program, or shares an OffloadBinary with wanted code.
    OffloadBinary,
    /// It is in a kpack archive.
    Kpack,
    /// It is in a tar file or a compressed file.
    Packaged,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Embedded => "embedded in data, where what refers to it is not known",
            Self::Loose => "in loose files, which a program may open by name",
            Self::OffloadBinary => "in OffloadBinaries that are linked in or shared with kept code",
            Self::Kpack => "in kpack archives, which are chosen by name",
            Self::Packaged => "inside a tar or compressed file; unpack it, and slim the directory",
        })
    }
}

impl FileReport {
    pub(super) fn new(file: &str, size: u64) -> Self {
        Self { file: file.to_owned(), size_before: size, size_after: size, ..Self::default() }
    }

    pub(super) fn note_lack(&mut self, gpu: &str, bundle: usize) {
        match self.lacking.iter_mut().find(|lack| lack.gpu == gpu) {
            Some(lack) => lack.bundles.push(bundle),
            None => self.lacking.push(Lack { gpu: gpu.to_owned(), bundles: vec![bundle] }),
        }
    }

    pub(super) fn note_untouched(&mut self, reason: Reason, bytes: u64) {
        match self.untouched.iter_mut().find(|untouched| untouched.reason == reason) {
            Some(so_far) => {
                *so_far = Untouched {
                    reason,
                    images: so_far.images + 1,
                    bytes: so_far.bytes.saturating_add(bytes),
                }
            }
            None => self.untouched.push(Untouched { reason, images: 1, bytes }),
        }
    }
}
