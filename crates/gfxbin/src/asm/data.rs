//! The directives that put numbers and strings in a section.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::assembler::Assembler;
use super::fixup::{Fixup, FixupKind, encode_integer};
use super::problem::{Problem, Result};
use super::scanner::{Real, Scanner};

/// `.fill` cuts a larger size down to this.
const MAX_FILL_SIZE: u64 = 8;

#[derive(Clone, Copy)]
pub(super) enum Precision {
    Single,
    Double,
}

impl Assembler<'_> {
    /// `.byte`, `.short`, `.long` and `.quad`, whose values take `size` bytes each.
    pub fn integers(&mut self, size: usize, scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| this.emit_expression(size, scanner))
    }

    fn emit_expression(&mut self, size: usize, scanner: &mut Scanner) -> Result {
        let value = self.expression(scanner)?;
        if let Some(number) = value.folded() {
            return self.emit(&encode_integer(number, size, &value.span)?[..size], 1);
        }
        let offset = self.offset();
        self.emit(&[0; 8][..size], 1)?;
        self.sources.keep();
        let kind = FixupKind::Data;
        self.deferred.fixups.push(Fixup { section: self.section, offset, size, kind, value });
        Ok(())
    }

    pub fn wide_integers(&mut self, scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| {
            this.emit(&scanner.wide_integer()?.to_le_bytes(), 1)
        })
    }

    pub fn leb128(&mut self, push: fn(&mut Vec<u8>, i64), scanner: &mut Scanner) -> Result {
        let mut bytes = Vec::new();
        self.comma_separated(scanner, |this, scanner| {
            let value = this.expression(scanner)?;
            bytes.clear();
            push(&mut bytes, this.settled(&value)?);
            this.emit(&bytes, 1)
        })
    }

    pub fn reals(&mut self, precision: Precision, scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| this.emit_real(scanner.real()?, precision, 1))
    }

    fn emit_real(&mut self, real: Real, precision: Precision, count: u64) -> Result {
        match precision {
            Precision::Single => self.emit(&real.single.to_le_bytes(), count),
            Precision::Double => self.emit(&real.double.to_le_bytes(), count),
        }
    }

    /// Without a terminator, the strings need no commas between them.
    pub fn strings(&mut self, terminator: &[u8], scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| {
            let mut bytes = scanner.string()?;
            while terminator.is_empty() && scanner.peek() == Some(b'"') {
                bytes.extend(scanner.string()?);
            }
            bytes.extend(terminator);
            this.emit(&bytes, 1)
        })
    }

    pub fn base64(&mut self, scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| {
            let start = scanner.position();
            match BASE64_STANDARD.decode(scanner.quoted()?) {
                Ok(bytes) => this.emit(&bytes, 1),
                Err(_) => Err(Problem::new(scanner.since(start), "this is not Base64")),
            }
        })
    }

    /// `.dcb COUNT, VALUE`
    pub fn repeated_integer(&mut self, size: usize, scanner: &mut Scanner) -> Result {
        let count = self.repeat_count(scanner)?;
        scanner.expect(",")?;
        let number = self.integer(scanner)?;
        self.emit(&encode_integer(number.value, size, &number.span)?[..size], count)
    }

    /// `.dcb.s COUNT, VALUE`
    pub fn repeated_real(&mut self, precision: Precision, scanner: &mut Scanner) -> Result {
        let count = self.repeat_count(scanner)?;
        scanner.expect(",")?;
        self.emit_real(scanner.real()?, precision, count)
    }

    /// `.ds COUNT`
    pub fn reserve(&mut self, size: u64, scanner: &mut Scanner) -> Result {
        let count = self.repeat_count(scanner)?;
        self.emit(&[0], count.saturating_mul(size))
    }

    /// `.fill COUNT, SIZE, VALUE`, of whose value only four bytes count.
    pub fn fill(&mut self, scanner: &mut Scanner) -> Result {
        let count = self.repeat_count(scanner)?;
        let size = self.further_integer(scanner)?.map_or(Ok(1), |size| size.unsigned())?;
        let value = self.further_integer(scanner)?.map_or(0, |fill| fill.value as u32);
        self.emit(&u64::from(value).to_le_bytes()[..size.min(MAX_FILL_SIZE) as usize], count)
    }

    fn repeat_count(&mut self, scanner: &mut Scanner) -> Result<u64> {
        let expression = self.expression(scanner)?;
        let count = self.settled(&expression)?;
        if count < 0 {
            self.warn(Problem::new(
                expression.span,
                format_args!("a count of {count} adds nothing"),
            ));
        }
        Ok(count.max(0) as u64)
    }
}
