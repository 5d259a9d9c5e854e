//! Where the encoder does not follow LLVM's assembler. docs/differences.md gives the reasons.

use gfxbin_isa::{Decoder, Family, Problem};

use super::Outcomes;
use crate::isa::assembler::Verdict;

/// The highest byte of the only encoding of pairs that has bits for `neg`.
const VOPD3_PREFIX: u32 = 0xcf;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deliberate {
    Crash,
    /// LLVM does not write the literal that `lit(…)` or `lit64(…)` asks for, or writes one where
    /// there can be none.
    ForcedLiteral,
    /// LLVM takes the line, and writes words that say something else.
    OtherInstruction,
    /// LLVM takes the line, and ignores a part of it.
    Ignored,
    /// LLVM's disassembler prints the line, and its assembler refuses it.
    OwnText,
    /// LLVM tests a constant against another type than the operand's.
    ConstantType,
    /// LLVM 23 adds modifiers of its own to an alias.
    SignedDotProduct,
    /// From gfx125 on, LLVM checks a pair with `v_dual_dot2acc…` in part, or by the wrong operands.
    UncheckedPair,
    /// From gfx125 on, LLVM applies `neg` and `abs` to the literal of most pairs.
    ModifiedLiteralOfPair,
}

impl Deliberate {
    pub fn description(self) -> &'static str {
        match self {
            Self::Crash => "on which LLVM crashes",
            Self::ForcedLiteral => "where LLVM writes no such `lit`",
            Self::OtherInstruction => "where it writes another instruction",
            Self::Ignored => "of which it ignores a part",
            Self::OwnText => "that it prints but refuses",
            Self::ConstantType => "where it tests a constant by another type",
            Self::SignedDotProduct => "with its alias for signed dot products",
            Self::UncheckedPair => "where it does not check a pair",
            Self::ModifiedLiteralOfPair => "where it applies a modifier to a pair's literal",
        }
    }
}

pub(super) fn reason(outcomes: &Outcomes) -> Option<Deliberate> {
    let line = outcomes.line.to_lowercase();
    let has = |part: &str| line.contains(part);
    let is_beyond_a_half = ["1e10", "1e-10", "65520.0"].into_iter().any(has);
    let has_mistyped_float =
        ["_bf16", "v_pk_fmac_f16", "v_dot2", "v_ldexp_f16"].into_iter().any(has);
    match &outcomes.theirs {
        Verdict::Crashed => Some(Deliberate::Crash),
        _ if is_beyond_a_half && has_mistyped_float => Some(Deliberate::ConstantType),
        Verdict::Accepted { .. }
            if has("v_cvt_scalef32_sr") && has("f16") && outcomes.is_out_of_range() =>
        {
            Some(Deliberate::ConstantType)
        }
        // The bits of a single are a literal for its VOP3 encoding, and inline only for SDWA.
        Verdict::Refused { message }
            if line.starts_with("v_pk_fmac_f16 ") && message.contains("literal operands") =>
        {
            Some(Deliberate::ConstantType)
        }
        Verdict::Accepted { .. }
            if has("v_dual_dot2acc_f32_bf16") && outcomes.processor.family >= Family::Gfx125 =>
        {
            Some(Deliberate::UncheckedPair)
        }
        Verdict::Refused { .. } if has("v_dual_dot2acc") && outcomes.is_written_as_vopd3() => {
            Some(Deliberate::UncheckedPair)
        }
        // LLVM negates a symbol here, at random.
        Verdict::Accepted { .. } if has("symbol") && has("v_dot") && outcomes.differ_in_neg() => {
            Some(Deliberate::OtherInstruction)
        }
        // It applies `neg` and `abs` to 64 bits of a negative integer, which then no longer fits.
        Verdict::Refused { .. } if has("v_dual") && (has("(-") || has("|-")) => {
            Some(Deliberate::ConstantType)
        }
        Verdict::Refused { message } => {
            let is_tied_half = has("v_fmac_f16") && message.contains("conflicts with 16-bit");
            // For a load or a store, this value would be `BYPASS`.
            let is_system_atomic = has("th_atomic_nt_return") && message.contains("scope and th");
            // Its text is rounded to another `bf16` than the inline one.
            let is_inverse_two_pi = has("v_wmma_bf16") && has(", 0.15915494");
            let is_negated_literal = has("-lit(") || has("-lit64(");
            (is_negated_literal || is_tied_half || is_system_atomic || is_inverse_two_pi)
                .then_some(Deliberate::OwnText)
        }
        Verdict::Accepted { .. } if has("lit(") || has("lit64(") => Some(Deliberate::ForcedLiteral),
        // A register other than M0 in the place of a barrier is read as a number of LLVM's own.
        Verdict::Accepted { .. }
            if line.starts_with("s_")
                && has("barrier")
                && (has("null") || outcomes.has_state_operand()) =>
        {
            Some(Deliberate::OtherInstruction)
        }
        Verdict::Accepted { .. } if has("v_pk_fmac_f16") && has("sext(") => {
            Some(Deliberate::Ignored)
        }
        Verdict::Accepted { .. } if outcomes.ours.is_ok() => None,
        Verdict::Accepted { .. } if has("nogds") || has("notfe") => Some(Deliberate::Ignored),
        // LLVM 23 takes the modifier for the last operand.
        Verdict::Accepted { .. } if has("s_prefetch") && has("nonv") => Some(Deliberate::Ignored),
        Verdict::Accepted { .. }
            if has("v_dual")
                && outcomes.processor.family >= Family::Gfx125
                && outcomes.is_modified_constant_refused() =>
        {
            Some(Deliberate::ModifiedLiteralOfPair)
        }
        Verdict::Accepted { .. } if has("v_dot4_i32_i8") || has("v_dot8_i32_i4") => {
            (outcomes.processor.family >= Family::Gfx125).then_some(Deliberate::SignedDotProduct)
        }
        // The hardware has no `lds_direct` from gfx11 on, and no messages with operations.
        Verdict::Accepted { .. }
            if outcomes.processor.family >= Family::Rdna3
                && (has("lds_direct") || has("sysmsg") || has("gs_op_")) =>
        {
            Some(Deliberate::OtherInstruction)
        }
        // Nor does it read a literal after the word of SDWA.
        Verdict::Accepted { words, text } if text.contains("src0_sel") && words.len() > 2 => {
            Some(Deliberate::OtherInstruction)
        }
        Verdict::Accepted { words, text } => {
            let says_the_same = outcomes
                .decoded(words)
                .is_some_and(|decoded| without_halves(&decoded) == without_halves(text));
            (!says_the_same).then_some(Deliberate::OtherInstruction)
        }
    }
}

