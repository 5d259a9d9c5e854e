//! Learning the forms of an opcode from how LLVM's text answers to changes in the word.
//!
//! From one word that decodes, each register field is changed to see which operand follows it,
//! and then every other bit is flipped. A bit may change an operand's sign or width, belong to a
//! modifier, or do nothing. Any other bit is fixed, and its other value may start another form.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use super::encoding::{Encoding, RegisterField, Variant};
use super::field::{self, BitsByPlace, Place, TextField};
use super::image;
use super::layout::VOP3_VDST;
use super::llvm::Oracle;
use super::slot::Slot;
use super::syntax::{Joint, Line, Register, modifier_name};
use super::word::{BitRange, FIRST_VGPR, Setting, WAVE64, Word, bits};

/// More forms than this in one variant mean that `layout` lacks a field.
const MAX_FORMS: usize = 64;

pub struct LearnedOpcode {
    pub encoding: &'static str,
    pub opcode: u32,
    pub forms: Vec<Form>,
}

/// One way in which an opcode is encoded and written.
#[derive(Clone)]
pub struct Form {
    pub mnemonic: String,
    pub words: u32,
    /// The bits, besides the prefix and the opcode, that must be as they are in `example`.
    pub fixed: Word,
    /// The bits of the prefix and the opcode.
    pub identity: Word,
    /// The bits that change nothing in the text.
    pub ignored: Word,
    pub example: Word,
    /// The text of `example`.
    pub line: Line,
    /// For an image instruction, that text with other sizes of data and addresses.
    pub sizings: Vec<Line>,
    /// For each operand of `line`; `None` if it is neither a register nor a constant.
    pub slots: Vec<Option<Slot>>,
    pub operands: Vec<FormOperand>,
    pub modifiers: Vec<TextField>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FormOperand {
    pub joint: Joint,
    pub source: OperandSource,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum OperandSource {
    /// A register or a constant, as `forms.txt` writes it.
    Slot(String),
    Field(TextField),
}

/// A word that decodes, from which to try others.
pub struct Base<'a> {
    pub oracle: &'a Oracle,
    pub variant: &'a Variant,
    pub word: Word,
    pub line: Line,
}

/// What has been found of a form so far.
struct Draft {
    /// For each operand; `None` if it is neither a register nor a constant.
    slots: Vec<Option<Slot>>,
    fields: BitsByPlace,
    /// The bits that need not be flipped, as their meaning is known.
    known: Word,
    fixed: Word,
    ignored: Word,
}

/// Every form of every opcode that `is_wanted`, given its encoding's name and its number.
pub fn opcodes(
    oracle: &Oracle,
    encodings: &[Encoding],
    is_wanted: impl Fn(&'static str, u32) -> bool,
) -> Result<Vec<LearnedOpcode>> {
    let mut opcodes = Vec::new();
    let all = encodings.iter().flat_map(|it| it.opcodes().map(move |opcode| (it, opcode)));
    for (encoding, opcode) in all.filter(|(encoding, opcode)| is_wanted(encoding.name, *opcode)) {
        let identity = encoding.identity(opcode);
        let start = Word::of(&identity);
        if owner(start, encodings) != Some(encoding.name) {
            continue;
        }
        let mut forms = Vec::new();
        for variant in encoding.variants_for(opcode) {
            forms.extend(explore(oracle, variant, start, mask(&identity))?);
        }
        opcodes.push(LearnedOpcode {
            encoding: encoding.name,
            opcode,
            forms: without_repeats(forms),
        });
    }
    Ok(opcodes)
}

/// The name of the encoding with the longest prefix that `word` has.
fn owner(word: Word, encodings: &[Encoding]) -> Option<&'static str> {
    let digits = format!("{:032b}", word.0[0]);
    let matching = encodings.iter().filter(|encoding| digits.starts_with(encoding.prefix));
    Some(matching.max_by_key(|encoding| encoding.prefix.len())?.name)
}

/// The bits that `settings` give values to.
fn mask(settings: &[Setting]) -> Word {
    let mut mask = Word::default();
    for setting in settings {
        mask = mask.with_ones(setting.range);
    }
    mask
}

/// The forms that can be reached from a variant's seeds. `start` has the prefix and the opcode, in
/// the bits of `identity`.
fn explore(oracle: &Oracle, variant: &Variant, start: Word, identity: Word) -> Result<Vec<Form>> {
    let mut queue: VecDeque<Word> =
        variant.seeds.iter().map(|&seed| start.or(seed).with_all(&variant.pins)).collect();
    let mut forms = Vec::<Form>::new();
    while let Some(word) = queue.pop_front() {
        ensure!(
            forms.len() <= MAX_FORMS,
            "{} {} has too many forms",
            oracle.processor,
            word.hex(4)
        );
        if forms.iter().any(|form| form.covers(word)) {
            continue;
        }
        let Some(base) = Base::settle(oracle, variant, word) else { continue };
        let form = base.learn(identity, &mut queue);
        forms.extend(form.with_context(|| format!("{} {}", oracle.processor, base.word.hex(4)))?);
    }
    Ok(forms)
}

/// Drops a form that is only a special case of the last.
fn without_repeats(mut forms: Vec<Form>) -> Vec<Form> {
    if let Some(last) = forms.pop() {
        forms.retain(|form| !form.is_special_case_of(&last));
        forms.push(last);
    }
    forms
}

impl Form {
    /// The words of a constant that every instruction of the form has.
    pub fn literal_words(&self) -> u32 {
        self.line.words - self.words
    }

