//! The `gfxbin` command. It parses flags and renders what the library returns, nothing more.

mod args;
mod commands;
mod compat;
pub mod embed;
mod platform;
mod render;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::run::Status;

/// Find, inspect, compare and shrink AMD GPU binaries. Needs no LLVM, ROCm or GPU.
#[derive(Parser)]
#[command(name = "gfxbin", version, max_term_width = 100, after_help = AFTER_HELP)]
#[command(help_template = commands::help::template())]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
A PATH is any file that can hold GPU code (a library, a bundle, a wheel, a package), a member of \
one (pkg.whl!lib.so), a directory, `-` for standard input, or a code object URI.

`gfxbin COMMAND --help` has its flags and examples. A long answer is made to fit the screen, and \
--all gives the rest.

Exit status: 0 done; 1 the answer is no; 2 an error.";

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    platform::tune_allocator();
    platform::handle_signals();
    platform::with_full_stack(run_command)
}

fn run_command() -> ExitCode {
    let outcome = match compat::run_by_name() {
        Some(status) => Ok(status),
        None => Cli::parse_from(platform::arguments(Cli::command)).command.run(),
    };
    let status = match outcome {
        Ok(status) => status,
        Err(error) if run::is_closed_pipe(&error) => Status::Done,
        Err(error) => run::report(&render::text::with_causes(&error)),
    };
    render::progress::finish();
    ExitCode::from(status as u8)
}
