//! `gfxbin show`

use std::io::{self, Write};

use anyhow::Result;
use gfxbin::analysis::KernelRow;
use gfxbin::plumbing::{KernelDetails, KernelMatch, kernel_details, kernel_matches};
use gfxbin::{Results, Variant};

use crate::args::{Conditions, Inputs, LaunchArgs, Length, RowFormat};
use crate::render::details::{write_kernel, write_particulars, write_summary};
use crate::render::rows::Rows;
use crate::render::{self, arguments, hints, kernels, names, screen};
use crate::run::{self, Run, Status};

/// The other matches that are listed under the kernel.
const MOST_LISTED: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin show libfoo.so --target gfx942 --kernel 'gemm<128'
  gfxbin show kernel.hsaco --launch-lds 32768 --workgroup-size 256

If several kernels match, the first whose name is exactly the text is shown, or else the first of \
all, and the others are listed. --all shows every match with a row for each argument, and JSON and CSV have them too.")]
pub struct Args {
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

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let walk = self.inputs.walk()?;
        let query = self.launch.query(selection);
        match self.length.for_format(self.format).anywhere() {
            Some(lines) => self.print(
                kernel_matches(&walk, query),
                |it| &it.row,
                |matches| print_best(matches, selection.kernels().texts(), lines),
            ),
            None => self.print(
                kernel_details(&walk, query),
                |it| &it.row,
                |matches| match Rows::new(self.format) {
                    Some(writer) => writer.write_all(matches).map(drop),
                    None => print_all(matches),
                },
            ),
        }
    }

    /// Gives `write` the kernels that meet the conditions.
    fn print<T: Send + 'static>(
        &self,
        mut results: Results<Vec<T>>,
        row_of: fn(&T) -> &KernelRow,
        write: impl FnOnce(&mut dyn Iterator<Item = T>) -> Result<()>,
    ) -> Result<Status> {
        let mut run = Run::default();
        let mut selected = 0;
        let mut kept_any = false;
        let matches = run.report_errors(&mut results).flatten().inspect(|_| selected += 1);
        let matches = matches.filter(|kernel| self.conditions.hold_for(row_of(kernel)));
        write(&mut matches.inspect(|_| kept_any = true))?;
        let selection = &self.inputs.selection;
        let status = run.finish_noting(results.survey(), selection, selected > 0, |images| {
            format!("no kernels in {images}")
        })?;
        if selected > 0 && !kept_any {
            run::note(hints::no_such_figures(selected, &self.conditions.all_of));
            return Ok(status.max(Status::No));
        }
        Ok(status)
    }
}

fn print_all(matches: impl Iterator<Item = KernelDetails>) -> Result<()> {
    let mut out = render::stdout();
    for (index, kernel) in matches.enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_kernel(&mut out, &kernel)?;
    }
    Ok(out.flush()?)
}

/// Shows the first kernel that one of `texts` names exactly, or else the first, and lists others.
fn print_best(
    mut matches: impl Iterator<Item = KernelMatch>,
    texts: &[String],
    lines: usize,
) -> Result<()> {
    let Some(mut best) = matches.next() else { return Ok(()) };
    let mut is_settled = texts.is_empty() || is_named_exactly(&best.row, texts);
    let mut listed = Vec::new();
    let mut other_count = 0;
    for mut other in matches {
        if !is_settled && is_named_exactly(&other.row, texts) {
            std::mem::swap(&mut best, &mut other);
            is_settled = true;
        }
        other_count += 1;
        if listed.len() < MOST_LISTED {
            listed.push(other.row);
        }
    }
    let page = page(&best.details()?, lines - if other_count > 0 { 2 } else { 0 })?;
    let mut out = render::stdout();
    out.write_all(&page)?;
    if other_count > 0 {
        writeln!(
            out,
            "\n{other_count} more matched; --target and --kernel choose one, and --all shows each."
        )?;
        let mut others = kernels::table(listed.into_iter());
        others.cut(lines.saturating_sub(screen::height_of(&page) + 2));
        others.write(&mut out)?;
    }
    Ok(out.flush()?)
}

/// The fullest page that fits in `lines`, or else the shortest.
fn page(kernel: &KernelDetails, lines: usize) -> io::Result<Vec<u8>> {
    let mut summary = Vec::new();
    write_summary(&mut summary, kernel)?;
    let mut particulars = Vec::new();
    write_particulars(&mut particulars, kernel)?;
    let mut arguments = Vec::new();
    arguments::write_table(&mut arguments, kernel)?;

    let fits = |parts: &[&[u8]]| screen::height_of(&parts.concat()) <= lines;
    let has_arguments = arguments::explicit(kernel).next().is_some();
    if has_arguments && !fits(&[&summary, &particulars, &arguments]) {
        arguments = arguments::sentence(kernel, usize::MAX).into();
    }
    if !fits(&[&summary, &particulars, &arguments]) && screen::height_of(&particulars) > 1 {
        particulars.clear();
        screen::say_left_out(
            &mut particulars,
            "  --all adds the symbol and the mix of instructions.",
        )?;
    }
    if has_arguments && !fits(&[&summary, &particulars, &arguments]) {
        let room = lines.saturating_sub(screen::height_of(&[&*summary, &particulars].concat()));
        arguments = arguments::sentence(kernel, room).into();
    }
    Ok([summary, particulars, arguments].concat())
}

/// Whether one of `texts` is the variant's name, the mangled name, or the demangled one with or
/// without parameters.
fn is_named_exactly(row: &KernelRow, texts: &[String]) -> bool {
    let variant = row.variant.as_ref().map(Variant::name);
    if texts.iter().any(|text| *text == row.name || Some(&**text) == variant) {
        return true;
    }
    let name = names::display(&row.name);
    let mut remainders = texts.iter().filter_map(|text| name.strip_prefix(text));
    remainders.any(|rest| rest.is_empty() || rest.starts_with('('))
}
