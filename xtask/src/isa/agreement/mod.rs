//! Comparing the encoder with LLVM's assembler: both take the same lines, and write the same words.

mod deliberate;
mod mutation;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use gfxbin_isa::{
    Assembled, Encoder, Expression, ExpressionValue, Expressions, Extent, Family, Processor,
    SyntaxError,
};
use rayon::prelude::*;

use super::assembler::{self, Mode, Verdict};
use super::llvm::Llvm;
use super::sweep::texts;
use super::tables::split_suffix;
use deliberate::Deliberate;
use mutation::Mutator;

/// Between them, they have nearly every form.
pub const SAMPLE_PROCESSORS: [&str; 10] = [
    "gfx803", "gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1170", "gfx1201", "gfx1250",
    "gfx1310",
];

/// LLVM is given this many lines at a time, which bounds the memory of a long run.
pub const BATCH_SIZE: usize = 200_000;

/// How many examples are shown of each kind of difference.
const EXAMPLES: usize = 2;

/// How much to compare on each processor.
#[derive(Clone, Copy, clap::Args)]
pub struct Effort {
    /// The depth of the sweep whose text is assembled
    #[arg(long, default_value_t = 2)]
    pub depth: u32,

    /// The most lines of that text
    #[arg(long, default_value_t = usize::MAX, hide_default_value = true)]
    pub lines: usize,

    /// How many mutated lines to make from them
    #[arg(long, default_value_t = 20_000)]
    pub mutants: usize,

