//! `gfxbin kernels`

mod tally;

use std::io::Write;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gfxbin::analysis::{self, KernelRow, SortKey, Sortable, TemplateRow};

use self::tally::Tally;
use crate::args::{Conditions, Inputs, LaunchArgs, Length, RowFormat};
use crate::render::kernels::{table, template_table};
use crate::render::rows::Rows;
use crate::render::table::Table;
use crate::render::text::plural;
use crate::render::{self, screen};
use crate::run::{self, Run, Status};

/// What the sentences under a table that is cut may take, and the one about scalar spills.
const LEFT_OUT_LINES: usize = 3;
const REMARK_LINES: usize = 2;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin kernels libggml-hip.so --target gfx1100
  gfxbin kernels build/ --where 'vgpr_spills > 0' --sort scratch --top 10
  gfxbin kernels libfoo.so --kernel 'gemm*' --where 'occupancy < 4 and limited_by == lds'
  gfxbin kernels libfoo.so --by template
  gfxbin kernels libfoo.so --kernel gemm --launch-lds 32768 --workgroup-size 256

SPILL counts vector spills, and after a + the cheaper scalar ones, as in 3+12s. OCC is the waves \
that one SIMD can hold, and LIMIT is what keeps it from holding more: vgpr, sgpr, \
lds or wg (the workgroup size). A narrow terminal gets the limit's first letter, as in 4v. \
≤ marks a kernel that gets LDS at launch in an amount that is not known, and 0 a launch that \
cannot fit.")]
pub struct Args {
    /// Sort by a column, the most costly first [default: file order]
    #[arg(long, value_name = "KEY", ignore_case = true, value_parser = sort_keys())]
    sort: Option<SortKey>,

    /// Keep only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// What a row is for; a template's has the worst figures of its instances
    #[arg(long, value_name = "KIND", ignore_case = true)]
    by: Option<RowKind>,

    /// Keep only kernels that spill registers
    #[arg(long)]
    spills: bool,

    #[command(flatten)]
    conditions: Conditions,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    launch: LaunchArgs,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RowKind {
    Kernel,
    Template,
}

fn sort_keys() -> impl TypedValueParser<Value = SortKey> {
    let names = SortKey::NAMES.map(|(_, names)| PossibleValue::new(names[0]).aliases(&names[1..]));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<SortKey>())
}

/// A table, and what it leaves out.
struct View {
    table: Table,
    left_out: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let walk = self.inputs.walk()?;
        let mut results = analysis::kernels(&walk, self.launch.query(selection));
        let mut run = Run::default();
        let mut tally = Tally::default();
        let rows = run.report_errors(&mut results).flatten();
        let rows = rows.filter(|row| tally.count(row, self.keeps(row)));
        match Rows::new(self.format) {
            Some(writer) => self.write_rows(writer, rows)?,
            None => {
                let view = self.view(rows);
                print(view, tally.remark_on_spills().filter(|_| self.spills))?;
            }
        }

        if tally.misfits > 0 {
            let kernels = plural(tally.misfits, "kernel");
            run::note(format_args!(
                "the launch cannot fit for {kernels}, so the occupancy is 0; `gfxbin show` says why"
            ));
        }
        let survey = results.survey();
        let status = run.finish(survey, selection, tally.selected > 0)?;
        if status != Status::Done || tally.kept > 0 || survey.kept == 0 {
            return Ok(status);
        }
        let conditions = &self.conditions.all_of;
        run::note(tally.why_none_is_kept(survey.kept, self.spills, conditions));
        Ok(if self.spills || !conditions.is_empty() { Status::No } else { Status::Done })
    }

    fn keeps(&self, row: &KernelRow) -> bool {
        (!self.spills || row.resources.spills()) && self.conditions.hold_for(row)
    }

    /// The rows that `--top` keeps, in the order of `--sort`.
    fn ordered<'a, T: Sortable + 'a>(
        &self,
        rows: impl Iterator<Item = T> + 'a,
    ) -> Box<dyn Iterator<Item = T> + 'a> {
        let top = self.top.unwrap_or(usize::MAX);
        match self.sort {
            Some(key) => Box::new(key.first(top, rows).into_iter()),
            // Unlike `take`, this still reads the rest, so that damage there is not missed.
            None => Box::new(rows.enumerate().filter(move |(at, _)| *at < top).map(|(_, row)| row)),
        }
    }

    fn write_rows(&self, writer: Rows, rows: impl Iterator<Item = KernelRow>) -> Result<()> {
        if self.by == Some(RowKind::Template) {
            return writer
                .write_all(self.ordered(analysis::by_template(rows).into_iter()))
                .map(drop);
        }
        writer.write_all(self.ordered(rows)).map(drop)
    }

    fn view(&self, rows: impl Iterator<Item = KernelRow>) -> View {
        let lines = if self.top.is_some() { None } else { self.length.on_terminal() };
        let lines = lines.map(|lines| lines - if self.spills { REMARK_LINES } else { 0 });
        if self.by == Some(RowKind::Template) {
            let templates = self.ordered(analysis::by_template(rows).into_iter());
            return first_templates(&Vec::from_iter(templates), lines.unwrap_or(usize::MAX));
        }
        let rows = self.ordered(rows);
        let Some(lines) = lines else { return View { table: table(rows), left_out: None } };

        let rows = Vec::from_iter(rows);
        let mut first = table(rows.iter().take(lines).cloned());
        if first.height() <= lines {
            return View { table: first, left_out: None };
        }
        if self.sort.is_none()
            && self.by.is_none()
            && let Some(view) = rolled_up(&rows, lines)
        {
            return view;
        }
        let shown = first.cut(lines - LEFT_OUT_LINES);
        let hint = if self.sort.is_some() { "" } else { ", and --sort puts the most costly first" };
        let left_out = format!(
            "These are the first {shown} of {} kernels. --all lists them all{hint}.",
            rows.len()
        );
        View { table: first, left_out: Some(left_out) }
    }
}

fn first_templates(templates: &[TemplateRow], lines: usize) -> View {
    if templates.len() < lines {
        return View { table: template_table(templates), left_out: None };
    }
    let shown = lines - LEFT_OUT_LINES;
    let left_out = format!(
        "These are the first {shown} of {} templates. --all lists them all.",
        templates.len()
    );
    View { table: template_table(&templates[..shown]), left_out: Some(left_out) }
}

/// The templates in the place of too many kernels, if they are far fewer and are not just one.
fn rolled_up(kernels: &[KernelRow], lines: usize) -> Option<View> {
    let templates = analysis::by_template(kernels);
    let count = templates.len();
    if !(2..=kernels.len() / 2).contains(&count) {
        return None;
    }
    let shown = count.min(lines - LEFT_OUT_LINES - 1);
    let rest = if shown < count {
        format!("the {shown} worst of {count}. --by template --all lists every template, and --all")
    } else {
        format!("all {count}. --all lists")
    };
    let left_out = format!(
        "{} kernels are added up by template, with their worst figures, and these are {rest} every \
         kernel; --kernel and --where choose some.",
        kernels.len()
    );
    Some(View { table: template_table(&templates[..shown]), left_out: Some(left_out) })
}

fn print(view: View, remark: Option<String>) -> Result<()> {
    let mut out = render::stdout();
    view.table.write(&mut out)?;
    for sentences in view.left_out.into_iter().chain(remark) {
        screen::say_left_out(&mut out, &sentences)?;
    }
    Ok(out.flush()?)
}