    /// Whether an operand is half of a register.
    pub fn has_halves(&self) -> bool {
        self.slots.iter().flatten().any(|slot| slot.register.half.is_some())
    }

    fn covers(&self, word: Word) -> bool {
        word.and(self.fixed) == self.example.and(self.fixed)
    }

    fn is_special_case_of(&self, general: &Form) -> bool {
        let fixes_as_much = general.fixed.and(self.fixed) == general.fixed;
        fixes_as_much
            && general.covers(self.example)
            && self.words == general.words
            && self.mnemonic == general.mnemonic
            && self.operands == general.operands
            && self.modifiers == general.modifiers
    }
}

impl<'a> Base<'a> {
    /// Puts vector registers in the nine-bit sources that take them, which some sources need.
    fn settle(oracle: &'a Oracle, variant: &'a Variant, mut word: Word) -> Option<Self> {
        let mut answer = oracle.ask(word)?;
        for source in variant.full_sources() {
            let with_vector = word.with(source, FIRST_VGPR);
            if let Some(new) = oracle.ask(with_vector)
                && new.text != answer.text
                && new.diagnostics() <= answer.diagnostics()
            {
                word = with_vector;
                answer = new;
            }
        }
        if answer.diagnostics() > 0 || answer.words < variant.words {
            return None;
        }
        let line = Line::parse(&answer, variant.addresses().len());
        Some(Base { oracle, variant, word, line })
    }

    /// LLVM's text for a word, unless it comes with a diagnostic.
    pub fn probe(&self, word: Word) -> Option<Line> {
        let answer = self.oracle.ask(word).filter(|answer| answer.diagnostics() == 0)?;
        Some(Line::parse(&answer, self.variant.addresses().len()))
    }

    /// The same, if the text is that of the same instruction.
    pub fn vary(&self, word: Word) -> Option<Line> {
        self.probe(word).filter(|line| line.is_like(&self.line))
    }

    /// Adds to `others` the words that may start other forms.
    fn learn(&self, identity: Word, others: &mut VecDeque<Word>) -> Result<Option<Form>> {
        // A pinned field that still reads `null` is no special case: a later variant covers it.
        if self.line.operands.iter().any(|operand| operand.text == "null") {
            return Ok(None);
        }
        let pinned = mask(&self.variant.pins);
        let mut draft = Draft {
            slots: (0..self.line.operands.len()).map(|index| Slot::new(self, index)).collect(),
            fields: BitsByPlace::new(),
            known: identity.or(pinned),
            fixed: pinned,
            ignored: Word::default(),
        };
        let has_literal = self.line.words > self.variant.words;
        if has_literal && !self.bind_literal(&mut draft.slots) {
            return Ok(None);
        }
        self.bind_registers(&mut draft);
        self.bind_number(&mut draft);
        self.flip_other_bits(&mut draft, others);
        self.finish(draft, identity).map(Some)
    }

    fn bind_registers(&self, draft: &mut Draft) {
        for &register in &self.variant.registers {
            if let Some(range) = self.bind(register, &mut draft.slots) {
                draft.known = draft.known.with_ones(range);
            }
            // From gfx10 on, `v_cmpx` ignores its destination. LLVM decodes any, but with a warning
            // that its C interface turns into a refusal, and older compilers wrote 0 there.
            if register.range == VOP3_VDST && self.line.mnemonic.starts_with("v_cmpx") {
                draft.known = draft.known.with_ones(register.range);
                if draft.slots.iter().flatten().all(|slot| slot.code != Some(VOP3_VDST)) {
                    draft.ignored = draft.ignored.with_ones(VOP3_VDST);
                }
            }
        }
        let after_data = draft.slots.iter_mut().skip(1).flatten();
        for (slot, &address) in after_data.zip(self.variant.addresses()) {
            slot.code = Some(address);
            draft.known = draft.known.with_ones(address);
        }
    }

    /// Finds the one place that the variant's number shows in.
    fn bind_number(&self, draft: &mut Draft) {
        if let Some(range) = self.variant.number
            && let Some(line) = self.vary(self.word.flip(range.low + 1))
            && let [place] = self.changed_places(&line).as_slice()
        {
            draft.fields.insert(place.clone(), range.positions());
            draft.known = draft.known.with_ones(range);
        }
    }

