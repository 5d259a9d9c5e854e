//! Inline constants and literals.

use std::fmt;

use super::buffer::{self, Append};
use crate::inline::{BF16, F16, F32, INVERSE_TWO_PI, inline_integer, inline32, inline64};
use crate::{Constant, Dialect, Number};

/// The text of the inline floats.
const FLOATS: [&str; 9] =
    ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];

/// Only LLVM 23 marks a 64-bit literal that could have been inline.
fn is_marked_inline64(value: u64, dialect: Dialect) -> bool {
    dialect == Dialect::Llvm23 && inline64(value).is_some()
}

impl Constant {
    /// The text in a dialect.
    pub fn display(self, dialect: Dialect) -> impl fmt::Display {
        fmt::from_fn(move |f| buffer::display(f, |out| self.print(dialect, out)))
    }

    /// Whether the text is `lit(…)` or `lit64(…)`, without which an assembler would pick a
    /// shorter encoding.
    pub(super) fn is_spelled_out(self, dialect: Dialect) -> bool {
        let (value, number) = match self {
            Constant::Literal(value, number) => (value, number),
            Constant::Literal64(value, _) => {
                return value >> 32 == 0 || is_marked_inline64(value, dialect);
            }
            _ => return false,
        };
        let low = value & 0xffff;
        let is_integer = inline_integer((value as i32).into()).is_some();
        let is_integer16 = inline_integer((value as i16).into()).is_some();
        match number {
            Number::B32 | Number::I16 => inline32(value).is_some(),
            Number::I64 => value <= 64,
            Number::F16 => is_integer16 || F16.contains(&low),
            Number::Bf16 => is_integer16 || BF16.contains(&low),
            Number::PkF16 => is_integer || F16.contains(&value),
            Number::PkBf16 => is_integer || BF16.contains(&value),
            Number::SplatF16 => is_integer || (value >> 16 == low && F16.contains(&low)),
            Number::F64 => is_marked_inline64(u64::from(value) << 32, dialect),
            Number::Raw | Number::Imm32 | Number::K32 | Number::K16 | Number::K64 => false,
        }
    }

    pub(super) fn print(self, dialect: Dialect, out: &mut Vec<u8>) {
        match self {
            Constant::Integer(value) => _ = out.signed(value.into()),
            Constant::Float(index, number) => {
                print_float(usize::from(index).min(INVERSE_TWO_PI), number, dialect, out)
            }
            Constant::Literal(value, _) if self.is_spelled_out(dialect) => {
                out.str("lit(").hex(value.into()).str(")");
            }
            Constant::Literal64(value, _) if self.is_spelled_out(dialect) => {
                out.str("lit64(").hex(value).str(")");
            }
            Constant::Literal(value, Number::F64) => {
                print_literal(u64::from(value) << 32, Number::F64, dialect, out)
            }
            Constant::Literal(value, number) => print_literal(value.into(), number, dialect, out),
            Constant::Literal64(value, number) => print_literal(value, number, dialect, out),
        }
    }
}

fn print_float(index: usize, number: Number, dialect: Dialect, out: &mut Vec<u8>) {
    match number {
        Number::I16 if dialect == Dialect::Llvm22 => out.hex(F16[index].into()),
        Number::Raw => out.hex(F32[index].into()),
        Number::I64 | Number::F64 if index == INVERSE_TWO_PI => out.str("0.15915494309189532"),
        _ => out.str(FLOATS[index]),
    };
}

fn print_literal(value: u64, number: Number, dialect: Dialect, out: &mut Vec<u8>) {
    let word = value as u32;
    let inline = match number {
        Number::F64 | Number::I64 => inline64(value),
        Number::B32 | Number::Imm32 => inline32(word),
        Number::K16 | Number::K32 | Number::K64 => None,
        _ => inline_integer((word as i32).into()),
    };
    if let Some(constant) = inline {
        return constant.print(dialect, out);
    }
    out.hex(match number {
        // A double whose lower half is zero is written as its upper half.
        Number::F64 | Number::K64 if word == 0 => value >> 32,
        Number::F64 | Number::K64 | Number::I64 => value,
        Number::I16 | Number::F16 | Number::K16 => value & 0xffff,
        _ => word.into(),
    });
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(Dialect::Llvm22).fmt(f)
    }
}
