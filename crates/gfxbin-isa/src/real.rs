//! Real numbers in C's hexadecimal notation, which the standard library does not read.

const BITS_PER_DIGIT: i64 = 4;

/// Digits are taken while the significand is below this, so that it has more bits than a double.
const ROOM: u64 = 1 << 60;

/// Beyond this power of two, every significand gives zero or infinity.
const MAX_POWER: i64 = 2000;

/// The value of what follows the `0x` of `0x1.8p3`. The exponent may be left out.
pub fn hexadecimal_real(text: &str) -> Option<f64> {
    Some(read(text)?.to_double())
}

/// The same as a single, which is rounded only once.
pub fn hexadecimal_single(text: &str) -> Option<f32> {
    let Scaled { significand, power } = read(text)?;
    // What a double has no room for is kept as its lowest bit, which breaks a tie.
    let excess = (u64::BITS - significand.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let is_inexact = significand.trailing_zeros() < excess;
    let significand = significand >> excess | u64::from(is_inexact);
    Some(Scaled { significand, power: power + i64::from(excess) }.to_double() as f32)
}

/// An integer times a power of two.
struct Scaled {
    significand: u64,
    power: i64,
}

impl Scaled {
    fn to_double(&self) -> f64 {
        // In two steps, since the whole power of two may be out of range where the result is not.
        let power = self.power.clamp(-MAX_POWER, MAX_POWER) as i32;
        self.significand as f64 * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2)
    }
}

fn read(text: &str) -> Option<Scaled> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut power = i64::from(exponent.parse::<i32>().ok()?);
    power -= BITS_PER_DIGIT * fraction.len() as i64;
    let mut significand = 0_u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand < ROOM {
            significand = significand << BITS_PER_DIGIT | digit;
        } else {
            // All that further digits can do is to break a tie in rounding.
            significand |= u64::from(digit != 0);
            power += BITS_PER_DIGIT;
        }
    }
    Some(Scaled { significand, power })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_digits_is_rounded_to_the_nearest() {
        let zeros = "0".repeat(40);
        for (text, value) in [
            ("1.8p3", Some(12.0)),
            (".8", Some(0.5)),
            ("1P-1074", Some(f64::from_bits(1))),
            ("0p99999", Some(0.0)),
            ("1p99999", Some(f64::INFINITY)),
            (&format!("1.00000000000008{zeros}p0"), Some(1.0)),
            (&format!("1.00000000000008{zeros}1p0"), Some(1.0 + f64::EPSILON)),
            (".p0", None),
            ("+1p0", None),
            ("1p", None),
        ] {
            assert_eq!(hexadecimal_real(text), value, "{text}");
        }
    }

    #[test]
    fn a_single_is_not_rounded_to_a_double_first() {
        assert_eq!(hexadecimal_single("1.000001p0"), Some(1.0));
        assert_eq!(hexadecimal_single("1.000001000000001p0"), Some(1.0 + f32::EPSILON));
        assert_eq!(hexadecimal_single("1.000000000000001p-150"), Some(f32::from_bits(1)));
        assert_eq!(hexadecimal_single("0p0"), Some(0.0));
    }
}
