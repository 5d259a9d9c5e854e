//! Aligned tables that fit the terminal.
//!
//! A table can have 400,000 rows whose names run to kilobytes, so cells share their text, and a
//! column that is too wide is shortened by its meaning (see [`super::names::fit`]) and not wrapped.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use smol_str::{SmolStr, format_smolstr};
use unicode_width::UnicodeWidthStr;

use super::names::fit;
use super::style::{self, paint};
use super::text::{is_plain_ascii, printable};

/// No column is shortened below this.
const MIN_WIDTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    /// Left-aligned, and never shortened.
    Text(&'static str),
    /// Right-aligned.
    Number(&'static str),
    /// A kernel's name or a path: left-aligned, and shortened if the table is too wide.
    Name(&'static str),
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

enum Line {
    Row(Vec<Cell>),
    /// Stands across the columns, above the rows that it is about.
    Group(Cell),
}

pub struct Table {
    columns: Vec<Column>,
    lines: Vec<Line>,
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
        self.lines.push(Line::Row(cells.into()));
    }

    /// Puts the next rows under `title`, unless they are under it already.
    pub fn group(&mut self, title: &str) {
        if self.group.as_deref() != Some(title) {
            self.group = Some(title.to_owned());
            self.lines.push(Line::Group(Cell::new(title).styled(style::HEADING)));
        }
    }

    /// Writes the table to standard output, and returns whether it had any rows.
    pub fn print(&self) -> io::Result<bool> {
        let mut out = super::stdout();
        self.write(&mut out)?;
        out.flush().map(|()| !self.lines.is_empty())
    }

    /// Writes the table, unless it is empty.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let title = |&(Column::Text(title) | Column::Number(title) | Column::Name(title))| {
            Cell::new(title).styled(style::DIM)
        };
        let heading: Vec<Cell> = self.columns.iter().map(title).collect();
        let screen = screen_width();
        let widths = self.widths(&heading, screen);
        self.write_row(out, &heading, &widths)?;
        self.lines.iter().try_for_each(|line| match line {
            Line::Row(cells) => self.write_row(out, cells, &widths),
            Line::Group(title) => writeln!(out, "{}", paint(title.style, fit(&title.text, screen))),
        })
    }

    fn widths(&self, heading: &[Cell], screen: usize) -> Vec<usize> {
        let mut widths: Vec<usize> = heading.iter().map(|cell| cell.width).collect();
        for line in &self.lines {
            let Line::Row(cells) = line else { continue };
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.width.max(*width));
        }
        // Lower a common cap on the name columns until the table fits.
        let capped = |cap: usize| {
            let columns = self.columns.iter().zip(&widths);
            columns
                .map(move |(column, &w)| if let Column::Name(_) = column { w.min(cap) } else { w })
        };
        let fits =
            |&cap: &usize| capped(cap).map(|w| w + self.gap).sum::<usize>() - self.gap <= screen;
        capped((MIN_WIDTH..=screen).rev().find(fits).unwrap_or(MIN_WIDTH)).collect()
    }

    fn write_row(&self, out: &mut impl Write, cells: &[Cell], widths: &[usize]) -> io::Result<()> {
        // Padding is owed until there is text after it, so that no line ends in spaces.
        let mut owed = 0;
        for ((cell, column), &width) in cells.iter().zip(&self.columns).zip(widths) {
            let fitted = (cell.width > width).then(|| fit(&cell.text, width));
            let (text, used) =
                fitted.as_ref().map_or((&*cell.text, cell.width), |t| (t, t.width()));
            let padding = width.saturating_sub(used);
            let before = if let Column::Number(_) = column { padding } else { 0 };
            owed += before;
            if used > 0 {
                write!(
                    out,
                    "{}{}",
                    " ".repeat(std::mem::take(&mut owed)),
                    paint(cell.style, text)
                )?;
            }
            owed += padding - before + self.gap;
        }
        writeln!(out)
    }
}

/// `COLUMNS`, or the terminal's width. A pipe or a file gets every name whole.
pub fn screen_width() -> usize {
    let set = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let terminal =
        || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    set.filter(|&columns| columns > 0).or_else(terminal).unwrap_or(usize::MAX)
}
