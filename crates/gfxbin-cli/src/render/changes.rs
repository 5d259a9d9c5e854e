//! A comparison for people: as a table, or as Markdown.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::AnsiColor;
use foldhash::HashMap;
use gfxbin::analysis::diff::{Change, CodePair, Diff, Figures, KernelChange, TargetChange};
use similar::TextDiff;

use super::names::{self, fit};
use super::style::{self, paint};
use super::table::{Cell, Column, Table};
use super::text::{or_dash, plural, printable};

type Figure = fn(&Figures) -> Option<u32>;

/// A title, the figure, and whether to show both values and not just their difference.
const FIGURES: [(&str, Figure, bool); 9] = [
    ("SPILL", Figures::spills, true),
    ("SCRATCH", |f| f.scratch, true),
    ("WAVES", |f| f.occupancy, true),
    ("VGPR", |f| f.vgprs, false),
    ("AGPR", |f| f.agprs, false),
    ("SGPR", |f| f.sgprs, false),
    ("LDS", |f| f.lds, false),
    ("WAVESIZE", |f| f.wavefront_size, true),
    ("CODE", |f| f.code_size, false),
];
const LISTED_NAME_WIDTH: usize = 120;

/// The changes as plain texts, for a markup language to arrange.
pub struct Listing {
    pub summary: String,
    pub targets: Vec<String>,
    pub titles: Vec<&'static str>,
    pub rows: Vec<ListedRow>,
}

pub struct ListedRow {
    pub change: String,
    pub is_worse: bool,
    pub target: String,
    pub figures: Vec<String>,
    pub name: String,
}

/// The same change of one kernel, on one or more GPUs.
struct Line<'a> {
    kernel: &'a KernelChange,
    targets: usize,
}

pub struct Changes<'a> {
    diff: &'a Diff,
    lines: Vec<Line<'a>>,
    left_out: usize,
    /// The indices of the figures that some line has.
    columns: Vec<usize>,
}

impl<'a> Changes<'a> {
    /// Every regression, and `top` more lines. A target that came or went stands for its kernels.
    pub fn new(diff: &'a Diff, top: usize) -> Self {
        let (mut lines, mut merged) = (Vec::<Line>::new(), HashMap::default());
        for kernel in diff.kernels.iter().filter(|kernel| !kernel.whole_target) {
            let may_merge = kernel.change != Change::Changed && kernel.regressions.is_empty();
            let key = (&kernel.name, kernel.change);
            let index =
                if may_merge { *merged.entry(key).or_insert(lines.len()) } else { lines.len() };
            match lines.get_mut(index) {
                Some(line) => line.targets += 1,
                None => lines.push(Line { kernel, targets: 1 }),
            }
        }
        // Kernels that came or went are fewer and say more than small changes, so each has a quota.
        let (all, mut quotas) = (lines.len(), HashMap::default());
        lines.retain(|Line { kernel, .. }| {
            let used = quotas.entry(kernel.change).or_insert(0);
            *used += usize::from(kernel.regressions.is_empty());
            top == 0 || *used <= top
        });
        let is_used = |&column: &usize| lines.iter().any(|line| !line.figure(column).is_empty());
        let columns = (0..FIGURES.len()).filter(is_used).collect();
        Self { diff, left_out: all - lines.len(), lines, columns }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        for target in &self.diff.targets {
            let style = if target.is_lost { style::BAD } else { style::PLAIN };
            writeln!(
                out,
                "{}",
                paint(style, printable(&describe(target, target.target.as_str())))
            )?;
        }
        let figures = self.columns.iter().map(|&column| Column::Number(FIGURES[column].0));
        let columns = [Column::Text(""), Column::Text("TARGET")].into_iter().chain(figures);
        let mut table = Table::new(columns.chain([Column::Name("KERNEL")]).collect::<Vec<_>>());
        for line in &self.lines {
            let style = if line.kernel.regressions.is_empty() { style::PLAIN } else { style::BAD };
            let figures = self.columns.iter().map(|&column| Cell::new(line.figure(column)));
            let start = [
                Cell::new(line.mark()).styled(style),
                Cell::new(line.target()).styled(style::TARGET),
            ];
            let name = Cell::new(names::display(&line.kernel.name)).styled(style);
            table.row(start.into_iter().chain(figures).chain([name]).collect::<Vec<_>>());
        }
        if !self.lines.is_empty() && !self.diff.targets.is_empty() {
            writeln!(out)?;
        }
        table.write(out)?;
        let gap = if self.diff.kernels.is_empty() { "" } else { "\n" };
        writeln!(out, "{gap}{}", self.summary())
    }

    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        let Listing { summary, titles, rows, .. } = self.listing();
        writeln!(out, "### GPU kernels\n\n{summary}\n")?;
        for target in &self.diff.targets {
            writeln!(out, "- {}", describe(target, &code_span(target.target.as_str())))?;
        }
        if !rows.is_empty() {
            let cells: String = titles.iter().map(|title| format!(" {title} |")).collect();
            writeln!(
                out,
                "\n| | GPU |{cells} kernel |\n|---|---|{}---|",
                "--:|".repeat(titles.len())
            )?;
        }
        for ListedRow { change, is_worse, target, figures, name } in rows {
            let bold = if is_worse { "**" } else { "" };
            let cells: String = figures.iter().map(|figure| format!(" {figure} |")).collect();
            writeln!(
                out,
                "| {bold}{change}{bold} | {} |{cells} {} |",
                code_span(&target),
                code_span(&name)
            )?;
        }
        Ok(())
    }

    pub fn listing(&self) -> Listing {
        let row = |line: &Line| {
            let is_worse = !line.kernel.regressions.is_empty();
            let change = format!("{:?}", line.kernel.change).to_lowercase();
            ListedRow {
                change: change + if is_worse { ", worse" } else { "" },
                is_worse,
                target: printable(&line.target()).into(),
                figures: self.columns.iter().map(|&column| line.figure(column)).collect(),
                name: fit(&printable(&names::display(&line.kernel.name)), LISTED_NAME_WIDTH),
            }
        };
        Listing {
            summary: self.summary(),
            targets: self
                .diff
                .targets
                .iter()
                .map(|t| describe(t, &printable(t.target.as_str())))
                .collect(),
            titles: self.columns.iter().map(|&column| FIGURES[column].0).collect(),
            rows: self.lines.iter().map(row).collect(),
        }
    }

    fn summary(&self) -> String {
        let Diff { kernels, unchanged, targets, .. } = self.diff;
        let count = |change| kernels.iter().filter(|kernel| kernel.change == change).count();
        let [changed, added, removed] =
            [Change::Changed, Change::Added, Change::Removed].map(count);
        let worse = kernels.iter().filter(|k| !k.whole_target && !k.regressions.is_empty()).count();
        let worse =
            plural(worse + targets.iter().filter(|target| target.is_lost).count(), "regression");
        let counts = format!(
            "{changed} changed, {added} added, {removed} removed, {unchanged} the same; {worse}."
        );
        match self.left_out {
            0 => format!("Kernels: {counts}"),
            more => format!(
                "Kernels: {counts}\nLeft out: {}, which `gfxbin diff --top 0` shows.",
                plural(more, "row")
            ),
        }
    }
}

