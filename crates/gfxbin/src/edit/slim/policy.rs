//! Slimming as a policy of the rewrite engine.

use std::path::Path;

use super::{FileReport, Reason, SlimOptions, approval, debug, files};
use crate::analysis::need::{Choice, Namer, Need, library_of};
use crate::base::{Error, Location, Result};
use crate::format::bundle::Form;
use crate::image::{Image, ImageSet};
use crate::install::Store;
use crate::rewrite::{
    ChangedFile, Decision, FileOutcome, Place, Policy, Proposal, SetDecision, WholeFile,
    check_no_overlap,
};
use crate::target::TargetId;
use crate::walk::{Input, Node};

pub(super) struct Slimming<'a> {
    options: &'a SlimOptions,
    pub choice: Choice,
    pub namer: Namer,
}

/// What the report needs to know of one bundle or bare image.
pub(super) struct SetNote {
    /// Every entry but those that only hold other bundles.
    entries: Vec<EntryNote>,
    images: usize,
    debug_bytes: u64,
    /// For each GPU to keep, whether it has code for it.
    serves: Vec<bool>,
    /// The number of a bundle that can be rewritten. Only those are reported to lack a GPU.
    bundle: Option<usize>,
    is_offload_binary: bool,
    is_store: bool,
    library: Option<Store>,
}

struct EntryNote {
    /// `None` for the host's entry.
    target: Option<TargetId>,
    size: u64,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    /// It is not wanted, but stays.
    Spared(Reason),
    Removed,
}

impl<'a> Slimming<'a> {
    pub fn new(input: &Input, options: &'a SlimOptions) -> Result<Self> {
        let choice = Choice::new(&options.keep, &options.drop)?;
        Ok(Self { options, choice, namer: Namer::new(std::slice::from_ref(input)) })
    }

    /// Reports the bundles that lack a GPU. A file's OffloadBinaries stand together for one bundle.
    fn note_missing_code(&self, notes: &[SetNote], report: &mut FileReport) {
        let bundles = notes.iter().filter_map(|note| Some((note.bundle?, note)));
        for (gpu, name) in self.choice.kept_names().enumerate() {
            let is_in_offload_binary =
                bundles.clone().any(|(_, note)| note.is_offload_binary && note.serves[gpu]);
            for (number, note) in bundles.clone() {
                let is_served =
                    note.serves[gpu] || (note.is_offload_binary && is_in_offload_binary);
                if !is_served {
                    report.note_missing_code(name, number);
                }
            }
        }
    }
}

