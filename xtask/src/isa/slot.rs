//! What is learned about an operand that is a register or a constant.

use std::collections::BTreeMap;

use gfxbin_isa::{Constant, Dialect, Family, Number};

use super::encoding::Bank;
use super::field::BitsByPlace;
use super::layout::VOPD_PARITY;
use super::learn::Base;
use super::syntax::{Register, RegisterFile};
use super::word::{BitRange, FIRST_VGPR, Word, dword, spell};

// Codes of a source.
const FIRST_FLOAT: u32 = 240;
pub const LITERAL: u32 = 255;

/// The inline constants 1.0 and 1/(2π), counted from [`FIRST_FLOAT`].
const TELLING_FLOATS: [u8; 2] = [2, 8];

/// 1 as an integer and in each format of floats, and a number that is nothing special.
const TELLING_LITERALS: [u32; 7] =
    [1, 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000, 0x3c00_3c00, 0x1234_5678];

/// In the order of preference.
const NUMBERS: [Number; 14] = {
    use Number::*;
    [B32, I64, F64, I16, F16, Bf16, PkF16, PkBf16, SplatF16, Raw, Imm32, K32, K16, K64]
};

#[derive(Clone, Default)]
pub struct Slot {
    /// The position among the operands.
    pub index: usize,
    /// As it is in the base word.
    pub register: Register,
    /// The field that chooses the register; `None` if it is always the same.
    pub code: Option<BitRange>,
    /// By how many bits the field's value is shifted to give the register's number.
    pub shift: u32,
    pub bank: Option<Bank>,
    /// For an operand that is always a literal, its length.
    pub literal_words: Option<u32>,
    /// The bit of each flag, by its name in `forms.txt`.
    flags: BTreeMap<&'static str, u32>,
    /// The bits that change the count of registers.
    width_bits: Vec<u32>,
    pub image_widths: Option<Widths>,
}

/// The width of an operand for each value of some bits.
#[derive(Clone)]
pub struct Widths {
    pub bits: Vec<u32>,
    pub counts: Vec<Option<u32>>,
    /// The width where `counts` has none, or where the registers would run past the last.
    pub usual: Option<u32>,
}

/// A constant of no type yet, and LLVM's text for it.
struct Sample {
    constant: Constant,
    text: String,
}

impl Slot {
    pub fn new(base: &Base, index: usize) -> Option<Slot> {
        Some(Slot { index, register: base.line.register(index)?, ..Slot::default() })
    }

    pub fn literal(index: usize, words: u32) -> Slot {
        // The code of a 64-bit literal is the one before that of a 32-bit literal.
        let first = LITERAL + 1 - words;
        let register =
            Register { file: RegisterFile::Scalar, first, count: 1, ..Register::default() };
        Slot { index, register, literal_words: Some(words), ..Slot::default() }
    }

    pub fn is_never_used(&self) -> bool {
        self.register.count == 0
            && self.width_bits.is_empty()
            && self.image_widths.as_ref().is_none_or(Widths::are_all_zero)
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.flags.contains_key(name)
    }

    /// Records that setting `bit` gives `new`, if a flag or a width accounts for it.
    pub fn explain(&mut self, bit: u32, new: Register) -> bool {
        let old = self.register;
        let flag = match new {
            _ if new == old => return true,
            _ if new == Register { count: new.count, ..old } => {
                self.width_bits.push(bit);
                return true;
            }
            _ if new == Register { neg: true, ..old } => "neg",
            _ if new == Register { abs: true, ..old } => "abs",
            _ if new == Register { sext: true, ..old } => "sext",
            _ if new == Register { half: Some('h'), ..old } => "high",
            _ if new == Register { file: RegisterFile::Accumulation, ..old } => "acc",
            _ if new == Register { file: RegisterFile::Scalar, ..old } => "scalar",
            _ => return false,
        };
        *self.flags.entry(flag).or_insert(bit) == bit
    }

    /// The slot as `forms.txt` writes it.
    pub fn spell(&self, base: &Base, previous: Option<&Slot>, fields: &BitsByPlace) -> String {
        let Register { file, first, count, half, .. } = self.register;
        let is_full_source = self.code.is_some_and(BitRange::is_full_source);
        let is_vector = file != RegisterFile::Scalar && !is_full_source;

        let mut parts = Vec::new();
        match self.code {
            Some(code) => parts.push(code.to_string()),
            None if is_vector => parts.push(format!("base={}", FIRST_VGPR + first)),
            None => parts.push(format!("base={first}")),
        }
        if self.shift > 0 {
            parts.push(format!("shift={}", self.shift));
            // The only such vector is the second destination of VOPD.
            if is_vector {
                parts.push(format!("base={},even={VOPD_PARITY}", FIRST_VGPR + 1));
            }
        }
        match self.widths(base, fields) {
            Some(widths) => parts.push(widths.spell()),
            None if count != 1 => parts.push(format!("width={count}")),
            None => {}
        }
        let takes_constants = !is_vector || self.flags.contains_key("scalar");
        if takes_constants
            && let Some(number) = self.number(base)
            && number != Number::B32
        {
            parts.push(format!("{number:?}"));
        }
        if half.is_some() {
            parts.push(
                if self.has_half_in_code(base) { "half=Code" } else { "half=Flag" }.to_owned(),
            );
        }
        if file == RegisterFile::Accumulation {
            parts.push("acc".to_owned());
        }
        for (flag, bit) in &self.flags {
            parts.push(format!("{flag}={bit}"));
        }
        if let Some(bank) = self.effective_bank(base, previous) {
            parts.push(format!("bank={}", bank as u32));
        }
        format!("{}({})", if is_vector { 'v' } else { 's' }, parts.join(","))
    }

