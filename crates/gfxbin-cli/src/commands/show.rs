//! `gfxbin show`

use std::io::{self, Write};

use anyhow::Result;
use gfxbin::Variant;
use gfxbin::analysis::KernelRow;
use gfxbin::plumbing::KernelDetails;

use crate::args::{Inputs, LaunchArgs, RowFormat};
use crate::render::details::write_kernel;
use crate::render::rows::Rows;
use crate::render::style::{self, paint};
use crate::render::{self, kernels, names};
use crate::run::{Run, Status};

/// The other matches that are listed under the kernel.
const MOST_LISTED: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin show libfoo.so --target gfx942 --kernel 'gemm<128'
  gfxbin show kernel.hsaco --launch-lds 32768 --workgroup-size 256

If several kernels match, the first whose name is exactly the text is shown, or else the first of \
all, and the others are listed. JSON and CSV have every match.")]
pub struct Args {
    /// Show every kernel that matches
    #[arg(short, long)]
    all: bool,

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
        let mut results = gfxbin::plumbing::kernel_details(&walk, self.launch.query(selection));
        let mut run = Run::default();
        let mut kept_any = false;
        self.print(run.report_errors(&mut results).flatten().inspect(|_| kept_any = true))?;
        run.finish_noting(results.survey(), selection, kept_any, |images| {
            format!("no kernels in {images}")
        })
    }

    fn print(&self, matches: impl Iterator<Item = KernelDetails>) -> Result<()> {
        if let Some(writer) = Rows::new(self.format) {
            writer.write_all(matches)?;
            return Ok(());
        }
        let mut out = render::stdout();
        if self.all {
            write_all(&mut out, matches)?;
        } else {
            write_best(&mut out, matches, self.inputs.selection.kernels().texts())?;
        }
        Ok(out.flush()?)
    }
}

fn write_all(out: &mut impl Write, matches: impl Iterator<Item = KernelDetails>) -> io::Result<()> {
    for (index, kernel) in matches.enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_kernel(out, &kernel)?;
    }
    Ok(())
}

/// Shows the first kernel that one of `texts` names exactly, or else the first, and lists others.
fn write_best(
    out: &mut impl Write,
    mut matches: impl Iterator<Item = KernelDetails>,
    texts: &[String],
) -> io::Result<()> {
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
    write_kernel(out, &best)?;
    if other_count > 0 {
        let heading = paint(style::HEADING, format!("{other_count} more matched"));
        writeln!(out, "\n{heading}; choose with --target and --kernel, or show --all")?;
        kernels::table(listed.into_iter()).write(out)?;
    }
    Ok(())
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
