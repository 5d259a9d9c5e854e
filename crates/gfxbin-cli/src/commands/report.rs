//! `gfxbin report`

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use askama::Template;
use gfxbin::Image;
use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::analysis::{ImageRow, KernelRow};
use gfxbin::edit::Output;

use crate::args::Inputs;
use crate::render;
use crate::render::changes::Changes;
use crate::render::report::{Data, NameCache, Page};
use crate::render::text::{list, plural, printable};
use crate::run::{Run, Status};

/// Of each kind of change, besides the regressions.
const CHANGES_SHOWN: usize = 500;
const ERRORS_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin report libggml-hip.so -o report.html
  gfxbin report build/ --baseline baseline.jsonl -o report.html")]
pub struct Args {
    /// The page to write, or `-` for standard output. It needs no network
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,

    /// Also show what changed since this build or saved `gfxbin kernels --json` file
    #[arg(long, value_name = "OLD", value_hint = clap::ValueHint::AnyPath)]
    baseline: Option<OsString>,

    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let is_output =
            |path: &OsString| same_file::is_same_file(path, &self.output).unwrap_or(false);
        if self.output.is_file() && self.inputs.paths.iter().chain(&self.baseline).any(is_output) {
            bail!("{}: the page would replace an input", self.output.display());
        }
        let (mut run, mut errors) = (Run::default(), Vec::new());
        let mut fail = |error: gfxbin::Error| {
            run.fail(&error);
            errors.push(format!("Not read: {}", printable(&error.to_string())));
        };
        let baseline = self.baseline.as_ref().map(|old| selection.walk(std::slice::from_ref(old)));
        let old = baseline.transpose()?.map(|walk| Inventory::read_all(&walk, &mut fail));

        let (filter, names) = (selection.kernels(), NameCache::default());
        let mut results = self.inputs.walk()?.map_images(move |image: &Image| {
            let rows = KernelRow::of_image(image, &filter)?.into_iter();
            let kernels: Vec<_> = rows.map(|row| (names.get(&row.name), row)).collect();
            Ok((filter.texts().is_empty() || !kernels.is_empty())
                .then(|| (ImageRow::from(image), kernels)))
        });
        let (mut data, mut new) = (Data::default(), Inventory::default());
        for (image, kernels) in
            results.by_ref().filter_map(|result| result.map_err(&mut fail).ok()?)
        {
            if old.is_some() {
                kernels.iter().for_each(|(_, row)| new.push(row));
            }
            data.add(image, &kernels);
        }
        data.finish();

        let status = run.finish(results.survey(), selection, !data.is_empty())?;
        if data.is_empty() && status != Status::Done {
            return Ok(status);
        }
        if errors.len() > ERRORS_SHOWN {
            let more = plural(errors.split_off(ERRORS_SHOWN).len(), "more part");
            errors.push(format!("Not read: {more}."));
        }
        let diff =
            old.map(|old| Diff::between(&old, &new, &selection.kernels(), &Policy::default()));
        self.write(&Page {
            title: self.title(),
            totals: data.totals(),
            caveats: errors.into_iter().chain(data.caveats()).collect(),
            changes: diff.map(|diff| Changes::new(&diff, CHANGES_SHOWN).listing()),
            data: &data,
        })?;
        Ok(status)
    }

    fn title(&self) -> String {
        let name = |path: &OsString| {
            printable(&Path::new(path).file_name().unwrap_or(path).to_string_lossy()).into_owned()
        };
        match &self.inputs.paths[..] {
            [first, _, _, _, ..] => {
                format!("{} and {} more", name(first), self.inputs.paths.len() - 1)
            }
            few => list(few.iter().map(name), "and"),
        }
    }

    fn write(&self, page: &Page) -> Result<()> {
        if self.output == Path::new("-") {
            let mut out = render::stdout();
            page.write_into(&mut out)?;
            return Ok(out.flush()?);
        }
        let output = Output::create(&self.output)?;
        let write = |mut out: BufWriter<_>| page.write_into(&mut out).and_then(|()| out.flush());
        write(BufWriter::with_capacity(1 << 20, output.file()))
            .map_err(|error| output.error(error))?;
        Ok(output.commit()?)
    }
}
