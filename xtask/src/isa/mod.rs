//! The instruction tables: learning them from LLVM, and checking the decoder against it.
//!
//! `layout` says where each encoding keeps its opcode and registers. `learn` finds the rest by
//! asking `llvm` about words, and `rules` by asking `assembler` about text. `tables` writes it down,
//! and `sweep` checks the result.

pub mod agreement;
pub mod assembler;
pub mod effects;
mod encoding;
mod faults;
mod field;
mod image;
mod layout;
mod learn;
pub mod llvm;
mod names;
mod rules;
mod sets;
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
use sweep::{Agreement, Comparison, WordCounts};
use tables::Table;
use word::WAVE64;

/// Rewrite the instruction tables by probing LLVM's disassembler and assembler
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
    /// Compare the encoder with LLVM on the text of that sweep, and on mutations of it
    Assemble {
        /// Compare only the processors whose names contain one of these
        names: Vec<String>,

        #[command(flatten)]
        effort: agreement::Effort,
    },
    /// Record a sample of what LLVM's disassembler and assembler say, for `cargo test`
    Record,
    /// Rewrite only the table of what each opcode reads and writes
    Effects,
}

pub fn run(args: Args) -> Result<()> {
    match args.task {
        None => {
            write_tables(args.check)?;
            effects::write_table(args.check)
        }
        Some(Task::Effects) => effects::write_table(false),
        Some(Task::Sweep { names, depth }) => {
            println!("{}", sweep(&names, depth)?);
            Ok(())
        }
        Some(Task::Assemble { names, effort }) => {
            let tallies =
                agreement::sweep(|gpu| crate::is_chosen(gpu.name, &names).then_some(effort))?;
            let summaries = [tallies.printed.summary(), tallies.mutated.summary()];
            for (kind, summary) in ["printed", "mutated"].iter().zip(&summaries) {
                println!(
                    "{kind}: {}",
                    summary.as_ref().map_or_else(ToString::to_string, String::clone)
                );
            }
            ensure!(summaries.iter().all(Result::is_ok), "the encoder differs from LLVM");
            Ok(())
        }
        Some(Task::Record) => {
            record()?;
            record_verdicts()
        }
    }
}

fn path(name: &str) -> PathBuf {
    tools::root().join("crates/gfxbin-isa").join(name)
}

fn write_tables(check: bool) -> Result<()> {
    let isas = fs::read_to_string(path("tables/isas.txt")).context("reading isas.txt")?;
    for Table { name, text } in tables::generate(Llvm::load()?, &isas)? {
        let path = path("tables").join(name);
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            ensure!(!check, "{name} is out of date: run `cargo xtask isa`");
            fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
        }
    }
    Ok(())
}

/// The comparison for each chosen processor. It fails if any differs from LLVM.
fn comparisons(names: &[String], depth: u32) -> Result<Vec<Comparison>> {
    let llvm = Llvm::load()?;
    let processors = Processor::all().par_iter().with_max_len(1);
    let comparisons: Vec<Comparison> = processors
        .filter(|gpu| gpu.family >= Family::Gfx8 && crate::is_chosen(gpu.name, names))
        .map(|gpu| sweep::run(llvm, gpu, depth))
        .collect::<Result<_>>()?;
    ensure!(!comparisons.is_empty(), "no processor from gfx8 on has such a name");

    let mut differences = Vec::new();
    for comparison in &comparisons {
        differences.extend(comparison.differences.values().map(String::as_str));
    }
    let report = differences.join("\n");
    ensure!(differences.is_empty(), "the first difference for each mnemonic:\n{report}");
    Ok(comparisons)
}

/// Compares the decoder with LLVM, and returns the counts.
pub fn sweep(names: &[String], depth: u32) -> Result<String> {
    let comparisons = comparisons(names, depth)?;
    let mut total = WordCounts::default();
    for comparison in &comparisons {
        total += comparison.counts;
    }
    let WordCounts { words, equal, llvm_faults, only_ours } = total;
    let mut faults = Vec::new();
    for (count, name) in llvm_faults.iter().zip(Fault::NAMES) {
        faults.push(format!("{count} {name}"));
    }
    Ok(format!(
        "{words} words on {} processors: {equal} equal, {only_ours} decoded by gfxbin alone; LLVM's faults: {}",
        comparisons.len(),
        faults.join(", ")
    ))
}

/// Writes one random agreement for each mnemonic's stem.
fn record() -> Result<()> {
    let mut lines_by_stem = BTreeMap::<String, Vec<String>>::new();
    for Comparison { processor, agreements, .. } in comparisons(&[], sweep::FULL_DEPTH)? {
        for (mnemonic, Agreement { word, answer }) in agreements {
            let wave_size = if word.bit(WAVE64) { 64 } else { 32 };
            let words = word.hex(answer.words as usize);
            let line = format!("{processor}\t{wave_size}\t{words}\t{}\n", answer.text);
            let (stem, _) = tables::split_suffix(&mnemonic);
            lines_by_stem.entry(stem.to_owned()).or_default().push(line);
        }
    }

    let mut text = String::from(
        "# Written by `cargo xtask isa record`: processor, wave size, words, LLVM's text.\n",
    );
    let mut random = fastrand::Rng::with_seed(0);
    for lines in lines_by_stem.into_values() {
        text.extend(random.choice(lines));
    }
    Ok(fs::write(path("tests/vectors.tsv"), text)?)
}

/// Writes the assembler's verdict on a mutated line for each mnemonic and each kind of refusal.
fn record_verdicts() -> Result<()> {
    let effort = agreement::Effort { depth: 1, lines: 0, mutants: 5000, seed: 0 };
    let tallies =
        agreement::sweep(|gpu| agreement::SAMPLE_PROCESSORS.contains(&gpu.name).then_some(effort))?;
    let mut text = String::from(
        "# Written by `cargo xtask isa record`: processor, wave size, real-true16, LLVM's words or `-`, text.\n",
    );
    for agreement in tallies.mutated.agreements.into_values() {
        text += &agreement.row();
    }
    Ok(fs::write(path("tests/verdicts.tsv"), text)?)
}
