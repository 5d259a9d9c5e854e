//! The operands of `s_waitcnt`, `s_waitcnt_depctr` and `s_delay_alu`.

use super::scanner::END;
use super::{Parser, Result};
use crate::counters::{self, DELAY_FIELDS, WaitField};

/// After a counter's name, this turns too large a value into the largest.
const SATURATING: &[u8] = b"_sat";

impl Parser<'_> {
    /// `vmcnt(0) & lgkmcnt(1)`. Of two values for one counter, the later holds.
    pub(super) fn wait_counts(&mut self) -> Result<u32> {
        let fields = counters::wait_counts(self.encoder.family());
        let mut bits = counters::without_waiting(&fields);
        loop {
            let word = self.peek_word();
            let name = word.strip_suffix(SATURATING).unwrap_or(word);
            let Some(&field) = fields.iter().find(|field| field.name.as_bytes() == name) else {
                return Err(self.unknown_name("a counter", fields.iter().map(|field| field.name)));
            };
            self.take(word);
            self.expect(b'(')?;
            let value = if name.len() < word.len() {
                u32::try_from(self.integer()?).unwrap_or(u32::MAX).min(field.max())
            } else {
                self.integer_in(0..=field.max())?
            };
            bits = replace(bits, field, value);
            if !self.has_another_counter()? {
                return Ok(bits);
            }
        }
    }

    /// `depctr_va_vdst(0) depctr_sa_sdst(0)`
    pub(super) fn dependencies(&mut self) -> Result<u32> {
        let fields = counters::dependencies(self.encoder.family());
        let mut bits = counters::without_waiting(fields);
        let mut seen = 0;
        loop {
            let start = self.position;
            let index = self.one_of("a counter", fields.iter().map(|field| field.name))?;
            if seen >> index & 1 != 0 {
                return Err(self.breaks(start, "this counter is there already"));
            }
            seen |= 1 << index;
            self.expect(b'(')?;
            bits = replace(bits, fields[index], self.integer_in(0..=fields[index].max())?);
            if !self.has_another_counter()? {
                return Ok(bits);
            }
        }
    }

    /// Moves past the `)` of a counter, and past any `&` or `,`.
    #[inline]
    fn has_another_counter(&mut self) -> Result<bool> {
        self.expect(b')')?;
        Ok(self.eat(b'&') || self.eat(b',') || self.peek() != END)
    }

    /// `instid0(VALU_DEP_1) | instskip(NEXT)`
    pub(super) fn delay(&mut self) -> Result<u32> {
        let mut bits = 0;
        loop {
            let index = self.one_of("a field", DELAY_FIELDS.iter().map(|field| field.name))?;
            let field = &DELAY_FIELDS[index];
            self.expect(b'(')?;
            let value = self.one_of("a value of this field", field.value_names.iter().copied())?;
            self.expect(b')')?;
            bits |= (value as u32) << field.low;
            if !self.eat(b'|') {
                return Ok(bits);
            }
        }
    }
}

fn replace(bits: u32, field: WaitField, value: u32) -> u32 {
    bits & !field.bits(field.max()) | field.bits(value)
}
