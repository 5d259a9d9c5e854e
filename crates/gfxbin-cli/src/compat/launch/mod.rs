//! `gfxbin launch`: a compiler launcher that assembles for AMD GPUs itself.
//!
//! The compiler has the last word. It may be newer than gfxbin, so it also gets each source that
//! gfxbin refuses, and a build never fails, or loses an instruction, for using the launcher.

mod arguments;
mod release;

use std::env;
use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::process::Command;

use anyhow::{Context, Result};
use gfxbin::asm;

use super::mc::Job;
use super::say;
use crate::platform::hand_over_to;
use crate::render::text::with_causes;
use crate::run::Status;

/// With this in its environment, clang edits its own command line.
const OVERRIDE_VARIABLE: &str = "CCC_OVERRIDE_OPTIONS";

/// From this release on, clang's default code object version is the assembler's here.
const SAME_DEFAULT_SINCE: u32 = 20;

#[derive(clap::Args)]
#[command(after_help = "\
gfxbin does a `clang -x assembler -c` job for an AMD GPU itself. For any other command line, and \
for a source that it refuses, it runs the compiler unchanged and ends with its status.

Examples:
  gfxbin launch clang -x assembler --target=amdgcn-amd-amdhsa -mcpu=gfx942 -c kernel.s -o kernel.o
  export Tensile_ASM_COMPILER_LAUNCHER='gfxbin launch'")]
pub struct Args {
    /// The compiler, and then its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command_line: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Status {
        launch(&self.command_line[0], &self.command_line[1..]).unwrap_or_else(|error| {
            say(format_args!("gfxbin launch: error: {}", with_causes(&error)));
            Status::No
        })
    }
}

fn launch(program: &OsString, args: &[OsString]) -> Result<Status> {
    let mut compiler = Command::new(program);
    compiler.args(args);
    match arguments::understand(args).filter(|_| env::var_os(OVERRIDE_VARIABLE).is_none()) {
        Some(job) => assemble(&job, compiler),
        None => Err(run_instead(compiler)),
    }
}

fn assemble(job: &Job, compiler: Command) -> Result<Status> {
    // What is read from a named pipe could not be given back.
    if !job.reads_stream() && !job.input.is_file() {
        return Err(run_instead(compiler));
    }
    job.check_output(&[])?;
    let source = job.read_source()?;
    if may_differ_in_version(job, &source, &compiler) {
        return Err(run_instead(with_source(compiler, job, &source)?));
    }
    let mut remarks = job.remarks();
    match asm::assemble_with(&source, &job.options, &mut remarks) {
        Ok(object) => {
            io::stdout().write_all(remarks.printed.as_bytes())?;
            job.report("warning", &remarks.warnings);
            job.write(object)?;
            Ok(Status::Done)
        }
        Err(refusal) if remarks.includes_output => {
            job.report("error", refusal.diagnostics());
            Ok(Status::No)
        }
        Err(refusal) => {
            let failure = run_instead(with_source(compiler, job, &source)?);
            job.report("error", refusal.diagnostics());
            Err(failure)
        }
    }
}

/// Whether the code object version is left to a compiler that may have an older default.
fn may_differ_in_version(job: &Job, source: &[u8], compiler: &Command) -> bool {
    job.options.code_object_version.is_none()
        && release::of(compiler.get_program()).is_some_and(|major| major < SAME_DEFAULT_SINCE)
        && !source.split(|&byte| byte == b'\n').any(states_version)
}

fn states_version(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b".amdhsa_code_object_version")
}

/// Gives `compiler` what has been read of standard input.
fn with_source(mut compiler: Command, job: &Job, source: &[u8]) -> Result<Command> {
    if job.reads_stream() {
        compiler.stdin(replay(source).context("a copy of the source")?);
    }
    Ok(compiler)
}

/// A file with no name, from which `source` is read once more.
fn replay(source: &[u8]) -> io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(source)?;
    file.rewind()?;
    Ok(file)
}

/// Returns only if the compiler cannot be started.
fn run_instead(mut compiler: Command) -> anyhow::Error {
    let error = hand_over_to(&mut compiler);
    anyhow::Error::from(error).context(format!("cannot run {}", compiler.get_program().display()))
}
