//! Integers, real numbers, and the numbers that name labels.

use gfxbin_isa::{hexadecimal_real, hexadecimal_single};

use super::{Scanner, is_name_byte};
use crate::asm::problem::{Problem, Result};
use crate::base::number::split_llvm_radix;

/// Any number of this many decimal digits fits in 63 bits.
const SAFE_DIGITS: usize = 18;

/// A real number, rounded once to each width.
#[derive(Clone, Copy)]
pub(in crate::asm) struct Real {
    pub single: f32,
    pub double: f64,
}

impl Real {
    /// LLVM's `nan` has every bit of its payload set.
    const NAN: Self =
        Self { single: f32::from_bits(u32::MAX >> 1), double: f64::from_bits(u64::MAX >> 1) };

    fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("nan") {
            return Some(Self::NAN);
        }
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            let double = hexadecimal_real(digits).filter(|_| digits.contains(['p', 'P']))?;
            return Some(Self { single: hexadecimal_single(digits)?, double });
        }
        Some(Self { single: text.parse().ok()?, double: text.parse().ok()? })
    }
}

/// A plain decimal integer, which most numbers are.
pub(in crate::asm) struct Decimal {
    pub value: i64,
    pub length: usize,
}

impl Decimal {
    /// The one that `bytes` start with.
    #[inline]
    pub fn at(bytes: &[u8]) -> Option<Self> {
        let mut value = 0_i64;
        let mut length = 0;
        while let Some(digit @ b'0'..=b'9') = bytes.get(length) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        let is_decimal = length == 1 || ((2..=SAFE_DIGITS).contains(&length) && bytes[0] != b'0');
        let word_goes_on = bytes.get(length).copied().is_some_and(is_name_byte);
        (is_decimal && !word_goes_on).then_some(Self { value, length })
    }
}

impl<'t> Scanner<'t> {
    /// Takes a [`Decimal`].
    #[inline]
    pub fn decimal(&mut self) -> Option<i64> {
        let Decimal { value, length } = Decimal::at(self.rest_bytes())?;
        self.advance(length);
        Some(value)
    }

    /// A word, with the sign of its exponent and the digits after that.
    pub fn number_word(&mut self) -> &'t str {
        let rest = self.rest();
        let mut length = self.word_length();
        let is_hexadecimal = rest.starts_with("0x") || rest.starts_with("0X");
        let exponents = if is_hexadecimal { ['p', 'P'] } else { ['e', 'E'] };
        if rest[..length].ends_with(exponents) && rest[length..].starts_with(['+', '-']) {
            length += 1 + rest[length + 1..].bytes().take_while(u8::is_ascii_digit).count();
        }
        self.advance(length);
        &rest[..length]
    }

    /// An integer with C's prefixes and suffixes. A real number stands for the bits of a double.
    pub fn number(&mut self) -> Result<i64> {
        let start = self.position();
        let word = self.number_word();
        if let Some(value) = parse_integer(word) {
            return Ok(value);
        }
        match Real::parse(word) {
            Some(real) if word.contains(['.', 'e', 'E', 'p', 'P']) => {
                Ok(real.double.to_bits() as i64)
            }
            _ => {
                let message = format_args!("`{word}` is not an integer of 64 bits");
                Err(Problem::new(self.since(start), message))
            }
        }
    }

    pub fn wide_integer(&mut self) -> Result<u128> {
        let start = self.position();
        let (digits, radix) = split_llvm_radix(self.word());
        u128::from_str_radix(digits, radix)
            .map_err(|_| Problem::new(self.since(start), "expected an integer of 128 bits"))
    }

    /// A real number with its sign, `inf` or `nan`.
    pub fn real(&mut self) -> Result<Real> {
        let is_negative = !self.eat("+") && self.eat("-");
        let mut after = self.clone();
        let Some(real) = Real::parse(after.number_word()) else {
            return Err(self.expected("a real number"));
        };
        *self = after;
        Ok(if is_negative { Real { single: -real.single, double: -real.double } } else { real })
    }
}

pub(in crate::asm) fn parse_integer(word: &str) -> Option<i64> {
    // LLVM knows this prefix in YAML and in options, but not in assembler source.
    if word.starts_with("0o") {
        return None;
    }
    let (digits, radix) = split_llvm_radix(word.trim_end_matches(['u', 'U', 'l', 'L']));
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}
