//! Several GPUs: a row for each library, and a column for each GPU.

use std::io::{self, Write};

use foldhash::HashSet;
use gfxbin::TargetId;
use gfxbin::runtime::{LibraryAnswer, Reason, Support, Verdict};

use super::libraries;
use super::listing::common_folder;
use crate::render::style::{self, paint};
use crate::render::table::{Cell, Column, Table};
use crate::render::text::printable;

/// Beyond this, the libraries with the most gaps are shown.
const MOST_ROWS: usize = 20;
const MOST_REASONS: usize = 5;

pub fn write(
    out: &mut impl Write,
    support: &Support,
    gpus: &[TargetId],
    all: bool,
) -> io::Result<()> {
    let mut rows: Vec<_> = support.libraries.chunks(gpus.len()).collect();
    let listed: HashSet<_> = support.listed().map(|answer| &answer.library).collect();
    rows.retain(|row| listed.contains(&row[0].library));
    let mut hidden = Vec::new();
    if !all && rows.len() > MOST_ROWS {
        rows.sort_by_key(|row| row.iter().filter(|answer| !answer.fails()).count());
        hidden = rows.split_off(MOST_ROWS);
    }
    let names: Vec<_> = rows.iter().map(|row| &*row[0].library).collect();
    let folder = if names.len() > 1 { common_folder(&names) } else { "" };

    // A column's title lasts as long as the program, which prints one such table.
    let titles = gpus.iter().map(|gpu| Column::Text(gpu.to_string().leak()));
    let mut table = Table::new(Vec::from_iter([Column::Name("library")].into_iter().chain(titles)));
    if !folder.is_empty() {
        table.group(folder);
    }
    for row in &rows {
        let name = Cell::new(&row[0].library[folder.len()..]);
        table.row(Vec::from_iter([name].into_iter().chain(row.iter().map(cell))));
    }
    table.write(out)?;
    if !hidden.is_empty() {
        let failing = hidden.iter().filter(|row| row.iter().any(LibraryAnswer::fails)).count();
        writeln!(out, "and {}, {failing} with a gap; --all lists them", libraries(hidden.len()))?;
    }

    let gaps = rows.iter().copied().flatten().filter(|answer| answer.fails());
    let reasons = gaps.filter_map(|gap| Some((gap, gap.reason.as_ref()?)));
    let unusual = reasons.filter(|(_, reason)| !matches!(reason, Reason::NoCode { .. }));
    for (gap, reason) in unusual.take(if all { usize::MAX } else { MOST_REASONS }) {
        let name = printable(&gap.library[folder.len()..]);
        let gpu = paint(style::TARGET, &gap.gpu);
        writeln!(out, "{name} on {gpu}: {}", printable(&reason.to_string()))?;
    }
    Ok(())
}

fn cell(answer: &LibraryAnswer) -> Cell {
    let word = match answer.verdict {
        Verdict::Yes => return Cell::new("yes"),
        _ if !answer.required => return Cell::new("compiles"),
        Verdict::Unknown => "?",
        Verdict::Partly => "partly",
        Verdict::No => "no",
    };
    match answer.allowed {
        true => Cell::new(format_args!("{word} (allowed)")),
        false => Cell::new(word).styled(style::BAD),
    }
}
