//! Where an operand is, and how its bits are read.

use super::{Bits, FIELDS, FieldSpec, Flag, Run, Text, Words, first_two};
use crate::Number;
use crate::common::{MAX_WIDTH, NO_OPERAND_ROW, SPELLINGS, Spelling};
use crate::source_code::{self, VGPR_MIN};

/// What comes before an operand in the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joint {
    Space,
    TwoSpaces,
    Comma,
    /// A comma within the brackets of an image address.
    List,
    /// The second mnemonic of a VOPD pair.
    Dual,
}

impl Joint {
    /// What the encoder tells apart: spaces and commas are all the same to it.
    #[inline]
    pub fn of_argument(self) -> Joint {
        if matches!(self, Joint::List | Joint::Dual) { self } else { Joint::Comma }
    }
}

/// How a 16-bit operand names a half of a vector register.
#[derive(Clone, Copy)]
pub(crate) enum Halves {
    Whole,
    /// By the top bit of the register's number.
    Code,
    /// By [`Slot::high`].
    Flag,
}

/// Where one operand is. All but fields are numbered as sources are: scalar registers and
/// constants below 256, and vector registers from there.
pub(crate) struct Slot {
    pub joint: Joint,
    /// An index in `FIELDS`, if the operand is a field.
    pub(super) field: Option<u16>,
    /// The operand's number is `base + (code << shift)`.
    pub code: Run,
    pub base: u16,
    pub shift: u8,
    /// The count of registers, where `widths` has none that fits.
    pub width: u8,
    /// For each value of the bits, the count of registers as a character above `0`.
    pub widths: Option<(Bits, Text)>,
    pub number: Number,
    pub half: Halves,
    /// Which two bits of `s_set_vgpr_msb` apply.
    pub bank: u8,
    pub neg: Flag,
    pub abs: Flag,
    pub sext: Flag,
    pub high: Flag,
    /// Turns a vector register into an accumulator.
    pub acc: Flag,
    /// Subtracts 256: SDWA keeps a source's ninth bit apart, and inverted.
    pub scalar: Flag,
    /// Subtracts 1: the destinations of a VOPD pair are one even and one odd.
    pub even: Flag,
    /// The row of [`SPELLINGS`] that holds while none of `flags` is set. See [`Slot::finish`].
    pub(super) row: u8,
    /// The bits of the first two words that change the operand's text.
    pub flags: u64,
    /// Whether nothing but `flags` and the count of registers stands in the way of a look-up.
    pub(super) is_plain: bool,
}

/// From the first two words of an instruction to an operand's [`Spelling`].
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    /// The index for a code of 0, counting through all rows.
    first: u16,
    code_mask: u16,
    low: u8,
}

impl Lookup {
    /// Gives an empty text.
    pub const NOTHING: Self =
        Self { first: (NO_OPERAND_ROW * source_code::COUNT) as u16, code_mask: 0, low: 0 };

    /// The bits that choose the operand.
    pub fn mask(&self) -> u64 {
        u64::from(self.code_mask) << self.low
    }

    #[inline(always)]
    pub fn get(&self, bits: u64) -> &'static Spelling {
        let code = (bits >> self.low) as usize & usize::from(self.code_mask);
        &SPELLINGS.as_flattened()[usize::from(self.first) + code]
    }
}

impl Slot {
    /// A `width` that says that there is none besides `widths`.
    pub const STRICT: u8 = u8::MAX;

    /// A `bank` past the four that there are.
    const NO_BANK: u8 = 4;

    /// What the tables write as `s(..)`: a source, numbered from 0.
    pub(super) const S: Slot = Slot {
        joint: Joint::Comma,
        field: None,
        code: Run(0, 0),
        base: 0,
        shift: 0,
        width: 1,
        widths: None,
        number: Number::B32,
        half: Halves::Whole,
        bank: Slot::NO_BANK,
        neg: Flag::CLEAR,
        abs: Flag::CLEAR,
        sext: Flag::CLEAR,
        high: Flag::CLEAR,
        acc: Flag::CLEAR,
        scalar: Flag::CLEAR,
        even: Flag::CLEAR,
        row: 0,
        flags: 0,
        is_plain: false,
    };
    /// What the tables write as `v(..)`: a vector register.
    pub(super) const V: Slot = Slot { base: VGPR_MIN, ..Slot::S };

    /// Works out whether operands in this slot can be looked up.
    pub(super) const fn finish(self) -> Slot {
        let all = [self.neg, self.abs, self.sext, self.acc, self.scalar, self.even];
        let mut is_plain = self.field.is_none() && matches!(self.half, Halves::Whole);
        let mut flags = 0;
        let mut index = 0;
        while index < all.len() {
            match all[index].0 {
                bit @ 0..64 => flags |= 1 << bit,
                // `common` tests only the first two words.
                bit => is_plain &= bit == Flag::CLEAR.0,
            }
            index += 1;
        }
        let has_row = is_plain && self.widths.is_none() && self.width as usize <= MAX_WIDTH;
        Slot { row: if has_row { self.width } else { 0 }, flags, is_plain, ..self }
    }

    /// How to find the text while none of `flags` is set, at the wave size that `words` have.
    pub fn lookup(&self, words: &Words) -> Option<Lookup> {
        let Run(low, len) = self.code;
        let row = match self.widths {
            Some((bits, _)) if !bits.is_wave_size() || self.width != Self::STRICT => return None,
            _ => usize::from(self.count(words)?),
        };
        let code_mask = u16::try_from((1_u64 << len) - 1).ok()?;
        let last_code = usize::from(self.base) + usize::from(code_mask);
        let is_in_table = row <= MAX_WIDTH && self.shift == 0 && last_code < source_code::COUNT;
        let first = (row * source_code::COUNT) as u16 + self.base;
        let is_found = self.is_plain && is_in_table && u32::from(low) < u64::BITS;
        is_found.then_some(Lookup { first, code_mask, low })
    }

    /// The operand's number, before any flag changes it.
    #[inline]
    pub fn code(&self, words: &Words) -> u32 {
        u32::from(self.base) + (self.code.get(words) << self.shift)
    }

    /// The count of registers that the modifiers ask for, or `None` if the opcode has no such size.
    #[inline(always)]
    pub fn count(&self, words: &Words) -> Option<u8> {
        match self.widths {
            Some((bits, widths)) => widths.onwards()[bits.get(words) as usize].checked_sub(b'0'),
            None => Some(self.width),
        }
    }

    /// Whether no bits choose the operand, which is then VCC or a literal.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.field.is_none() && self.code.len() == 0
    }

    /// Whether the vector ALU reads this operand, if it is a scalar or a literal. VCC is not counted
    /// where no bits name it.
    #[inline]
    pub fn is_source(&self) -> bool {
        match self.code.len() {
            0 => self.base >= source_code::LITERAL64.into(),
            // Besides those of SDWA, it is the lane mask of VOPD3's `v_dual_cndmask_b32`.
            8 => self.scalar.exists() || (self.base == 0 && self.joint == Joint::Comma),
            len => len == 9,
        }
    }

    /// The operand's text, if it is one of the commonest.
    #[inline]
    pub fn common(&self, words: &Words) -> Option<&'static Spelling> {
        let spelling =
            &SPELLINGS[usize::from(self.row)][self.code(words) as usize % source_code::COUNT];
        let flags = first_two(words) & self.flags;
        (spelling.is_common() && flags == 0).then_some(spelling)
    }

    #[inline]
    pub fn field(&self) -> Option<&'static FieldSpec> {
        self.field.map(|index| &FIELDS[usize::from(index)])
    }
}
