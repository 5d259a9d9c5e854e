//! `gfxbin descriptor`

use std::io::Write;

use anyhow::Result;
use gfxbin::analysis::{self, Descriptors};

use crate::args::{Inputs, RowFormat};
use crate::render::rows::Rows;
use crate::render::stdout;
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
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (walk, selection) = (self.inputs.walk()?, &self.inputs.selection);
        let mut run = Run::default();
        let mut any = false;
        let survey = if let Some(writer) = Rows::new(self.format) {
            let mut results = analysis::descriptors(&walk, selection.kernels());
            any = writer
                .write_all(run.each(results.by_ref().flat_map(Descriptors::spread)).flatten())?;
            results.survey().clone()
        } else {
            let mut results = analysis::descriptor_sources(&walk, selection.kernels());
            let mut out = stdout();
            let sources = run.each(results.by_ref().flat_map(Descriptors::spread));
            for source in sources.filter(|source| !source.is_empty()) {
                write!(out, "{}{source}", if any { "\n" } else { "" })?;
                any = true;
            }
            out.flush()?;
            results.survey().clone()
        };
        run.finish_noting(&survey, selection, any, |images| {
            format!("no kernel descriptors in {images}")
        })
    }
}