impl Outcomes<'_> {
    fn is_out_of_range(&self) -> bool {
        self.ours.as_ref().is_err_and(|error| matches!(error.problem, Problem::OutOfRange { .. }))
    }

    /// Whether the error is at a constant with `neg` or `abs`, where LLVM writes a literal.
    fn is_modified_constant_refused(&self) -> bool {
        let (Err(error), Verdict::Accepted { words, .. }) = (&self.ours, &self.theirs) else {
            return false;
        };
        let is_vopd3 = words[0] >> 24 == VOPD3_PREFIX;
        let operand = &self.line[error.span.clone()];
        let is_modified =
            ["neg(", "abs(", "|", "-|"].iter().any(|start| operand.starts_with(start));
        let inner = operand.replace("neg(", "").replace("abs(", "");
        let is_number =
            inner.trim_start_matches(['-', '|']).starts_with(|c: char| c.is_ascii_digit());
        !is_vopd3 && is_modified && is_number
    }

    /// Whether both write the same VOP3P instruction, but for `neg_hi` and `neg_lo`.
    fn differ_in_neg(&self) -> bool {
        const NEG_BITS: [u32; 3] = [0x700, 0xe000_0000, 0];
        let (Ok(ours), Some(theirs)) = (&self.ours, self.theirs.words()) else { return false };
        let others = |words: &[u32]| {
            Vec::from_iter(words.iter().zip(NEG_BITS).map(|(word, neg)| word & !neg))
        };
        others(ours.instruction.words()) == others(theirs)
    }

    fn is_written_as_vopd3(&self) -> bool {
        self.ours.as_ref().is_ok_and(|ours| ours.instruction.words()[0] >> 24 == VOPD3_PREFIX)
    }

    fn has_state_operand(&self) -> bool {
        self.ours.as_ref().is_ok_and(|ours| ours.instruction.to_string().contains(" src_"))
    }

    /// `None` unless the words are one instruction.
    fn decoded(&self, words: &[u32]) -> Option<String> {
        let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let decoder = Decoder::new(self.processor, self.mode.wavefront_size())?;
        let instruction =
            decoder.decode(&code).filter(|instruction| instruction.size() == code.len())?;
        Some(instruction.to_string())
    }
}

/// The decoder always prints halves of registers, and LLVM only if the text had them.
fn without_halves(text: &str) -> String {
    text.replace(".l", "").replace(".h", "")
}
