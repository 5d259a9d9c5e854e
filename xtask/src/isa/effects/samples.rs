//! An instruction of each form of each opcode, in which no two operands share a register.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Context, Result};
use gfxbin_isa::{Class, Decoder, Instruction, Processor, RegisterId, Value};

use crate::isa::encoding::Variant;
use crate::isa::layout::encodings;
use crate::isa::word::{BitRange, FIRST_VGPR, Word};

/// The modifiers that can change what is read or written.
const TELLING: [&str; 6] = ["glc", "sc0", "lds", "gds", "tfe", "lwe"];

/// What makes two instructions the same sample.
#[derive(PartialEq, Eq, Hash)]
struct Form {
    mnemonics: [Option<&'static str>; 2],
    encoding: &'static str,
    /// For each operand, whether it is a field such as `off`.
    fields: Vec<bool>,
    modifiers: Vec<&'static str>,
    returns: bool,
}

struct Sampler {
    decoder: Decoder,
    seen: HashSet<Form>,
    samples: Vec<Instruction>,
}

pub fn of(processor: &'static Processor, is_wave64: bool) -> Result<Vec<Instruction>> {
    let decoder = Decoder::new(processor, if is_wave64 { 64 } else { 32 });
    let decoder = decoder.with_context(|| format!("{processor} has no decoder"))?;
    let mut sampler = Sampler { decoder, seen: HashSet::new(), samples: Vec::new() };
    for encoding in encodings(processor) {
        for opcode in encoding.opcodes() {
            for variant in encoding.variants_for(opcode) {
                let pins = [&encoding.identity(opcode)[..], &variant.pins].concat();
                for seed in &variant.seeds {
                    sampler.try_seed(seed.with_all(&pins), variant);
                }
            }
        }
    }
    Ok(sampler.samples)
}

impl Sampler {
    fn try_seed(&mut self, seed: Word, variant: &Variant) {
        let Some(instruction) = self.add_if_new(seed, variant) else { return };
        if !matches!(instruction.class(), Class::Memory | Class::Lds | Class::Scratch) {
            return;
        }
        // Memory instructions have forms that single bits select.
        for word in (0..32 * variant.words).map(|bit| seed.flip(bit)) {
            if self.decode(word).is_some_and(|other| other.mnemonic() == instruction.mnemonic()) {
                self.add_if_new(word, variant);
            }
        }
    }

    fn add_if_new(&mut self, mut word: Word, variant: &Variant) -> Option<Instruction> {
        let mut instruction = self.decode(word)?;
        // Such an operand would hide the implicit use of the same register.
        let is_implicit = |value| matches!(value, Value::Special("exec" | "exec_lo" | "m0"));
        if instruction.operands().any(|operand| is_implicit(operand.value)) {
            return None;
        }
        if !self.seen.insert(Form::of(&instruction)) {
            return None;
        }
        let fields = variant.registers.iter().map(|register| register.range);
        for field in fields.chain(variant.addresses().iter().copied()) {
            if let Some(better) = self.with_fewer_overlaps(word, &instruction, field) {
                word = better;
                instruction = self.decode(word)?;
            }
        }
        self.samples.push(instruction);
        Some(instruction)
    }

    /// `word` with the value of `field` at which the fewest operands overlap, if that is any fewer.
    fn with_fewer_overlaps(&self, word: Word, old: &Instruction, field: BitRange) -> Option<Word> {
        let base = if field.is_full_source() { FIRST_VGPR } else { 0 };
        let form = Form::of(old);
        let mut fewest = overlaps(old);
        let mut best = None;
        for number in [32, 64, 96, 128, 160, 192, 16, 48, 80, 8, 4, 12] {
            let changed = word.with(field, base + number);
            let Some(new) = self.decode(changed).filter(|_| fewest > 0) else { continue };
            if overlaps(&new) < fewest && Form::of(&new) == form && names(&new) <= names(old) {
                fewest = overlaps(&new);
                best = Some(changed);
            }
        }
        best
    }

    fn decode(&self, word: Word) -> Option<Instruction> {
        self.decoder.decode(&word.bytes())
    }
}

impl Form {
    fn of(instruction: &Instruction) -> Self {
        let modifiers = instruction.modifiers().map(|modifier| modifier.name());
        let values = instruction.operands().map(|operand| operand.value);
        Self {
            mnemonics: [Some(instruction.mnemonic()), instruction.dual_mnemonic()],
            encoding: instruction.encoding(),
            fields: values.map(|value| matches!(value, Value::Field(_))).collect(),
            modifiers: modifiers.filter(|name| TELLING.contains(name)).collect(),
            returns: instruction.asks_for_old_value(),
        }
    }
}

/// The operands that are no numbered register.
fn names(instruction: &Instruction) -> usize {
    instruction.operands().filter(|operand| indices(operand.value).is_empty()).count()
}

/// The pairs of operands that share a register, and the groups of scalars that are too large.
fn overlaps(instruction: &Instruction) -> usize {
    let ranges = Vec::from_iter(instruction.operands().map(|operand| indices(operand.value)));
    let is_too_large =
        |range: &&Range<usize>| range.start < RegisterId::SCALAR_COUNT && range.len() > 16;
    let mut count = ranges.iter().filter(is_too_large).count();
    for (index, one) in ranges.iter().enumerate() {
        let earlier = ranges[..index].iter();
        count += earlier.filter(|other| one.start < other.end && other.start < one.end).count();
    }
    count
}

/// The [indices](RegisterId::index) of numbered registers.
pub fn indices(value: Value) -> Range<usize> {
    let Value::Register(register) = value else { return 0..0 };
    let first = RegisterId::new(register.file, register.first.into()).index();
    first..first + usize::from(register.count)
}