impl Policy for Slimming<'_> {
    const VERB: &'static str = "slim";
    type Note = SetNote;
    type Report = FileReport;

    fn passes_over(&self, file: &Path) -> bool {
        files::is_plain_source(file)
    }

    fn decide_whole(&self, file: &Node, sets: &[ImageSet]) -> Option<WholeFile<FileReport>> {
        if self.options.keep_files { None } else { self.judge_file(&file.location, sets) }
    }

    fn decide_set(&self, set: &ImageSet, place: Place) -> Result<SetDecision<SetNote>> {
        let verdict = self.choice.judge(set);
        let any_stays = verdict.needs.iter().any(|need| *need != Need::Unwanted);
        let is_store = set.store().is_some() || set.form() == Some(Form::Kpack);
        let obstacle = match place.obstacle_to_dropping(set, any_stays) {
            None if is_store && self.options.keep_files => Some(Reason::Loose),
            obstacle => obstacle.map(Reason::from),
        };

        let mut decisions = Vec::new();
        let mut entries = Vec::new();
        for (entry, need) in set.entries().iter().zip(verdict.needs) {
            let fate = match need {
                Need::Wanted => Fate::Kept,
                Need::Doubtful => Fate::Spared(Reason::Unknown),
                Need::Unwanted => obstacle.map_or(Fate::Removed, Fate::Spared),
            };
            decisions.push(if fate == Fate::Removed { Decision::Drop } else { Decision::Keep });
            if !entry.is_container() {
                entries.push(EntryNote::new(entry, fate));
            }
        }
        let mut debug_bytes = 0;
        if self.options.strip_debug && place.allows_shrinking(set) {
            debug_bytes = strip_kept_entries(set, &mut decisions)?;
        }

        let is_rewritable_bundle =
            set.form().is_some() && !is_store && !matches!(place, Place::Fixed(_));
        let note = SetNote {
            entries,
            images: set.images().count(),
            debug_bytes,
            serves: verdict.serves,
            bundle: is_rewritable_bundle.then(|| set.location().bundle().unwrap_or(0)),
            is_offload_binary: set.form() == Some(Form::OffloadBinary),
            is_store,
            library: library_of(set, &self.namer),
        };
        Ok(SetDecision { entries: decisions, note })
    }

    fn report(&self, file: FileOutcome<SetNote>) -> FileReport {
        let mut report = FileReport::new(file.location);
        report.size_after = file.size_after;
        report.deleted = file.is_removed;
        report.is_store = file.sets.iter().any(|set| set.note.is_store);
        report.library = file.sets.first().and_then(|set| set.note.library.clone());
        report.bundles_compressed = file.sets.iter().filter(|set| set.was_compressed).count();
        let notes: Vec<_> = file.sets.into_iter().map(|set| set.note).collect();
        for note in &notes {
            note.add_to(&mut report);
        }
        let images: usize = notes.iter().map(|note| note.images).sum();
        report.emptied = !report.deleted && images > 0 && images == report.images_removed;
        self.note_missing_code(&notes, &mut report);
        report
    }

    /// Damage in a file that is only ever copied need not stop the files beside it.
    fn skip(&self, file: &Node, error: &Error, is_only_copied: bool) -> Option<FileReport> {
        if !self.options.skip_refused && !is_only_copied {
            return None;
        }
        Some(FileReport { skipped: Some(error.to_string()), ..FileReport::new(&file.location) })
    }

    fn needs_link(&self, link: &Location, target: &Location) -> bool {
        self.is_link_needed(link, target)
    }

    fn review(&self, container: &Location, files: &mut [Proposal<FileReport>]) {
        self.spare_needed(container, files);
    }

    fn approve(&self, reports: &[FileReport]) -> Result<()> {
        approval::check_code_is_left(&self.choice, reports)
    }

    fn confirm(
        &self,
        input: &Input,
        files: &[FileReport],
        changes: Vec<ChangedFile>,
    ) -> Result<()> {
        // The runtime chooses from each bundle alone, and the engine has read back all that it could
        // choose. What a library finds among files and stores, only the whole can tell.
        if !files.iter().any(|file| file.deleted || (file.is_store && file.images_removed > 0)) {
            return Ok(());
        }
        approval::check_answers(&self.choice, self.options, input, changes)
    }

    fn could_have_left(&self, set: &ImageSet) -> bool {
        !self.choice.judge(set).needs.contains(&Need::Unwanted)
    }
}

/// Replaces each kept code object that has debug information, and returns the bytes that it saves.
fn strip_kept_entries(set: &ImageSet, decisions: &mut [Decision]) -> Result<u64> {
    if let ImageSet::Bundle(bundle) = set {
        // Before any work on each of them.
        let kept =
            bundle.entries.iter().zip(&*decisions).filter(|(_, decision)| decision.is_keep());
        check_no_overlap(bundle, kept.map(|(entry, _)| entry))?;
    }
    let mut saved = 0;
    for (entry, decision) in set.entries().iter().zip(decisions) {
        if decision.is_keep()
            && let Some(stripped) = debug::stripped(entry)?
        {
            saved += entry.size().saturating_sub(stripped.len());
            *decision = Decision::Replace(stripped);
        }
    }
    Ok(saved)
}

impl EntryNote {
    fn new(entry: &Image, fate: Fate) -> Self {
        let target = entry.target().filter(|_| !entry.is_host()).cloned();
        Self { target, size: entry.size(), fate }
    }
}

impl SetNote {
    fn add_to(&self, report: &mut FileReport) {
        for entry in &self.entries {
            if let Fate::Spared(reason) = entry.fate {
                report.note_untouched(reason, entry.size);
            }
            if entry.fate == Fate::Removed {
                report.images_removed += 1;
                report.removed.extend(entry.target.clone());
            } else {
                report.kept.extend(entry.target.clone());
            }
        }
        report.debug_bytes += self.debug_bytes;
        report.served.extend((0..self.serves.len()).filter(|&gpu| self.serves[gpu]));
    }
}