    /// Chooses the lines and the mutations
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// A line, and LLVM's verdict on it, with which the encoder agrees.
pub struct Agreement {
    pub processor: &'static Processor,
    pub mode: Mode,
    pub line: String,
    pub verdict: Verdict,
}

impl Agreement {
    /// As `tests/verdicts.tsv` has it.
    pub fn row(&self) -> String {
        let Self { processor, mode, line, verdict } = self;
        let wave_size = mode.wavefront_size();
        let words = verdict.words().map_or("-".to_owned(), |words| {
            Vec::from_iter(words.iter().map(|word| format!("{word:08x}"))).join(" ")
        });
        format!("{processor}\t{wave_size}\t{}\t{words}\t{line}\n", mode.is_real_true16)
    }
}

#[derive(Default)]
pub struct Tally {
    pub accepted: u64,
    refused: u64,
    deliberate: BTreeMap<Deliberate, u64>,
    /// By what the two say, so that one cause is shown once.
    differences: BTreeMap<String, Difference>,
    /// For each mnemonic and each kind of verdict, the last.
    pub agreements: BTreeMap<String, Agreement>,
}

#[derive(Default)]
struct Difference {
    count: u64,
    examples: Vec<String>,
}

/// What [`sweep`] has compared.
#[derive(Default)]
pub struct Tallies {
    pub printed: Tally,
    pub mutated: Tally,
}

/// Assembles the text of the decoder's sweep, and mutations of it, on each processor that is given
/// an effort.
pub fn sweep(effort_for: impl Fn(&Processor) -> Option<Effort>) -> Result<Tallies> {
    let llvm = Llvm::load()?;
    let mutator = Mutator::new()?;
    let processors = Processor::all().iter().filter(|gpu| gpu.family >= Family::Gfx8);
    let jobs = Vec::from_iter(processors.filter_map(|gpu| Some((gpu, effort_for(gpu)?))));
    ensure!(!jobs.is_empty(), "no processor from gfx8 on has such a name");

    let jobs = jobs.into_par_iter().with_max_len(1);
    let each = jobs.map(|(processor, effort)| sweep_one(llvm, &mutator, processor, effort));
    let mut total = Tallies::default();
    for Tallies { printed, mutated } in each.collect::<Result<Vec<_>>>()? {
        total.printed.add(printed);
        total.mutated.add(mutated);
    }
    Ok(total)
}

fn sweep_one(
    llvm: Llvm,
    mutator: &Mutator,
    processor: &'static Processor,
    effort: Effort,
) -> Result<Tallies> {
    let mut random = fastrand::Rng::with_seed(effort.seed << 8 | u64::from(processor.elf_machine));
    let mut texts = Vec::from_iter(texts(llvm, processor, effort.depth)?);
    random.shuffle(&mut texts);

    let mut printed = BTreeMap::<Mode, Vec<String>>::new();
    let mut texts_by_mnemonic = BTreeMap::<&str, Vec<_>>::new();
    for (index, text) in texts.iter().enumerate() {
        let mnemonic = text.line.split(' ').next().unwrap_or_default();
        texts_by_mnemonic.entry(mnemonic).or_default().push(text);
        if index < effort.lines {
            let mode = Mode { is_wave64: text.is_wave64, is_real_true16: true };
            printed.entry(mode).or_default().push(text.line.clone());
        }
    }

    // Each mnemonic is as likely as the next, however many texts it has.
    let groups = Vec::from_iter(texts_by_mnemonic.into_values());
    let mut mutated = BTreeMap::<Mode, Vec<String>>::new();
    for _ in 0..effort.mutants {
        let group = &groups[random.usize(..groups.len())];
        let text = group[random.usize(..group.len())];
        let (mode, line) = mutator.mutate(processor, text, &mut random);
        mutated.entry(mode).or_default().push(line);
    }

    let mut tallies = Tallies::default();
    for (mode, lines) in printed {
        tallies.printed.compare(processor, mode, &lines)?;
    }
    for (mode, lines) in mutated {
        tallies.mutated.compare(processor, mode, &lines)?;
    }
    Ok(tallies)
}

/// The encoder that stands for LLVM's assembler in a mode.
pub fn encoder(processor: &Processor, mode: Mode) -> Result<Encoder> {
    let encoder = Encoder::new(processor, mode.wavefront_size());
    Ok(encoder
        .with_context(|| format!("{processor} has no encoder"))?
        .with_real_true16(mode.is_real_true16))
}

/// As for LLVM in a source of instructions alone, only the predefined symbols have values.
struct Symbols(BTreeMap<&'static str, i64>);

impl Symbols {
    /// The one expression that the disassembler prints of them, as in `(A|B)|C`.
    fn union(&self, text: &[u8], start: usize) -> Option<Expression> {
        let rest = str::from_utf8(&text[start..]).ok()?;
        let word = rest.split([' ', ',']).next()?;
        let names = word.split('|').map(|name| name.trim_matches(['(', ')']));
        let values: Vec<i64> =
            names.map(|name| self.0.get(name).copied()).collect::<Option<_>>()?;
        let value = values.into_iter().fold(0, |all, one| all | one);
        // It may stand in the parentheses of a modifier.
        let closings = word.matches(')').count().saturating_sub(word.matches('(').count());
        Some(Expression {
            end: start + word.len() - closings,
            value: ExpressionValue::Known(value),
        })
    }
}

impl Expressions for Symbols {
    fn parse(&mut self, text: &[u8], start: usize, _: Extent) -> Option<Expression> {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        let end = start + text[start..].iter().take_while(is_in_name).count();
        let is_name = text[start].is_ascii_alphabetic();
        let undefined = is_name.then_some(Expression { end, value: ExpressionValue::Unknown(0) });
        self.union(text, start).or(undefined)
    }
}

/// What the two make of a line.
struct Outcomes<'a> {
    processor: &'static Processor,
    mode: Mode,
    line: &'a str,
    ours: Result<Assembled, SyntaxError>,
    theirs: Verdict,
}

impl Tally {
    pub fn compare(
        &mut self,
        processor: &'static Processor,
        mode: Mode,
        lines: &[String],
    ) -> Result<()> {
        let encoder = encoder(processor, mode)?;
        let mut symbols = Symbols(encoder.predefined_symbols().collect());
        for batch in lines.chunks(BATCH_SIZE) {
            let batch: Vec<&str> = batch.iter().map(String::as_str).collect();
            for (theirs, line) in
                assembler::assemble(processor, mode, &batch)?.into_iter().zip(batch)
            {
                let ours = encoder.assemble(line.as_bytes(), &mut symbols);
                self.count(Outcomes { processor, mode, line, ours, theirs });
            }
        }
        Ok(())
    }

