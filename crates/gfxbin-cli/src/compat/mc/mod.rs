//! `llvm-mc`, for AMD GPUs.

mod features;
mod job;
mod options;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use gfxbin::asm;
use gfxbin::plumbing::{Listing, check_source};

pub use self::features::Features;
pub use self::job::Job;
use self::job::STREAM;
use self::options::{FileType, HELP, Options};
use super::{response, say};
use crate::render::text::with_causes;
use crate::run::{self, Status};

pub fn run(args: Vec<OsString>) -> Status {
    let program = super::program_name("llvm-mc");
    match dispatch(&program, args) {
        Ok(status) => status,
        Err(error) if run::is_closed_pipe(&error) => Status::Done,
        Err(error) => {
            say(format_args!("{program}: error: {}", with_causes(&error)));
            Status::No
        }
    }
}

fn dispatch(program: &str, args: Vec<OsString>) -> Result<Status> {
    let expanded = response::expand(args)?;
    let mut flags = Options::parse(program, &expanded.args)?;
    if flags.help {
        write!(io::stdout(), "{HELP}")?;
        return Ok(Status::Done);
    }
    if flags.version {
        writeln!(io::stdout(), "LLVM version 22 (gfxbin {})", env!("CARGO_PKG_VERSION"))?;
        return Ok(Status::Done);
    }
    let job = job_of(&mut flags)?;
    job.check_output(&expanded.files)?;
    assemble(&job, &flags)
}

fn job_of(flags: &mut Options) -> Result<Job> {
    let mut warnings = Vec::new();
    let mut options = flags.for_assembler(&mut warnings)?;
    for warning in warnings {
        say(format_args!("warning: {warning}"));
    }
    let input = flags.input.take().unwrap_or(STREAM.into());
    let name = if input.as_os_str() == STREAM { PathBuf::from("<stdin>") } else { input.clone() };
    options.debug.source = flags.describe_source.then_some(name);
    Ok(Job { input, output: flags.output.take().unwrap_or(STREAM.into()), options })
}

fn assemble(job: &Job, flags: &Options) -> Result<Status> {
    let source = job.read_source()?;
    let mut remarks = job.remarks();
    let mut listing = (flags.file_type == FileType::Text)
        .then(|| Listing::new(flags.show_encoding, flags.vendor()));
    let result = match flags.file_type {
        FileType::Object => asm::assemble_with(&source, &job.options, &mut remarks),
        _ => check_source(&source, &job.options, &mut remarks, &mut listing).map(|()| Vec::new()),
    };

    io::stdout().write_all(remarks.printed.as_bytes())?;
    let warnings = if flags.no_warn { &[] } else { &*remarks.warnings };
    job.report(if flags.fatal_warnings { "error" } else { "warning" }, warnings);
    if let Err(error) = &result {
        job.report("error", error.diagnostics());
    }
    let has_failed = result.is_err() || (flags.fatal_warnings && !warnings.is_empty());
    let text = listing.map(Listing::into_bytes);
    if !has_failed {
        job.write(text.or(result.ok()).unwrap_or_default())?;
        return Ok(Status::Done);
    }
    // Scripts give many lines at once, and read the good ones from the same run.
    if let Some(text) = text.filter(|_| job.writes_stream()) {
        let _ = job.write(text);
    }
    Ok(Status::No)
}