    fn flip_other_bits(&self, draft: &mut Draft, others: &mut VecDeque<Word>) {
        let sizing_bits = image::learn_widths(self, &mut draft.slots).unwrap_or_default();
        let wave_bit = self.oracle.processor.has_both_wave_sizes().then_some(WAVE64);
        for bit in (0..32 * self.variant.words).chain(wave_bit) {
            if draft.known.bit(bit) {
                continue;
            }
            let flipped = self.word.flip(bit);
            let Some(line) = self.probe(flipped) else {
                draft.fixed = draft.fixed.flip(bit);
                continue;
            };
            if line == self.line && !sizing_bits.contains(&bit) && bit != WAVE64 {
                draft.ignored = draft.ignored.flip(bit);
            }
            let is_explained = line.is_like(&self.line)
                && (sizing_bits.contains(&bit) || self.explain(bit, &line, &mut draft.slots));
            if is_explained {
                for place in self.changed_places(&line) {
                    draft.fields.entry(place).or_default().push(bit);
                }
            } else {
                draft.fixed = draft.fixed.flip(bit);
                others.push_back(flipped);
            }
        }
    }

    /// Finds the operands that a register field feeds. Returns the bits that do so.
    fn bind(&self, field: RegisterField, slots: &mut [Option<Slot>]) -> Option<BitRange> {
        // A step of eight keeps any group of registers aligned.
        const STEP: u32 = 8;
        let BitRange { low, len } = field.range;
        let line = self.vary(self.word.flip(low + STEP.ilog2()))?;
        let with_top_bit = self.oracle.ask(self.word.flip(low + len - 1));
        let ignores_top_bit = with_top_bit.is_some() && with_top_bit == self.oracle.ask(self.word);
        let range = if ignores_top_bit { bits(low, len - 1) } else { field.range };

        let mut is_bound = false;
        for slot in slots.iter_mut().flatten() {
            let Some(new) = line.register(slot.index) else { continue };
            let distance = new.first.abs_diff(slot.register.first);
            if distance >= STEP {
                slot.code = Some(range);
                slot.shift = (distance / STEP).ilog2();
                slot.bank = field.bank;
                is_bound = true;
            }
        }
        is_bound.then_some(range)
    }

    /// Finds the operand that is always a literal.
    fn bind_literal(&self, slots: &mut [Option<Slot>]) -> bool {
        // With this bit the value is no inline constant of any type.
        let literal_bit = 32 * self.variant.words + 12;
        let Some(line) = self.vary(self.word.flip(literal_bit)) else { return false };
        let places = self.changed_places(&line);
        for place in &places {
            let &Place::Operand(index) = place else { return false };
            slots[index] = Some(Slot::literal(index, self.line.words - self.variant.words));
        }
        !places.is_empty()
    }

    /// Records what a bit does to the registers, if it does nothing that needs another form.
    fn explain(&self, bit: u32, line: &Line, slots: &mut Vec<Option<Slot>>) -> bool {
        // The sparse matrix products have other modifiers in wave64.
        if bit == WAVE64 && line.mnemonic.starts_with("v_swmmac") {
            return false;
        }
        let mut changed = slots.clone();
        for (index, slot) in changed.iter_mut().enumerate() {
            if line.operands[index] == self.line.operands[index] {
                continue;
            }
            let is_explained = match (slot, line.register(index)) {
                (Some(slot), Some(new)) => slot.explain(bit, new),
                (None, None) => true,
                _ => false,
            };
            if !is_explained {
                return false;
            }
        }
        *slots = changed;
        true
    }

    /// The modifiers, and the operands other than registers, that differ in `line`.
    fn changed_places(&self, line: &Line) -> Vec<Place> {
        let mut places = Vec::new();
        for (index, (old, new)) in self.line.operands.iter().zip(&line.operands).enumerate() {
            if old != new && Register::parse(&old.text).is_none() {
                places.push(Place::Operand(index));
            }
        }
        for modifier in self.line.modifiers.iter().chain(&line.modifiers) {
            let name = modifier_name(modifier);
            if self.line.modifier(name) == line.modifier(name) {
                continue;
            }
            let place = Place::modifier(name);
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }

    fn finish(&self, draft: Draft, identity: Word) -> Result<Form> {
        let Draft { slots, mut fields, fixed, ignored, .. } = draft;
        let mut operands = Vec::new();
        for (index, slot) in slots.iter().enumerate() {
            let source = match slot {
                Some(slot) if slot.is_never_used() => continue,
                Some(slot) => {
                    let previous = slots[..index].last().and_then(Option::as_ref);
                    OperandSource::Slot(slot.spell(self, previous, &fields))
                }
                None => {
                    let place = Place::Operand(index);
                    let bits = fields.remove(&place).unwrap_or_default();
                    OperandSource::Field(field::learn(self, &place, &bits)?)
                }
            };
            operands.push(FormOperand { joint: self.line.operands[index].joint, source });
        }
        Ok(Form {
            mnemonic: self.line.mnemonic.clone(),
            words: self.variant.words,
            fixed,
            identity,
            ignored,
            example: self.word,
            line: self.line.clone(),
            sizings: image::sizings(self),
            slots,
            operands,
            modifiers: field::learn_modifiers(self, fields)?,
        })
    }
}
