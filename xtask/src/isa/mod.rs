//! The instruction tables: learning them from LLVM, and checking the decoder against it.
//!
//! `layout` says where each encoding keeps its opcode and registers. `learn` finds the rest by
//! asking `llvm` about words, `tables` writes it down, and `sweep` checks the result.

mod faults;
mod field;
mod image;
mod layout;
mod learn;
pub mod llvm;
mod names;
mod slot;
mod sweep;
mod syntax;
mod tables;
mod word;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gfxbin_isa::{Family, Processor};
use rayon::prelude::*;

use crate::tools;
use faults::Fault;
use llvm::Llvm;
use sweep::{Counts, Outcome};
use word::WAVE64;

/// Rewrite the instruction tables by probing LLVM's disassembler
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Fail if the tables are not what would be written
    #[arg(long)]
    check: bool,

    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Compare the decoder with LLVM on every opcode and on random words
    Sweep {
        /// Compare only the processors whose names contain one of these
        names: Vec<String>,

        /// Random changes to try on each form, and thousands of wholly random words
        #[arg(long, default_value_t = 100)]
        depth: u32,
    },
    /// Record LLVM's text for a word of each mnemonic, for `cargo test`
    Record,
}

pub fn run(args: Args) -> Result<()> {
    match args.task {
        None => write_tables(args.check),
        Some(Task::Sweep { names, depth }) => {
            sweep(&names, depth).map(|summary| println!("{summary}"))
        }
        Some(Task::Record) => record(),
    }
}

fn path(name: &str) -> PathBuf {
    tools::root().join("crates/gfxbin-isa").join(name)
}

fn write_tables(check: bool) -> Result<()> {
    let isas = fs::read_to_string(path("tables/isas.txt")).context("reading isas.txt")?;
    for (name, text) in tables::generate(Llvm::load()?, &isas)? {
        let path = path("tables").join(name);
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            ensure!(!check, "{name} is out of date: run `cargo xtask isa`");
            fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
        }
    }
    Ok(())
}

/// The outcome for each chosen processor. It fails if any differs from LLVM.
fn outcomes(names: &[String], depth: u32) -> Result<Vec<(&'static Processor, Outcome)>> {
    let llvm = Llvm::load()?;
    let processors = Processor::all().par_iter().with_max_len(1);
    let outcomes: Vec<_> = processors
        .filter(|processor| {
            processor.family >= Family::Gfx8 && crate::is_chosen(processor.name, names)
        })
        .map(|processor| Ok((processor, sweep::run(llvm, processor, depth)?)))
        .collect::<Result<_>>()?;
    ensure!(!outcomes.is_empty(), "no processor from gfx8 on has such a name");
    let differences = Vec::from_iter(
        outcomes.iter().flat_map(|(_, outcome)| outcome.differences.values().cloned()),
    );
    ensure!(
        differences.is_empty(),
        "the first difference for each mnemonic:\n{}",
        differences.join("\n")
    );
    Ok(outcomes)
}

/// Compares the decoder with LLVM, and returns the counts.
pub fn sweep(names: &[String], depth: u32) -> Result<String> {
    let outcomes = outcomes(names, depth)?;
    let mut total = Counts::default();
    outcomes.iter().for_each(|(_, outcome)| total += outcome.counts);
    let Counts { words, equal, llvm_faults, only_ours } = total;
    let faults = Vec::from_iter(
        llvm_faults.iter().zip(Fault::NAMES).map(|(count, name)| format!("{count} {name}")),
    );
    Ok(format!(
        "{words} words on {} processors: {equal} equal, {only_ours} decoded by gfxbin alone; LLVM's faults: {}",
        outcomes.len(),
        faults.join(", ")
    ))
}

fn record() -> Result<()> {
    let mut by_stem = BTreeMap::<_, Vec<_>>::new();
    for (processor, outcome) in outcomes(&[], sweep::FULL_DEPTH)? {
        for (mnemonic, (word, answer)) in outcome.agreements {
            let (size, words) =
                (if word.bit(WAVE64) { 64 } else { 32 }, word.hex(answer.words as usize));
            let line = format!("{processor}\t{size}\t{words}\t{}\n", answer.text);
            by_stem.entry(tables::split_suffix(&mnemonic).0.to_owned()).or_default().push(line);
        }
    }
    let mut random = fastrand::Rng::with_seed(0);
    let lines = String::from_iter(by_stem.into_values().filter_map(|lines| random.choice(lines)));
    let header =
        "# Written by `cargo xtask isa record`: processor, wave size, words, LLVM's text.\n";
    Ok(fs::write(path("tests/vectors.tsv"), header.to_owned() + &lines)?)
}
