//! Development tasks: everything that needs LLVM or the downloaded corpus.

mod bench;
mod comgr;
mod conformance;
mod context;
mod corpus;
mod fuzz;
mod growth;
mod isa;
mod tools;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use gfxbin_testkit::outline;

/// Development tasks for gfxbin
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch and check the pinned packages, into .cache/corpus or $GFXBIN_CORPUS
    Corpus,
    Conformance(conformance::Args),
    Bench(bench::Args),
    Fuzz(fuzz::Args),
    Growth(growth::Args),
    Isa(isa::Args),
    /// Compare two ELF files as the conformance checks do, and show the first difference
    SameObject {
        ours: PathBuf,
        reference: PathBuf,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Corpus => {
            let corpus = corpus::Corpus::fetch()?;
            for package in &corpus.packages {
                println!("{}", package.folder().display());
            }
            Ok(())
        }
        Task::Conformance(args) => conformance::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Fuzz(args) => fuzz::run(args),
        Task::Growth(args) => growth::run(args),
        Task::Isa(args) => isa::run(args),
        Task::SameObject { ours, reference } => {
            let outlines = [outline(&fs::read(&ours)?), outline(&fs::read(reference)?)];
            tools::ensure_same_text(ours.display(), &outlines[0], &outlines[1])
        }
    }
}

/// Whether `name` contains any of `wanted`, or nothing in particular is wanted.
fn is_chosen(name: &str, wanted: &[String]) -> bool {
    wanted.is_empty() || wanted.iter().any(|part| name.contains(part))
}
