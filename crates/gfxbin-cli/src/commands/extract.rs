//! `gfxbin extract`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gfxbin::edit::{ExtractOptions, extract};

use crate::args::{Inputs, Length, RowFormat, output_path};
use crate::render::rows::Rows;
use crate::render::text::printable;
use crate::render::{self, screen};
use crate::run::{Run, Status};

/// How many paths are printed where not all of them fit the terminal.
const FILES_NAMED: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin extract librocblas.so --target gfx942 -o code
  gfxbin extract libfoo.so --kernel flash_attn --target gfx1100 -o - > attn.hsaco")]
pub struct Args {
    /// The directory to write to, or `-` to write a single image to standard output
    #[arg(short, long, value_name = "DIR", value_parser = output_path(), value_hint = clap::ValueHint::DirPath)]
    output: PathBuf,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.output == Path::new("-") {
            return self.write_to_stdout();
        }
        if self.output.is_file() {
            bail!("{}: it is a file, but `-o` needs a directory", self.output.display());
        }
        let selection = &self.inputs.selection;
        let options = ExtractOptions { kernels: selection.kernels() };
        let mut extraction = extract(&self.inputs.walk()?, &self.output, options);
        let mut run = Run::default();
        // The files are the job, so all are written before a closed pipe can end it.
        let written: Vec<_> = run.report_errors(&mut extraction).collect();
        let status = run.finish(extraction.survey(), selection, !written.is_empty())?;

        if let Some(rows) = Rows::new(self.format) {
            rows.write_all(written)?;
        } else {
            let mut out = render::stdout();
            let count = written.len();
            let too_few_lines = self.length.on_terminal().filter(|&lines| count > lines);
            for image in written.iter().take(too_few_lines.map_or(count, |_| FILES_NAMED)) {
                writeln!(out, "{}", printable(&image.path.to_string_lossy()))?;
            }
            if too_few_lines.is_some() {
                let sentences = format!(
                    "These are the first of {count} files that were written. --all lists them all."
                );
                screen::say_left_out(&mut out, &sentences)?;
            }
            out.flush()?;
        }
        Ok(status)
    }

    fn write_to_stdout(self) -> Result<Status> {
        if self.format.json || self.format.csv {
            bail!("`-o -` writes the image itself, so there is no room for --json or --csv");
        }
        let selection = &self.inputs.selection;
        let filter = selection.kernels();
        let walk = self.inputs.walk()?;
        let mut results = walk
            .stream_images(move |image| Ok(filter.matches_image(image)?.then(|| image.clone())));
        let mut run = Run::default();
        // Two are enough to know that there are too many.
        let images: Vec<_> = run.report_errors(&mut results).flatten().take(2).collect();
        match &images[..] {
            [] => {}
            [_] if io::stdout().is_terminal() => {
                bail!("an image is binary; redirect standard output")
            }
            [image] => {
                let mut out = render::stdout();
                image.data()?.write_to(&mut out)?;
                out.flush()?;
            }
            [..] => bail!(
                "`-o -` needs a single image, but several match; \
                 choose one with --target, --kernel or a URI from `gfxbin ls -l`"
            ),
        }
        run.finish(results.survey(), selection, !images.is_empty())
    }
}
