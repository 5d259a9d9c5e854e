//! `gfxbin completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;

use crate::Cli;
use crate::run::Status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin completions bash > ~/.local/share/bash-completion/completions/gfxbin
  gfxbin completions fish > ~/.config/fish/completions/gfxbin.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        // The generator panics on a write error, so it is given a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "gfxbin", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}
