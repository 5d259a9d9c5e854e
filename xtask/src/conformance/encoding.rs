//! The encoder against `llvm-mc`, and against clang 23 for the processors that only it knows.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context as _, Result, ensure};
use foldhash::HashSet;
use gfxbin::code_object::CodeObject;
use gfxbin::isa::{Context as Surroundings, Decoder, Encoder, NoSymbols, Processor};
use gfxbin::{Image, Walk};
use rayon::prelude::*;

use super::Check;
use crate::context::Context;
use crate::isa::agreement::{self, BATCH_SIZE, Effort, SAMPLE_PROCESSORS, Tally};
use crate::isa::assembler::{self, Mode};

pub(super) const CHECKS: &[Check] =
    &[Check::new("encode/sweep", sweep), Check::new("encode/corpus", corpus)];

const SAMPLE_EFFORT: Effort = Effort { depth: 1, lines: 5_000, mutants: 10_000, seed: 0 };
const FULL_EFFORT: Effort = Effort { depth: 30, lines: usize::MAX, mutants: 20_000, seed: 1 };

/// The sample of the corpus is the largest image for each processor that is no larger than this.
const SAMPLE_SIZE: u64 = 300_000;

/// The text of the decoder's sweep, and mutations of it.
fn sweep(context: &Context) -> Result<String> {
    let tallies = agreement::sweep(if context.full { full_effort } else { sample_effort })?;
    Ok(format!("printed: {}; mutated: {}", tallies.printed.summary()?, tallies.mutated.summary()?))
}

fn sample_effort(gpu: &Processor) -> Option<Effort> {
    SAMPLE_PROCESSORS.contains(&gpu.name).then_some(SAMPLE_EFFORT)
}

/// The processors of one instruction set share their tables, so only the first is swept in depth.
fn full_effort(gpu: &Processor) -> Option<Effort> {
    let decoder = Decoder::new(gpu, 64);
    let first = Processor::all().iter().find(|other| Decoder::new(other, 64) == decoder)?;
    Some(if first.name == gpu.name { FULL_EFFORT } else { Effort { depth: 1, ..FULL_EFFORT } })
}

/// The bytes of an instruction, and zeros after them.
type Code = [u8; Decoder::MAX_SIZE];

/// The distinct instructions of one instruction set at one wave size.
struct Group {
    decoder: Decoder,
    /// The one that LLVM is asked about: of those that the corpus has code for, the first by name.
    processor: &'static Processor,
    mode: Mode,
    instructions: HashSet<Code>,
}

#[derive(Default)]
struct Outcome {
    tally: Tally,
    /// The instructions whose plain text is assembled to other words, or refused.
    with_bits: u64,
}

/// Each distinct instruction of the corpus is assembled as LLVM assembles it, and its exact text
/// gives back its words.
fn corpus(context: &Context) -> Result<String> {
    let walk = Walk::new(context.corpus.packages.iter().map(|package| package.folder()));
    let groups = Mutex::new(Vec::new());
    if context.full {
        walk.map_images(|image| collect(image, &groups)).into_iter().collect::<Result<()>>()?;
    } else {
        sample(&walk)?.par_iter().try_for_each(|(_, image)| collect(image, &groups))?;
    }

    let groups = groups.into_inner()?;
    let outcomes = groups.par_iter().with_max_len(1).map(Group::compare);
    let mut total = Outcome::default();
    for Outcome { tally, with_bits } in outcomes.collect::<Result<Vec<_>>>()? {
        total.tally.add(tally);
        total.with_bits += with_bits;
    }
    Ok(format!(
        "{} instruction sets and wave sizes: {}; {} need `bits` to keep theirs",
        groups.len(),
        total.tally.summary()?,
        total.with_bits
    ))
}

fn processor_of(image: &Image) -> Option<&'static Processor> {
    image.target()?.processor()
}

