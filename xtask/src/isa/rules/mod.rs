//! Learning what LLVM's assembler takes in each form, and what it writes in the bits that the text
//! leaves open.
//!
//! A line that assembles to the form is found first. Then each operand is replaced by one of every
//! kind, and each modifier is added or left out.

pub mod aliases;
mod modifiers;
mod operands;
mod questions;
mod sample;

use anyhow::Result;
use gfxbin_isa::Processor;

use super::assembler::{Mode, Verdict};
use super::learn::Form;
use super::word::{WAVE64, Word};
use questions::Questions;
pub use sample::Sample;

/// In the order in which LLVM tries their encodings for a mnemonic that has none.
pub const SUFFIXES: [&str; 5] = ["_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"];

/// A form, to be written in one way.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub encoding: &'static str,
    pub form: &'a Form,
    /// Whether 16-bit operands name halves of registers.
    pub names_halves: bool,
}

/// A row of `rules.txt`, and the line that it was learned from.
#[derive(Clone)]
pub struct Rules {
    /// Those with which the mnemonic may be written.
    pub suffixes: Vec<&'static str>,
    /// The ignored bits and the defaults of the modifiers.
    pub canonical: Word,
    /// A row of `classes.txt` for each operand.
    pub classes: Vec<String>,
    /// What is special about the modifiers.
    pub exceptions: Vec<String>,
    pub sample: Sample,
}

/// `None` for a form that LLVM assembles no text to.
pub fn learn(processor: &'static Processor, subjects: &[Subject]) -> Result<Vec<Option<Rules>>> {
    questions::settle(processor, subjects, |subject, questions| {
        Probe { processor, subject: *subject, questions }.rules()
    })
}

/// Asks about the variations of one subject.
struct Probe<'a> {
    processor: &'static Processor,
    subject: Subject<'a>,
    questions: &'a Questions,
}

impl Probe<'_> {
    fn rules(&self) -> Option<Rules> {
        let sample = self.without_optional_modifiers(self.first_sample()?)?;
        let words = self.words(&sample)?;
        let mut exceptions = self.modifier_exceptions(&sample);
        if self.subject.form.has_halves() && self.is_taken_in_the_other_mode(&sample) {
            exceptions.push("either:true16".to_owned());
        }
        Some(Rules {
            suffixes: self.suffixes(&sample),
            canonical: words.and(self.open_bits(&sample)),
            classes: self.classes(&sample),
            exceptions,
            sample,
        })
    }

    fn mode(&self) -> Mode {
        let Subject { form, names_halves, .. } = self.subject;
        Mode { is_wave64: form.fixed.and(form.example).bit(WAVE64), is_real_true16: names_halves }
    }

    fn ask(&self, sample: &Sample) -> Option<&Verdict> {
        self.questions.ask(self.mode(), sample.to_string())
    }

    /// The words of a line, if LLVM assembles it to the subject's form.
    fn words(&self, sample: &Sample) -> Option<Word> {
        let form = self.subject.form;
        let words = self.ask(sample)?.words()?;
        let mut word = Word::default();
        word.0[..words.len()].copy_from_slice(words);
        let mut fixed = form.fixed.or(form.identity);
        fixed.0[WAVE64 as usize / 32] = 0;
        let fits = word.and(fixed) == form.example.and(fixed);
        (fits && words.len() as u32 == form.words + form.literal_words()).then_some(word)
    }

    /// The first line that assembles to the form. The later rounds are for the few that need them.
    fn first_sample(&self) -> Option<Sample> {
        for round in sample::rounds(self.subject) {
            let verdicts: Vec<_> = round.iter().map(|sample| self.ask(sample)).collect();
            if verdicts.contains(&None) {
                return None;
            }
            if let Some(sample) = round.into_iter().find(|sample| self.words(sample).is_some()) {
                return Some(sample);
            }
        }
        None
    }

    fn suffixes(&self, sample: &Sample) -> Vec<&'static str> {
        let encoding = self.subject.encoding;
        if !encoding.starts_with("vop") && !encoding.starts_with("vint") {
            return vec!["_e32"];
        }
        let mut suffixes = SUFFIXES.to_vec();
        suffixes.retain(|suffix| self.words(&Sample { suffix, ..sample.clone() }).is_some());
        suffixes
    }

    /// The bits that the sample's text says nothing about.
    fn open_bits(&self, sample: &Sample) -> Word {
        let form = self.subject.form;
        let mut open = form.ignored;
        for modifier in form.modifiers.iter().filter(|modifier| !sample.has(&modifier.name)) {
            open = open.scatter(modifier.bits.iter().copied(), u32::MAX);
        }
        open
    }

    fn is_taken_in_the_other_mode(&self, sample: &Sample) -> bool {
        let other = Mode { is_real_true16: !self.subject.names_halves, ..self.mode() };
        let words = self.questions.ask(other, sample.to_string()).and_then(Verdict::words);
        words.is_some() && words == self.ask(sample).and_then(Verdict::words)
    }
}
