//! `gfxbin baseline`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gfxbin::ErrorKind;
use gfxbin::analysis::diff::Inventory;
use gfxbin::plumbing::{Content, Output};

use crate::args::{Inputs, Length, output_path};
use crate::embed::baseline_guard;
use crate::render::text::error_message;
use crate::run::{Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin baseline build/ -o baseline.jsonl
  gfxbin diff baseline.jsonl build/ --check

A baseline has a line for each kernel, in a fixed order and with no absolute path or offset, so it \
changes only where the figures do. Nothing is saved unless all of the input can be read.")]
pub struct Args {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE", value_parser = output_path(), value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let walk = self.inputs.walk()?;
        let output = self.output.as_deref().filter(|path| *path != "-");
        if let Some(path) = output {
            baseline_guard(&walk).check(path, Content::Text)?;
        }

        let inventory = Inventory::read(&walk);
        let mut run = Run::default();
        inventory.errors.iter().for_each(|error| run.fail(&error_message(error)));
        if run.has_failed() {
            return Ok(Status::Error);
        }
        let saved = inventory.to_baseline(&selection.kernels());
        let is_empty = saved.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoMatch);
        let status = run.finish(&inventory.survey, selection, !is_empty)?;
        if status == Status::Done {
            self.write(output, &saved?)?;
        }
        Ok(status)
    }

    fn write(&self, output: Option<&Path>, text: &str) -> Result<()> {
        let Some(path) = output else {
            let mut out = self.length.listing();
            out.write_all(text.as_bytes())?;
            return Ok(out.flush()?);
        };
        let mut file = Output::create(path)?;
        file.write_all(text.as_bytes()).map_err(|error| file.error(error))?;
        Ok(file.commit()?)
    }
}