/// An image for each processor's name.
fn sample(walk: &Walk) -> Result<BTreeMap<&'static str, Image>> {
    let mut images = BTreeMap::<_, Image>::new();
    for image in walk.images() {
        let image = image?;
        if let Some(gpu) = processor_of(&image)
            && image.size() <= SAMPLE_SIZE
            && images.get(gpu.name).is_none_or(|largest| largest.size() < image.size())
        {
            images.insert(gpu.name, image);
        }
    }
    Ok(images)
}

fn collect(image: &Image, groups: &Mutex<Vec<Group>>) -> Result<()> {
    let Some(processor) = processor_of(image) else { return Ok(()) };
    let Some(object) = image.code_object()? else { return Ok(()) };
    if Decoder::new(processor, 64).is_none() {
        return Ok(());
    }
    let mut by_wave_size = [HashSet::<Code>::default(), HashSet::default()];
    for function in object.functions()? {
        for instruction in function.instructions().filter_map(|decoded| decoded.instruction) {
            let mut code = Code::default();
            for (bytes, word) in code.as_chunks_mut().0.iter_mut().zip(instruction.words()) {
                *bytes = word.to_le_bytes();
            }
            by_wave_size[usize::from(instruction.is_wave64())].insert(code);
        }
    }

    let mut groups = groups.lock().expect("a panic ends the check");
    for (instructions, is_wave64) in by_wave_size.into_iter().zip([false, true]) {
        let mode = Mode { is_wave64, is_real_true16: true };
        let decoder = Decoder::new(processor, mode.wavefront_size()).context("no decoder")?;
        match groups.iter_mut().find(|group| group.decoder == decoder) {
            _ if instructions.is_empty() => {}
            Some(group) => {
                group.processor = std::cmp::min_by_key(group.processor, processor, |gpu| gpu.name);
                group.instructions.extend(instructions);
            }
            None => groups.push(Group { decoder, processor, mode, instructions }),
        }
    }
    Ok(())
}

impl Group {
    fn compare(&self) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mut instructions = Vec::from_iter(&self.instructions);
        instructions.sort_unstable();
        for batch in instructions.chunks(BATCH_SIZE) {
            self.compare_batch(batch, &mut outcome)?;
        }
        Ok(outcome)
    }

    /// LLVM is much quicker to write an object than to answer for each line. So it is asked line by
    /// line only where the text does not give the words back, or if that object has other code.
    fn compare_batch(&self, batch: &[&Code], outcome: &mut Outcome) -> Result<()> {
        let encoder = agreement::encoder(self.processor, self.mode)?;
        let mut plain_lines = Vec::new();
        let mut plain_code = Vec::new();
        let mut other_lines = Vec::new();
        for &code in batch {
            let instruction = self.decoder.decode(code).context("an instruction is lost")?;
            let mut text = Vec::new();
            if encoder.print_exactly(&instruction, Surroundings::default(), &mut text) {
                plain_lines.push(String::from_utf8(text)?);
                plain_code.extend_from_slice(&code[..instruction.size()]);
            } else {
                self.ensure_gives(&encoder, &text, instruction.words())?;
                other_lines.push(instruction.to_string());
                outcome.with_bits += 1;
            }
        }
        match assembler::object(self.processor, self.mode, &plain_lines)? {
            Some(object) if code_of(&object)? == plain_code => {
                outcome.tally.accepted += plain_lines.len() as u64;
            }
            _ => other_lines.append(&mut plain_lines),
        }
        outcome.tally.compare(self.processor, self.mode, &other_lines)
    }

    fn ensure_gives(&self, encoder: &Encoder, text: &[u8], words: &[u32]) -> Result<()> {
        let again = encoder.assemble(text, &mut NoSymbols);
        ensure!(
            again.is_ok_and(|again| again.instruction.words() == words),
            "{}: `{}` does not give its words back",
            self.processor,
            String::from_utf8_lossy(text)
        );
        Ok(())
    }
}

fn code_of(file: &[u8]) -> Result<&[u8]> {
    let object = CodeObject::parse(file)?;
    let text = object.sections().iter().find(|section| section.name == b".text");
    let span = text.context("LLVM's object has no .text")?.span;
    Ok(&file[span.offset as usize..][..span.size as usize])
}
