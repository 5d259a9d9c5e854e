//! `cargo xtask conformance`: gfxbin against LLVM and against real packages.

mod bundler;
pub mod damage;
pub mod disasm;
mod explaining;
mod finding;
mod kernels;
mod notes;
mod slim;
mod support;

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::context::Context;

/// A check returns what it compared, with counts.
type Check = fn(&Context) -> Result<String>;

const CHECKS: &[(&str, Check)] = &[
    ("finding/counts", finding::counts),
    ("finding/offloading", finding::offloading),
    ("finding/payloads", finding::payloads),
    ("finding/kernels", finding::kernels),
    ("notes/corpus", notes::corpus),
    ("notes/compiled", notes::compiled),
    ("notes/headers", notes::headers),
    ("notes/mutations", notes::mutations),
    ("notes/verify", notes::verify),
    ("support/comgr", support::comgr),
    ("explaining/sizes", explaining::sizes),
    ("explaining/releases", explaining::releases),
    ("explaining/page", explaining::page),
    ("damage/bundles", damage::bundles::against_llvm),
    ("damage/commands", damage::commands::processes),
    ("damage/every-byte", damage::commands::every_byte),
    ("damage/slimming", damage::commands::slimming),
    ("damage/limits", damage::limits::refusals),
    ("damage/huge-bundle", damage::limits::huge_bundle),
    ("damage/failed-writes", damage::faults::failed_writes),
    ("damage/signals", damage::faults::signals),
    ("damage/changing-input", damage::faults::changing_input),
    ("bundler/bytes", bundler::formats::bytes),
    ("bundler/versions", bundler::formats::versions),
    ("bundler/large", bundler::formats::large),
    ("bundler/messages", bundler::formats::messages),
    ("bundler/objects", bundler::objects::objects),
    ("bundler/archives", bundler::objects::archives),
    ("bundler/clang", bundler::builds::clang),
    ("bundler/packages", bundler::packages::round_trips),
    ("bundler/roc-obj", bundler::packages::roc_obj),
    ("descriptors/random", kernels::descriptors::random),
    ("descriptors/corpus", kernels::descriptors::corpus),
    ("occupancy/llc", kernels::occupancy::llc),
    ("assembler/blocks", kernels::assembling::blocks),
    ("assembler/sources", kernels::assembling::sources),
    ("assembler/refusals", kernels::assembling::refusals),
    ("assembler/loading", kernels::assembling::loading),
    ("slim/loading", slim::loading),
    ("slim/objects", slim::objects),
    ("slim/other-hosts", slim::other_hosts),
    ("slim/wheels", slim::wheels),
    ("slim/sizes", slim::sizes),
    ("slim/packages", slim::packages),
    ("disasm/sweep", disasm::sweep),
    ("disasm/corpus", disasm::corpus),
    ("disasm/layout", disasm::layout),
    ("disasm/lines", disasm::lines),
];

/// Compare gfxbin with LLVM and with the corpus
#[derive(clap::Args)]
pub struct Args {
    /// Run only the checks whose names contain one of these
    names: Vec<String>,

    /// Check everything, instead of a sample that suits CI
    #[arg(long)]
    full: bool,
}

pub fn run(args: Args) -> Result<()> {
    let context = Context::new("quick", args.full)?;
    let (mut passed, mut failed) = (0, 0);
    for (name, check) in CHECKS.iter().filter(|(name, _)| crate::is_chosen(name, &args.names)) {
        let start = Instant::now();
        match check(&context) {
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
