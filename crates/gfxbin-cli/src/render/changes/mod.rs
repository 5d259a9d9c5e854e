//! A comparison for people: as a table, or as Markdown.

mod line;

use std::io::{self, Write};

use foldhash::HashMap;
use gfxbin::analysis::diff::{Change, Diff, KernelChange, TargetChange};
use gfxbin::{TargetId, Variant};

use self::line::{ChangeLine, FIGURE_COLUMNS, FigureColumn};
use super::names::{self, fit};
use super::style::{self, paint};
use super::table::{Cell, Column, Table};
use super::text::{list, plural, printable};

const SHEET_NAME_WIDTH: usize = 120;

/// The changes as plain texts, for a markup language to arrange.
pub struct ChangeSheet {
    pub summary: String,
    pub gaps: Vec<String>,
    pub targets: Vec<String>,
    pub titles: Vec<&'static str>,
    pub has_notes: bool,
    pub rows: Vec<SheetRow>,
}

pub struct SheetRow {
    pub change: String,
    pub is_worse: bool,
    pub target: String,
    pub figures: Vec<String>,
    pub note: String,
    pub name: String,
}

pub struct Changes<'a> {
    diff: &'a Diff,
    lines: Vec<ChangeLine<'a>>,
    left_out: usize,
    /// The figures that some line has.
    columns: Vec<&'static FigureColumn>,
    has_notes: bool,
}

impl<'a> Changes<'a> {
    /// Every regression, and `top` more lines. A target that came or went stands for its kernels.
    pub fn new(diff: &'a Diff, top: usize) -> Self {
        let mut lines = merged_lines(diff);
        let all = lines.len();
        if top > 0 {
            keep_top(&mut lines, top);
        }
        let mut columns = Vec::new();
        for column in &FIGURE_COLUMNS {
            if lines.iter().any(|line| !line.figure(column).is_empty()) {
                columns.push(column);
            }
        }
        let has_notes = lines.iter().any(|line| !line.note().is_empty());
        Self { diff, left_out: all - lines.len(), lines, columns, has_notes }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        for target in &self.diff.targets {
            let style = if target.is_lost { style::BAD } else { style::PLAIN };
            writeln!(out, "{}", paint(style, describe(target, plain)))?;
        }
        if !self.lines.is_empty() && !self.diff.targets.is_empty() {
            writeln!(out)?;
        }
        self.table().write(out)?;
        if !self.lines.is_empty() || !self.diff.targets.is_empty() {
            writeln!(out)?;
        }
        writeln!(out, "{}", self.summary())
    }

    fn table(&self) -> Table {
        let mut columns = vec![Column::Text(""), Column::Text("TARGET")];
        columns.extend(self.columns.iter().map(|column| Column::Number(column.title)));
        if self.has_notes {
            columns.push(Column::Text("NOTE"));
        }
        columns.push(Column::Name("KERNEL"));

        let mut table = Table::new(columns);
        for line in &self.lines {
            let style = if line.is_worse() { style::BAD } else { style::PLAIN };
            let mut cells = vec![
                Cell::new(line.mark()).styled(style),
                Cell::new(line.target()).styled(style::TARGET),
            ];
            cells.extend(self.columns.iter().map(|column| Cell::new(line.figure(column))));
            if self.has_notes {
                cells.push(Cell::new(line.note()));
            }
            cells.push(Cell::new(name_of(line.kernel)).styled(style));
            table.row(cells);
        }
        table
    }

    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        let ChangeSheet { summary, gaps, titles, has_notes, rows, .. } = self.sheet();
        writeln!(out, "### GPU kernels\n\n{summary}\n")?;
        for gap in gaps {
            writeln!(out, "- {}", code_span(&gap))?;
        }
        for target in &self.diff.targets {
            writeln!(out, "- {}", describe(target, code_span))?;
        }
        if !rows.is_empty() {
            let cells: String = titles.iter().map(|title| format!(" {title} |")).collect();
            let note = if has_notes { " note |" } else { "" };
            let note_rule = if has_notes { "---|" } else { "" };
            let rules = "--:|".repeat(titles.len());
            writeln!(out, "\n| | GPU |{cells}{note} kernel |\n|---|---|{rules}{note_rule}---|")?;
        }
        for SheetRow { change, is_worse, target, figures, note, name } in rows {
            let bold = if is_worse { "**" } else { "" };
            let cells = figures.into_iter().chain(has_notes.then_some(note));
            let cells: String = cells.map(|cell| format!(" {cell} |")).collect();
            let target = code_span(&target);
            writeln!(out, "| {bold}{change}{bold} | {target} |{cells} {} |", code_span(&name))?;
        }
        Ok(())
    }

    pub fn sheet(&self) -> ChangeSheet {
        ChangeSheet {
            summary: self.summary(),
            gaps: self.diff.gaps.iter().map(|gap| plain(&format!("Not known: {gap}."))).collect(),
            targets: self.diff.targets.iter().map(|target| describe(target, plain)).collect(),
            titles: self.columns.iter().map(|column| column.title).collect(),
            has_notes: self.has_notes,
            rows: self.lines.iter().map(|line| self.sheet_row(line)).collect(),
        }
    }

    fn sheet_row(&self, line: &ChangeLine) -> SheetRow {
        SheetRow {
            change: line.change(),
            is_worse: line.is_worse(),
            target: plain(&line.target()),
            figures: self.columns.iter().map(|column| line.figure(column)).collect(),
            note: line.note(),
            name: fit(&printable(&name_of(line.kernel)), SHEET_NAME_WIDTH),
        }
    }

    fn summary(&self) -> String {
        let Diff { unchanged, same_code, .. } = self.diff;
        let changed = self.count(Change::Changed);
        let added = self.count(Change::Added);
        let removed = self.count(Change::Removed);
        let how_far = if same_code < unchanged { " in their figures" } else { "" };
        let counts = format!(
            "Kernels: {changed} changed, {added} added, {removed} removed, \
             {unchanged} the same{how_far}; {}.",
            self.verdict()
        );
        match self.left_out {
            0 => counts,
            more => {
                let rows = plural(more, "row");
                format!("{counts}\nLeft out: {rows}, which `gfxbin diff --top 0` shows.")
            }
        }
    }

    fn count(&self, change: Change) -> usize {
        self.diff.kernels.iter().filter(|kernel| kernel.change == change).count()
    }

    fn verdict(&self) -> String {
        let worse = self.lines.iter().filter(|line| line.is_worse()).count();
        let lost = self.diff.targets.iter().filter(|target| target.is_lost).count();
        match worse + lost {
            0 if !self.diff.passed() => "cannot tell whether any is worse".to_owned(),
            count => plural(count, "regression"),
        }
    }
}

