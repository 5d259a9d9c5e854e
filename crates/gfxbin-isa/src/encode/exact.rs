//! Text that keeps every bit.
//!
//! LLVM's text leaves out the bits that the hardware ignores, and its assembler refuses some of
//! what its disassembler prints. Such an instruction is written with its words after it, as in
//! `v_pk_add_f16 v0, v1, v2 bits:[0xd38f0000,0x18020501]`.

use super::parse::statement_end;
use super::{Assembled, Encoder, NextFree, Problem, SyntaxError};
use crate::{Context, Instruction, RegisterFile, Value};

const OPENING: &[u8] = b" bits:[";

impl Encoder {
    /// Appends text that this encoder assembles to the same words as those of `instruction`, with
    /// `bits:[…]` at its end if LLVM's text would not do. Returns whether that text would.
    ///
    /// A label in `context` stands for the distance that the instruction has.
    pub fn print_exactly(
        &self,
        instruction: &Instruction,
        context: Context<'_>,
        out: &mut Vec<u8>,
    ) -> bool {
        let start = out.len();
        instruction.print(Context::default(), out);
        let assembled = self.assemble_plain(&out[start..]);
        let is_exact =
            assembled.is_some_and(|assembled| assembled.instruction.words() == instruction.words());
        if !is_exact {
            let words: Vec<_> =
                instruction.words().iter().map(|word| format!("{word:#010x}")).collect();
            out.extend_from_slice(OPENING);
            out.extend_from_slice(words.join(",").as_bytes());
            out.push(b']');
        } else if context != Context::default() {
            out.truncate(start);
            instruction.print(context, out);
        }
        is_exact
    }
}

/// `None` unless the statement ends in `bits:[…]`.
#[cold]
pub(super) fn assemble(encoder: &Encoder, text: &[u8]) -> Option<Result<Assembled, SyntaxError>> {
    let len = statement_end(text);
    let statement = text[..len].trim_ascii_end();
    let opening = statement.windows(OPENING.len()).rposition(|window| window == OPENING)?;
    let list = statement[opening + OPENING.len()..].strip_suffix(b"]")?;

    let instruction = code(list).and_then(|code| {
        encoder.decoder.decode(&code).filter(|instruction| instruction.size() == code.len())
    });
    let is_described = |instruction: &Instruction| {
        let printed = instruction.to_string();
        significant(printed.as_bytes()) == significant(&statement[..opening])
    };
    Some(match instruction.filter(is_described) {
        Some(instruction) => Ok(Assembled {
            instruction,
            len,
            fixup: None,
            next_free: next_free(&instruction),
            warning: None,
        }),
        None => Err(SyntaxError {
            span: opening + 1..statement.len(),
            problem: Problem::Rule(
                "these words are another instruction: to change one, remove its `bits`",
            ),
        }),
    })
}

/// The bytes of `0x1,0x2`.
fn code(list: &[u8]) -> Option<Vec<u8>> {
    let mut code = Vec::new();
    for word in str::from_utf8(list).ok()?.split(',') {
        code.extend(u32::from_str_radix(word.trim().strip_prefix("0x")?, 16).ok()?.to_le_bytes());
    }
    Some(code)
}

/// Without spaces, and without the comments in which LLVM says that a value is invalid.
fn significant(mut text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    while let Some((&byte, rest)) = text.split_first() {
        let comment =
            text.strip_prefix(b"/*").and_then(|rest| rest.windows(2).position(|end| end == b"*/"));
        match comment {
            Some(len) => text = &text[len + "/**/".len()..],
            None => {
                kept.extend((!byte.is_ascii_whitespace()).then_some(byte));
                text = rest;
            }
        }
    }
    kept
}

fn next_free(instruction: &Instruction) -> NextFree {
    let mut next_free = NextFree::default();
    for operand in instruction.operands() {
        if let Value::Register(register) = operand.value {
            next_free.count(register.file, u16::from(register.first) + u16::from(register.count));
        }
    }
    next_free
}

impl NextFree {
    /// Takes in registers that end before `end`.
    #[inline(always)]
    pub(super) fn count(&mut self, file: RegisterFile, end: u16) {
        match file {
            RegisterFile::Vector => self.vgpr = self.vgpr.max(end),
            RegisterFile::Accumulator => self.agpr = self.agpr.max(end),
            RegisterFile::Scalar => self.sgpr = self.sgpr.max(end),
            RegisterFile::Trap => {}
        }
    }
}
