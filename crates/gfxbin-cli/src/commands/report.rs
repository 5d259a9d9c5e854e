//! `gfxbin report`

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use askama::Template;
use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::plumbing::{Census, Content, Guard, Output};
use gfxbin::{Error, Image, Survey, Walk};

use crate::args::Inputs;
use crate::render;
use crate::render::changes::Changes;
use crate::render::report::{Data, NameCache, Page, PageImage};
use crate::render::text::{error_message, list, plural, printable};
use crate::run::{self, Run, Status};

/// Of each kind of change, besides the regressions.
const MAX_CHANGES: usize = 500;
const MAX_ERRORS: usize = 20;
/// The title names up to this many inputs, and else only the first.
const MAX_TITLE_NAMES: usize = 3;
const WRITE_BUFFER: usize = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin report libggml-hip.so -o report.html
  gfxbin report build/ --baseline baseline.jsonl -o report.html")]
pub struct Args {
    /// The page to write, or `-` for standard output. It needs no network
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,

    /// Also show what changed since this build, or this saved output of `gfxbin kernels --json`
    #[arg(long, value_name = "OLD", value_hint = clap::ValueHint::AnyPath)]
    baseline: Option<OsString>,

    #[command(flatten)]
    inputs: Inputs,
}

/// What was read for the page.
#[derive(Default)]
struct Reading {
    data: Data,
    diff: Option<Diff>,
    errors: Vec<Error>,
    survey: Survey,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let walk = self.inputs.walk()?;
        let baseline = self.baseline.as_ref().map(|old| selection.walk_one(old)).transpose()?;
        if !self.writes_to_stdout() {
            let inputs = baseline.iter().chain([&walk]).flat_map(Walk::inputs).cloned();
            Guard::new().reading(inputs).check(&self.output, Content::Page)?;
        }

        let Reading { data, diff, errors, survey } = self.read(&walk, baseline.as_ref());
        let mut run = Run::default();
        for error in &errors {
            run.fail(&error_message(error));
        }
        let mut status = run.finish(&survey, selection, !data.is_empty())?;
        if data.is_empty() && status != Status::Done {
            return Ok(status);
        }
        if let Some(diff) = &diff
            && !diff.has_regressions()
        {
            for gap in &diff.gaps {
                status = run::report(gap);
            }
        }

        let mut caveats = unread_parts(&errors);
        caveats.extend(data.caveats());
        let written = self.write(&Page {
            title: self.title(),
            totals: data.totals(),
            caveats,
            changes: diff.map(|diff| Changes::new(&diff, MAX_CHANGES).sheet()),
            data: &data,
        });
        run::settle(written, status)
    }

    /// Reads the inputs once, for both the page's data and the comparison.
    fn read(&self, walk: &Walk, baseline: Option<&Walk>) -> Reading {
        let filter = self.inputs.selection.kernels();
        let names = NameCache::default();
        let read_image = {
            let filter = filter.clone();
            move |image: &Image| PageImage::read(image, &filter, &names)
        };
        let census = Census::of(walk);
        let walk = &census.along(walk);
        let mut reading = Reading::default();
        if let Some(baseline) = baseline {
            let old = Inventory::read(baseline);
            let new = Inventory::read_along(walk, read_image, |image| reading.data.extend(image));
            reading.diff = Some(Diff::between(&old, &new, &filter, &Policy::default()));
            reading.errors = [old.errors, new.errors].concat();
            reading.survey = new.survey;
        } else {
            let mut results = walk.stream_images(read_image);
            for result in &mut results {
                match result {
                    Ok(image) => reading.data.extend(image),
                    Err(error) => reading.errors.push(error),
                }
            }
            reading.survey = results.survey().clone();
        }
        if filter.texts().is_empty() && !reading.data.is_empty() {
            census.data_files().into_iter().for_each(|file| reading.data.add_data_file(file));
        }
        reading.data.rank_targets();
        reading
    }

    fn writes_to_stdout(&self) -> bool {
        self.output == Path::new("-")
    }

    fn title(&self) -> String {
        let paths = &self.inputs.paths;
        if paths.len() > MAX_TITLE_NAMES {
            return format!("{} and {} more", file_name(&paths[0]), paths.len() - 1);
        }
        list(paths.iter().map(file_name), "and")
    }

    fn write(&self, page: &Page) -> Result<()> {
        if self.writes_to_stdout() {
            return Ok(write_page(page, render::stdout())?);
        }
        let output = Output::create(&self.output)?;
        let file = BufWriter::with_capacity(WRITE_BUFFER, output.file());
        write_page(page, file).map_err(|error| output.error(error))?;
        Ok(output.commit()?)
    }
}

fn write_page(page: &Page, mut out: impl Write) -> io::Result<()> {
    page.write_into(&mut out)?;
    out.flush()
}

fn file_name(path: &OsString) -> String {
    let name = Path::new(path).file_name().unwrap_or(path);
    printable(&name.to_string_lossy()).into_owned()
}

/// The page's caveats about `errors`.
fn unread_parts(errors: &[Error]) -> Vec<String> {
    let mut caveats = Vec::new();
    for error in errors.iter().take(MAX_ERRORS) {
        caveats.push(format!("Not read: {}", printable(&error_message(error))));
    }
    if errors.len() > MAX_ERRORS {
        caveats.push(format!("Not read: {}.", plural(errors.len() - MAX_ERRORS, "more part")));
    }
    caveats
}
