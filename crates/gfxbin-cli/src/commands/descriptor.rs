//! `gfxbin descriptor`

use std::io::{self, Write};

use anyhow::Result;
use gfxbin::analysis;

use crate::args::{Inputs, Length, RowFormat};
use crate::render::rows::Rows;
use crate::run::{Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin descriptor libfoo.so --target gfx942 --kernel gemm
  gfxbin descriptor kernel.hsaco > kernel.s

For one code object the output is a file that `gfxbin asm` or llvm-mc turns into the same bytes. \
A descriptor that no directives can make is printed as data, with the reason.")]
pub struct Args {
    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let walk = self.inputs.walk()?;
        let selection = &self.inputs.selection;
        let mut run = Run::default();
        let kept_any;
        let survey;
        if let Some(writer) = Rows::new(self.format) {
            let mut rows = analysis::descriptors(&walk, selection.kernels());
            kept_any = writer.write_all(run.report_errors(&mut rows).flatten())?;
            survey = rows.survey().clone();
        } else {
            let mut sources = gfxbin::plumbing::descriptor_sources(&walk, selection.kernels());
            kept_any =
                print_sources(self.length.listing(), run.report_errors(&mut sources).flatten())?;
            survey = sources.survey().clone();
        }
        run.finish_noting(&survey, selection, kept_any, |images| {
            format!("no kernel descriptors in {images}")
        })
    }
}

/// Prints them with a blank line between, and returns whether there were any.
fn print_sources(mut out: impl Write, sources: impl Iterator<Item = String>) -> io::Result<bool> {
    let mut printed_any = false;
    for source in sources {
        if printed_any {
            writeln!(out)?;
        }
        out.write_all(source.as_bytes())?;
        printed_any = true;
    }
    out.flush()?;
    Ok(printed_any)
}
