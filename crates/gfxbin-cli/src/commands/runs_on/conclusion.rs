//! The last line for a GPU: the verdict, and what it rests on.

use std::io::{self, Write};

use gfxbin::TargetId;
use gfxbin::runtime::{LibraryAnswer, Support, Verdict};

use super::names::libraries;
use crate::render::names::SEPARATORS;
use crate::render::style::{self, paint};
use crate::render::text::printable;

pub fn write(out: &mut impl Write, support: &Support, gpu: &TargetId) -> io::Result<()> {
    let verdict = support.verdict_for(gpu);
    let label = match verdict {
        Verdict::Yes => paint(style::PLAIN, "yes:"),
        Verdict::Unknown => paint(style::BAD, "cannot tell:"),
        Verdict::Partly => paint(style::BAD, "partly:"),
        Verdict::No => paint(style::BAD, "no:"),
    };
    let all: Vec<_> = support.libraries.iter().filter(|library| library.gpu == *gpu).collect();
    let failing: Vec<_> = all.iter().copied().filter(|library| library.fails()).collect();
    let grounds = match failing.is_empty() {
        true => without_gaps(support, gpu, verdict, &all),
        false => with_gaps(support, gpu, verdict, &all, &failing),
    };
    writeln!(out, "{label} {grounds}")
}

fn without_gaps(
    support: &Support,
    gpu: &TargetId,
    verdict: Verdict,
    all: &[&LibraryAnswer],
) -> String {
    let gpu = paint(style::TARGET, gpu);
    let allowed = all.iter().filter(|library| library.allowed).count();
    let lacks_cache =
        all.iter().any(|library| !library.required && library.verdict != Verdict::Yes);
    match verdict {
        Verdict::Yes if allowed == all.len() => {
            format!("code for {gpu} is missing, but only where --allow accepts that")
        }
        Verdict::Yes if allowed > 0 => {
            format!(
                "everything would load on {gpu}, apart from {} that --allow accepts",
                libraries(allowed)
            )
        }
        Verdict::Yes if lacks_cache => {
            format!("it would work on {gpu}, but a cache lacks that GPU, so first calls are slow")
        }
        Verdict::Yes => format!("everything would load on {gpu}"),
        Verdict::Unknown if !support.errors.is_empty() => {
            "a part of the input could not be read".to_owned()
        }
        Verdict::Unknown if all.iter().all(|library| library.runtime) => {
            format!("the runtime knows {gpu}, but there is no application code to judge")
        }
        Verdict::Unknown => format!("the only GPU code is in caches, and they have none for {gpu}"),
        _ if all.is_empty() => "there is no GPU code".to_owned(),
        _ => "the filter matches nothing".to_owned(),
    }
}

fn with_gaps(
    support: &Support,
    gpu: &TargetId,
    verdict: Verdict,
    all: &[&LibraryAnswer],
    failing: &[&LibraryAnswer],
) -> String {
    let rows: Vec<_> = support.answers.iter().filter(|answer| answer.gpu == *gpu).collect();
    let gpu = paint(style::TARGET, gpu);
    let share = match all {
        [_] if rows.len() == 1 => "the code".to_owned(),
        [_] => format!("{} of {} bundles", rows.iter().filter(|row| !row.runs).count(), rows.len()),
        _ => format!("{} of {}", failing.len(), libraries(all.len())),
    };
    match verdict {
        _ if let Some(fatal) = failing.iter().find(|library| library.fatal) => {
            format!("{} cannot work on {gpu}", printable(last_names(&fatal.library)))
        }
        Verdict::Unknown => format!("{share} may not load on {gpu}"),
        Verdict::Partly if rows.len() == 1 => format!("some of the code would not load on {gpu}"),
        Verdict::No if failing.len() == all.len() => format!("nothing would load on {gpu}"),
        _ => format!("{share} would not load on {gpu}"),
    }
}

/// A file's own name, or a store's with the folder that says whose it is: `rocblas/library`.
fn last_names(library: &str) -> &str {
    let owner =
        library.strip_suffix("library").map_or(library, |it| it.trim_end_matches(SEPARATORS));
    &library[owner.rfind(SEPARATORS).map_or(0, |separator| separator + 1)..]
}