    fn count(&mut self, outcomes: Outcomes) {
        let Outcomes { processor, mode, line, ref ours, ref theirs } = outcomes;
        let our_words = ours.as_ref().ok().map(|ours| ours.instruction.words());
        if our_words == theirs.words() && *theirs != Verdict::Crashed {
            *if ours.is_ok() { &mut self.accepted } else { &mut self.refused } += 1;
            let key = match theirs {
                // Some messages go on with a name from the line.
                Verdict::Refused { message } => format!("~{message:.22} {processor}"),
                _ => split_suffix(line.split(' ').next().unwrap_or_default()).0.to_lowercase(),
            };
            let agreement =
                Agreement { processor, mode, line: line.to_owned(), verdict: outcomes.theirs };
            self.agreements.insert(key, agreement);
        } else if let Some(reason) = deliberate::reason(&outcomes) {
            *self.deliberate.entry(reason).or_default() += 1;
        } else {
            let difference = self.differences.entry(outcomes.kind()).or_default();
            difference.count += 1;
            if difference.examples.len() < EXAMPLES {
                difference.examples.push(outcomes.describe());
            }
        }
    }

    pub fn add(&mut self, other: Tally) {
        self.accepted += other.accepted;
        self.refused += other.refused;
        self.agreements.extend(other.agreements);
        for (reason, count) in other.deliberate {
            *self.deliberate.entry(reason).or_default() += count;
        }
        for (kind, Difference { count, examples }) in other.differences {
            let difference = self.differences.entry(kind).or_default();
            difference.count += count;
            // The first processor's first, and the latest one's.
            difference.examples.truncate(EXAMPLES - 1);
            difference
                .examples
                .extend(examples.into_iter().take(EXAMPLES - difference.examples.len()));
        }
    }

    /// The counts, unless there is a difference that is not deliberate.
    pub fn summary(&self) -> Result<String> {
        let mut report = String::new();
        for (kind, Difference { count, examples }) in &self.differences {
            report += &format!("\n{count} × {kind}\n  {}", examples.join("\n  "));
        }
        ensure!(report.is_empty(), "{self}; the encoder differs from LLVM on others:{report}");
        ensure!(self.accepted > 0, "no line was assembled");
        Ok(self.to_string())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} lines with equal words, {} refused by both", self.accepted, self.refused)?;
        for (reason, count) in &self.deliberate {
            write!(f, ", {count} {}", reason.description())?;
        }
        Ok(())
    }
}

impl Outcomes<'_> {
    fn kind(&self) -> String {
        let ours = match &self.ours {
            Ok(ours) => format!("gfxbin writes {}", ours.instruction.encoding()),
            Err(error) => format!("gfxbin says `{:.40}`", error.to_string()),
        };
        match &self.theirs {
            Verdict::Refused { message } => format!("{ours}, LLVM says `{message:.40}`"),
            _ => format!(
                "{ours}, LLVM takes {}",
                self.line.split(['_', ' ']).next().unwrap_or_default()
            ),
        }
    }

    fn describe(&self) -> String {
        let mode = self.mode;
        let wave = if mode.is_wave64 { " wave64" } else { "" };
        let true16 = if mode.is_real_true16 { "" } else { " fake16" };
        let mut text = format!("{}{wave}{true16}: {}", self.processor, self.line);
        if let Ok(ours) = &self.ours {
            text += &format!(" | gfxbin {:x?}", ours.instruction.words());
        }
        if let Some(words) = self.theirs.words() {
            text += &format!(" | LLVM {words:x?}");
        }
        text
    }
}