impl Line<'_> {
    fn mark(&self) -> String {
        let sign = match self.kernel.change {
            Change::Changed => "~",
            Change::Added => "+",
            Change::Removed => "-",
        };
        sign.to_owned() + if self.kernel.regressions.is_empty() { "" } else { "!" }
    }

    fn target(&self) -> String {
        if self.targets == 1 {
            or_dash(self.kernel.target.as_ref())
        } else {
            plural(self.targets, "GPU")
        }
    }

    fn figure(&self, column: usize) -> String {
        let (_, figure, shows_both) = FIGURES[column];
        let KernelChange { old, new, regressions, .. } = self.kernel;
        match (old.as_ref().and_then(figure), new.as_ref().and_then(figure)) {
            (Some(old), Some(new)) if old == new => String::new(),
            (Some(old), Some(new)) if shows_both => format!("{old}→{new}"),
            (Some(_), Some(_)) => format!("{:+}", self.kernel.growth(figure)),
            // The spills and the scratch for which a new kernel is a regression.
            (None, Some(new @ 1..)) if column < 2 && !regressions.is_empty() => new.to_string(),
            _ => String::new(),
        }
    }
}

/// A unified diff of one function's instructions.
pub fn write_code_diff(out: &mut impl Write, pair: &CodePair) -> io::Result<()> {
    let title = format!("{} on {}", names::display(&pair.name), or_dash(pair.target.as_ref()));
    let verdict = if pair.old == pair.new { ": the same" } else { "" };
    writeln!(out, "{}{verdict}", paint(style::HEADING, printable(&title)))?;
    // Past the time limit the diff is still right, only not the shortest.
    let diff =
        TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&pair.old, &pair.new);
    for line in diff.unified_diff().to_string().lines() {
        let style = match line.as_bytes().first() {
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'@') => style::DIM,
            _ => style::PLAIN,
        };
        writeln!(out, "{}", paint(style, line))?;
    }
    Ok(())
}

fn describe(change: &TargetChange, target: &str) -> String {
    let kernels = plural(change.kernels, "kernel");
    match change.change {
        Change::Added => format!("Added {target}, with {kernels}."),
        _ if change.is_lost => format!("Lost {target}, with {kernels}."),
        _ => format!("Removed {target}, with {kernels}; no regression."),
    }
}

/// Inside a code span only a backtick, and in a table a bar, can end the text.
fn code_span(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'").replace('\\', "∖").replace('|', "\\|"))
}
