//! The files that go whole, and why some of them stay after all.

use std::path::Path;

use foldhash::HashSet;

use super::policy::Slimming;
use super::{FileReport, Reason};
use crate::analysis::need::{FileNeed, Naming, Traces, library_of};
use crate::base::Location;
use crate::image::ImageSet;
use crate::install::StoreFile;
use crate::rewrite::{Proposal, Standing, WholeFile};

impl Slimming<'_> {
    /// `None` for a file of which something is wanted, and for any that has no bearing on a GPU.
    pub(super) fn judge_file(
        &self,
        file: &Location,
        sets: &[ImageSet],
    ) -> Option<WholeFile<FileReport>> {
        let naming = self.namer.naming(file);
        let stays_for = match self.choice.judge_file(&naming, sets) {
            FileNeed::Wanted => return None,
            FileNeed::Unwanted => None,
            FileNeed::Uncertain => Some(Reason::Uncertain),
            FileNeed::Misnamed => Some(Reason::Misnamed),
        };
        let mut report = FileReport::deleted(file, sets);
        report.library = match sets.first() {
            Some(set) => library_of(set, &self.namer),
            None => Some(StoreFile::at(&self.namer.place(file)).store),
        };
        report.was_asked_to_go = self.choice.drops_file(&naming, sets);
        if let Some(reason) = stays_for {
            report.spare(reason);
        }
        Some(WholeFile { goes: stays_for.is_none(), report })
    }

    /// Whether a kept GPU or the host may reach `target` by the name of `link`.
    pub(super) fn is_link_needed(&self, link: &Location, target: &Location) -> bool {
        let link = self.namer.naming(link);
        let target = self.namer.naming(target);
        if link == target {
            return false;
        }
        let names_kept_gpu = link.gpus().iter().any(|gpu| self.choice.needs_name(gpu));
        // Under another name, the rule that condemns it says nothing.
        let escapes_rule = matches!(target, Naming::Only(_)) && !matches!(link, Naming::Only(_));
        names_kept_gpu || escapes_rule
    }

    /// Spares the files that links need, and those of each library that would vanish.
    pub(super) fn spare_needed(&self, container: &Location, files: &mut [Proposal<FileReport>]) {
        for file in files.iter_mut().filter(|file| file.standing == Standing::Linked) {
            spare(file, Reason::Linked);
        }

        let mut traces = Traces::default();
        let mut with_code = HashSet::default();
        for file in files.iter().filter(|file| file.standing != Standing::Goes) {
            let place = || self.namer.place(&file.location_in(container));
            if let Some(trace) = Traces::of_file(file.path, place) {
                traces.add(trace);
            }
            let holding_code = file.reports.iter().filter(|report| !report.kept.is_empty());
            with_code.extend(holding_code.filter_map(|report| report.library.clone()));
        }
        let mut vanishing = HashSet::default();
        for report in going(files).filter(|report| report.images_removed > 0) {
            let library = report.library.as_ref();
            vanishing
                .extend(library.filter(|s| !with_code.contains(s) && !traces.show(s)).cloned());
        }

        let would_vanish = |report: &FileReport| {
            !report.was_asked_to_go
                && report.library.as_ref().is_some_and(|s| vanishing.contains(s))
        };
        for file in files.iter_mut().filter(|file| file.standing == Standing::Goes) {
            if file.reports.iter().any(would_vanish) {
                spare(file, Reason::LastOfLibrary);
            }
        }
    }
}

/// Whether `file` is source text that names no GPU. Most files of an install are, and none of them
/// could lose anything.
pub(super) fn is_plain_source(file: &Path) -> bool {
    const EXTENSIONS: [&str; 12] =
        ["py", "pyi", "h", "hpp", "cuh", "inc", "c", "cpp", "hip", "cmake", "md", "html"];
    let Some(path) = file.to_str() else { return false };
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.contains(&extension) && !path.contains("gfx")
}

fn going<'a>(files: &'a [Proposal<FileReport>]) -> impl Iterator<Item = &'a FileReport> {
    files.iter().filter(|file| file.standing == Standing::Goes).flat_map(|file| &*file.reports)
}

fn spare(file: &mut Proposal<FileReport>, reason: Reason) {
    file.standing = Standing::Stays;
    for report in &mut *file.reports {
        report.spare(reason);
    }
}
