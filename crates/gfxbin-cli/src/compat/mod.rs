//! Stand-ins for other tools: their flags, their wording and their exit status, which is 1 for
//! any error. None of that reaches the library.

pub mod readobj;

use std::ffi::OsString;

/// Arguments that are left for the stand-in's own grammar.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct RawArgs {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    pub args: Vec<OsString>,
}
