//! `cargo xtask conformance`: gfxbin against LLVM and against real packages.

mod bundler;
pub mod damage;
pub mod disasm;
mod encoding;
mod explaining;
mod finding;
mod flow;
mod installs;
pub mod kernels;
mod mutation;
mod notes;
mod packages;
mod runtime;
mod slim;
mod source;
mod stores;
mod support;
mod verifying;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::context::Context;

struct Check {
    name: &'static str,
    /// Returns what it compared, with counts.
    run: fn(&Context) -> Result<String>,
}

impl Check {
    const fn new(name: &'static str, run: fn(&Context) -> Result<String>) -> Self {
        Self { name, run }
    }
}

const GROUPS: &[&[Check]] = &[
    finding::CHECKS,
    stores::CHECKS,
    notes::CHECKS,
    support::CHECKS,
    installs::CHECKS,
    runtime::CHECKS,
    explaining::CHECKS,
    damage::CHECKS,
    bundler::CHECKS,
    kernels::CHECKS,
    slim::CHECKS,
    packages::CHECKS,
    disasm::CHECKS,
    source::CHECKS,
    encoding::CHECKS,
    flow::CHECKS,
    verifying::CHECKS,
];

/// Compare gfxbin with LLVM and with the corpus
#[derive(clap::Args)]
pub struct Args {
    /// Run only the checks whose names contain one of these
    names: Vec<String>,

    /// Check everything, instead of a sample that suits CI
    #[arg(long)]
    full: bool,

    /// Check this build of the command, instead of making one
    #[arg(long, value_name = "PATH")]
    gfxbin: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let context = Context::new(args.gfxbin.as_deref(), "quick", args.full)?;
    let mut passed = 0;
    let mut failed = 0;
    let checks = GROUPS.iter().copied().flatten();
    for Check { name, run } in checks.filter(|check| crate::is_chosen(check.name, &args.names)) {
        let start = Instant::now();
        match run(&context) {
            Ok(summary) => {
                passed += 1;
                println!("ok      {name} ({:.0?}): {summary}", start.elapsed());
            }
            Err(error) => {
                failed += 1;
                println!("FAILED  {name}: {error:#}");
            }
        }
    }
    println!("conformance: {passed} passed, {failed} failed");
    ensure!(failed == 0 && passed > 0, "the conformance run did not pass");
    Ok(())
}
