//! The top of the page, which can be read without its scripts.

use std::path::Path;

use bytesize::ByteSize;

use super::{Report, ReportQuery};
use crate::analysis::diff::{Change, Diff};
use crate::base::text::printable;
use crate::walk::{Input, Survey, Walk};

const MOST_ERRORS: usize = 20;
/// The title names up to this many inputs, and else only the first.
const MOST_TITLE_NAMES: usize = 3;

/// What the page is about.
pub(super) struct Subject {
    pub input: String,
    pub baseline: Option<String>,
    /// The patterns of the target filter.
    pub targets: Vec<String>,
    /// The texts of the kernel filter.
    pub kernels: Vec<String>,
}

pub(super) struct Total {
    pub label: &'static str,
    pub value: String,
    /// The class that gives it its colour.
    pub tone: &'static str,
}

/// The comparison in brief.
pub(super) struct Comparison {
    pub verdict: String,
    pub tone: &'static str,
    pub counts: String,
}

impl Subject {
    pub fn of(walk: &Walk, query: &ReportQuery) -> Self {
        let baseline = query.baseline.as_ref();
        // Two builds of one library often differ only in their folders.
        let is_ambiguous = baseline.is_some_and(|old| title(old, name) == title(walk, name));
        let label = if is_ambiguous { Input::to_string } else { name };
        Self {
            input: title(walk, label),
            baseline: baseline.map(|old| title(old, label)),
            targets: walk.target_filter().patterns().map(|it| printable(&it).into()).collect(),
            kernels: query.filter.texts().iter().map(|it| printable(it).into()).collect(),
        }
    }

    pub fn is_filtered(&self) -> bool {
        !self.targets.is_empty() || !self.kernels.is_empty()
    }
}

fn title(walk: &Walk, label: fn(&Input) -> String) -> String {
    let title = match walk.inputs() {
        [first, others @ ..] if others.len() >= MOST_TITLE_NAMES => {
            format!("{} and {} more", label(first), grouped(others.len()))
        }
        inputs => Vec::from_iter(inputs.iter().map(label)).join(", "),
    };
    printable(&title).into()
}

/// The last part of its path. For `.`, that is the folder's own name.
fn name(input: &Input) -> String {
    let path = match input {
        Input::Path(path) => std::path::absolute(path).ok(),
        _ => None,
    };
    let name = path.as_deref().and_then(Path::file_name);
    name.map_or_else(|| input.to_string(), |name| name.to_string_lossy().into())
}

impl Total {
    fn size(label: &'static str, bytes: u64) -> Self {
        Self { label, value: ByteSize(bytes).display().iec().to_string(), tone: "" }
    }

    fn count(label: &'static str, count: usize, tone: &'static str) -> Self {
        Self { label, value: grouped(count), tone: if count > 0 { tone } else { "" } }
    }
}

impl Comparison {
    pub fn of(diff: &Diff) -> Self {
        let count = |change| grouped(diff.kernels.iter().filter(|it| it.change == change).count());
        let counts = format!(
            "Kernels: {} changed, {} added, {} removed, {} the same{}.",
            count(Change::Changed),
            count(Change::Added),
            count(Change::Removed),
            grouped(diff.unchanged),
            if diff.same_code < diff.unchanged { " in their figures" } else { "" },
        );
        // A lost GPU counts once, for all its kernels.
        let worse = diff.kernels.iter().filter(|it| !it.whole_target && !it.regressions.is_empty());
        let lost = diff.targets.iter().filter(|target| target.is_lost);
        let verdict = match worse.count() + lost.count() {
            0 if !diff.passed() => "The comparison cannot tell whether any is worse".to_owned(),
            1 => "1 regression".to_owned(),
            count => format!("{} regressions", grouped(count)),
        };
        Self { verdict, tone: if diff.passed() { "good" } else { "bad" }, counts }
    }
}

impl Report {
    pub(super) fn totals(&self) -> Vec<Total> {
        let all = &self.data.totals;
        let mut totals = vec![Total::size("GPU code", all.code_bytes)];
        if all.data_bytes > 0 {
            totals.push(Total::size("Indexes and databases", all.data_bytes));
        }
        totals.extend([
            Total::count("Files", all.files.len(), ""),
            Total::count("GPU targets", all.targets.len(), ""),
            Total::count("Kernels", all.kernels, ""),
            Total::count("With VGPR spills", all.spilling_vectors, "bad"),
            Total::count("With only SGPR spills", all.spilling_only_scalars, "warn"),
        ]);
        totals
    }

    /// What could not be read, is not known, or is left out.
    pub(super) fn caveats(&self) -> Vec<String> {
        let errors = self.errors.iter().take(MOST_ERRORS);
        let mut caveats = Vec::from_iter(errors.map(|error| format!("Not read: {error}")));
        caveats.extend(moved_code(&self.survey));
        let gaps = self.diff.iter().flat_map(|diff| &diff.gaps);
        caveats.extend(gaps.map(|gap| format!("Not known: {gap}.")));

        let changes_left_out = self.data.changes.as_ref().map_or(0, |changes| changes.left_out);
        for (what, count) in [
            ("Further parts that were not read", self.errors.len().saturating_sub(MOST_ERRORS)),
            ("Kernels that this page has no room for", self.data.totals.kernels_left_out),
            ("Changes that this page has no room for", changes_left_out),
        ] {
            if count > 0 {
                caveats.push(format!("{what}: {}.", grouped(count)));
            }
        }
        caveats.iter().map(|caveat| printable(caveat).into()).collect()
    }
}

/// A split library has no images of its own, so it would pass for one with no GPU code.
fn moved_code(survey: &Survey) -> Option<String> {
    let (first, others) = survey.moved.split_first()?;
    let mut libraries = first.location.file();
    if !others.is_empty() {
        libraries = format!("{libraries} and {} more", grouped(others.len()));
    }
    Some(format!(
        "The GPU code of {libraries} is in kpack archives. It counts only if they are in the input."
    ))
}

/// `21,552`, as the scripts write it.
fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}
