//! Rounding a double to a narrower float.

/// A binary floating-point format of IEEE 754.
pub(super) struct FloatFormat {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub(super) const HALF: FloatFormat = FloatFormat { exponent_bits: 5, fraction_bits: 10 };
pub(super) const BFLOAT: FloatFormat = FloatFormat { exponent_bits: 8, fraction_bits: 7 };
pub(super) const SINGLE: FloatFormat = FloatFormat { exponent_bits: 8, fraction_bits: 23 };

impl FloatFormat {
    /// The bits of the nearest value, or `None` if that overflows or is an inexact subnormal.
    pub fn round(&self, value: f64) -> Option<u32> {
        let sign = u32::from(value.is_sign_negative()) << (self.exponent_bits + self.fraction_bits);
        let infinity = ((1 << self.exponent_bits) - 1) << self.fraction_bits;
        if value.is_nan() {
            return Some(sign | infinity | 1 << (self.fraction_bits - 1));
        }
        if value.is_infinite() {
            return Some(sign | infinity);
        }

        let min_exponent = 2 - (1 << (self.exponent_bits - 1));
        let own_exponent =
            (value.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
        let exponent = own_exponent.max(min_exponent);
        // Scaling by a power of two is exact, so this is the only rounding.
        let units = value.abs() * 2_f64.powi(self.fraction_bits as i32 - exponent);
        let significand = units.round_ties_even();
        // The significand's leading bit, and any carry from rounding, add to the exponent.
        let bits = (((exponent - min_exponent) as u64) << self.fraction_bits) + significand as u64;
        let is_subnormal = bits >> self.fraction_bits == 0;
        let is_representable = bits < infinity.into() && !(is_subnormal && significand != units);
        is_representable.then_some(sign | bits as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singles_round_as_the_hardware_rounds_them() {
        let values =
            [0.0, -0.0, 1.0, -0.1, 1e-30, 3.4028235e38, 16_777_217.0, 16_777_219.0, 1.1754944e-38];
        for value in values {
            assert_eq!(SINGLE.round(value), Some((value as f32).to_bits()), "{value}");
        }
    }

    #[test]
    fn only_exact_subnormals_are_taken() {
        assert_eq!(HALF.round(2_f64.powi(-24)), Some(1));
        assert_eq!(HALF.round(1e-6), None);
        assert_eq!(HALF.round(65504.0), Some(0x7bff));
        assert_eq!(HALF.round(65520.0), None);
        assert_eq!(BFLOAT.round(-1.5), Some(0xbfc0));
    }
}
