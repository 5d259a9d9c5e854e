//! Asking the encoder where in an instruction's text an expression may stand.

use gfxbin_isa::{
    Assembled, Encoder, Expression, ExpressionValue, Expressions, Extent, Instruction,
};

/// The text of an instruction, less its literal.
pub struct AroundLiteral {
    pub before: String,
    pub after: String,
    pub instruction_size: u64,
}

impl AroundLiteral {
    /// `None` unless an expression there gives the same instruction.
    pub fn of(instruction: &Instruction, encoder: &Encoder) -> Option<Self> {
        let text = instruction.to_string();
        let words = instruction.words();
        text.rmatch_indices(' ').find_map(|(space, _)| {
            let (before, operand) = text.split_at(space + 1);
            let after = &operand[operand.find([',', ' ']).unwrap_or(operand.len())..];
            let again = assemble(encoder, &[before, ".L", after].concat())?;
            let fixed_words = again.fixup?.offset / size_of::<u32>();
            let is_same = again.instruction.size() == instruction.size()
                && fixed_words > 0
                && again.instruction.words()[..fixed_words] == words[..fixed_words];
            let instruction_size = instruction.size() as u64;
            is_same.then(|| Self { before: before.into(), after: after.into(), instruction_size })
        })
    }
}

/// Whether an instruction takes this word for a symbol, and not for a register or a keyword.
pub fn is_operand(encoder: &Encoder, word: &str) -> bool {
    let is_symbol_in = |start: &&str| {
        assemble(encoder, &[*start, word].concat()).is_some_and(|line| line.fixup.is_some())
    };
    !Encoder::is_register(word.as_bytes())
        && ["s_branch ", "s_mov_b32 s0, "].iter().all(is_symbol_in)
}

fn assemble(encoder: &Encoder, text: &str) -> Option<Assembled> {
    encoder.assemble(text.as_bytes(), &mut LaterSymbols).ok()
}

/// Takes each word for a symbol that has no value yet.
struct LaterSymbols;

impl Expressions for LaterSymbols {
    fn parse(&mut self, text: &[u8], start: usize, _: Extent) -> Option<Expression> {
        let length = text[start..].iter().take_while(|byte| !matches!(byte, b' ' | b',')).count();
        Some(Expression { end: start + length, value: ExpressionValue::Unknown(0) })
    }
}
