//! Several GPUs: a row for each library, and a column for each GPU.

use std::io::{self, Write};

use foldhash::HashSet;
use gfxbin::TargetId;
use gfxbin::runtime::{LibraryAnswer, Reason, Support, Verdict};

use super::names::counted;
use crate::render::names::common_folder;
use crate::render::style;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{plural, printable};
use crate::render::{group_by, screen};

/// Beyond this, libraries with the same answers share a row, unless they are few.
pub const MOST_ROWS: usize = 20;
const FEW: usize = 3;
const MOST_REASONS: usize = 5;

/// One library's answer for each GPU.
type Row<'a> = &'a [LibraryAnswer];

pub fn write(
    out: &mut impl Write,
    support: &Support,
    gpus: &[TargetId],
    most_rows: usize,
) -> io::Result<()> {
    let mut rows: Vec<_> = support.libraries.chunks(gpus.len()).collect();
    let listed: HashSet<_> = support.listed().map(|answer| &answer.library).collect();
    rows.retain(|row| listed.contains(&row[0].library));
    let names: Vec<_> = rows.iter().map(|row| &*row[0].library).collect();
    let folder = if names.len() > 1 { common_folder(&names) } else { "" };

    // A column's title lasts as long as the program, which prints one such table.
    let titles = gpus.iter().map(|gpu| Column::Text(gpu.to_string().leak()));
    let mut table = Table::new(Vec::from_iter([Column::Name("library")].into_iter().chain(titles)));
    if !folder.is_empty() {
        table.group(folder);
    }
    let folded = fold(&rows, most_rows);
    for alike in &folded {
        let names: Vec<_> = alike.iter().map(|row| &row[0].library[folder.len()..]).collect();
        let name =
            if let [name] = names[..] { Cell::new(name) } else { Cell::new(counted(&names)) };
        table.row(Vec::from_iter([name].into_iter().chain(alike[0].iter().map(cell))));
    }
    table.write(out)?;
    if folded.len() < rows.len() {
        writeln!(out, "Libraries with the same answers share a row; --all lists each.")?;
    }

    let gaps = rows.iter().copied().flatten().filter(|answer| answer.fails());
    let reasons = gaps.filter_map(|gap| Some((gap, gap.reason.as_ref()?)));
    let mut unusual = reasons
        .filter(|(_, reason)| !matches!(reason, Reason::NoCode { .. } | Reason::NoOwnCode { .. }));
    let most_reasons =
        if most_rows == usize::MAX { most_rows } else { MOST_REASONS.min(most_rows) };
    for (gap, reason) in unusual.by_ref().take(most_reasons) {
        let text = format!("{} on {}: {reason}", &gap.library[folder.len()..], gap.gpu);
        writeln!(out, "{}", screen::hang(&printable(&text), 0))?;
    }
    if let more @ 1.. = unusual.count() {
        writeln!(out, "This leaves out {}; --all lists each.", plural(more, "reason"))?;
    }
    Ok(())
}

fn fold<'a>(rows: &[Row<'a>], most_rows: usize) -> Vec<Vec<Row<'a>>> {
    let each_alone = |rows: &[Row<'a>]| Vec::from_iter(rows.iter().map(|&row| vec![row]));
    if rows.len() <= most_rows {
        return each_alone(rows);
    }
    let mut folded = Vec::new();
    for alike in group_by(rows.iter().copied(), |row| Vec::from_iter(row.iter().map(word))) {
        folded.extend(if alike.len() <= FEW.min(most_rows) {
            each_alone(&alike)
        } else {
            vec![alike]
        });
    }
    folded
}

fn cell(answer: &LibraryAnswer) -> Cell {
    Cell::new(word(answer)).styled(if answer.fails() { style::BAD } else { style::PLAIN })
}

fn word(answer: &LibraryAnswer) -> &'static str {
    match answer.verdict {
        Verdict::Yes => "yes",
        _ if !answer.required => "compiles",
        _ if answer.allowed => "allowed",
        Verdict::Unknown => "?",
        Verdict::Partly => "partly",
        Verdict::No => "no",
    }
}
