//! The checks of a bundle's entry table.

use foldhash::HashSet;

use super::Severity::{Error, Note};
use super::{Check, Finding, Report};
use crate::analysis::support::{PLAIN_TABLE_LIMIT, table_row_ends};
use crate::bundle::Form;
use crate::{Found, Image, Span};

pub(super) fn check(found: &Found) -> Option<Report> {
    let Found::Bundle(bundle) = found else { return None };
    let mut findings = Vec::new();
    let mut report = |severity, kind, message: String| {
        let finding = Finding::new(severity, Check::Table, &bundle.location, message);
        findings.push(Finding { kind, ..finding });
    };

    let hidden = table_row_ends(&bundle.entries).filter(|&end| end > PLAIN_TABLE_LIMIT).count();
    if bundle.form == Form::Binary && hidden > 0 {
        let message = format!(
            "the entry table is too long: the runtime reads {PLAIN_TABLE_LIMIT} bytes of it, \
             which leaves out the last {hidden} of {} entries",
            bundle.entries.len()
        );
        report(Error, "long table", message);
    }

    let id = |image: &Image| image.id().unwrap_or_default().to_owned();
    let mut ids = HashSet::default();
    if let Some(again) = bundle.entries.iter().find(|entry| !ids.insert(entry.id())) {
        let severity = if bundle.form == Form::OffloadBinary { Note } else { Error };
        report(severity, "duplicate", format!("entry {} is there twice", id(again)));
    }

    if matches!(bundle.form, Form::Binary | Form::Compressed(_)) {
        let spans = bundle.entries.iter().map(|entry| (entry.location().span(), entry));
        let mut spans: Vec<(Span, &Image)> = spans.filter(|(span, _)| span.size > 0).collect();
        spans.sort_by_key(|(span, _)| span.offset);
        // Entries may share the very same bytes.
        let overlap = spans.array_windows().find(|[(a, _), (b, _)]| a != b && a.end() > b.offset);
        if let Some([(_, first), (_, second)]) = overlap {
            report(Error, "overlap", format!("entries {} and {} overlap", id(first), id(second)));
        }
    }
    (!findings.is_empty()).then_some(Report { findings, kernels: 0 })
}
