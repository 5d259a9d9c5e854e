//! Lines of text for a form, made from what LLVM's disassembler prints for it.

use std::{fmt, iter};

use super::{SUFFIXES, Subject};
use crate::isa::syntax::{Joint, Line, OperandText, Register, RegisterFile, modifier_name};
use crate::isa::tables::split_suffix;

#[derive(Clone)]
pub struct Sample {
    /// Both mnemonics of a VOPD pair are joined by `::`.
    pub stem: String,
    pub suffix: &'static str,
    /// As many as the form's `slots`. An unused address of an image instruction has no text.
    pub operands: Vec<OperandText>,
    pub modifiers: Vec<String>,
}

/// Groups of lines that may assemble to the subject's form, the likeliest first.
pub fn rounds(subject: Subject) -> impl Iterator<Item = Vec<Sample>> {
    let printed = Sample::new(subject, &subject.form.line);
    // With no suffix, a line might take another encoding once a modifier is left out.
    let mut first_round = vec![printed.clone()];
    if printed.suffix.is_empty() && subject.encoding.starts_with("vop") {
        first_round.splice(..0, SUFFIXES.map(|suffix| Sample { suffix, ..printed.clone() }));
    }
    let sizings = subject.form.sizings.iter().map(move |line| Sample::new(subject, line));
    let second_round = iter::once_with(move || sizings.chain(amended(&printed)).collect());
    iter::once(first_round).chain(second_round)
}

/// The disassembler prints some operands and modifiers that the assembler does not take.
fn amended(sample: &Sample) -> Vec<Sample> {
    let mut samples = vec![Sample { modifiers: Vec::new(), ..sample.clone() }];
    for index in 0..sample.operands.len() {
        samples.extend(["s0", "s[0:1]", "m0", "null", "p10"].map(|text| sample.with(index, text)));
    }
    samples
}

impl Sample {
    fn new(subject: Subject, line: &Line) -> Self {
        let (stem, suffix) = split_suffix(&line.mnemonic);
        let mut sample = Sample {
            stem: stem.to_owned(),
            suffix,
            operands: line.operands.clone(),
            modifiers: line.modifiers.clone(),
        };
        sample.renumber(subject);
        sample
    }

    /// Gives the vector operands registers that do not overlap and that VOPD's banks allow.
    fn renumber(&mut self, subject: Subject) {
        let mut next = 0;
        let mut bank = 0;
        for operand in &mut self.operands {
            if operand.joint == Joint::SecondHalf {
                // Two even destinations are what only VOPD3 has.
                bank = if subject.encoding == "vopd3" { 2 } else { 1 };
            }
            let Some(register) = Register::parse(&operand.text) else { continue };
            if register.file != RegisterFile::Scalar && register.count > 0 {
                let half = register.half.filter(|_| subject.names_halves);
                operand.text = Register { first: next + bank, half, ..register }.to_string();
                next += register.count.next_multiple_of(4);
            }
        }
    }

    pub fn register(&self, index: usize) -> Option<Register> {
        Register::parse(&self.operands[index].text)
    }

    /// With another text for one operand.
    pub fn with(&self, index: usize, text: impl ToString) -> Self {
        let mut sample = self.clone();
        sample.operands[index].text = text.to_string();
        sample
    }

    pub fn has(&self, name: &str) -> bool {
        self.modifiers.iter().any(|modifier| modifier_name(modifier) == name)
    }

    /// All but the mnemonic.
    pub fn arguments(&self) -> String {
        let dual = self.stem.split_once("::").map_or("", |(_, dual)| dual);
        let used: Vec<_> =
            self.operands.iter().filter(|operand| !operand.text.is_empty()).collect();
        let is_in_list =
            |index: usize| used.get(index).is_some_and(|used| used.joint == Joint::WithinAddress);
        let mut text = String::new();
        for (index, operand) in used.iter().enumerate() {
            match operand.joint {
                Joint::SecondHalf => text += &format!(" :: {dual} "),
                Joint::Comma | Joint::WithinAddress if index > 0 => text += ", ",
                _ => text += " ",
            }
            text += if !is_in_list(index) && is_in_list(index + 1) { "[" } else { "" };
            text += &operand.text;
            text += if is_in_list(index) && !is_in_list(index + 1) { "]" } else { "" };
        }
        for modifier in &self.modifiers {
            text += " ";
            text += modifier;
        }
        text
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = self.stem.split("::").next().unwrap_or_default();
        write!(f, "{stem}{}{}", self.suffix, self.arguments())
    }
}
