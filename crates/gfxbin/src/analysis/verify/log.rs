//! Gathering the findings of one image.

use std::fmt::Display;

use super::{Check, Finding, Severity};
use crate::base::Result;
use crate::image::Image;

/// What a finding is about, apart from its figures.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub severity: Severity,
    check: Check,
    /// Notes of one kind are only counted, after the first.
    kind: &'static str,
}

impl Rule {
    pub fn is_that_of(self, finding: &Finding) -> bool {
        self.severity == finding.severity
            && self.check == finding.check
            && self.kind == finding.kind
    }
}

impl Check {
    pub(super) fn rule(self, severity: Severity, kind: &'static str) -> Rule {
        Rule { severity, check: self, kind }
    }

    pub(super) fn error(self, kind: &'static str) -> Rule {
        self.rule(Severity::Error, kind)
    }

    pub(super) fn note(self, kind: &'static str) -> Rule {
        self.rule(Severity::Note, kind)
    }
}

impl Severity {
    pub(super) fn error_if(is_error: bool) -> Self {
        if is_error { Self::Error } else { Self::Note }
    }
}

pub(super) struct Log<'a> {
    pub image: &'a Image,
    /// The notes come before the errors, so that the search for a note's kind stays short.
    findings: Vec<Finding>,
}

impl<'a> Log<'a> {
    pub fn new(image: &'a Image) -> Self {
        Self { image, findings: Vec::new() }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// Adds a finding about the image as a whole.
    pub fn add(&mut self, rule: Rule, message: impl Display) {
        self.add_for_kernel(rule, None, message);
    }

    pub fn add_for_kernel(&mut self, rule: Rule, kernel: Option<&str>, message: impl Display) {
        // Most notes are only counted, and then need no message.
        if rule.severity == Severity::Note
            && let Some(first) = self.note_of_kind(rule.kind)
        {
            first.count += 1;
            return;
        }
        self.push(self.finding(rule, kernel, message));
    }

    /// A finding about this image, to be [pushed](Self::push).
    pub fn finding(&self, rule: Rule, kernel: Option<&str>, message: impl Display) -> Finding {
        Finding {
            target: self.image.target().cloned(),
            kernel: kernel.map(str::to_owned),
            kind: rule.kind,
            ..Finding::new(rule.severity, rule.check, self.image.location(), message)
        }
    }

    pub fn push(&mut self, finding: Finding) {
        if finding.severity == Severity::Note
            && let Some(first) = self.note_of_kind(finding.kind)
        {
            first.count += finding.count;
            return;
        }
        let place = self.findings.partition_point(|known| known.severity <= finding.severity);
        self.findings.insert(place, finding);
    }

    fn note_of_kind(&mut self, kind: &str) -> Option<&mut Finding> {
        let mut notes = self.findings.iter_mut().take_while(|it| it.severity == Severity::Note);
        notes.find(|note| note.kind == kind)
    }

    /// The value or, after logging the damage, `None`.
    pub fn readable<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error.within(self.image.location()),
        };
        let target = self.image.target().cloned();
        self.findings.push(Finding { target, ..Finding::of_error(error)? });
        Ok(None)
    }

    pub fn has_error(&self, check: Check) -> bool {
        self.findings.iter().any(|it| it.severity == Severity::Error && it.check == check)
    }
}
