//! One function's loops, spills and register pressure, for people.

mod chart;
pub mod dot;
mod extent;
mod overview;
mod source;

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::Arc;

use gfxbin::analysis::explain::{
    Explanation, LineSpills, LoopSummary, SpillCounts, Subject, Unfollowed,
};
use gfxbin::code::UnresolvedKind;
use gfxbin::isa::Class;
use gfxbin::plumbing::SpillSites;

pub use extent::Extent;
pub use overview::Overview;

use super::advice::spill_counts;
use super::details::{instruction_mix, write_field};
use super::style::{self, paint};
use super::table::{Cell, Column, Table};
use super::text::{or_dash, plural, printable};
use super::{names, screen};
use chart::Chart;
use source::SourceFiles;

/// Deeper loops are indented no further.
const MAX_INDENT: usize = 16;
const MAX_REGISTERS_WIDTH: usize = 30;

pub fn write_each(
    out: &mut impl Write,
    pages: impl IntoIterator<Item = impl Borrow<Page>>,
    extent: Extent,
) -> io::Result<()> {
    let mut sources = SourceFiles::default();
    for (index, page) in pages.into_iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        page.borrow().write(out, extent, &mut sources)?;
    }
    Ok(())
}

pub struct Page {
    explanation: Explanation,
    spills: SpillSites,
    chart: Option<Chart>,
}

impl Page {
    pub fn of(subject: &Subject) -> Self {
        let graph = subject.graph();
        let liveness = graph.liveness();
        let spills = graph.spills();
        Self {
            explanation: Explanation::with(subject, &liveness),
            spills: SpillSites::of(graph, &spills),
            chart: Chart::of(graph, &liveness, &spills),
        }
    }

    fn write(
        &self,
        out: &mut impl Write,
        extent: Extent,
        sources: &mut SourceFiles,
    ) -> io::Result<()> {
        let function = &self.explanation;
        write_summary(out, self, extent)?;
        if !function.loops.is_empty() {
            write_heading(out, "loops")?;
            loop_table(&weightiest(&function.loops, extent), sources).write(out)?;
            write_left_out(out, &function.loops, extent)?;
        }
        if !function.spill_lines.is_empty() {
            write_heading(out, "spills by source line")?;
            spill_table(extent.first(&function.spill_lines), sources).write(out)?;
            write_left_out(out, &function.spill_lines, extent)?;
        }
        let Some(chart) = self.chart.as_ref().filter(|_| function.peak_vgprs > 0) else {
            return Ok(());
        };
        if extent.chart_rows > 0 {
            write_heading(out, "live VGPRs")?;
            chart.write(out, extent.chart_rows)?;
        }
        if extent.has_peak_values {
            write_heading(out, "what made the values at the peak")?;
            value_table(function, extent, sources).write(out)?;
            write_left_out(out, &function.peak_values, extent)?;
        }
        Ok(())
    }
}

fn write_heading(out: &mut impl Write, title: &str) -> io::Result<()> {
    writeln!(out, "\n{}", paint(style::HEADING, title))
}

fn write_left_out<T>(out: &mut impl Write, rows: &[T], extent: Extent) -> io::Result<()> {
    match rows.len() - extent.first(rows).len() {
        0 => Ok(()),
        more => write_hint(out, &format!("and {more} more; --all shows them")),
    }
}

fn write_hint(out: &mut impl Write, hint: &str) -> io::Result<()> {
    writeln!(out, "{}", paint(style::DIM, hint))
}