/// It has no GPU in it, since a line can stand for several.
fn name_of(kernel: &KernelChange) -> String {
    names::with_variant(&kernel.name, kernel.variant.as_ref().map(Variant::key))
}

/// A line for each change. A kernel that harmlessly came or went has one for all its GPUs.
fn merged_lines(diff: &Diff) -> Vec<ChangeLine<'_>> {
    let mut lines = Vec::<ChangeLine>::new();
    let mut line_numbers = HashMap::default();
    for kernel in diff.kernels.iter().filter(|kernel| has_own_line(kernel)) {
        if kernel.change != Change::Changed && kernel.regressions.is_empty() {
            let variant = kernel.variant.as_ref().map(Variant::key);
            let number =
                *line_numbers.entry((&kernel.name, variant, kernel.change)).or_insert(lines.len());
            if let Some(earlier) = lines.get_mut(number) {
                earlier.targets += 1;
                continue;
            }
        }
        lines.push(ChangeLine { kernel, targets: 1 });
    }
    lines
}

/// Kernels that came or went are fewer and say more than small changes, so each kind has a quota.
fn keep_top(lines: &mut Vec<ChangeLine>, quota: usize) {
    let mut counts = HashMap::default();
    lines.retain(|line| {
        if line.is_worse() || line.kernel.trades_waves_for_spills() {
            return true;
        }
        let count = counts.entry(line.kernel.change).or_insert(0);
        *count += 1;
        *count <= quota
    });
}

/// A kernel that came or went with its target is told of with it, unless it breaks a limit.
fn has_own_line(kernel: &KernelChange) -> bool {
    !kernel.whole_target || (kernel.change == Change::Added && !kernel.regressions.is_empty())
}

/// A sentence, in which `quote` has made each text from a binary safe.
fn describe(change: &TargetChange, quote: fn(&str) -> String) -> String {
    let quoted = |target: &TargetId| quote(target.as_str());
    let place = change.file.as_ref().map(|file| format!(" in {}", quote(file))).unwrap_or_default();
    let subject = format!("{}{place}", quoted(&change.target));
    let kernels = plural(change.kernels, "kernel");
    let heirs = list(change.replaced_by.iter().map(quoted), "and");
    match change.change {
        Change::Added => format!("Added {subject}, with {kernels}."),
        _ if change.is_lost && heirs.is_empty() => format!("Lost {subject}, with {kernels}."),
        _ if change.is_lost => {
            let unserved = list(change.unserved.iter().map(quoted), "or");
            format!("Lost part of {subject}: {heirs} cannot serve {unserved}.")
        }
        _ if heirs.is_empty() => format!("Removed {subject}, with {kernels}."),
        _ => format!("Replaced {subject} with {heirs}."),
    }
}

fn plain(text: &str) -> String {
    printable(text).into_owned()
}

/// Inside a code span only a backtick, and in a table a bar, can end the text.
fn code_span(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'").replace('\\', "∖").replace('|', "\\|"))
}
