//! The commonest operands, spelled out at compile time.
//!
//! Most operands are a plain register or a small integer. These mean the same on every
//! processor, so one look-up both proves them valid and gives their text.

use crate::source_code::{
    self, EXEC_LO, INTEGER_0, INTEGER_64, INTEGER_MINUS_16, SGPR_MAX_GFX8, VCC_LO, VGPR_MIN,
};

/// The most registers that an operand in [`SPELLINGS`] has.
pub(crate) const MAX_WIDTH: usize = 4;

/// By count of registers and source number. Row 0 has no common operand, and is for the slots
/// that need more than a look-up.
pub(crate) static SPELLINGS: [[Spelling; source_code::COUNT]; MAX_WIDTH + 2] = {
    let mut table = [[Spelling::NONE; source_code::COUNT]; MAX_WIDTH + 2];
    let mut count = 1;
    while count <= MAX_WIDTH {
        let mut code = 0;
        while code < source_code::COUNT {
            table[count][code] = Spelling::of(code, count);
            code += 1;
        }
        count += 1;
    }
    table[NO_OPERAND_ROW][0] = Spelling::EMPTY;
    table
};

/// The row of [`SPELLINGS`] that starts with an empty text.
pub(crate) const NO_OPERAND_ROW: usize = MAX_WIDTH + 1;

/// The text of a source with `, ` before it, padded. The last byte is the length.
#[derive(Clone, Copy)]
pub(crate) struct Spelling([u8; 16]);

impl Spelling {
    const EMPTY: Self = Self([0; 16]);
    /// For an operand that is not a common one.
    pub const NONE: Self = Self([u8::MAX; 16]);
    const LENGTH: usize = 15;

    /// With the comma.
    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.0[Self::LENGTH] as usize
    }

    #[inline(always)]
    pub fn is_common(&self) -> bool {
        self.len() != Self::NONE.len()
    }

    #[inline(always)]
    pub fn padded(&self) -> &[u8; 16] {
        &self.0
    }

    const fn of(code: usize, count: usize) -> Self {
        let comma = Self::EMPTY.word(b", ");
        if code >= VGPR_MIN as usize {
            return comma.push(b'v').registers(code - VGPR_MIN as usize, count);
        }
        let is_aligned = code.is_multiple_of(count.next_power_of_two());
        let is_scalar = is_aligned && code + count - 1 <= SGPR_MAX_GFX8 as usize;
        match (code as u8, count) {
            _ if is_scalar => comma.push(b's').registers(code, count),
            (INTEGER_0..=INTEGER_64, _) => comma.decimal(code - INTEGER_0 as usize),
            (INTEGER_0..=INTEGER_MINUS_16, _) => {
                comma.push(b'-').decimal(code - INTEGER_64 as usize)
            }
            (VCC_LO, 1) => comma.word(b"vcc_lo"),
            (VCC_LO, 2) => comma.word(b"vcc"),
            (EXEC_LO, 1) => comma.word(b"exec_lo"),
            (EXEC_LO, 2) => comma.word(b"exec"),
            _ => Self::NONE,
        }
    }

    const fn word(self, text: &[u8]) -> Self {
        match text {
            [] => self,
            [first, rest @ ..] => self.push(*first).word(rest),
        }
    }

    const fn registers(self, first: usize, count: usize) -> Self {
        if count == 1 {
            return self.decimal(first);
        }
        self.push(b'[').decimal(first).push(b':').decimal(first + count - 1).push(b']')
    }

    const fn decimal(self, value: usize) -> Self {
        let higher_digits = if value < 10 { self } else { self.decimal(value / 10) };
        higher_digits.push(b'0' + (value % 10) as u8)
    }

    const fn push(mut self, byte: u8) -> Self {
        self.0[self.len()] = byte;
        self.0[Self::LENGTH] += 1;
        self
    }
}
