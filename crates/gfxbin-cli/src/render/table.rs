//! Aligned tables that fit the terminal.
//!
//! A table can have 400,000 rows whose names run to kilobytes, so cells share their text, and a
//! column that is too wide is shortened by its meaning (see [`fit_apart`]) and not wrapped.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use smol_str::{SmolStr, format_smolstr};
use unicode_width::UnicodeWidthStr;

use super::names::fit_apart;
use super::screen;
use super::style::{self, paint};
use super::text::{is_plain_ascii, printable};

/// No column is shortened below this.
const MIN_WIDTH: usize = 16;
/// This many lines are shortened together, so that their names can be told apart.
pub const NEIGHBOURS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    /// Left-aligned, and never shortened.
    Text(&'static str),
    /// Right-aligned.
    Number(&'static str),
    /// A kernel's name or a path: left-aligned, and shortened if the table is too wide.
    Name(&'static str),
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Text(title) | Self::Number(title) | Self::Name(title) => title,
        }
    }
}

#[derive(Clone)]
pub struct Cell {
    /// Inline if it is short, and shared between clones if it is long.
    text: SmolStr,
    width: usize,
    style: Style,
}

impl Cell {
    pub fn new(text: impl Display) -> Self {
        let text = format_smolstr!("{text}");
        let text = if is_plain_ascii(&text) { text } else { printable(&text).into() };
        let width = if text.is_ascii() { text.len() } else { text.width() };
        Self { text, width, style: style::PLAIN }
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

#[derive(Clone)]
enum TableLine {
    Row(Vec<Cell>),
    /// Stands across the columns, above the rows that it is about.
    Group(Cell),
}

pub struct Table {
    columns: Vec<Column>,
    lines: Vec<TableLine>,
    group: Option<String>,
    gap: usize,
}

impl Table {
    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        Self { columns: columns.into(), lines: Vec::new(), group: None, gap: 2 }
    }

    /// Leaves one space between columns instead of two.
    pub fn tight(self) -> Self {
        Self { gap: 1, ..self }
    }

    pub fn row(&mut self, cells: impl Into<Vec<Cell>>) {
        self.lines.push(TableLine::Row(cells.into()));
    }

    /// Puts the next rows under `title`, unless they are under it already.
    pub fn group(&mut self, title: &str) {
        if self.group.as_deref() != Some(title) {
            self.group = Some(title.to_owned());
            self.lines.push(TableLine::Group(Cell::new(title).styled(style::HEADING)));
        }
    }

    /// Puts the next rows under `text`, which takes as many lines as it needs.
    pub fn caption(&mut self, text: &str, style: Style) {
        let lines = screen::wrap(text, screen::width()).into_iter();
        self.lines.extend(lines.map(|line| TableLine::Group(Cell::new(line).styled(style))));
    }

    /// The lines of the screen that it takes, with the heading.
    pub fn height(&self) -> usize {
        self.line_heights().sum::<usize>() + usize::from(!self.lines.is_empty())
    }

    /// Drops the rows that do not fit in `height` lines, and returns how many are left.
    pub fn cut(&mut self, height: usize) -> usize {
        let mut used = 1;
        let fitting = self.line_heights().take_while(|line| {
            used += line;
            used <= height
        });
        self.lines.truncate(fitting.count());
        while self.lines.pop_if(|line| matches!(line, TableLine::Group(_))).is_some() {}
        self.lines.iter().filter(|line| matches!(line, TableLine::Row(_))).count()
    }

    /// A row runs over several lines if it has a long text that is never shortened, such as a URI.
    fn line_heights(&self) -> impl Iterator<Item = usize> {
        let screen = screen::width();
        let row = self.width_of(self.widths(screen).into_iter()).div_ceil(screen);
        self.lines.iter().map(move |line| if let TableLine::Row(_) = line { row } else { 1 })
    }

    /// Whether a name would be shortened to less than `width`, or the table would still be too wide.
    pub fn squeezes_names_below(&self, width: usize) -> bool {
        self.width_of(self.capped(&self.whole_widths(), width)) > screen::width()
    }

    /// Writes the table, unless it is empty.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let titles = self.columns.iter().map(|column| Cell::new(column.title()).styled(style::DIM));
        let screen = screen::width();
        let widths = self.widths(screen);
        self.write_row(out, &Vec::from_iter(titles), &widths)?;
        for lines in self.lines.chunks(NEIGHBOURS) {
            let mut lines = Cow::Borrowed(lines);
            shorten(&mut lines, Slot::Group, screen);
            for (column, &width) in widths.iter().enumerate() {
                shorten(&mut lines, Slot::Column(column), width);
            }
            for line in lines.iter() {
                match line {
                    TableLine::Row(cells) => self.write_row(out, cells, &widths)?,
                    TableLine::Group(title) => {
                        writeln!(out, "{}", paint(title.style, &title.text))?
                    }
                }
            }
        }
        Ok(())
    }

