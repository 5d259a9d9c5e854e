//! Numbers, and the expressions that stand for them.

use std::ops::RangeInclusive;

use super::scanner::{END, is_in_word};
use super::{Parser, Result, error};
use crate::encode::statement::Term;
use crate::encode::{ExpressionValue, Extent, Problem, SyntaxError};

/// More digits than this might not fit in 64 bits.
const MAX_DECIMAL_DIGITS: usize = 18;
const MAX_HEX_DIGITS: usize = 16;

/// A number in the text.
pub(super) struct Scanned<T> {
    pub value: T,
    pub end: usize,
}

impl Parser<'_> {
    /// An integer, a float or a symbol.
    #[inline]
    pub(super) fn constant(&mut self, extent: Extent) -> Result<Term> {
        if let Some(value) = self.plain_integer(extent) {
            return Ok(Term::Integer(value));
        }
        if let Some(value) = self.float() {
            return Ok(Term::Float(value));
        }
        Ok(match self.expression(extent)? {
            ExpressionValue::Known(value) => Term::Integer(value),
            ExpressionValue::Unknown(handle) => Term::Symbol(handle),
        })
    }

    /// An expression whose value is known.
    #[inline(always)]
    pub(super) fn integer(&mut self) -> Result<i64> {
        match self.plain_integer(Extent::Whole) {
            Some(value) => Ok(value),
            None => self.known_expression(),
        }
    }

    #[inline]
    pub(super) fn integer_in(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let start = self.position;
        let value = self.integer()?;
        u32::try_from(value).ok().filter(|value| range.contains(value)).ok_or_else(|| {
            let problem =
                Problem::OutOfRange { min: (*range.start()).into(), max: (*range.end()).into() };
            error(self.since(start), problem)
        })
    }

    /// In the place of a name that there is not, a source may have set a symbol that looks like one.
    #[cold]
    pub(super) fn symbol_instead(
        &mut self,
        unknown_name: Box<SyntaxError>,
        range: RangeInclusive<u32>,
    ) -> Result<u32> {
        self.integer_in(range).or(Err(unknown_name))
    }

    fn known_expression(&mut self) -> Result<i64> {
        let start = self.position;
        match self.expression(Extent::Whole)? {
            ExpressionValue::Known(value) => Ok(value),
            ExpressionValue::Unknown(_) => {
                Err(self.breaks(start, "this must be a number, or a symbol that is set before it"))
            }
        }
    }

    fn expression(&mut self, extent: Extent) -> Result<ExpressionValue> {
        if matches!(self.peek(), END | b',' | b']' | b')' | b':') {
            return Err(self.expected("a value"));
        }
        let start = self.position;
        let expression = self.expressions.parse(self.text, start, extent);
        // One that took nothing would be asked for again and again.
        let Some(expression) = expression.filter(|expression| expression.end > start) else {
            return Err(error(self.next_span(), Problem::Expression));
        };
        self.advance_to(expression.end.min(self.text.len()));
        Ok(expression.value)
    }

    /// A decimal or hexadecimal integer, perhaps negative, that is a whole expression.
    #[inline(always)]
    fn plain_integer(&mut self, extent: Extent) -> Option<i64> {
        let is_negative = self.byte_at(self.position) == b'-';
        let Scanned { value, end } = self.digits(self.position + usize::from(is_negative))?;
        let next = self.after_spaces(end);
        let goes_on = match self.byte_at(next) {
            b',' | b']' | b':' | b')' | b'\n' => false,
            byte if is_in_word(byte) => next == end,
            _ if extent == Extent::Primary => false,
            b'/' => self.byte_at(next + 1) != b'/',
            byte => b"+-*%&|^<>=!@".contains(&byte),
        };
        if goes_on {
            return None;
        }
        self.end = end;
        self.position = next;
        Some(if is_negative { value.wrapping_neg() } else { value })
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Option<Scanned<i64>> {
        let Scanned { value, end } = self.decimal(start)?;
        if self.byte_at(start) != b'0' {
            return Some(Scanned { value: value as i64, end });
        }
        // A zero before other digits makes them octal.
        match self.byte_at(start + 1) {
            b'x' | b'X' => self.hexadecimal(start + 2),
            _ => (end == start + 1).then_some(Scanned { value: 0, end }),
        }
    }

    #[inline(always)]
    pub(super) fn decimal(&self, start: usize) -> Option<Scanned<u64>> {
        let mut scanned = Scanned { value: 0_u64, end: start };
        while let digit @ 0..10 = self.byte_at(scanned.end).wrapping_sub(b'0') {
            scanned.value = scanned.value.wrapping_mul(10).wrapping_add(digit.into());
            scanned.end += 1;
        }
        (1..=MAX_DECIMAL_DIGITS).contains(&(scanned.end - start)).then_some(scanned)
    }

    #[inline]
    fn hexadecimal(&self, start: usize) -> Option<Scanned<i64>> {
        let mut scanned = Scanned { value: 0_i64, end: start };
        while let Some(digit) = char::from(self.byte_at(scanned.end)).to_digit(16) {
            scanned.value = scanned.value << 4 | i64::from(digit);
            scanned.end += 1;
        }
        (1..=MAX_HEX_DIGITS).contains(&(scanned.end - start)).then_some(scanned)
    }

    /// A float with any sign. It is never part of a longer expression.
    fn float(&mut self) -> Option<f64> {
        let is_negative = self.peek() == b'-';
        let start = self.after_spaces(self.position + usize::from(is_negative));
        let Scanned { value, end } = match self.text.get(start..)? {
            [b'0', b'x' | b'X', ..] => self.hex_float(start + 2)?,
            [b'0', b'.', ..] | [b'1'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                self.decimal_float(start)?
            }
            _ => return None,
        };
        self.advance_to(end);
        Some(if is_negative { -value } else { value })
    }

    fn after_digits(&self, start: usize, radix: u32) -> usize {
        let is_digit = |index: &usize| char::from(self.byte_at(*index)).is_digit(radix);
        start + (start..).take_while(is_digit).count()
    }

    /// The end of an exponent whose letter is at `start`.
    fn after_exponent(&self, start: usize) -> usize {
        let has_sign = matches!(self.byte_at(start + 1), b'+' | b'-');
        self.after_digits(start + 1 + usize::from(has_sign), 10)
    }

    fn decimal_float(&self, start: usize) -> Option<Scanned<f64>> {
        let integer_end = self.after_digits(start, 10);
        let mut end = integer_end;
        if self.byte_at(end) == b'.' {
            end = self.after_digits(end + 1, 10);
        }
        if matches!(self.byte_at(end), b'e' | b'E') {
            end = self.after_exponent(end);
        }
        // `.5x` is a name.
        if end == integer_end || (integer_end == start && is_in_word(self.byte_at(end))) {
            return None;
        }
        let value = str::from_utf8(&self.text[start..end]).ok()?.parse().ok()?;
        Some(Scanned { value, end })
    }

    /// What follows the `0x` of `0x1.8p3`.
    fn hex_float(&self, start: usize) -> Option<Scanned<f64>> {
        let point = self.after_digits(start, 16);
        let has_point = self.byte_at(point) == b'.';
        let letter = if has_point { self.after_digits(point + 1, 16) } else { point };
        if !matches!(self.byte_at(letter), b'p' | b'P') {
            return None;
        }
        let end = self.after_exponent(letter);
        let value = crate::hexadecimal_real(str::from_utf8(&self.text[start..end]).ok()?)?;
        Some(Scanned { value, end })
    }
}
