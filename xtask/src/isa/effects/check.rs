//! Comparing what gfxbin says that instructions read and write with what LLVM says.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use gfxbin_isa::{Instruction, Processor, Role};
use rayon::prelude::*;

use super::corrections::{self, Change};
use super::probe::{Probe, Registers, Uses};
use super::samples;

/// The largest instruction set of each line of descent.
const SAMPLE: [&str; 5] = ["gfx803", "gfx950", "gfx1030", "gfx1150", "gfx1250"];

enum Outcome {
    Equal,
    /// LLVM does not decode the sample.
    Refused,
    Listed(&'static str),
    Different(String),
}

/// Checks a form of each opcode, and returns the counts.
pub fn compare_with_llvm(full: bool) -> Result<String> {
    let probe = Probe::build()?;
    let mut jobs = Vec::new();
    for processor in
        super::instruction_sets()?.into_iter().filter(|set| super::is_known_to_probe(set))
    {
        if full || SAMPLE.contains(&processor.name) {
            jobs.push((processor, false));
        }
        if full && processor.has_both_wave_sizes() {
            jobs.push((processor, true));
        }
    }
    let per_set = jobs.par_iter().map(|&(gpu, is_wave64)| compare_set(&probe, gpu, is_wave64));
    let per_set: Vec<_> = per_set.collect::<Result<_>>()?;

    let mut equal = 0;
    let mut refused = 0;
    let mut listed = BTreeMap::<&str, usize>::new();
    let mut differences = Vec::new();
    for outcome in per_set.into_iter().flatten() {
        match outcome {
            Outcome::Equal => equal += 1,
            Outcome::Refused => refused += 1,
            Outcome::Listed(reason) => *listed.entry(reason).or_default() += 1,
            Outcome::Different(text) => differences.push(text),
        }
    }
    let first = differences[..differences.len().min(40)].join("\n");
    ensure!(differences.is_empty(), "{} differences, the first:\n{first}", differences.len());
    let listed = listed.iter().map(|(reason, count)| format!("\n          {count}: {reason}"));
    Ok(format!(
        "{equal} forms in {} instruction sets and wave sizes equal MCInstrDesc, {refused} that LLVM \
         does not decode; listed differences:{}",
        jobs.len(),
        String::from_iter(listed)
    ))
}

fn compare_set(probe: &Probe, gpu: &'static Processor, is_wave64: bool) -> Result<Vec<Outcome>> {
    let samples = samples::of(gpu, is_wave64)?;
    let answers = probe.ask(gpu, is_wave64, &samples)?;
    let outcomes = samples.iter().zip(answers).map(|(sample, theirs)| match theirs {
        Some(theirs) => compare(gpu, sample, &theirs),
        None => Outcome::Refused,
    });
    Ok(outcomes.collect())
}

fn compare(gpu: &Processor, instruction: &Instruction, theirs: &Uses) -> Outcome {
    let mut accesses = Vec::new();
    instruction.accesses(0, &mut accesses);
    let mut ours = Uses::default();
    let mut destination = Registers::new();
    for access in accesses {
        let names = Vec::from_iter(access.registers().map(|register| register.to_string()));
        // LLVM ties a destination that is kept in part to a source.
        if access.role != Role::Write {
            ours.reads.extend(names.clone());
        }
        if access.role.writes() {
            ours.writes.extend(names.clone());
        }
        if access.operand == Some(0) {
            destination.extend(names);
        }
    }

    let reads = ours.reads.symmetric_difference(&theirs.reads);
    let mut outcome = Outcome::Equal;
    for register in reads.chain(ours.writes.symmetric_difference(&theirs.writes)) {
        let Some(reason) = reason_for(instruction, register, destination.contains(register)) else {
            return Outcome::Different(format!(
                "{gpu} {instruction}\n  LLVM:   {theirs:?}\n  gfxbin: {ours:?}"
            ));
        };
        outcome = Outcome::Listed(reason);
    }
    outcome
}

/// Why the two may differ in this register.
fn reason_for(instruction: &Instruction, register: &str, is_first: bool) -> Option<&'static str> {
    let correction =
        corrections::matching(instruction).find(|correction| match correction.change {
            Change::Reads(name) | Change::DoesNotRead(name) => register.starts_with(name),
            Change::ReadsHalf(_) => false,
            _ => is_first,
        });
    match correction {
        Some(correction) => Some(correction.reason),
        None if instruction.encoding() == "exp" && register.starts_with('v') => {
            Some("an export does not read a source that is off")
        }
        None => corrections::modifier_rule(instruction).filter(|_| is_first),
    }
}
