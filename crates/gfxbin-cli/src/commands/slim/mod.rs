//! `gfxbin slim`

mod notes;
mod table;

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZero;

use anyhow::Result;
use clap::ArgGroup;
use gfxbin::edit::slim::{SlimOptions, SlimReport, slim};
use gfxbin::{ErrorKind, Input, TargetFilter};

use crate::args::{Destination, Length, RowFormat, explain_output_error};
use crate::render::rows::Rows;
use crate::render::text::size;
use crate::render::{self, progress};
use crate::run::{self, Status};

#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("what").required(true).multiple(true),
    after_help = "\
Examples:
  gfxbin slim librocsparse.so --keep gfx1030 -o small/librocsparse.so
  gfxbin slim torch.whl --keep gfx942,gfx950 --strip-debug -o dist/
  gfxbin slim /opt/rocm --keep 'gfx11*' --compress --in-place
  gfxbin slim image.tar --keep gfx1100 -o small.tar
  gfxbin slim /opt/rocm --drop gfx906 --dry-run"
)]
pub struct Args {
    /// A library, program, bundle, object, archive, package, image, directory or URI, or `-` for standard input
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: OsString,

    /// Keep only what the runtime could load on these GPUs: a processor, a product, a target ID or a glob
    #[arg(long, visible_alias = "target", short_alias = 't', value_name = "GPU", group = "what")]
    keep: Vec<String>,

    /// Remove the code for these targets
    #[arg(long, value_name = "GPU", group = "what")]
    drop: Vec<String>,

    /// Change only bundles: leave every file, and the entries of stores and databases
    #[arg(long)]
    keep_files: bool,

    /// Remove DWARF from the GPU code. Its symbols and the host's debug information stay
    #[arg(long, group = "what")]
    strip_debug: bool,

    /// Compress plain bundles, which then need ROCm 6.2 or later
    #[arg(long, group = "what")]
    compress: bool,

    /// The level for bundles that are compressed, 1 to 22 [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=22))]
    level: Option<i32>,

    #[command(flatten)]
    destination: Destination,

    /// Leave a file that cannot be slimmed as it is, instead of failing
    #[arg(long)]
    skip_refused: bool,

    /// Use about this many threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mode = self.destination.write_mode()?;
        let options = self.options()?;
        let input = Input::parse(&self.path)?;
        let report = match slim(input.clone(), &mode, &options) {
            Ok(report) => report,
            Err(error) if error.kind() == ErrorKind::NoMatch => {
                run::report(&error);
                return Ok(Status::No);
            }
            Err(error) => return Err(explain_output_error(error)),
        };

        notes::print(&input, &options.drop, &report)?;
        match Rows::new(self.format) {
            Some(rows) => drop(rows.write_all(&report.files)?),
            None => {
                table::print(&input.to_string(), &report.files, self.length.anywhere())?;
                self.print_saving(&report)?;
            }
        }
        Ok(Status::Done)
    }

    fn options(&self) -> Result<SlimOptions> {
        Ok(SlimOptions {
            keep: TargetFilter::new(&self.keep)?,
            drop: TargetFilter::new(&self.drop)?,
            keep_files: self.keep_files,
            strip_debug: self.strip_debug,
            compress: self.compress,
            level: self.level,
            skip_refused: self.skip_refused,
            threads: self.threads.and_then(NonZero::new),
            monitor: progress::monitor(),
        })
    }

    fn print_saving(&self, report: &SlimReport) -> Result<()> {
        let mut out = render::stdout();
        let before = size(report.size_before);
        let after = size(report.size_after);
        let saved = report.size_before.saturating_sub(report.size_after);
        if saved == 0 {
            writeln!(out, "Nothing to save: it stays at {after}")?;
        } else {
            let verb = if self.destination.dry_run { "Would save" } else { "Saved" };
            let percent = 100.0 * saved as f64 / report.size_before as f64;
            writeln!(out, "{verb} {} ({percent:.0}%): from {before} to {after}", size(saved))?;
        }
        Ok(out.flush()?)
    }
}
