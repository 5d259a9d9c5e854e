//! Operands, as values.

use crate::Field;

/// An operand with its input modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// What is read or written.
    pub value: Value,
    /// The value is negated.
    pub neg: bool,
    /// The absolute value is taken.
    pub abs: bool,
    /// The value is sign-extended.
    pub sext: bool,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Numbered registers.
    Register(Register),
    /// A register with a name, such as `vcc`, `exec_lo` or `null`.
    Special(&'static str),
    /// A constant in the place of a register.
    Constant(Constant),
    /// An immediate or a keyword.
    Field(Field),
}

/// Consecutive registers, such as `v[4:7]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// The kind of register.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u8,
    /// How many there are.
    pub count: u8,
    /// The half that a 16-bit operand uses.
    pub half: Option<Half>,
}

impl Register {
    /// `count` registers from `v{first}` on.
    pub fn vector(first: u8, count: u8) -> Self {
        Self { file: RegisterFile::Vector, first, count, half: None }
    }

    /// `count` registers from `a{first}` on.
    pub fn accumulator(first: u8, count: u8) -> Self {
        Self { file: RegisterFile::Accumulator, first, count, half: None }
    }

    /// `count` registers from `s{first}` on.
    pub fn scalar(first: u8, count: u8) -> Self {
        Self { file: RegisterFile::Scalar, first, count, half: None }
    }
}

/// A kind of numbered register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterFile {
    /// `v0`
    Vector,
    /// `a0`
    Accumulator,
    /// `s0`
    Scalar,
    /// `ttmp0`
    Trap,
}

/// Sixteen bits of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// `v0.l`
    Low,
    /// `v0.h`
    High,
}

/// A constant source. It displays as LLVM 22 writes it in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// An inline integer, from -16 to 64.
    Integer(i8),
    /// An inline float, by its index in 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2π.
    Float(u8, Number),
    /// The word that follows the instruction.
    Literal(u32, Number),
    /// The two words that follow the instruction, from gfx125 on.
    Literal64(u64, Number),
}

impl Constant {
    /// The words that it adds to an instruction.
    pub(crate) fn words(self) -> u8 {
        match self {
            Constant::Integer(_) | Constant::Float(..) => 0,
            Constant::Literal(..) => 1,
            Constant::Literal64(..) => 2,
        }
    }
}

/// The type as which an operand reads a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// A 32-bit integer or float, or two 16-bit integers.
    B32,
    /// A 64-bit integer.
    I64,
    /// A double; a 32-bit literal is its upper half.
    F64,
    /// A 16-bit integer.
    I16,
    /// A half-precision float.
    F16,
    /// A bfloat16.
    Bf16,
    /// Two half-precision floats.
    PkF16,
    /// Two bfloat16s.
    PkBf16,
    /// Two half-precision floats, where an inline constant fills both.
    SplatF16,
    /// 32 bits to which inline floats mean nothing.
    Raw,
    /// The value that `s_setreg_imm32_b32` writes.
    Imm32,
    /// The 32-bit constant of a multiply-add.
    K32,
    /// The 16-bit constant of a multiply-add.
    K16,
    /// The 64-bit constant of a multiply-add.
    K64,
}