    fn whole_widths(&self) -> Vec<usize> {
        let mut widths = Vec::from_iter(self.columns.iter().map(|column| column.title().width()));
        for line in &self.lines {
            let TableLine::Row(cells) = line else { continue };
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width.max(*width);
            }
        }
        widths
    }

    /// Lowers a common cap on the name columns until the table fits.
    fn widths(&self, screen: usize) -> Vec<usize> {
        let widths = self.whole_widths();
        let mut caps = (MIN_WIDTH..=screen).rev();
        let cap = caps.find(|&cap| self.width_of(self.capped(&widths, cap)) <= screen);
        self.capped(&widths, cap.unwrap_or(MIN_WIDTH)).collect()
    }

    fn width_of(&self, widths: impl Iterator<Item = usize>) -> usize {
        widths.sum::<usize>() + self.gap * (self.columns.len() - 1)
    }

    /// `widths`, with no name column wider than `cap`.
    fn capped(&self, widths: &[usize], cap: usize) -> impl Iterator<Item = usize> {
        self.columns.iter().zip(widths).map(move |(column, &width)| match column {
            Column::Name(_) => width.min(cap),
            Column::Text(_) | Column::Number(_) => width,
        })
    }

    fn write_row(&self, out: &mut impl Write, cells: &[Cell], widths: &[usize]) -> io::Result<()> {
        // Padding is owed until there is text after it, so that no line ends in spaces.
        let mut owed = 0;
        for ((cell, column), &width) in cells.iter().zip(&self.columns).zip(widths) {
            let padding = width.saturating_sub(cell.width);
            let before = if let Column::Number(_) = column { padding } else { 0 };
            owed += before;
            if cell.width > 0 {
                write!(out, "{}{}", " ".repeat(owed), paint(cell.style, &cell.text))?;
                owed = 0;
            }
            owed += padding - before + self.gap;
        }
        writeln!(out)
    }
}

/// Where in its line a cell is.
#[derive(Clone, Copy)]
enum Slot {
    Group,
    Column(usize),
}

impl TableLine {
    fn cell(&self, slot: Slot) -> Option<&Cell> {
        match (self, slot) {
            (Self::Group(title), Slot::Group) => Some(title),
            (Self::Row(cells), Slot::Column(index)) => cells.get(index),
            _ => None,
        }
    }

    fn cell_mut(&mut self, slot: Slot) -> Option<&mut Cell> {
        match (self, slot) {
            (Self::Group(title), Slot::Group) => Some(title),
            (Self::Row(cells), Slot::Column(index)) => cells.get_mut(index),
            _ => None,
        }
    }
}

/// Makes the cells in one slot of `lines` fit in `width`.
fn shorten(lines: &mut Cow<[TableLine]>, slot: Slot, width: usize) {
    let cells = || lines.iter().filter_map(|line| line.cell(slot));
    if cells().all(|cell| cell.width <= width) {
        return;
    }
    let texts = fit_apart(&Vec::from_iter(cells().map(|cell| &*cell.text)), width);
    let cells = lines.to_mut().iter_mut().filter_map(|line| line.cell_mut(slot));
    for (cell, text) in cells.zip(texts) {
        *cell = Cell::new(text).styled(cell.style);
    }
}
