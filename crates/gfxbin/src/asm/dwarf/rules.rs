//! The call frame instructions of one function.
//!
//! Those for registers that are kept in lanes of other registers are DWARF expressions, with the
//! operations of LLVM's extensions for heterogeneous debugging.

use gimli::constants::*;

use super::chunk::INSTRUCTION_ALIGN;
use crate::base::leb128;

/// Offsets in a frame are counted in units of this many bytes. The stack grows upwards.
pub(super) const DATA_ALIGN: i64 = 4;

/// Three opcodes keep an operand below this in their own low bits.
const SHORT_OPERAND: u64 = 1 << 6;

const DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
/// The operation whose first operand says which of LLVM's it is.
const LLVM_USER: u8 = 0xe9;
const OFFSET_UCONST: [u8; 2] = [LLVM_USER, 0x05];
const CALL_FRAME_ENTRY_REG: [u8; 2] = [LLVM_USER, 0x07];
const SELECT_BIT_PIECE: [u8; 2] = [LLVM_USER, 0x0c];

/// A register, and how many bits of it, or of each of its lanes, are meant.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub register: u32,
    pub count: u32,
}

/// One lane of a vector register.
pub(super) struct Lane {
    pub bits: Bits,
    pub index: u32,
}

#[derive(Default)]
pub(super) struct Program {
    bytes: Vec<u8>,
    /// The offset in the function from which the next instruction holds, and that of the last.
    position: u64,
    last_position: u64,
    cfa_offset: i64,
    remembered_offsets: Vec<i64>,
}

impl Program {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes the instructions that follow hold from this offset in the function on.
    pub fn move_to(&mut self, position: u64) {
        self.position = position;
    }

    fn catch_up(&mut self) {
        let words = self.position.saturating_sub(self.last_position) / u64::from(INSTRUCTION_ALIGN);
        self.last_position = self.position;
        let (opcode, size) = match words {
            0 => return,
            1..SHORT_OPERAND => (DwCfa(DW_CFA_advance_loc.0 | words as u8), 0),
            SHORT_OPERAND..=0xff => (DW_CFA_advance_loc1, 1),
            0x100..=0xffff => (DW_CFA_advance_loc2, 2),
            _ => (DW_CFA_advance_loc4, 4),
        };
        self.bytes.push(opcode.0);
        self.bytes.extend(&words.to_le_bytes()[..size]);
    }

    /// An instruction whose operands have no sign.
    pub fn push<const N: usize>(&mut self, opcode: DwCfa, operands: [u64; N]) {
        self.catch_up();
        self.bytes.push(opcode.0);
        for operand in operands {
            leb128::push_unsigned(&mut self.bytes, operand);
        }
    }

    pub fn escape(&mut self, byte: u8) {
        self.catch_up();
        self.bytes.push(byte);
    }

    pub fn cfa_offset(&self) -> i64 {
        self.cfa_offset
    }

    pub fn define_cfa(&mut self, register: u32, offset: i64, address_space: Option<u32>) {
        self.cfa_offset = offset;
        match address_space {
            Some(space) => {
                self.push(DEF_ASPACE_CFA, [register.into(), offset as u64, space.into()])
            }
            None => self.push(DW_CFA_def_cfa, [register.into(), offset as u64]),
        }
    }

    pub fn define_cfa_offset(&mut self, offset: i64) {
        self.cfa_offset = offset;
        self.push(DW_CFA_def_cfa_offset, [offset as u64]);
    }

    pub fn remember_state(&mut self) {
        self.remembered_offsets.push(self.cfa_offset);
        self.push(DW_CFA_remember_state, []);
    }

    pub fn restore_state(&mut self) {
        self.cfa_offset = self.remembered_offsets.pop().unwrap_or(self.cfa_offset);
        self.push(DW_CFA_restore_state, []);
    }

    pub fn restore(&mut self, register: u32) {
        match register.into() {
            ..SHORT_OPERAND => self.push(DwCfa(DW_CFA_restore.0 | register as u8), []),
            register => self.push(DW_CFA_restore_extended, [register]),
        }
    }

