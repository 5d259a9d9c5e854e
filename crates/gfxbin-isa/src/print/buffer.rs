//! Appending to a byte buffer quickly.
//!
//! Short texts are copied at a fixed size and the excess is cut off: that is a few instructions,
//! where a copy of a variable size is a call.

use std::fmt;

use crate::common::Spelling;
use crate::table::Text;

/// The digits of each number below 1,000, then their count.
static DECIMALS: [[u8; 4]; 1000] = {
    let mut table = [[0; 4]; 1000];
    let mut n = 0;
    while n < table.len() {
        let hundreds = b'0' + (n / 100) as u8;
        let tens = b'0' + (n / 10 % 10) as u8;
        let ones = b'0' + (n % 10) as u8;
        table[n] = match n {
            0..10 => [ones, 0, 0, 1],
            10..100 => [tens, ones, 0, 2],
            _ => [hundreds, tens, ones, 3],
        };
        n += 1;
    }
    table
};

/// Appending the parts of an instruction's text, in chains.
pub(super) trait Append {
    fn str(&mut self, text: &str) -> &mut Self;
    fn text(&mut self, text: Text) -> &mut Self;
    /// After a space, with or without the comma before that.
    fn spelling(&mut self, spelling: &Spelling, has_comma: bool);
    fn decimal(&mut self, value: u32) -> &mut Self;
    /// In lower case, after `0x`.
    fn hex(&mut self, value: u64) -> &mut Self;

    /// A minus sign if `value` is negative. Returns the magnitude.
    fn sign(&mut self, value: i64) -> u32 {
        if value < 0 {
            self.str("-");
        }
        value.unsigned_abs() as u32
    }

    fn signed(&mut self, value: i64) -> &mut Self {
        let magnitude = self.sign(value);
        self.decimal(magnitude)
    }

    fn list(&mut self, values: impl IntoIterator<Item = u32>, separator: &str) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.str(if index > 0 { separator } else { "" }).decimal(value);
        }
        self
    }
}

#[inline(always)]
fn append_prefix<'a, const N: usize>(
    out: &'a mut Vec<u8>,
    bytes: &[u8; N],
    len: usize,
) -> &'a mut Vec<u8> {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
    out
}

impl Append for Vec<u8> {
    #[inline(always)]
    fn str(&mut self, text: &str) -> &mut Self {
        self.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    fn text(&mut self, text: Text) -> &mut Self {
        match text.len() {
            len @ ..=Text::PADDED => append_prefix(self, text.padded(), len),
            _ => self.str(text.as_str()),
        }
    }

    #[inline(always)]
    fn spelling(&mut self, spelling: &Spelling, has_comma: bool) {
        let skipped = usize::from(!has_comma);
        let bytes = (u128::from_le_bytes(*spelling.padded()) >> (8 * skipped)).to_le_bytes();
        append_prefix(self, &bytes, spelling.len() - skipped);
    }

    #[inline(always)]
    fn decimal(&mut self, value: u32) -> &mut Self {
        match DECIMALS.get(value as usize) {
            Some(digits) => append_prefix(self, digits, digits[3].into()),
            None => long_decimal(self, value),
        }
    }

    fn hex(&mut self, value: u64) -> &mut Self {
        self.str("0x");
        for digit in (0..=(value | 1).ilog2() / 4).rev() {
            self.push(b"0123456789abcdef"[(value >> (4 * digit) & 15) as usize]);
        }
        self
    }
}

fn long_decimal(out: &mut Vec<u8>, value: u32) -> &mut Vec<u8> {
    let digits = [100, 10, 1].map(|unit| b'0' + (value / unit % 10) as u8);
    append_prefix(out.decimal(value / 1000), &digits, digits.len())
}

/// Writes to `f` what `print` appends to a buffer.
pub(super) fn display(f: &mut fmt::Formatter<'_>, print: impl FnOnce(&mut Vec<u8>)) -> fmt::Result {
    let mut text = Vec::new();
    print(&mut text);
    f.pad(&String::from_utf8_lossy(&text))
}
