//! The checks of a bundle's entry table.

use std::fmt::Display;

use foldhash::{HashMap, HashSet};

use super::loadable::is_for_hip_runtime;
use super::{Check, CheckedPart, Finding, Severity};
use crate::format::bundle::Form;
use crate::format::stores::StoreKind;
use crate::image::{Bundle, Image, ImageSet};
use crate::runtime::{Ability, PLAIN_TABLE_LIMIT, Reason, table_row_ends};

pub(super) fn check(set: &ImageSet) -> Option<CheckedPart> {
    let ImageSet::Bundle(bundle) = set else { return None };
    // A cache can have one name for several GPUs and compilers.
    if set.store().is_some_and(StoreKind::is_cache) {
        return None;
    }
    let has_offsets = matches!(bundle.form, Form::Binary | Form::Compressed(_));
    let mut table = TableCheck { bundle, findings: Vec::new() };
    table.length();
    table.version();
    table.hidden_entry();
    if has_offsets {
        table.nested_bundles();
    }
    table.duplicate();
    if has_offsets {
        table.overlap();
    }
    let findings = table.findings;
    (!findings.is_empty()).then_some(CheckedPart { findings, kernels: 0 })
}

struct TableCheck<'a> {
    bundle: &'a Bundle,
    findings: Vec<Finding>,
}

impl TableCheck<'_> {
    fn add(&mut self, severity: Severity, kind: &'static str, message: impl Display) {
        let finding = Finding::new(severity, Check::Table, &self.bundle.location, message);
        self.findings.push(Finding { kind, ..finding });
    }

    fn length(&mut self) {
        let entries = &self.bundle.entries;
        let unseen = table_row_ends(entries).filter(|&end| end > PLAIN_TABLE_LIMIT).count();
        if self.bundle.form == Form::Binary && unseen > 0 {
            let message = format!(
                "the entry table is too long: the runtime reads {PLAIN_TABLE_LIMIT} bytes of it, \
                 which leaves out the last {unseen} of {} entries",
                entries.len()
            );
            self.add(Severity::Error, "long table", message);
        }
    }

    fn version(&mut self) {
        if matches!(self.bundle.form, Form::Compressed(header) if header.version == 1) {
            self.add(Severity::Error, "version 1", Reason::CompressedV1);
        }
    }

    fn hidden_entry(&mut self) {
        let Some(empty) = empty_before_its_twin(self.bundle) else { return };
        let remedy = Ability::SkipEmptyEntry;
        let message = format!("entry {} is empty and hides a later one: {remedy}", id(empty));
        self.add(Severity::Error, "hidden entry", message);
    }

    fn nested_bundles(&mut self) {
        for entry in &self.bundle.entries {
            if entry.is_container() && is_for_hip_runtime(entry) {
                let message = format!("entry {} holds a bundle, and no code object", id(entry));
                self.add(Severity::Error, "nested", message);
            }
        }
    }

    fn duplicate(&mut self) {
        let mut seen = HashSet::default();
        let mut entries = self.bundle.entries.iter();
        let Some(repeated) = entries.find(|entry| !seen.insert(entry.id())) else { return };
        let severity = Severity::error_if(self.bundle.form != Form::OffloadBinary);
        self.add(severity, "duplicate", format!("entry {} is there twice", id(repeated)));
    }

    fn overlap(&mut self) {
        let mut entries: Vec<_> = self.bundle.entries.iter().filter(|it| it.size() > 0).collect();
        entries.sort_by_key(|entry| entry.location().span().offset);
        if let Some([first, second]) = entries.array_windows().find(|[a, b]| runs_into(a, b)) {
            let message = format!("entries {} and {} overlap", id(first), id(second));
            self.add(Severity::Error, "overlap", message);
        }
    }
}

fn id(entry: &Image) -> &str {
    entry.id().unwrap_or_default()
}

/// Entries may share the very same bytes.
fn runs_into(entry: &Image, next: &Image) -> bool {
    let span = entry.location().span();
    let next_span = next.location().span();
    span != next_span && span.end() > next_span.offset
}

/// An empty entry that comes before one with code for the same GPU.
fn empty_before_its_twin(bundle: &Bundle) -> Option<&Image> {
    let mut first_empty = HashMap::<&str, &Image>::default();
    for entry in &bundle.entries {
        let Some(target) = entry.target() else { continue };
        if entry.size() == 0 {
            first_empty.entry(target.processor_name()).or_insert(entry);
        } else if let Some(empty) = first_empty.get(target.processor_name())
            && empty.target().is_some_and(|other| other.serves(target) || target.serves(other))
        {
            return Some(empty);
        }
    }
    None
}
