//! What a user should know of a result, in a few lines however many files there are.

use std::collections::BTreeMap;

use anyhow::Result;
use gfxbin::edit::slim::{Caveat, FileReport, Reason, SlimReport};
use gfxbin::{Input, TargetFilter};

use crate::render::caveats;
use crate::render::text::{and_others, list, plural, size};
use crate::run::note;

/// How many bundles a note names.
const BUNDLES_NAMED: usize = 12;
/// How many notes on single files are printed.
const LOSSES_NAMED: usize = 10;

pub(super) fn print(input: &Input, drop: &TargetFilter, report: &SlimReport) -> Result<()> {
    let mut caveats = report.caveats.iter();
    let leaves_links = caveats.any(|caveat| matches!(caveat, Caveat::LinkNotFollowed { .. }));
    if report.files.is_empty() && !leaves_links {
        note(format_args!("{input}: no GPU code"));
    }
    note_losses(&report.files);
    note_untouched(&report.files);
    note_idle_patterns(drop, &report.files)?;
    if report.files.iter().any(|file| file.bundles_compressed > 0) {
        note("compressed bundles need ROCm 6.2 or later");
    }
    caveats::note_all(&report.caveats);
    Ok(())
}

fn note_losses(files: &[FileReport]) {
    let mut losses = files.iter().flat_map(losses_of);
    losses.by_ref().take(LOSSES_NAMED).for_each(note);
    let more = losses.count();
    if more > 0 {
        note(format_args!("there are {more} more notes like these; --json has them all"));
    }
}

/// That a file was skipped, or what it has no code for.
fn losses_of(file: &FileReport) -> Vec<String> {
    let name = &file.file;
    if let Some(cause) = &file.skipped {
        return vec![format!("one file is left as it is: {cause}")];
    }
    if file.emptied {
        let removed = list(file.removed.iter().map(ToString::to_string), "and");
        return vec![format!("{name}: no GPU code is left; it had only {removed}")];
    }
    let lacking = file.lacking.iter().map(|missing| {
        let noun = if missing.bundles.len() == 1 { "bundle" } else { "bundles" };
        format!("{name}: no code for {} in {noun} {}", missing.gpu, first_few(&missing.bundles))
    });
    lacking.collect()
}

/// What stays for one reason, in all files together.
struct UntouchedTotal<'a> {
    first_file: &'a str,
    files: usize,
    images: usize,
    bytes: u64,
}

/// One note for each reason, since a directory can have thousands of loose files.
fn note_untouched(files: &[FileReport]) {
    let mut totals = BTreeMap::new();
    for file in files {
        for untouched in &file.untouched {
            let empty = UntouchedTotal { first_file: &file.file, files: 0, images: 0, bytes: 0 };
            let total = totals.entry(untouched.reason).or_insert(empty);
            total.files += 1;
            total.images += untouched.images;
            total.bytes = total.bytes.saturating_add(untouched.bytes);
        }
    }
    for (reason, total) in totals {
        let files = and_others(total.first_file, total.files);
        let what = match reason {
            Reason::Uncertain | Reason::Misnamed | Reason::Linked | Reason::LastOfLibrary => {
                plural(total.files, "file")
            }
            _ => plural(total.images, "unwanted image"),
        };
        let bytes = size(total.bytes);
        note(format_args!("{files}: cannot remove {what} ({bytes}) {}", explanation(reason)));
    }
}

fn explanation(reason: Reason) -> &'static str {
    match reason {
        Reason::Embedded => "embedded in data, where what refers to it is not known",
        Reason::Loose => "in files or stores of their own, which stay",
        Reason::OffloadBinary => "in OffloadBinaries that are linked in or shared with kept code",
        Reason::Packaged => {
            "inside an RPM package or a cpio archive; unpack it, and slim the directory"
        }
        Reason::Unknown => "that a kept GPU might load, as far as this version can tell",
        Reason::Uncertain => "named after other GPUs, but with no code: the host may read them",
        Reason::Misnamed => "with code for other GPUs, but named after a kept one",
        Reason::Linked => "that a kept GPU or the host may reach by a link, or by a shared name",
        Reason::LastOfLibrary => {
            "of a library that has nothing for the kept GPUs; --drop removes them, and hides that gap"
        }
    }
}

/// Names each pattern of `--drop` that matches nothing, since it may be misspelt.
fn note_idle_patterns(drop: &TargetFilter, files: &[FileReport]) -> Result<()> {
    for pattern in drop.patterns() {
        let filter: TargetFilter = pattern.parse()?;
        let mut held = files.iter().flat_map(|file| file.kept.union(&file.removed));
        if !files.is_empty() && !held.any(|target| filter.matches(Some(target))) {
            note(format_args!("there is no code for {pattern} to drop"));
        }
    }
    Ok(())
}

/// The first few numbers, and how many more there are.
fn first_few(numbers: &[usize]) -> String {
    let named = numbers.iter().take(BUNDLES_NAMED).map(usize::to_string);
    let more =
        (numbers.len() > BUNDLES_NAMED).then(|| format!("{} more", numbers.len() - BUNDLES_NAMED));
    list(named.chain(more), "and")
}