    /// `register` is saved at `offset` from the frame's address.
    pub fn save_at(&mut self, register: u32, offset: i64) {
        match u64::try_from(offset / DATA_ALIGN) {
            Ok(units) if u64::from(register) < SHORT_OPERAND => {
                self.push(DwCfa(DW_CFA_offset.0 | register as u8), [units]);
            }
            Ok(units) => self.push(DW_CFA_offset_extended, [register.into(), units]),
            Err(_) => self.push_negative(DW_CFA_offset_extended_sf, register, offset),
        }
    }

    /// The value of `register` is the frame's address plus `offset`.
    pub fn value_at(&mut self, register: u32, offset: i64) {
        match u64::try_from(offset / DATA_ALIGN) {
            Ok(units) => self.push(DW_CFA_val_offset, [register.into(), units]),
            Err(_) => self.push_negative(DW_CFA_val_offset_sf, register, offset),
        }
    }

    fn push_negative(&mut self, opcode: DwCfa, register: u32, offset: i64) {
        self.push(opcode, [register.into()]);
        leb128::push_signed(&mut self.bytes, offset / DATA_ALIGN);
    }

    /// `register` is saved in two others.
    pub fn save_in_pair(&mut self, register: u32, halves: [Bits; 2]) {
        let mut place = Expression::default();
        for half in halves {
            place.register(half.register);
            match half.count % u8::BITS {
                0 => place.push(&[DW_OP_piece.0], [(half.count / u8::BITS).into()]),
                _ => place.push(&[DW_OP_bit_piece.0], [half.count.into(), 0]),
            }
        }
        self.save_in(register, place);
    }

    /// A scalar `register` is saved in lanes of vector registers.
    pub fn save_in_lanes(&mut self, register: u32, lanes: &[Lane]) {
        let mut place = Expression::default();
        for &Lane { bits, index } in lanes {
            let first_bit = u64::from(bits.count) * u64::from(index);
            place.register(bits.register);
            if lanes.len() == 1 && bits.count.is_multiple_of(u8::BITS) {
                place.push(&OFFSET_UCONST, [first_bit / u64::from(u8::BITS)]);
            } else {
                place.push(&[DW_OP_bit_piece.0], [bits.count.into(), first_bit]);
            }
        }
        self.save_in(register, place);
    }

    /// The lanes of a vector register that `mask` had on entry are saved at `offset` in the frame.
    pub fn save_active_lanes_at(&mut self, saved: Bits, mask: Bits, offset: i64) {
        let mut place = Expression::default();
        place.register(saved.register);
        place.push(&[DW_OP_swap.0], []);
        place.push(&OFFSET_UCONST, [offset as u64]);
        place.select_lanes(saved.count, mask);
        self.save_in(saved.register, place);
    }

    /// Those lanes of `register` are saved in another vector register.
    pub fn save_active_lanes_in(&mut self, register: u32, copy: Bits, mask: Bits) {
        let mut place = Expression::default();
        place.register(register);
        place.register(copy.register);
        place.select_lanes(copy.count, mask);
        self.save_in(register, place);
    }

    fn save_in(&mut self, register: u32, Expression(place): Expression) {
        self.push(DW_CFA_expression, [register.into(), place.len() as u64]);
        self.bytes.extend(place);
    }
}

#[derive(Default)]
struct Expression(Vec<u8>);

impl Expression {
    fn push<const N: usize>(&mut self, operation: &[u8], operands: [u64; N]) {
        self.0.extend_from_slice(operation);
        for operand in operands {
            leb128::push_unsigned(&mut self.0, operand);
        }
    }

    fn register(&mut self, number: u32) {
        if number <= (DW_OP_reg31.0 - DW_OP_reg0.0).into() {
            self.push(&[DW_OP_reg0.0 + number as u8], []);
        } else {
            self.push(&[DW_OP_regx.0], [number.into()]);
        }
    }

    /// Takes each lane from one of the two places on the stack, by its bit in `mask`.
    fn select_lanes(&mut self, lane_bits: u32, mask: Bits) {
        self.push(&CALL_FRAME_ENTRY_REG, [mask.register.into()]);
        self.push(&[DW_OP_deref_size.0, (mask.count / u8::BITS) as u8], []);
        self.push(&SELECT_BIT_PIECE, [lane_bits.into(), mask.count.into()]);
    }
}
