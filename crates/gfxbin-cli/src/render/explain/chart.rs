//! The live vector registers along a function, as bars.

use std::io::{self, Write};

use gfxbin::code::{Graph, Liveness, Spill};

use crate::render::style::{self, paint};

const MAX_COLUMNS: usize = 64;
/// A cell that is filled by none to all of its eighths.
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const EIGHTHS: usize = BARS.len() - 1;

/// The most of each figure in an equal share of the instructions.
#[derive(Clone, Copy, Default)]
struct Column {
    registers: u16,
    depth: u32,
    has_scratch: bool,
}

pub struct Chart {
    columns: Vec<Column>,
    first_address: u64,
    last_address: u64,
}

impl Chart {
    /// `None` if the function has no instruction.
    pub fn of(graph: &Graph, liveness: &Liveness, spills: &[Spill]) -> Option<Self> {
        let steps = graph.steps().len();
        let last_address = graph.address(steps.checked_sub(1)?);
        let count = steps.min(MAX_COLUMNS);
        let mut columns = vec![Column::default(); count];
        for block in graph.blocks() {
            let depth = graph.depth_at(block.steps.start);
            for step in block.steps.clone() {
                let column = &mut columns[step * count / steps];
                column.registers =
                    column.registers.max(liveness.vector_registers(liveness.pressure()[step]));
                column.depth = column.depth.max(depth);
            }
        }
        for spill in spills {
            columns[spill.step * count / steps].has_scratch |= spill.kind.is_scratch();
        }
        Some(Self { columns, first_address: graph.address(0), last_address })
    }

    pub fn write(&self, out: &mut impl Write, rows: usize) -> io::Result<()> {
        let peak =
            usize::from(self.columns.iter().map(|column| column.registers).max().unwrap_or(0));
        for row in (0..rows).rev() {
            let bars = self.line(|column| {
                let height = (usize::from(column.registers) * rows * EIGHTHS).div_ceil(peak.max(1));
                BARS[height.saturating_sub(row * EIGHTHS).min(EIGHTHS)]
            });
            let label = if row + 1 == rows { peak.to_string() } else { String::new() };
            writeln!(out, "{}{bars}", paint(style::DIM, format!("{label:>9} │")))?;
        }
        let depths = self.line(|column| match column.depth {
            0 => ' ',
            depth => char::from_digit(depth, 10).unwrap_or('+'),
        });
        let scratch = self.line(|column| if column.has_scratch { '*' } else { ' ' });
        for (label, marks, style) in
            [("loop", depths, style::PLAIN), ("scratch", scratch, style::BAD)]
        {
            if !marks.is_empty() {
                writeln!(
                    out,
                    "{}{}",
                    paint(style::DIM, format!("{label:>9} │")),
                    paint(style, marks)
                )?;
            }
        }
        let first = format!("{:#x} ", self.first_address);
        let rest = self.columns.len().saturating_sub(first.len());
        writeln!(
            out,
            "{:11}{}",
            "",
            paint(style::DIM, format!("{first}{:>#rest$x}", self.last_address))
        )
    }

    fn line(&self, mark: impl Fn(&Column) -> char) -> String {
        String::from_iter(self.columns.iter().map(mark)).trim_end().to_owned()
    }
}