    /// Whether bit 7 of the field chooses between `.l` and `.h`, and not another register.
    fn has_half_in_code(&self, base: &Base) -> bool {
        let Some(code) = self.code else { return false };
        let Some(line) = base.vary(base.word.flip(code.low + 7)) else { return false };
        line.register(self.index).is_some_and(|new| new.first == self.register.first)
    }

    fn effective_bank(&self, base: &Base, previous: Option<&Slot>) -> Option<Bank> {
        // Only gfx125 has banks, but with them the generations before it share its forms.
        if base.oracle.processor.family < Family::Rdna3
            || self.register.file == RegisterFile::Scalar
        {
            return None;
        }
        // After the constant of a multiply-add, the second source field is the third source.
        let follows_literal = previous.is_some_and(|slot| slot.literal_words.is_some());
        match self.bank? {
            Bank::Src1 if follows_literal => Some(Bank::Src2),
            bank => Some(bank),
        }
    }

    /// `None` if the width is always the same.
    fn widths(&self, base: &Base, fields: &BitsByPlace) -> Option<Widths> {
        if self.width_bits.is_empty() {
            return self.image_widths.clone().filter(Widths::vary);
        }
        // Other bits of the same modifier may matter too, though not on their own.
        let mut bits = self.width_bits.clone();
        for field_bits in fields.values() {
            if field_bits.iter().any(|bit| self.width_bits.contains(bit)) {
                bits.extend(field_bits);
            }
        }
        bits.sort_unstable();
        bits.dedup();

        let mut counts = Vec::new();
        for value in 0..1 << bits.len() {
            let line = base.vary(base.word.scatter(bits.iter().copied(), value));
            let register = line.and_then(|line| line.register(self.index));
            counts.push(register.map(|register| register.count));
        }
        Some(Widths { bits, counts, usual: None })
    }

    /// The first type under which constants print as LLVM prints them. None fits in a few DPP
    /// forms, whose constants LLVM misprints; the sweep would show any other misfit.
    fn number(&self, base: &Base) -> Option<Number> {
        let samples = self.samples(base)?;
        let dialect = Dialect::of(base.oracle.processor);
        NUMBERS.into_iter().find(|&number| {
            samples.iter().all(|sample| {
                typed(sample.constant, number).display(dialect).to_string() == sample.text
            })
        })
    }

    /// `None` if the operand takes no constants.
    fn samples(&self, base: &Base) -> Option<Vec<Sample>> {
        let mut word = match self.flags.get("scalar") {
            Some(&bit) => base.word.flip(bit),
            None => base.word,
        };
        let mut samples = Vec::new();
        if let Some(code) = self.code.filter(|code| code.len >= 8) {
            for index in TELLING_FLOATS {
                let text = self.text_in(base, word.with(code, FIRST_FLOAT + u32::from(index)))?;
                samples.push(Sample { constant: Constant::Float(index, Number::B32), text });
            }
            word = word.with(code, LITERAL);
        } else if self.literal_words.is_none() {
            return None;
        }

        // In a 64-bit literal, the value is the upper half.
        let is_64_bit = self.literal_words == Some(2);
        let position = dword(base.variant.words + u32::from(is_64_bit));
        for value in TELLING_LITERALS {
            let Some(text) = self.text_in(base, word.with(position, value)) else { continue };
            let constant = if is_64_bit {
                Constant::Literal64(u64::from(value) << 32, Number::B32)
            } else {
                Constant::Literal(value, Number::B32)
            };
            samples.push(Sample { constant, text });
        }
        Some(samples)
    }

    fn text_in(&self, base: &Base, word: Word) -> Option<String> {
        Some(base.probe(word)?.operands.get(self.index)?.text.clone())
    }
}

fn typed(constant: Constant, number: Number) -> Constant {
    match constant {
        Constant::Integer(_) => constant,
        Constant::Float(index, _) => Constant::Float(index, number),
        Constant::Literal(value, _) => Constant::Literal(value, number),
        Constant::Literal64(value, _) => Constant::Literal64(value, number),
    }
}

impl Widths {
    fn vary(&self) -> bool {
        self.counts.iter().any(|&count| count != self.usual)
    }

    fn are_all_zero(&self) -> bool {
        self.counts.iter().chain([&self.usual]).all(|count| count.unwrap_or(0) == 0)
    }

    fn spell(&self) -> String {
        let mut digits = String::new();
        for count in &self.counts {
            digits.push(count.and_then(|count| char::from_digit(count, 36)).unwrap_or('!'));
        }
        let otherwise = match self.usual {
            Some(count) => format!("width={count}"),
            None => "strict".to_owned(),
        };
        format!("widths={}/{digits},{otherwise}", spell(&self.bits))
    }
}
