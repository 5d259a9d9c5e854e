//! A comparison for people: as a table, or as Markdown.

mod line;
mod markdown;
mod targets;

use std::io::{self, Write};

use foldhash::HashMap;
use gfxbin::Variant;
use gfxbin::analysis::diff::{Change, Diff, KernelChange};

use self::line::{ChangeLine, FIGURE_COLUMNS, FigureColumn};
use self::targets::TargetLine;
use super::names;
use super::style::{self, paint};
use super::table::{Cell, Column, Table};
use super::text::{plural, printable};
use super::{group_by, screen};

/// With less room than this beside the figures, a name gets a line of its own above them.
const LEAST_NAME_WIDTH: usize = 32;
/// More changes of targets than this share their sentences.
const MOST_TARGET_LINES: usize = 4;

pub struct Changes<'a> {
    diff: &'a Diff,
    targets: Vec<TargetLine<'a>>,
    lines: Vec<ChangeLine<'a>>,
    /// How many lines there were before any was left out, and how many of them are regressions.
    all_lines: usize,
    all_worse: usize,
}

impl<'a> Changes<'a> {
    /// The `top` most telling lines, or all for 0. A target that came or went stands for its kernels.
    pub fn new(diff: &'a Diff, top: usize) -> Self {
        let lines = merged_lines(diff);
        let targets = if top > 0 && diff.targets.len() > MOST_TARGET_LINES {
            TargetLine::for_each_fate(&diff.targets)
        } else {
            TargetLine::for_each(&diff.targets)
        };
        let mut changes =
            Self { diff, targets, all_lines: lines.len(), all_worse: count_worse(&lines), lines };
        if top > 0 {
            keep_top(&mut changes.lines, top);
        }
        changes
    }

    /// As many lines as fit in `height` with all that is said around them.
    pub fn within(diff: &'a Diff, height: usize) -> io::Result<Self> {
        let mut changes = Self::new(diff, height);
        loop {
            let mut text = Vec::new();
            changes.write_text(&mut text)?;
            match changes.lines.len() {
                count @ 2.. if screen::height_of(&text) > height => {
                    keep_top(&mut changes.lines, count - 1)
                }
                _ => return Ok(changes),
            }
        }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        for line in &self.targets {
            let style = if line.is_loss() { style::BAD } else { style::PLAIN };
            writeln!(out, "{}", paint(style, screen::hang(&line.describe(plain), 0)))?;
        }
        if !self.lines.is_empty() && !self.targets.is_empty() {
            writeln!(out)?;
        }
        self.table().write(out)?;
        if !self.lines.is_empty() || !self.targets.is_empty() {
            writeln!(out)?;
        }
        self.summary().lines().try_for_each(|line| writeln!(out, "{}", screen::hang(line, 0)))
    }

    /// The figures that some line has.
    fn columns(&self) -> Vec<&'static FigureColumn> {
        let is_used =
            |column: &&FigureColumn| self.lines.iter().any(|it| !it.figure(column).is_empty());
        FIGURE_COLUMNS.iter().filter(is_used).collect()
    }

    fn has_notes(&self) -> bool {
        self.lines.iter().any(|line| !line.note().is_empty())
    }

    fn table(&self) -> Table {
        let figures = self.columns();
        let has_notes = self.has_notes();
        let mut columns = vec![Column::Text(""), Column::Text("TARGET")];
        columns.extend(figures.iter().map(|column| Column::Number(column.title)));
        columns.extend(has_notes.then_some(Column::Text("NOTE")));

        let mut table = Table::new([&columns[..], &[Column::Name("KERNEL")]].concat());
        for line in &self.lines {
            let mut cells = cells(line, &figures, has_notes);
            cells.push(Cell::new(name_of(line.kernel)).styled(style_of(line)));
            table.row(cells);
        }
        if !table.squeezes_names_below(LEAST_NAME_WIDTH) {
            return table;
        }

        let mut table = Table::new(columns).tight();
        let named = self.lines.iter().map(|line| (name_of(line.kernel), line));
        for kernel in group_by(named, |(name, _)| name.clone()) {
            table.group(&kernel[0].0);
            kernel.iter().for_each(|(_, line)| table.row(cells(line, &figures, has_notes)));
        }
        table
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
        match self.left_out() {
            Some(what) => {
                format!("{counts}\nThis leaves out {what}; `gfxbin diff --all` shows everything.")
            }
            None => counts,
        }
    }

    fn left_out(&self) -> Option<String> {
        let rows = plural(self.all_lines - self.lines.len(), "row");
        match self.all_worse - count_worse(&self.lines) {
            worse @ 1.. => Some(format!("{rows}, with {}", plural(worse, "regression"))),
            0 if self.lines.len() < self.all_lines => Some(rows),
            0 => (self.targets.len() < self.diff.targets.len())
                .then(|| "each GPU's own line".to_owned()),
        }
    }

    fn count(&self, change: Change) -> usize {
        self.diff.kernels.iter().filter(|kernel| kernel.change == change).count()
    }

    fn verdict(&self) -> String {
        let lost = self.diff.targets.iter().filter(|target| target.is_lost).count();
        match self.all_worse + lost {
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

fn count_worse(lines: &[ChangeLine]) -> usize {
    lines.iter().filter(|line| line.is_worse()).count()
}

/// Keeps the regressions, then the trades of waves for spills, and then of each kind of change in
/// turn: kernels that came or went are fewer, and say more, than small changes.
fn keep_top(lines: &mut Vec<ChangeLine>, top: usize) {
    let mut counts = HashMap::default();
    let mut ranked = Vec::from_iter(lines.drain(..).enumerate());
    ranked.sort_by_cached_key(|(_, line)| {
        if line.is_worse() || line.kernel.trades_waves_for_spills() {
            return 0;
        }
        *counts.entry(line.kernel.change).and_modify(|count| *count += 1).or_insert(1_usize)
    });
    ranked.truncate(top);
    ranked.sort_by_key(|(index, _)| *index);
    lines.extend(ranked.into_iter().map(|(_, line)| line));
}

fn style_of(line: &ChangeLine) -> anstyle::Style {
    if line.is_worse() { style::BAD } else { style::PLAIN }
}

/// All of a line but its name.
fn cells(line: &ChangeLine, figures: &[&FigureColumn], has_notes: bool) -> Vec<Cell> {
    let mut cells = vec![
        Cell::new(line.mark()).styled(style_of(line)),
        Cell::new(line.target()).styled(style::TARGET),
    ];
    cells.extend(figures.iter().map(|column| Cell::new(line.figure(column))));
    cells.extend(has_notes.then(|| Cell::new(line.note())));
    cells
}

/// A kernel that came or went with its target is told of with it, unless it breaks a limit.
fn has_own_line(kernel: &KernelChange) -> bool {
    !kernel.whole_target || (kernel.change == Change::Added && !kernel.regressions.is_empty())
}

fn plain(text: &str) -> String {
    printable(text).into_owned()
}
