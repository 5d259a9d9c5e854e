//! The encoder against `llvm-mc`, and against clang 23 for the processors that only it knows.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result, ensure};
use gfxbin::isa::{Context as Surroundings, Family, Instruction, NoSymbols, Processor};
use gfxbin::{Image, Walk};
use rayon::prelude::*;

use super::Check;
use crate::context::Context;
use crate::isa::agreement::{self, Effort, SAMPLE_PROCESSORS, Tally};
use crate::isa::assembler::Mode;

pub(super) const CHECKS: &[Check] =
    &[Check::new("encode/sweep", sweep), Check::new("encode/corpus", corpus)];

const SAMPLE_EFFORT: Effort = Effort { depth: 1, lines: 5_000, mutants: 10_000, seed: 0 };
const FULL_EFFORT: Effort = Effort { depth: 30, lines: usize::MAX, mutants: 100_000, seed: 0 };

/// The sample of the corpus is the largest image for each processor that is no larger than this.
const SAMPLE_SIZE: u64 = 300_000;

/// The text of the decoder's sweep, and mutations of it.
fn sweep(context: &Context) -> Result<String> {
    let is_chosen = |gpu: &Processor| context.full || SAMPLE_PROCESSORS.contains(&gpu.name);
    let tallies =
        agreement::sweep(is_chosen, if context.full { FULL_EFFORT } else { SAMPLE_EFFORT })?;
    Ok(format!("printed: {}; mutated: {}", tallies.printed.summary()?, tallies.mutated.summary()?))
}

/// Each distinct instruction of the corpus is assembled as LLVM assembles it, and its exact text
/// gives back its words.
fn corpus(context: &Context) -> Result<String> {
    let mut images_by_processor = BTreeMap::<&str, Vec<Image>>::new();
    let folders = context.corpus.packages.iter().map(|package| package.folder());
    for image in Walk::new(folders).images() {
        let image = image?;
        if let Some(gpu) = image.target().and_then(|target| target.processor())
            && gpu.family >= Family::Gfx8
            && (context.full || image.size() <= SAMPLE_SIZE)
        {
            let images = images_by_processor.entry(gpu.name).or_default();
            images.push(image);
            if !context.full {
                images.sort_by_key(|image| std::cmp::Reverse(image.size()));
                images.truncate(1);
            }
        }
    }

    let processors = images_by_processor.len();
    let groups = Vec::from_iter(images_by_processor).into_par_iter().with_max_len(1);
    let outcomes = groups
        .map(|(name, images)| compare(Processor::named(name).context("no processor")?, &images));
    let mut total = Outcome::default();
    for Outcome { tally, with_bits } in outcomes.collect::<Result<Vec<_>>>()? {
        total.tally.add(tally);
        total.with_bits += with_bits;
    }
    let Outcome { tally, with_bits } = total;
    Ok(format!(
        "{processors} processors: {}; {with_bits} need `bits` to keep theirs",
        tally.summary()?
    ))
}

#[derive(Default)]
struct Outcome {
    tally: Tally,
    /// The instructions whose plain text is assembled to other words, or refused.
    with_bits: u64,
}

fn compare(processor: &'static Processor, images: &[Image]) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let mut lines_by_mode = BTreeMap::<Mode, Vec<String>>::new();
    let mut seen = HashSet::new();
    for image in images {
        let Some(object) = image.code_object()? else { continue };
        for function in object.functions()? {
            for instruction in function.instructions().filter_map(|decoded| decoded.instruction) {
                let mode = Mode { is_wave64: instruction.is_wave64(), is_real_true16: true };
                let mut words = [0; 6];
                words[..instruction.words().len()].copy_from_slice(instruction.words());
                if seen.insert((mode, words)) {
                    outcome.with_bits += u64::from(needs_bits(processor, mode, &instruction)?);
                    lines_by_mode.entry(mode).or_default().push(instruction.to_string());
                }
            }
        }
    }
    for (mode, lines) in lines_by_mode {
        outcome.tally.compare(processor, mode, &lines)?;
    }
    Ok(outcome)
}

/// Fails unless the instruction's exact text gives its words.
fn needs_bits(processor: &Processor, mode: Mode, instruction: &Instruction) -> Result<bool> {
    let encoder = agreement::encoder(processor, mode)?;
    let mut text = Vec::new();
    let is_plain = encoder.print_exactly(instruction, Surroundings::default(), &mut text);
    let again = encoder.assemble(&text, &mut NoSymbols);
    ensure!(
        again.is_ok_and(|again| again.instruction.words() == instruction.words()),
        "{processor}: `{}` does not give its words back",
        String::from_utf8_lossy(&text)
    );
    Ok(!is_plain)
}
