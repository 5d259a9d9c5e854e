//! `gfxbin report`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gfxbin::plumbing::Content;
use gfxbin::report::{Report, ReportQuery};
use gfxbin::runtime::{TOPOLOGY, named_gpus};

use crate::args::Inputs;
use crate::render;
use crate::render::text::error_message;
use crate::run::{self, Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin report libggml-hip.so -o report.html
  gfxbin report build/ --baseline baseline.jsonl -o report.html
  gfxbin report torch-*.whl --runs-on MI300X,gfx1100 -o report.html")]
pub struct Args {
    /// The page to write, or `-` for standard output. It needs no network
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,

    /// Also show what changed since this build, or this saved baseline
    #[arg(long, value_name = "OLD", value_hint = clap::ValueHint::AnyPath)]
    baseline: Option<OsString>,

    /// The GPUs of the support matrix, as `runs-on` takes them [default: those with code, and
    /// some common ones]
    #[arg(long, value_name = "GPU,…")]
    runs_on: Option<String>,

    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let walk = self.inputs.walk()?;
        let query = self.query()?;
        if !self.writes_to_stdout() {
            // Saving checks this too, but only after all the reading.
            query.guard(&walk).check(&self.output, Content::Page)?;
        }

        let report = Report::read(&walk, query);
        let mut run = Run::default();
        for error in &report.errors {
            run.fail(&error_message(error));
        }
        let mut status = run.finish(&report.survey, &self.inputs.selection, !report.is_empty())?;
        if report.is_empty() && status != Status::Done {
            return Ok(status);
        }
        if let Some(diff) = &report.diff
            && !diff.has_regressions()
        {
            for gap in &diff.gaps {
                status = run::report(gap);
            }
        }
        run::settle(self.write(&report), status)
    }

    fn query(&self) -> Result<ReportQuery> {
        let selection = &self.inputs.selection;
        let gpus = self.runs_on.as_ref().map(|list| named_gpus(list, Path::new(TOPOLOGY)));
        Ok(ReportQuery {
            filter: selection.kernels(),
            baseline: self.baseline.as_ref().map(|old| selection.walk_one(old)).transpose()?,
            gpus: gpus.transpose()?.unwrap_or_default(),
        })
    }

    fn writes_to_stdout(&self) -> bool {
        self.output == Path::new("-")
    }

    fn write(&self, report: &Report) -> Result<()> {
        if self.writes_to_stdout() {
            return Ok(report.write_html(render::stdout())?);
        }
        Ok(report.save(&self.output)?)
    }
}
