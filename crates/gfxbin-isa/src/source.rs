//! Reading a register or a constant from an instruction's bits.

use crate::source_code::*;
use crate::table::{Halves, Names, Slot};
use crate::{Constant, Dialect, Family, Half, Instruction, Number, Register, RegisterFile, Value};

/// Where a 16-bit operand has no flag for the half, the top bit of the register's number is that.
pub(crate) const HIGH_HALF: u8 = 0x80;

impl Instruction {
    /// The register or constant in a slot, or `None` if its bits name neither.
    #[inline(always)]
    pub(crate) fn source(&self, slot: &Slot) -> Option<Value> {
        let words = &self.words;
        let code = slot.code(words)
            - u32::from(VGPR_MIN) * u32::from(slot.scalar.get(words))
            - u32::from(slot.even.get(words));
        let count = match slot.widths {
            Some(_) if self.is_sized => slot.count(words)?,
            Some(_) if slot.width == Slot::STRICT => return None,
            _ => slot.width,
        };
        if code < VGPR_MIN.into() {
            self.scalar_source(code as u8, count, slot.number)
        } else {
            self.vector_register(code as u8, count, slot).map(Value::Register)
        }
    }

    #[inline(always)]
    fn vector_register(&self, number: u8, count: u8, slot: &Slot) -> Option<Register> {
        let is_accumulator = slot.acc.get(&self.words);
        let file = if is_accumulator { RegisterFile::Accumulator } else { RegisterFile::Vector };
        let mut register = Register { file, first: number, count, half: None };
        match slot.half {
            Halves::Whole => {}
            Halves::Code => {
                register.first = number & !HIGH_HALF;
                register.half = Some(half(number & HIGH_HALF != 0));
            }
            Halves::Flag => register.half = Some(half(slot.high.get(&self.words))),
        }

        // Vector registers go on past 255 on gfx125, and LLVM reads them so everywhere. But it does
        // not resize an image operand to run past 255, or to an odd start where pairs are aligned.
        let is_resized = count != slot.width && slot.width != Slot::STRICT;
        let is_within = u32::from(register.first) + u32::from(count) <= VGPR_COUNT;
        let fits = if is_resized {
            is_within && self.is_aligned(register)
        } else {
            is_within || !is_accumulator
        };
        fits.then_some(register)
    }

    #[inline(always)]
    fn is_aligned(&self, vector: Register) -> bool {
        let needs_even_start = (Family::Cdna2..=Family::Cdna4).contains(&self.decoder.family);
        vector.count < 2 || vector.first.is_multiple_of(2) || !needs_even_start
    }

    #[inline(always)]
    fn scalar_source(&self, code: u8, count: u8, number: Number) -> Option<Value> {
        use RegisterFile::{Scalar, Trap};

        let family = self.decoder.family;
        let may_end_in_vcc = count > 2 && self.decoder.dialect == Dialect::Llvm23;
        let constant = match code {
            0..=SGPR_MAX_GFX10 if may_end_in_vcc => {
                return scalars(Scalar, code, count, VCC_HI + 1);
            }
            0..=SGPR_MAX_GFX8 => return scalars(Scalar, code, count, VCC_LO),
            0..=SGPR_MAX_GFX10 if family >= Family::Rdna1 => {
                return scalars(Scalar, code, count, VCC_LO);
            }
            TTMP_MIN_GFX9..=TTMP_MAX if family > Family::Gfx8 => {
                return scalars(Trap, code - TTMP_MIN_GFX9, count, TTMP_COUNT);
            }
            TTMP_MIN_GFX8..=TTMP_MAX => {
                return scalars(Trap, code - TTMP_MIN_GFX8, count, TTMP_COUNT);
            }
            INTEGER_0..=INTEGER_64 => Constant::Integer((code - INTEGER_0) as i8),
            INTEGER_MINUS_1..=INTEGER_MINUS_16 => {
                Constant::Integer(-1 - (code - INTEGER_MINUS_1) as i8)
            }
            FLOAT_MIN..=FLOAT_MAX => Constant::Float(code - FLOAT_MIN, number),
            LITERAL64 if family >= Family::Gfx125 => {
                let value = u64::from(self.literal_word(1)) << 32 | u64::from(self.literal_word(0));
                Constant::Literal64(value, number)
            }
            LITERAL => Constant::Literal(self.literal_word(0), number),
            // Only `null` stands for more than a pair.
            ..=TTMP_MAX | EXEC_LO.. if count > 2 => return None,
            _ => {
                let table = if count == 1 { Names::Register } else { Names::RegisterPair };
                return Some(Value::Special(self.decoder.isa.name(table, code.into())?.as_str()));
            }
        };
        Some(Value::Constant(constant))
    }

    #[inline(always)]
    fn literal_word(&self, index: u8) -> u32 {
        // The remainder only spares a bounds check.
        self.words[usize::from(self.opcode.form().words + index) % self.words.len()]
    }
}

#[inline(always)]
fn half(is_high: bool) -> Half {
    if is_high { Half::High } else { Half::Low }
}

/// A group of scalar or trap registers, if it ends by `limit`.
#[inline(always)]
fn scalars(file: RegisterFile, number: u8, count: u8, limit: u8) -> Option<Value> {
    // The hardware ignores the bits that would misalign the group.
    let alignment = count.min(4).next_power_of_two();
    let first = number & !(alignment - 1);
    (first + count <= limit).then_some(Value::Register(Register { file, first, count, half: None }))
}
