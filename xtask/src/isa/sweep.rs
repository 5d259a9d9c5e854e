//! Comparing the decoder with LLVM on words that no compiler would write.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use anyhow::{Context, Result};
use gfxbin_isa::{Decoder, Processor};

use super::encoding::{Encoding, Variant};
use super::faults::{Fault, llvm_fault};
use super::layout::encodings;
use super::llvm::{Answer, Llvm, Oracle};
use super::word::{FIRST_VGPR, Setting, WAVE64, Word, bits, dword};

/// Sources at the edges of each kind of register and constant.
const SOURCES: [u32; 30] = [
    1, 2, 100, 101, 102, 104, 106, 107, 108, 112, 120, 123, 124, 125, 126, 127, 128, 192, 208, 230,
    235, 239, 240, 248, 251, 253, 254, 255, 383, 511,
];

/// Literals that are, or nearly are, inline constants of some type.
const LITERALS: [u32; 12] = [
    0,
    64,
    65,
    0xfff0,
    0xffff_fff0,
    0x3c00,
    0x3f80,
    0x3118,
    0x3c00_3c00,
    0x3f80_0000,
    0x3ff0_0000,
    0x1234_0001,
];

/// Below this depth, the fields of only some forms are varied one by one.
pub const FULL_DEPTH: u32 = 30;

#[derive(Clone, Copy, Default)]
pub struct WordCounts {
    pub words: u64,
    pub equal: u64,
    /// Differences that are LLVM's fault, by [`Fault`].
    pub llvm_faults: [u64; Fault::NAMES.len()],
    /// Words that LLVM refuses, or crashes on, and that gfxbin decodes.
    pub only_ours: u64,
}

/// How the decoder and LLVM compare on one processor.
pub struct Comparison {
    pub processor: &'static Processor,
    pub counts: WordCounts,
    /// The first difference for each mnemonic.
    pub differences: BTreeMap<String, String>,
    /// The last agreement for each mnemonic.
    pub agreements: BTreeMap<String, Agreement>,
}

/// A word that both decode alike.
pub struct Agreement {
    pub word: Word,
    pub answer: Answer,
}

/// What both print for some word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Text {
    pub line: String,
    pub is_wave64: bool,
}

struct Sweep {
    oracle: Oracle,
    wave32: Decoder,
    wave64: Decoder,
    depth: u32,
    random: fastrand::Rng,
    comparison: Comparison,
    /// `None` if they are not wanted.
    texts: Option<BTreeSet<Text>>,
}

/// Varies each field of each opcode, and tries `depth` random changes to each form and `depth`
/// thousand random words. A word counts where LLVM decodes it without a diagnostic.
pub fn run(llvm: Llvm, processor: &'static Processor, depth: u32) -> Result<Comparison> {
    Ok(sweep(llvm, processor, depth, None)?.comparison)
}

/// The distinct texts of such a run.
pub fn texts(llvm: Llvm, processor: &'static Processor, depth: u32) -> Result<BTreeSet<Text>> {
    Ok(sweep(llvm, processor, depth, Some(BTreeSet::new()))?.texts.unwrap_or_default())
}

fn sweep(
    llvm: Llvm,
    processor: &'static Processor,
    depth: u32,
    texts: Option<BTreeSet<Text>>,
) -> Result<Sweep> {
    let mut sweep = Sweep {
        oracle: llvm.oracle(processor)?,
        wave32: decoder(processor, 32)?,
        wave64: decoder(processor, 64)?,
        depth,
        random: fastrand::Rng::with_seed(processor.elf_machine.into()),
        comparison: Comparison {
            processor,
            counts: WordCounts::default(),
            differences: BTreeMap::new(),
            agreements: BTreeMap::new(),
        },
        texts,
    };
    for _ in 0..1000 * depth {
        let word = sweep.random_word();
        sweep.compare(word);
    }
    for encoding in encodings(processor) {
        for opcode in encoding.opcodes() {
            for variant in encoding.variants_for(opcode) {
                sweep.try_variant(&encoding, opcode, variant);
            }
        }
    }
    Ok(sweep)
}

fn decoder(processor: &'static Processor, wave_size: u32) -> Result<Decoder> {
    Decoder::new(processor, wave_size).with_context(|| format!("{processor} has no decoder"))
}

impl Sweep {
    /// Goes on from each seed that gives a new mnemonic.
    fn try_variant(&mut self, encoding: &Encoding, opcode: u32, variant: &Variant) {
        let pins = [&encoding.identity(opcode)[..], &variant.pins].concat();
        let mut mnemonics = Vec::new();
        for seed in &variant.seeds {
            let seed = seed.with_all(&pins);
            let Some(answer) = self.compare(seed) else { continue };
            let mnemonic = answer.mnemonic().to_owned();
            if mnemonics.contains(&mnemonic) {
                continue;
            }
            mnemonics.push(mnemonic);
            if self.random.u32(..FULL_DEPTH) < self.depth {
                self.vary_fields(seed, variant);
            }
            self.wander(seed, variant, &pins, self.depth);
        }
        if mnemonics.is_empty() {
            // The opcode may yet exist, and need bits that no seed has.
            self.wander(variant.seeds[0].with_all(&pins), variant, &pins, self.depth / 4);
        }
    }