fn write_summary(out: &mut impl Write, page: &Page, extent: Extent) -> io::Result<()> {
    let function = &page.explanation;
    let owner = &function.owner;
    let name = names::with_variant(&owner.name, function.variant.as_ref());
    let name = if extent.has_whole_name { name } else { names::fit(&name, screen::width()) };
    writeln!(out, "{}", paint(style::HEADING, printable(&name)))?;
    write_field(out, "file", &owner.file)?;
    let kind = if function.is_kernel { "kernel" } else { "device function" };
    write_field(out, "target", &format!("{}, {kind}", or_dash(owner.target.as_ref())))?;
    let instructions = plural(function.instructions as usize, "instruction");
    let blocks = plural(function.blocks as usize, "block");
    write_field(
        out,
        "code",
        &format!("{instructions} in {blocks}, {}", plural(function.loops.len(), "loop")),
    )?;
    if function.instructions > 0 {
        write_field(out, "mix", &instruction_mix(function.mix))?;
        write_field(out, "peak", &peak(function))?;
    }
    if function.peak_line.is_none() {
        write_field(out, "source", "no lines; compile with -g or -gline-tables-only")?;
    }
    write_field(out, "spills", &spills(&page.spills))?;
    if function.spills.scratch_private > 0 {
        write_field(out, "private", &private_data(function))?;
    }
    for callee in extent.first(&function.callees) {
        let times = plural(callee.calls as usize, "call");
        let depth = if callee.depth > 0 {
            format!(", at loop depth {}", callee.depth)
        } else {
            String::new()
        };
        let absence = if callee.is_defined { "" } else { ", not in this code object" };
        write_field(
            out,
            "calls",
            &format!("{} ({times}{depth}{absence})", names::display(&callee.name)),
        )?;
    }
    write_left_out(out, &function.callees, extent)?;
    function
        .unresolved
        .iter()
        .try_for_each(|unfollowed| write_field(out, "unresolved", &unresolved(unfollowed)))
}

fn peak(function: &Explanation) -> String {
    let mut text = format!("{} live", plural(function.peak_vgprs.into(), "VGPR"));
    if function.peak_agprs > 0 {
        text += &format!(" with {} AGPRs", function.peak_agprs);
    }
    text.extend(function.vgprs.map(|all| format!(" of {all}")));
    text.extend(function.peak_address.map(|address| format!(" at {address:#x}")));
    text.extend(
        function
            .peak_file
            .as_ref()
            .zip(function.peak_line)
            .map(|(file, line)| format!(", {file}:{line}")),
    );
    text.extend(function.peak_loop.map(|header| format!(", in the loop at {header:#x}")));
    format!("{text}; at most {}", plural(function.peak_sgprs.into(), "SGPR"))
}

/// The uses of scratch memory, without those for private data.
fn scratch_spills(counts: &SpillCounts) -> u64 {
    counts.scratch_loads + counts.scratch_stores - counts.scratch_private
}

fn lane_spills(counts: &SpillCounts) -> u64 {
    counts.lane_reads + counts.lane_writes
}

fn spills(sites: &SpillSites) -> String {
    match sites.all.total() {
        0 => "none".to_owned(),
        _ => format!("{}; {} in loops", spill_counts(&sites.all), sites.in_loops.total()),
    }
}

fn private_data(function: &Explanation) -> String {
    let all = plural(function.spills.scratch_private as usize, "scratch instruction");
    let outermost = function.loops.iter().filter(|each| each.depth == 1);
    let in_loops: u64 = outermost.map(|each| each.spills.scratch_private).sum();
    format!("{all} for arrays and other data; {in_loops} in loops")
}

fn unresolved(unfollowed: &Unfollowed) -> String {
    let what = match unfollowed.kind {
        UnresolvedKind::IndirectJump => "an indirect jump; loops and lives through it are not seen",
        UnresolvedKind::IndirectCall => "an indirect call; its callee is not known",
        UnresolvedKind::NoFunction => "a call or a branch to an address that no function has",
        UnresolvedKind::BranchIntoInstruction => "a branch into the middle of an instruction",
        UnresolvedKind::NotAnInstruction => "a word that is no instruction",
        UnresolvedKind::FallsOff => "the code runs on past the function's end",
        UnresolvedKind::IrreducibleCycle => "a cycle with several ways in, which is no loop",
        UnresolvedKind::IndexedRegisters => "M0 indexes the registers, so the peak may be too high",
        _ => "something that cannot be followed",
    };
    match unfollowed.count {
        1 => format!("{:#x}: {what}", unfollowed.address),
        count => format!("{:#x} and {} more: {what}", unfollowed.address, count - 1),
    }
}

/// A count, with a zero made quiet.
fn count(value: u64) -> Cell {
    Cell::new(value).styled(if value == 0 { style::DIM } else { style::PLAIN })
}

const SPILL_COLUMNS: [Column; 2] = [Column::Number("SCRATCH ST/LD"), Column::Number("LANE WR/RD")];

fn spill_cells(spills: &SpillCounts) -> [Cell; 2] {
    [[spills.scratch_stores, spills.scratch_loads], [spills.lane_writes, spills.lane_reads]].map(
        |[out, back]| {
            let style = if out + back > 0 { style::BAD } else { style::DIM };
            Cell::new(format!("{out}/{back}")).styled(style)
        },
    )
}

