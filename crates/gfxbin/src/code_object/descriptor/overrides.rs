//! The bits of a descriptor that its directives do not give.

use super::fields::BitField;
use super::{Descriptor, Field};

const WORD_BITS: u32 = u32::BITS;

/// A value for some bits of one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BitOverride {
    /// Counted from the start of the descriptor.
    pub first: u32,
    pub count: u32,
    pub value: u32,
    /// The field that has just these bits, if it is known.
    pub field: Option<Field>,
}

impl BitOverride {
    /// `None` unless the bits are in one word of a descriptor, and can hold the value.
    pub fn new(first: u32, count: u32, value: u32) -> Option<Self> {
        let is_inside = first < Descriptor::SIZE as u32 * u8::BITS
            && (1..=WORD_BITS - first % WORD_BITS).contains(&count);
        let bits = Self { first, count, value, field: None };
        (is_inside && value <= bits.max()).then_some(bits)
    }

    fn max(&self) -> u32 {
        u32::MAX >> (WORD_BITS - self.count)
    }
}

impl Descriptor {
    pub(crate) fn apply(&mut self, bits: &BitOverride) {
        let word = &mut self.words[(bits.first / WORD_BITS) as usize];
        let shift = bits.first % WORD_BITS;
        *word = *word & !(bits.max() << shift) | bits.value << shift;
    }

    /// What makes `encoded` into this descriptor, the entry offset aside.
    pub(crate) fn overrides_of(&self, encoded: &Self) -> Vec<BitOverride> {
        if *encoded == self.without_entry_offset() {
            return Vec::new();
        }
        let differing = Field::of(self.gpu).filter(|&field| self.get(field) != encoded.get(field));
        let fields = differing.map(|field| {
            let BitField { word, shift, max } = field.bits(self.gpu);
            let first = word as u32 * WORD_BITS + shift;
            BitOverride {
                first,
                count: max.count_ones(),
                value: self.get(field),
                field: Some(field),
            }
        });
        let strays = self.stray_bits().filter_map(|bit| BitOverride::new(bit as u32, 1, 1));
        fields.chain(strays).collect()
    }
}
