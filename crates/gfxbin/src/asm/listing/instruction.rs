//! The lines of an instruction: its text, and as comments its bytes and its fixup.

use std::fmt::Write;
use std::ops::Range;

use gfxbin_isa::Decoder;

use super::Listing;
use crate::asm::fixup::{Fixup, FixupKind};
use crate::asm::scanner::is_name_byte;

const COMMENT_COLUMN: usize = 40;
const BRANCH_BYTES: Range<usize> = 0..2;
/// Is printed in place of an unknown literal, and then replaced. It is no inline constant.
const MARKER: u8 = 0x5a;

/// The bytes of an instruction that a symbol decides.
struct Unknown {
    bytes: Range<usize>,
    value: String,
    /// LLVM's name for the fixup.
    kind: String,
}

impl Listing {
    /// `written` are its operands in the source.
    pub(super) fn instruction(
        &mut self,
        code: &[u8],
        fixup: Option<&Fixup>,
        decoder: Option<Decoder>,
        written: &str,
    ) {
        self.operand_labels();
        let unknown = self.unknown(code, fixup);
        let text = print(code, unknown.as_ref(), decoder, written);
        if !self.show_encoding {
            return self.line(["\t", &text]);
        }
        let width = COMMENT_COLUMN.max(text.len() + 1);
        let _ = write!(self.text, "\t{text:width$}; encoding: [");
        for (index, byte) in code.iter().enumerate() {
            self.text += if index == 0 { "" } else { "," };
            match &unknown {
                Some(unknown) if unknown.bytes.contains(&index) => self.text.push('A'),
                _ => _ = write!(self.text, "{byte:#04x}"),
            }
        }
        self.text += "]\n";
        if let Some(Unknown { bytes, value, kind }) = unknown {
            let fixup = format!("fixup A - offset: {}, value: {value}, kind: {kind}", bytes.start);
            self.line([&" ".repeat(COMMENT_COLUMN), ";   ", &fixup]);
        }
    }

    fn unknown(&mut self, code: &[u8], fixup: Option<&Fixup>) -> Option<Unknown> {
        let fixup = fixup?;
        let value = self.operands.drain(..).find(|operand| operand.span == fixup.value.span)?.text;
        if let FixupKind::Branch(_) = fixup.kind {
            return Some(Unknown { bytes: BRANCH_BYTES, value, kind: "fixup_si_sopp_br".into() });
        }
        let base = if fixup.value.node.is_relative_as_a_literal() { "PCRel" } else { "Data" };
        let kind = format!("FK_{base}_{}", fixup.size);
        Some(Unknown { bytes: code.len().saturating_sub(fixup.size)..code.len(), value, kind })
    }
}

/// Bytes that no decoder knows are printed as data.
fn print(
    code: &[u8],
    unknown: Option<&Unknown>,
    decoder: Option<Decoder>,
    written: &str,
) -> String {
    let mut marked = code.to_vec();
    let mut printed_marker = String::new();
    if let Some(unknown) = unknown {
        marked[unknown.bytes.clone()].fill(MARKER);
        printed_marker = match unknown.bytes == BRANCH_BYTES {
            true => u16::from_le_bytes([MARKER; 2]).to_string(),
            false => format!("0x{}", format!("{MARKER:x}").repeat(unknown.bytes.len())),
        };
    }
    let Some(instruction) = decoder.and_then(|decoder| decoder.decode(&marked)) else {
        let bytes: Vec<String> = code.iter().map(|byte| format!("{byte:#04x}")).collect();
        return format!(".byte {}", bytes.join(", "));
    };
    let mut text = instruction.to_string();
    // The decoder always names halves, which a source without `real-true16` may not.
    if halves(written).next().is_none() {
        for start in halves(&text).rev().collect::<Vec<_>>() {
            text.drain(start..start + ".l".len());
        }
    }
    match unknown {
        Some(unknown) => text.replace(&printed_marker, &unknown.value),
        None => text,
    }
}

/// Where each `.l` and `.h` starts.
fn halves(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.match_indices('.').map(|(start, _)| start).filter(|&start| {
        match &text.as_bytes()[start + 1..] {
            [b'l' | b'h', after @ ..] => !after.first().copied().is_some_and(is_name_byte),
            _ => false,
        }
    })
}
