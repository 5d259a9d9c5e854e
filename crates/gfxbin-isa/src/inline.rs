//! The constants that a source names by its number alone.

use crate::{Constant, Number};

// The bits of 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2π in each format.
pub(crate) const F16: [u32; 9] =
    [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
pub(crate) const BF16: [u32; 9] =
    [0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22];
pub(crate) const F32: [u32; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
pub(crate) const F64: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

/// The index of 1/2π among them.
pub(crate) const INVERSE_TWO_PI: usize = 8;

pub(crate) fn inline_integer(value: i64) -> Option<Constant> {
    (-16..=64).contains(&value).then_some(Constant::Integer(value as i8))
}

/// The inline constant that has these 32 bits, if there is one.
pub(crate) fn inline32(value: u32) -> Option<Constant> {
    inline_integer((value as i32).into()).or_else(|| {
        let index = F32.iter().position(|&bits| bits == value)?;
        Some(Constant::Float(index as u8, Number::B32))
    })
}

/// The inline constant that has these 64 bits, if there is one.
pub(crate) fn inline64(value: u64) -> Option<Constant> {
    inline_integer(value as i64).or_else(|| {
        let index = F64.iter().position(|float| float.to_bits() == value)?;
        Some(Constant::Float(index as u8, Number::F64))
    })
}
