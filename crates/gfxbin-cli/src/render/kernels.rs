//! The tables of kernels and of templates.

use gfxbin::analysis::{KernelRow, Limiter, TemplateRow};
use gfxbin::code_object::Resources;

use super::names::{Names, with_variant};
use super::table::{Cell, Column, Table};
use super::text::{or_dash, size};
use super::{screen, style};

/// Below this width, names would get too little room beside the full columns.
const WIDE_SCREEN: usize = 110;
const FIGURE_TITLES: [&str; 8] = ["VGPR", "AGPR", "SGPR", "SPILL", "SCRATCH", "LDS", "CODE", "OCC"];

pub fn table(rows: impl Iterator<Item = KernelRow>) -> Table {
    let is_wide = screen::width() >= WIDE_SCREEN;
    let mut columns = vec![Column::Text("TARGET")];
    columns.extend(FIGURE_TITLES.map(Column::Number));
    if is_wide {
        columns.push(Column::Text("LIMIT"));
    }
    columns.push(Column::Name("KERNEL"));

    let column_count = columns.len();
    let mut table = if is_wide { Table::new(columns) } else { Table::new(columns).tight() };
    let mut names = Names::default();
    for row in rows {
        let needs = &row.resources;
        let mut cells = Vec::with_capacity(column_count);
        cells.extend([
            target_cell(&row, is_wide),
            Cell::new(or_dash(needs.vgprs)),
            Cell::new(or_dash(needs.if_stated(needs.agprs))),
            Cell::new(or_dash(needs.sgprs)),
            spills_cell(needs),
            cost_cell(scratch(needs)),
            Cell::new(lds(&row)),
            Cell::new(or_dash(row.code_size)),
            occupancy_cell(&row, is_wide),
        ]);
        if is_wide {
            cells.push(Cell::new(limit_word(row.limited_by)));
        }
        cells.push(match &row.variant {
            Some(variant) => Cell::new(with_variant(&row.name, Some(variant.name()))),
            None => names.cell(row.name),
        });
        table.group(&row.file);
        table.row(cells);
    }
    table
}

pub fn template_table(rows: &[TemplateRow]) -> Table {
    let titles = ["KERNELS", "SPILLING", "VGPR", "SPILL", "SCRATCH", "LDS", "CODE", "OCC"];
    let table = Table::new([&titles.map(Column::Number)[..], &[Column::Name("TEMPLATE")]].concat());
    let mut table = if screen::width() >= WIDE_SCREEN { table } else { table.tight() };
    for row in rows {
        let needs = &row.resources;
        let bound = if row.occupancy_is_upper_bound { "≤" } else { "" };
        table.row([
            Cell::new(row.kernels),
            cost_cell(row.spilling.to_string()),
            Cell::new(or_dash(needs.vgprs)),
            spills_cell(needs),
            cost_cell(scratch(needs)),
            Cell::new(or_dash(needs.lds)),
            Cell::new(or_dash(row.code_size.map(size))),
            Cell::new(format_args!("{bound}{}", or_dash(row.occupancy))),
            Cell::new(&row.template),
        ]);
    }
    table
}

fn target_cell(row: &KernelRow, is_wide: bool) -> Cell {
    let mut target = or_dash(row.target.as_ref());
    if !is_wide {
        target = target.replace(":sramecc", ":s").replace(":xnack", ":x");
    }
    Cell::new(target).styled(style::TARGET)
}

/// A figure that stands out unless it is 0.
fn cost_cell(text: String) -> Cell {
    let style = if matches!(&*text, "0" | "-") { style::DIM } else { style::BAD };
    Cell::new(text).styled(style)
}

/// Scalar registers are spilled to the lanes of a vector one, so they alone do not stand out.
fn spills_cell(needs: &Resources) -> Cell {
    match (needs.vgpr_spills, needs.sgpr_spills) {
        (vector, 0) => cost_cell(or_dash(needs.if_stated(vector))),
        (0, scalar) => Cell::new(format_args!("0+{scalar}s")).styled(style::DIM),
        (vector, scalar) => cost_cell(format!("{vector}+{scalar}s")),
    }
}

fn scratch(needs: &Resources) -> String {
    or_dash(needs.scratch) + if needs.dynamic_stack { "+" } else { "" }
}

fn lds(row: &KernelRow) -> String {
    let own = or_dash(row.resources.lds);
    match row.launch_lds {
        Some(added @ 1..) => format!("{own}+{added}"),
        _ => own,
    }
}

fn occupancy_cell(row: &KernelRow, is_wide: bool) -> Cell {
    let mut waves = or_dash(row.occupancy);
    if row.occupancy_is_upper_bound {
        waves.insert(0, '≤');
    }
    if !is_wide {
        waves.push(limit_word(row.limited_by).chars().next().unwrap_or(' '));
    }
    let style = if row.occupancy == Some(0) { style::BAD } else { style::PLAIN };
    Cell::new(waves).styled(style)
}

fn limit_word(limiter: Option<Limiter>) -> &'static str {
    match limiter {
        Some(Limiter::Vgprs) => "vgpr",
        Some(Limiter::Sgprs) => "sgpr",
        Some(Limiter::Lds) => "lds",
        Some(Limiter::WorkgroupSize) => "wg",
        _ => "",
    }
}
