//! Stand-ins for other tools: their flags, their wording and their exit status, which is 1 for
//! any error. None of that reaches the library.

pub mod bundler;
mod flags;
pub mod launch;
pub mod mc;
pub mod readobj;
mod response;
pub mod roc_obj;

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use gfxbin::bundle::Form;
use gfxbin::{Bundle, ImageSet, Input, Walk};

use crate::platform;
use crate::render::text::printable;
use crate::run::Status;

/// Another program, which gfxbin is when it is started under that name.
pub struct Program {
    pub name: &'static str,
    main: fn(Vec<OsString>) -> Status,
}

pub const PROGRAMS: [Program; 4] = [
    Program { name: "clang-offload-bundler", main: bundler::run },
    Program { name: "llvm-mc", main: mc::run },
    Program { name: "roc-obj-ls", main: roc_obj::ls::run },
    Program { name: "roc-obj-extract", main: roc_obj::extract::run },
];

// Arguments that are left for the stand-in's own grammar.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct RawArgs {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    pub args: Vec<OsString>,
}

/// Runs the stand-in whose name gfxbin was started under, if there is one.
pub fn run_by_name() -> Option<Status> {
    let program = started_as()?;
    Some((program.main)(platform::stand_in_arguments()))
}

/// Distributions add a release to a tool's name, as in `clang-offload-bundler-22`.
fn started_as() -> Option<Program> {
    let program = env::args_os().next()?;
    let file_name = Path::new(&program).file_name()?.to_string_lossy().to_lowercase();
    let name =
        file_name.trim_end_matches(".exe").trim_end_matches(|c| matches!(c, '0'..='9' | '.' | '-'));
    PROGRAMS.into_iter().find(|program| program.name == name)
}

/// What the stand-in that is `gfxbin COMMAND` calls itself in messages.
fn program_name(command: &str) -> String {
    match started_as() {
        Some(program) => program.name.to_owned(),
        None => format!("gfxbin {command}"),
    }
}

/// Parses a stand-in's flags. If they end the run, as `--help` does, the error is its status.
fn parse<A: clap::Parser>(command: &str, args: Vec<OsString>) -> Result<A, Status> {
    let program = OsString::from(program_name(command));
    A::try_parse_from([program].into_iter().chain(args)).map_err(|error| {
        let _ = error.print();
        if error.use_stderr() { Status::No } else { Status::Done }
    })
}

/// The bundles that LLVM's and ROCm's listers see: plain and compressed ones, in their usual places.
fn binary_bundles(input: Input) -> impl Iterator<Item = gfxbin::Result<Bundle>> {
    Walk::new([input]).search_data(false).image_sets().filter_map(|set| match set {
        Ok(ImageSet::Bundle(bundle)) => {
            matches!(bundle.form, Form::Binary | Form::Compressed(_)).then_some(Ok(bundle))
        }
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}

/// Prints a line to standard error. Nothing can be done if that is closed.
fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}
