//! What is to become of one file.

use super::check::Expected;
use crate::base::Result;
use crate::io::Rope;

/// What becomes of a file or a member. `New` is the form that its new contents have so far.
pub(super) enum Fate<New> {
    Keep,
    /// Only a proposal, until the directory or package that has the file is
    /// [settled](super::engine::Engine::settle).
    Drop,
    Replace(New),
}

/// A file's fate, and what the policy said of it and of any files inside it.
pub(super) struct Plan<Report, New = Change> {
    pub fate: Fate<New>,
    pub reports: Vec<Report>,
}

/// New contents, and what reading them back must show.
pub(super) struct Change {
    pub contents: Rope,
    pub expected: Expected,
}

impl<New> Fate<New> {
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    pub fn is_drop(&self) -> bool {
        matches!(self, Self::Drop)
    }
}

impl<Report, New> Plan<Report, New> {
    pub fn unchanged(reports: Vec<Report>) -> Self {
        Self { fate: Fate::Keep, reports }
    }

    /// The size afterwards of a file of `size` bytes.
    pub fn size_after(&self, size: u64, size_of: fn(&New) -> u64) -> u64 {
        match &self.fate {
            Fate::Keep => size,
            Fate::Drop => 0,
            Fate::Replace(new) => size_of(new),
        }
    }

    /// Takes the new contents, if there are any, to their next form.
    pub fn try_map<T>(self, next: impl FnOnce(New) -> Result<T>) -> Result<Plan<Report, T>> {
        let fate = match self.fate {
            Fate::Keep => Fate::Keep,
            Fate::Drop => Fate::Drop,
            Fate::Replace(new) => Fate::Replace(next(new)?),
        };
        Ok(Plan { fate, reports: self.reports })
    }
}

impl<Report> Plan<Report> {
    pub fn replaced(contents: Rope, expected: Expected, reports: Vec<Report>) -> Self {
        Self { fate: Fate::Replace(Change { contents, expected }), reports }
    }
}
