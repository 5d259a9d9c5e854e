//! What the engine asks of whoever drives it.

use std::path::Path;

use super::{ChangedFile, FileOutcome, Place};
use crate::base::{Error, Location, Result};
use crate::image::ImageSet;
use crate::io::Rope;
use crate::walk::{Input, Node};

/// What an edit is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    /// A smaller file: bundles close up, no section may grow, and all code is verified afterwards.
    Shrink,
    /// Other code, which the policy has verified. The rest keeps its place wherever it can.
    Substitute,
}

/// What becomes of an image.
#[derive(Clone, Debug)]
pub(crate) enum Decision {
    Keep,
    Drop,
    Replace(Rope),
}

/// What becomes of a bundle or a bare image.
pub(crate) struct SetDecision<Note> {
    /// One for each of the set's entries, the host's too.
    pub entries: Vec<Decision>,
    pub note: Note,
}

/// What becomes of a file that is not taken apart.
pub(crate) struct WholeFile<Report> {
    pub goes: bool,
    pub report: Report,
}

/// A name in a directory or a package, before its fate is final.
pub(crate) struct Proposal<'a, Report> {
    /// From the top of the directory or package.
    pub path: &'a Path,
    pub standing: Standing,
    /// Those of the file, and of any files inside it.
    pub reports: &'a mut [Report],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Stays,
    Goes,
    /// It was to go, but [a link that is needed](Policy::needs_link) leads to it, or its archive
    /// has another file of the same name. So it stays whole.
    Linked,
}

/// The decisions of one kind of edit, and its report. It is asked from several threads at once.
pub(crate) trait Policy: Sync {
    /// What the edit is called in the advice that errors give, such as `slim`.
    const VERB: &str;

    const AIM: Aim = Aim::Shrink;

    /// What it remembers of one set until the file is reported. Holding an image here would keep
    /// every bundle of the file inflated.
    type Note: Send;

    /// What it says of one file or member.
    type Report: Send;

    /// Whether a file or a member is worth opening. One that is not stays as it is.
    fn looks_into(&self, _file: &Location) -> bool {
        true
    }

    /// Asked for each file of a directory, by its path there. If the policy has nothing to say of a
    /// small file of this name, that is not opened, which halves the time for a large tree.
    fn passes_over(&self, _file: &Path) -> bool {
        false
    }

    /// Asked for a file that could be removed, and holds either nothing but `sets` or no GPU code
    /// at all. With `None`, each set is decided on.
    fn decide_whole(&self, _file: &Node, _sets: &[ImageSet]) -> Option<WholeFile<Self::Report>> {
        None
    }

    /// Asked for each set of a kept file. The engine refuses a decision that `place` rules out.
    fn decide_set(&self, set: &ImageSet, place: Place) -> Result<SetDecision<Self::Note>>;

    /// Asked for each file that has GPU code, and for each link that was removed.
    fn report(&self, file: FileOutcome<Self::Note>) -> Self::Report;

    /// Asked when a file is damaged or cannot be rewritten. With a report, the file stays as it is
    /// and the run goes on. `is_only_copied` says that the engine would never have changed it.
    fn skip(&self, _file: &Node, _error: &Error, _is_only_copied: bool) -> Option<Self::Report> {
        None
    }

    /// Asked for each link to a file that is to go, or to a folder with such a file.
    fn needs_link(&self, _link: &Location, _target: &Location) -> bool {
        false
    }

    /// Asked for each directory or package that is to lose a file. A file whose standing is changed
    /// from `Goes` stays whole.
    fn review(&self, _container: &Location, _files: &mut [Proposal<Self::Report>]) {}

    /// Asked once, when all is planned. An error refuses the whole result.
    fn approve(&self, _reports: &[Self::Report]) -> Result<()> {
        Ok(())
    }

    /// Asked once, when all is written and nothing is renamed or removed. An error refuses the whole
    /// result. `input` is still as it was.
    fn confirm(&self, _input: &Input, _: &[Self::Report], _: Vec<ChangedFile>) -> Result<()> {
        Ok(())
    }

    /// Whether a file with `set` in it could be an earlier result of this edit, and so may be
    /// written over although it has other kernels than the input.
    fn could_have_left(&self, _set: &ImageSet) -> bool {
        false
    }
}

impl<Report> Proposal<'_, Report> {
    pub fn location_in(&self, container: &Location) -> Location {
        super::listing::location_in(container, self.path)
    }
}

impl Decision {
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    pub fn is_drop(&self) -> bool {
        matches!(self, Self::Drop)
    }
}
