//! What slimming did.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::Location;
use crate::image::{Image, ImageSet};
use crate::install::Store;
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
    /// Each file or member that has GPU code, is named after a GPU that is not kept, or was
    /// skipped, in order, and each link that was removed.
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
    /// What was not wanted, but cannot be removed safely.
    pub untouched: Vec<Untouched>,
    /// Why it was left as it is, if it was refused and skipped.
    pub skipped: Option<String>,
    /// Whether it had GPU code, and has none left.
    pub emptied: bool,
    /// Whether the whole file, or link, was removed.
    pub deleted: bool,
    /// The GPUs to keep that it has any code for, by their place in the list.
    #[serde(skip)]
    pub(super) served: BTreeSet<usize>,
    /// The store that it is part of, if a program cannot do without that.
    #[serde(skip)]
    pub(super) library: Option<Store>,
    /// Whether it is an archive or a database of a store.
    #[serde(skip)]
    pub(super) is_store: bool,
    /// Whether all of it is for targets that were named to be dropped.
    #[serde(skip)]
    pub(super) was_asked_to_go: bool,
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

/// Images, or a whole file, that stay for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Untouched {
    /// Why they stay.
    pub reason: Reason,
    /// How many images there are. An index or a configuration has none.
    pub images: usize,
    /// Their size, uncompressed, or that of the whole file.
    pub bytes: u64,
}

/// Why code or a file that is not wanted stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It is embedded in other data.
    Embedded,
    /// It is a file or a store of its own, and files are kept or nothing around it can lose it.
    Loose,
    /// It is in a linked OpenMP program, or shares an OffloadBinary with wanted code.
    OffloadBinary,
    /// It is in an RPM package or a cpio archive.
    Packaged,
    /// Its target or a kept GPU is not fully known, so that GPU might load it.
    Unknown,
    /// The file is named after another GPU, but has no code, and no known rule says who reads it.
    Uncertain,
    /// The file is named after a kept GPU, though its code is for another.
    Misnamed,
    /// A link that a kept GPU or the host may use leads to the file.
    Linked,
    /// Its library has no code for any kept GPU. Without its files, nothing would show that gap.
    LastOfLibrary,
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

    /// For a file that goes, with all of `sets`.
    pub(super) fn deleted(file: &Location, sets: &[ImageSet]) -> Self {
        let images = sets.iter().flat_map(ImageSet::images);
        Self {
            size_after: 0,
            removed: images.clone().filter_map(Image::target).cloned().collect(),
            images_removed: images.count(),
            deleted: true,
            ..Self::new(file)
        }
    }

    /// Makes this the report of a file that was to go, and stays whole.
    pub(super) fn spare(&mut self, reason: Reason) {
        let images = std::mem::take(&mut self.images_removed);
        self.untouched = vec![Untouched { reason, images, bytes: self.size_before }];
        self.kept = std::mem::take(&mut self.removed);
        self.size_after = self.size_before;
        self.deleted = false;
        self.emptied = false;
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