    /// Each register field at its edge values, and each bit on its own.
    fn vary_fields(&mut self, mut seed: Word, variant: &Variant) {
        for source in variant.full_sources() {
            let with_vector = seed.with(source, FIRST_VGPR);
            if self.diagnostics(with_vector) <= self.diagnostics(seed) {
                seed = with_vector;
            }
        }
        for register in &variant.registers {
            let fitting = SOURCES.into_iter().filter(|source| source >> register.range.len == 0);
            for source in fitting {
                let literal = self.random_literal();
                self.compare(seed.with(register.range, source).with(dword(variant.words), literal));
            }
        }
        for bit in 0..32 * variant.words {
            self.compare(seed.flip(bit));
        }
    }

    /// A refusal counts as more than any number of them.
    fn diagnostics(&self, word: Word) -> usize {
        self.oracle.ask(word).map_or(usize::MAX, |answer| answer.diagnostics())
    }

    /// A random walk that goes on from each word that decodes, so that changes pile up.
    fn wander(&mut self, mut word: Word, variant: &Variant, pins: &[Setting], depth: u32) {
        // An immediate has more to it than any other field.
        let has_immediate = variant.words == 1 && variant.number.is_some();
        let steps = if has_immediate { 32 * depth } else { depth };
        for _ in 0..steps {
            let next = self.random_change(word, variant).with_all(pins);
            if self.compare(next).is_some_and(|answer| answer.diagnostics() == 0) {
                word = next;
            }
        }
    }

    fn random_change(&mut self, word: Word, variant: &Variant) -> Word {
        let kind = self.random.u8(..8);
        let register = self.random.choice(&variant.registers);
        match (kind, register) {
            (0 | 1, Some(register)) => {
                word.with(register.range, SOURCES[self.random.usize(..SOURCES.len())])
            }
            (2, Some(register)) => word.with(register.range, self.random.u32(..)),
            (3, _) => {
                let literal_word = dword(variant.words + self.random.u32(..2));
                word.with(literal_word, self.random_literal())
            }
            (4, _) if self.oracle.processor.has_both_wave_sizes() => word.flip(WAVE64),
            _ => {
                let low = self.random.u32(..32 * variant.words);
                let len = self.random.u32(1..8);
                word.with(bits(low, len), self.random.u32(..))
            }
        }
    }

    /// One in four is none of [`LITERALS`].
    fn random_literal(&mut self) -> u32 {
        match LITERALS.get(self.random.usize(..LITERALS.len() + 4)) {
            Some(&literal) => literal,
            None => self.random.u32(..),
        }
    }

    /// Every other word has few bits set, since most encodings want their unused fields clear.
    fn random_word(&mut self) -> Word {
        let is_sparse = self.random.bool();
        let mut word = Word::default();
        for part in &mut word.0 {
            *part = self.random.u32(..);
            if is_sparse {
                *part &= self.random.u32(..) & self.random.u32(..);
            }
        }
        // Where the prefixes and most opcodes are, all values stay as likely.
        word.with(bits(14, 18), self.random.u32(..))
    }

    /// Records how the two compare on `word`, and returns LLVM's answer.
    fn compare(&mut self, word: Word) -> Option<Answer> {
        let Comparison { processor, counts, differences, agreements } = &mut self.comparison;
        let decoder = if word.bit(WAVE64) { &self.wave64 } else { &self.wave32 };
        let instruction = decoder.decode(&word.bytes());
        let ours = instruction.map(|instruction| Answer {
            text: instruction.to_string(),
            words: instruction.words().len() as u32,
        });
        counts.words += 1;

        let Some(theirs) = self.oracle.ask(word) else {
            counts.only_ours += u64::from(ours.is_some());
            return None;
        };
        if theirs.diagnostics() > 0 {
            return Some(theirs);
        }
        let mnemonic = theirs.mnemonic().to_owned();
        if ours.as_ref() == Some(&theirs) {
            counts.equal += 1;
            if let Some(texts) = &mut self.texts {
                let is_wave64 = word.bit(WAVE64) && processor.has_both_wave_sizes();
                texts.insert(Text { line: theirs.text.clone(), is_wave64 });
            }
            agreements.insert(mnemonic, Agreement { word, answer: theirs.clone() });
        } else if let Some(fault) = llvm_fault(processor, word, instruction, &theirs) {
            counts.llvm_faults[fault as usize] += 1;
        } else {
            let difference = differences.entry(mnemonic);
            difference.or_insert_with(|| describe_difference(processor, word, ours, &theirs));
        }
        Some(theirs)
    }
}

fn describe_difference(
    processor: &Processor,
    word: Word,
    ours: Option<Answer>,
    theirs: &Answer,
) -> String {
    let wave = if word.bit(WAVE64) { " wave64" } else { "" };
    let words = word.hex(theirs.words as usize);
    let ours = match ours {
        Some(ours) => format!("{} ({} words)", ours.text, ours.words),
        None => "nothing".to_owned(),
    };
    format!("{processor}{wave} {words}\n  LLVM:   {}\n  gfxbin: {ours}", theirs.text)
}

impl AddAssign for WordCounts {
    fn add_assign(&mut self, other: WordCounts) {
        self.words += other.words;
        self.equal += other.equal;
        for (sum, count) in self.llvm_faults.iter_mut().zip(other.llvm_faults) {
            *sum += count;
        }
        self.only_ours += other.only_ours;
    }
}
