//! `gfxbin size`

use std::io::{self, Write};

use anyhow::Result;
use gfxbin::analysis::{self, SizeKey, SizeQuery, SizeReport, SizeRow};

use crate::args::{Inputs, Length, RowFormat};
use crate::render::names::Names;
use crate::render::rows::Rows;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{plural, printable, size};
use crate::render::{self, screen, style};
use crate::run::{Run, Status};

const BAR_WIDTH: u64 = 12;
const TABLE_ROWS: usize = 30;
/// The heading, the row for the others, and the sentence about it.
const FRAME_LINES: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin size /opt/rocm/lib --by file
  gfxbin size librocsparse.so --by section
  gfxbin size libggml-hip.so --by template --target gfx1100")]
pub struct Args {
    /// What to add the bytes up by
    #[arg(long, value_name = "KEY", default_value = "target", ignore_case = true)]
    by: Key,

    /// Add up all but the N largest rows in one; 0 keeps all [default: up to 30, or 0 for --json and --csv]
    #[arg(long, value_name = "N", conflicts_with = "all")]
    top: Option<usize>,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Key {
    Target,
    File,
    Section,
    Kernel,
    /// The kernel's demangled name without its arguments
    Template,
}

impl From<Key> for SizeKey {
    fn from(key: Key) -> Self {
        match key {
            Key::Target => Self::Target,
            Key::File => Self::File,
            Key::Section => Self::Section,
            Key::Kernel => Self::Kernel,
            Key::Template => Self::Template,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let query = SizeQuery { filter: selection.kernels(), by: self.by.into() };
        let mut report = analysis::size(&self.inputs.walk()?, query);
        let mut run = Run::default();
        for error in &report.errors {
            run.fail(error);
        }

        if let Some(writer) = Rows::new(self.format) {
            report.fold_after(self.top.unwrap_or(0));
            writer.write_all(&report.rows)?;
        } else if report.images > 0 {
            self.print(&mut report)?;
        }
        run.finish(&report.survey, selection, report.images > 0)
    }

    fn print(&self, report: &mut SizeReport) -> io::Result<()> {
        let mut summary = Vec::new();
        write_summary(&mut summary, report, self.inputs.selection.keeps_all())?;
        let summary = String::from_utf8_lossy(&summary);
        let summary = Vec::from_iter(summary.lines().map(|line| screen::hang(line, 0))).join("\n");
        let beside_rows = screen::height_of(summary.as_bytes()) + FRAME_LINES;
        let room = self.length.anywhere().map(|lines| lines.saturating_sub(beside_rows));
        let count = report.rows.len();
        report.fold_after(self.top.or(room.map(|room| room.clamp(1, TABLE_ROWS))).unwrap_or(0));

        let mut out = render::stdout();
        table(&report.rows, self.by).write(&mut out)?;
        if report.rows.len() < count && self.top.is_none() {
            screen::say_left_out(&mut out, &format!("--all lists each of the {count} rows."))?;
        }
        writeln!(out, "{summary}")?;
        out.flush()
    }
}

fn table(rows: &[SizeRow], key: Key) -> Table {
    let title = match key {
        Key::Target => "TARGET",
        Key::File => "FILE",
        Key::Section => "SECTION",
        Key::Kernel => "KERNEL",
        Key::Template => "TEMPLATE",
    };
    let mut table = Table::new([
        Column::Number("SIZE"),
        Column::Number("STORED"),
        Column::Number("SHARE"),
        Column::Text(""),
        Column::Number("COUNT"),
        Column::Name(title),
    ]);
    let total = rows.iter().map(|row| row.bytes).sum::<u64>();
    let largest = rows.iter().map(|row| row.bytes).max().unwrap_or(0);
    let mut names = Names::default();
    for row in rows {
        table.row([
            Cell::new(size(row.bytes)),
            Cell::new(size(row.stored)),
            Cell::new(percent(row.bytes, total)),
            Cell::new(bar(row.bytes, largest)).styled(style::TARGET),
            Cell::new(row.count),
            if key == Key::Kernel { names.cell(row.label.clone()) } else { Cell::new(&row.label) },
        ]);
    }
    table
}

fn bar(bytes: u64, largest: u64) -> String {
    let eighths = (bytes as f64 / largest.max(1) as f64 * (8 * BAR_WIDTH) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn write_summary(out: &mut impl Write, report: &SizeReport, is_unfiltered: bool) -> io::Result<()> {
    let SizeReport { bytes, stored, debug_bytes, duplicate_bytes, .. } = *report;
    let images = plural(report.images as usize, "image");
    let data = match report.data_files as usize {
        0 => String::new(),
        files => format!(" and {} ({})", plural(files, "data file"), size(report.data_bytes)),
    };
    writeln!(out, "\n{} in {images}{data}, stored as {}.", size(bytes), size(stored))?;
    if report.duplicate_images > 0 {
        let copies = plural(report.duplicate_images as usize, "image");
        writeln!(out, "Identical copies take {}, in {copies}.", size(duplicate_bytes))?;
    }
    if debug_bytes > 0 {
        let amount = size(debug_bytes);
        let percentage = percent(debug_bytes, bytes);
        writeln!(
            out,
            "`slim --strip-debug` would remove {amount} ({percentage}) of debug information."
        )?;
    }
    let least = report.savings.iter().min_by_key(|(_, saving)| **saving);
    if let Some((gpu, &saving)) = least
        && is_unfiltered
        && saving > 0
    {
        let gpu = printable(gpu.as_str());
        let amount = size(saving);
        let percentage = percent(saving, stored);
        writeln!(
            out,
            "`slim --keep {gpu}` would save about {amount} ({percentage}), and keeping another GPU no less."
        )?;
        if stored < bytes {
            writeln!(
                out,
                "That is an estimate, and too high where GPUs share compressed data; `slim --dry-run` is exact."
            )?;
        }
    }
    Ok(())
}
