//! Learning the widths of an image instruction's data and addresses.
//!
//! `dmask`, `d16` and `tfe` size the data, and `dim` and `a16` the addresses. If either asks for a
//! size that the opcode lacks, LLVM leaves every operand at its usual width.

use super::encoding::ImageFields;
use super::learn::Base;
use super::slot::{Slot, Widths};
use super::syntax::Line;
use super::word::Word;

const ALL_CHANNELS: u32 = 0b1111;

/// Fills in the widths and returns the bits that decide them, if this is such an instruction.
pub fn learn_widths(base: &Base, slots: &mut [Option<Slot>]) -> Option<Vec<u32>> {
    let image = base.variant.image.as_ref()?;
    let probe = ImageProbe::new(base, image)?;
    let addressings = probe.addressings();

    let data_counts = probe.data_counts(&addressings);
    slots[0].as_mut()?.image_widths = probe.widths(0, &probe.data_bits, data_counts);
    for (operand, slot) in slots[..=image.addresses.len()].iter_mut().enumerate().skip(1) {
        let counts = addressings.iter().map(|widths| Some(widths.as_ref()?[operand])).collect();
        slot.as_mut()?.image_widths = probe.widths(operand, &image.address_bits, counts);
    }
    Some([probe.data_bits, image.address_bits.clone()].concat())
}

/// The text with each kind of address, for one and two channels. The assembler, unlike the
/// disassembler, takes only operands of the widths that the modifiers ask for.
pub fn sizings(base: &Base) -> Vec<Line> {
    let Some(image) = &base.variant.image else { return Vec::new() };
    let mut lines = Vec::new();
    for addressing in 0..1 << image.address_bits.len() {
        let word = base.word.scatter(image.address_bits.iter().copied(), addressing);
        for dmask in [0b1, 0b11] {
            lines.extend(base.vary(word.with(image.dmask, dmask)));
        }
    }
    lines
}

/// The number of registers in the data, and then in each address.
type OperandWidths = Vec<u32>;

struct ImageProbe<'a> {
    base: &'a Base<'a>,
    image: &'a ImageFields,
    /// `dmask`, and those of `tfe` and `d16` that the opcode has, ascending.
    data_bits: Vec<u32>,
    usual: OperandWidths,
}

impl<'a> ImageProbe<'a> {
    fn new(base: &'a Base<'a>, image: &'a ImageFields) -> Option<Self> {
        // Ray tracing instructions have a fixed `dmask`.
        operand_widths(base, base.word.flip(image.dmask.low + 1))?;

        let mut data_bits = image.dmask.positions();
        if toggles_modifier(base, image.tfe, "tfe") {
            data_bits.push(image.tfe);
        }
        if toggles_modifier(base, image.d16, "d16") {
            data_bits.push(image.d16);
        }
        data_bits.sort_unstable();
        let mut probe = Self { base, image, data_bits, usual: Vec::new() };

        // Data that would run past the last register brings out the usual widths.
        let widest = probe.with_tfe(base.word.with(image.dmask, ALL_CHANNELS));
        let mut last_registers = (252..256).rev();
        probe.usual = last_registers
            .find_map(|first| operand_widths(base, widest.with(image.data, first)))?;
        Some(probe)
    }

    fn with_tfe(&self, word: Word) -> Word {
        if self.data_bits.contains(&self.image.tfe) { word.flip(self.image.tfe) } else { word }
    }

    fn with_addressing(&self, word: Word, addressing: u32) -> Word {
        word.scatter(self.image.address_bits.iter().copied(), addressing)
    }

    fn unusual_widths(&self, word: Word) -> Option<OperandWidths> {
        operand_widths(self.base, word).filter(|widths| *widths != self.usual)
    }

    /// For each value of the address bits, the widths with some size of data that the opcode has.
    fn addressings(&self) -> Vec<Option<OperandWidths>> {
        let dmasks =
            [0b1, 0b11, ALL_CHANNELS].map(|dmask| self.base.word.with(self.image.dmask, dmask));
        let data_sizes = [dmasks, dmasks.map(|word| self.with_tfe(word))].concat();
        let mut addressings = Vec::new();
        for addressing in 0..1 << self.image.address_bits.len() {
            let mut words = data_sizes.iter().map(|&word| self.with_addressing(word, addressing));
            addressings.push(words.find_map(|word| self.unusual_widths(word)));
        }
        addressings
    }

    /// The width of the data for each value of the data bits.
    fn data_counts(&self, addressings: &[Option<OperandWidths>]) -> Vec<Option<u32>> {
        // With addresses of an unusual width, data of the usual width is told from a refused size.
        let telling = addressings.iter().position(|widths| {
            widths.as_ref().is_some_and(|widths| widths[1..] != self.usual[1..])
        });
        let first_valid = addressings.iter().position(Option::is_some);
        let addressing = telling.or(first_valid).unwrap_or(0);
        let word = self.with_addressing(self.base.word, addressing as u32);

        let mut counts = Vec::new();
        for value in 0..1 << self.data_bits.len() {
            let sized = word.scatter(self.data_bits.iter().copied(), value);
            counts.push(match self.unusual_widths(sized) {
                Some(widths) => Some(widths[0]),
                None if telling.is_some() => None,
                None => Some(self.usual[0]),
            });
        }
        counts
    }

    /// `None` if no bits decide the operand's width.
    fn widths(&self, operand: usize, bits: &[u32], counts: Vec<Option<u32>>) -> Option<Widths> {
        let usual = Some(self.usual[operand]);
        (!bits.is_empty()).then(|| Widths { bits: bits.to_vec(), counts, usual })
    }
}

fn operand_widths(base: &Base, word: Word) -> Option<OperandWidths> {
    let count = 1 + base.variant.addresses().len();
    let line = base.vary(word).filter(|line| line.operands.len() >= count)?;
    (0..count).map(|operand| Some(line.register(operand)?.count)).collect()
}

fn toggles_modifier(base: &Base, bit: u32, name: &str) -> bool {
    let flipped = base.vary(base.word.flip(bit));
    flipped.is_some_and(|line| line.modifier(name) != base.line.modifier(name))
}
