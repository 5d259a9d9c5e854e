//! The operand of `s_sendmsg`.
//!
//! The table of names has a text such as `MSG_GS, GS_OP_CUT, 0` for each value that has a meaning.

use super::{Parser, Result};
use crate::Family;
use crate::table::Names;

const OPERATION_SHIFT: u32 = 4;
const MAX_OPERATION: u32 = 7;
const STREAM_SHIFT: u32 = 8;
const MAX_STREAM: u32 = 3;

impl Parser<'_> {
    /// What follows `sendmsg(`. With the message as a number, any operation and stream will do.
    pub(super) fn message(&mut self) -> Result<u32> {
        let start = self.position;
        let max_id = if self.encoder.family() >= Family::Rdna3 { 0xff } else { 0xf };
        let looks_named = self.peek_word().starts_with(b"MSG_");
        let named = looks_named.then(|| self.message_part("a message of this GPU", 0, |_| true));
        let is_named = matches!(named, Some(Ok(_)));
        let id = match named {
            Some(Ok(bits)) => bits & max_id,
            Some(Err(unknown)) => self.symbol_instead(unknown, 0..=max_id)?,
            None => self.integer_in(0..=max_id)?,
        };

        let mut bits = id;
        let mut parts = 1;
        if self.eat(b',') {
            bits |= self.operation(id, max_id)? << OPERATION_SHIFT;
            parts += 1;
            if self.eat(b',') {
                bits |= self.integer_in(0..=MAX_STREAM)? << STREAM_SHIFT;
                parts += 1;
            }
        }
        let name = self.encoder.decoder.isa.name(Names::Message, bits);
        let named_parts = name.map_or(0, |name| name.as_str().split(", ").count());
        let is_complete =
            bits & max_id == id && (named_parts == parts || (named_parts, parts) == (3, 2));
        if is_named && !is_complete {
            return Err(
                self.breaks(start, "this message needs another operation or stream, or none")
            );
        }
        self.expect(b')')?;
        Ok(bits)
    }

    fn operation(&mut self, id: u32, max_id: u32) -> Result<u32> {
        let word = self.peek_word();
        if !word.starts_with(b"GS_OP_") && !word.starts_with(b"SYSMSG_OP_") {
            return self.integer_in(0..=MAX_OPERATION);
        }
        match self.message_part("an operation of this message", 1, |bits| bits & max_id == id) {
            Ok(bits) => Ok(bits >> OPERATION_SHIFT & MAX_OPERATION),
            Err(unknown) => self.symbol_instead(unknown, 0..=MAX_OPERATION),
        }
    }

    /// The first of the `candidates` whose name has the next word as its part `index`.
    fn message_part(
        &mut self,
        what: &'static str,
        index: usize,
        candidates: impl Fn(u32) -> bool + Copy,
    ) -> Result<u32> {
        let names = self.encoder.decoder.isa.names(Names::Message).zip(0..);
        let parts = names.map(move |(name, bits)| {
            name.split(", ").nth(index).filter(|_| candidates(bits)).unwrap_or_default()
        });
        Ok(self.one_of(what, parts)? as u32)
    }
}