/// Where a line is, and its text.
fn source_cell(file: Option<&Arc<str>>, line: Option<u32>, sources: &mut SourceFiles) -> Cell {
    let Some((file, line)) = file.zip(line) else { return Cell::new("") };
    Cell::new(format!("{}  {}", source::place(file, line), sources.text(file, line)).trim_end())
}

/// The loops that spill most, and then the longest, in their own order. A loop's figures include
/// those of the loops inside it, so none is chosen without those around it.
fn weightiest(loops: &[LoopSummary], extent: Extent) -> Vec<&LoopSummary> {
    let mut indices = Vec::from_iter(0..loops.len());
    indices.sort_by_key(|&index| {
        let LoopSummary { spills, instructions, .. } = &loops[index];
        Reverse((scratch_spills(spills), lane_spills(spills), instructions))
    });
    indices.truncate(extent.first(loops).len());
    indices.sort_unstable();
    indices.into_iter().map(|index| &loops[index]).collect()
}

fn loop_table(loops: &[&LoopSummary], sources: &mut SourceFiles) -> Table {
    let all_classes = [
        (Class::Vector, "VECTOR"),
        (Class::Scalar, "SCALAR"),
        (Class::Matrix, "MATRIX"),
        (Class::Memory, "MEMORY"),
        (Class::Lds, "LDS"),
        (Class::Wait, "WAIT"),
    ];
    let is_used = |(class, _): &(Class, _)| loops.iter().any(|each| each.mix.count(*class) > 0);
    let classes = Vec::from_iter(all_classes.into_iter().filter(is_used));
    let has_lines = loops.iter().any(|each| each.source_line.is_some());

    let mut columns = vec![Column::Text("HEADER"), Column::Number("INSTRS")];
    columns.extend(classes.iter().map(|(_, title)| Column::Number(title)));
    columns.extend(SPILL_COLUMNS);
    columns.extend([Column::Number("VGPRS"), Column::Text(if has_lines { "SOURCE" } else { "" })]);
    let mut table = Table::new(columns);
    for each in loops {
        let indent = "  ".repeat((each.depth as usize).saturating_sub(2).min(MAX_INDENT));
        let branch = if each.depth > 1 { "└ " } else { "" };
        let mut cells = vec![
            Cell::new(format!("{indent}{branch}{:#x}", each.header)),
            count(each.instructions),
        ];
        cells.extend(classes.iter().map(|(class, _)| count(each.mix.count(*class))));
        cells.extend(spill_cells(&each.spills));
        cells.push(count(each.peak_vgprs.into()));
        cells.push(source_cell(each.source_file.as_ref(), each.source_line, sources));
        table.row(cells);
    }
    table
}

fn spill_table(rows: &[LineSpills], sources: &mut SourceFiles) -> Table {
    let [scratch, lanes] = SPILL_COLUMNS;
    let mut table = Table::new([Column::Number("DEPTH"), scratch, lanes, Column::Text("SOURCE")]);
    for row in rows {
        let [scratch, lanes] = spill_cells(&row.spills);
        let source = source_cell(Some(&row.source.file), Some(row.source.line), sources);
        table.row([count(row.depth.into()), scratch, lanes, source]);
    }
    table
}

fn value_table(function: &Explanation, extent: Extent, sources: &mut SourceFiles) -> Table {
    let mut table =
        Table::new([Column::Number("COUNT"), Column::Text("REGISTERS"), Column::Text("MADE BY")]);
    for row in extent.first(&function.peak_values) {
        let maker = match (row.mnemonic, row.address) {
            (Some(mnemonic), Some(address)) => {
                Cell::new(format!("{mnemonic}, first at {address:#x}"))
            }
            (_, None) if function.is_kernel => Cell::new("the launch, or a callee"),
            (_, None) => Cell::new("the caller, or a callee"),
            _ => source_cell(row.file.as_ref(), row.line, sources),
        };
        table.row([count(row.count as u64), Cell::new(first_registers(&row.registers)), maker]);
    }
    table
}

/// As many of the ranges as fit.
fn first_registers(ranges: &str) -> String {
    match ranges.get(..=MAX_REGISTERS_WIDTH).and_then(|start| start.rsplit_once(' ')) {
        Some((start, _)) => format!("{start} …"),
        None => ranges.to_owned(),
    }
}
