//! `gfxbin replace`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use gfxbin::edit::replace::{
    Incompatible, ReplaceOptions, ReplaceReport, WriteMode, image_to_replace, replace,
};
use gfxbin::plumbing::Guard;
use gfxbin::{Bytes, ErrorKind, Image, Input, Walk};

use crate::args::{Destination, RowFormat, explain_output_error};
use crate::render::rows::Rows;
use crate::render::text::printable;
use crate::render::{self, caveats, progress};
use crate::run::{self, Status, note};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin replace 'file:///opt/libfoo.so#offset=8192&size=5120' new.hsaco -o libfoo.so
  gfxbin replace foo.whl new.hsaco --in-place")]
pub struct Args {
    /// The old image, as `gfxbin ls -l` names it. A file or a directory will do if only one of its
    /// images has the target and the kernels of NEW
    #[arg(value_name = "URI", value_hint = clap::ValueHint::AnyPath)]
    old: OsString,

    /// The code object to put there, or `-` for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    new: PathBuf,

    #[command(flatten)]
    destination: Destination,

    /// Go on although NEW has another target, lacks a kernel, changes its arguments or has a fault
    #[arg(short, long)]
    force: bool,

    /// The level for a bundle that is compressed, 1 to 22 [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=22))]
    level: Option<i32>,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mode = self.destination.write_mode()?;
        let new_input = Input::parse(&self.new)?;
        if let WriteMode::CopyTo(output) = &mode {
            Guard::new().reading([new_input.clone()]).check_not_read(output)?;
        }
        let new = new_input.read()?;
        let walk = Walk::new(Input::parse(&self.old)?).monitor(progress::monitor());
        let old = match image_to_replace(&walk, &new) {
            Err(error) if error.kind() == ErrorKind::NoMatch => {
                run::report(&format_args!("{}: {error}", self.old.display()));
                return Ok(Status::No);
            }
            old => old?,
        };

        let options = ReplaceOptions { force: self.force, level: self.level, ..Default::default() };
        let report = put_back(&old, new, &mode, options)?;
        match Rows::new(self.format) {
            Some(rows) => drop(rows.write_all([&report])?),
            None => print_summary(&report, &mode)?,
        }
        Ok(Status::Done)
    }
}

/// Replaces `old`, and notes what was overruled or could not be done.
pub fn put_back(
    old: &Image,
    new: Bytes,
    mode: &WriteMode,
    options: ReplaceOptions,
) -> Result<ReplaceReport> {
    let options = ReplaceOptions { monitor: progress::monitor(), ..options };
    let report = replace(old, new, mode, &options).map_err(|error| {
        match error.detail::<Incompatible>() {
            Some(_) => anyhow!("{error}; --force takes it all the same"),
            None => explain_output_error(error),
        }
    })?;
    for breach in &report.breaches {
        note(format_args!("the new code is taken although {breach}"));
    }
    caveats::note_all(&report.caveats);
    Ok(report)
}

pub fn print_summary(report: &ReplaceReport, mode: &WriteMode) -> Result<()> {
    let ReplaceReport { file, image_size_before, image_size_after, .. } = report;
    let target = report.target.as_ref().map_or("GPU", |target| target.as_str());
    let bundle = report.bundle.map(|index| format!("bundle {index} of ")).unwrap_or_default();
    let code = format!("the {target} code in {bundle}{file}");
    let deed = match mode {
        WriteMode::CopyTo(output) => format!("Wrote {}, replacing {code}", output.display()),
        WriteMode::InPlace => format!("Replaced {code}"),
        WriteMode::DryRun => format!("Would replace {code}"),
    };
    let summary = format!("{deed}: {image_size_before} → {image_size_after} bytes");
    let mut out = render::stdout();
    writeln!(out, "{}", printable(&summary))?;
    Ok(out.flush()?)
}
