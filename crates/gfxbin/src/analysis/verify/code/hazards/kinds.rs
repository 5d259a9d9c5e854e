//! The kinds of instruction that the rules speak of, as bits. One instruction can be of several.

use gfxbin_isa::{Access, Class, Instruction, RegisterId};

pub(super) type Kinds = u32;

/// Vector arithmetic, less the matrix instructions.
pub(super) const VALU: Kinds = 1;
pub(super) const MFMA: Kinds = 1 << 1;
/// An MFMA on doubles.
pub(super) const DGEMM: Kinds = 1 << 2;
pub(super) const DOT: Kinds = 1 << 3;
pub(super) const TRANSCENDENTAL: Kinds = 1 << 4;
pub(super) const DPP: Kinds = 1 << 5;
pub(super) const DIV_FMAS: Kinds = 1 << 6;
pub(super) const FMA_F64: Kinds = 1 << 7;
pub(super) const READ_LANE: Kinds = 1 << 8;
pub(super) const WRITE_LANE: Kinds = 1 << 9;
pub(super) const SWAP_LANES: Kinds = 1 << 10;
/// An addition or a subtraction that takes a carry.
pub(super) const TAKES_CARRY: Kinds = 1 << 11;
/// Flat, global, scratch, buffer and image instructions.
pub(super) const VECTOR_MEMORY: Kinds = 1 << 12;
pub(super) const SCALAR_MEMORY: Kinds = 1 << 13;
pub(super) const LDS: Kinds = 1 << 14;
pub(super) const SET_REGISTER: Kinds = 1 << 15;
pub(super) const GET_REGISTER: Kinds = 1 << 16;
pub(super) const NOP: Kinds = 1 << 17;
/// A call, a trap or a word that is no instruction. What comes next is not known, so no rule
/// reaches past it.
pub(super) const OPAQUE: Kinds = 1 << 18;
/// Vector arithmetic that writes an SGPR, VCC or EXEC.
pub(super) const VALU_TO_SCALAR: Kinds = 1 << 19;
/// Vector arithmetic whose result is shifted into a part of its register.
pub(super) const PARTIAL_RESULT: Kinds = 1 << 20;
/// A store that goes on reading its data after it was issued.
pub(super) const WIDE_STORE: Kinds = 1 << 21;
pub(super) const SETS_M0: Kinds = 1 << 22;
/// It needs M0 earlier in the pipeline than an operand is read.
pub(super) const NEEDS_M0: Kinds = 1 << 23;

/// Kinds, and the prefixes of their mnemonics.
const PREFIXES: [(Kinds, &[&str]); 15] = [
    (MFMA, &["v_mfma_f", "v_mfma_i", "v_mfma_scale", "v_smfmac"]),
    (DGEMM, &["v_mfma_f64"]),
    (DOT, &["v_dot"]),
    (TRANSCENDENTAL, &["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"]),
    (DIV_FMAS, &["v_div_fmas"]),
    (FMA_F64, &["v_fma_f64", "v_fmac_f64"]),
    (READ_LANE, &["v_readlane", "v_readfirstlane"]),
    (WRITE_LANE, &["v_writelane"]),
    (SWAP_LANES, &["v_permlane"]),
    (TAKES_CARRY, &["v_addc", "v_subb"]),
    (SET_REGISTER, &["s_setreg"]),
    (GET_REGISTER, &["s_getreg"]),
    (NOP, &["s_nop"]),
    (OPAQUE, &["s_trap", "s_call", "s_swappc"]),
    (NEEDS_M0, &["s_movrel", "s_sendmsg", "s_ttracedata"]),
];

/// The kinds that follow from the mnemonic.
pub(super) fn of_mnemonic(instruction: &Instruction) -> Kinds {
    let mnemonic = instruction.mnemonic();
    let named = PREFIXES.iter().filter(|(_, all)| all.iter().any(|it| mnemonic.starts_with(it)));
    let kinds = named.fold(0, |kinds, (kind, _)| kinds | kind);
    let unit = match instruction.class() {
        Class::Vector | Class::Matrix if kinds & MFMA != 0 => 0,
        Class::Vector if mnemonic.ends_with("_dpp") => VALU | DPP,
        Class::Vector | Class::Matrix => VALU,
        Class::Memory | Class::Scratch if mnemonic.starts_with("s_") => SCALAR_MEMORY,
        Class::Memory | Class::Scratch => VECTOR_MEMORY,
        Class::Lds => LDS,
        Class::Scalar | Class::Wait | Class::Branch => 0,
    };
    // A result of four bits with stochastic rounding is shifted into place, even into the first byte.
    kinds | unit | only_if(mnemonic.contains("_sr_pk_fp4_"), PARTIAL_RESULT)
}

/// The further kinds that follow from the operands and modifiers.
pub(super) fn of_operands(kinds: Kinds, instruction: &Instruction, accesses: &[Access]) -> Kinds {
    let mut written = accesses.iter().filter(|access| access.role.writes());
    if kinds & VALU != 0 {
        only_if(written.any(|access| !access.first.is_per_lane()), VALU_TO_SCALAR)
            | only_if(shifts_result(instruction), PARTIAL_RESULT)
    } else if kinds & (VECTOR_MEMORY | LDS) != 0 {
        let has_m0 = accesses.iter().any(|it| it.first == RegisterId::M0 && it.operand.is_none());
        let is_wide_store = kinds & VECTOR_MEMORY != 0 && is_wide_store(instruction, accesses);
        only_if(has_m0, NEEDS_M0) | only_if(is_wide_store, WIDE_STORE)
    } else {
        let sets_m0 = written.any(|access| access.first == RegisterId::M0);
        only_if(sets_m0 && instruction.class() == Class::Scalar, SETS_M0)
    }
}

fn only_if(condition: bool, kind: Kinds) -> Kinds {
    if condition { kind } else { 0 }
}

fn shifts_result(instruction: &Instruction) -> bool {
    const SEL_DWORD: i64 = 6;
    /// The bits of VOP3's `op_sel` that choose the destination's half, and its byte within that.
    const HIGH_HALF: u32 = 1 << 14;
    const HIGH_BYTE: u32 = 1 << 13;
    const TO_BYTES: [&str; 3] = ["_sr_fp8", "_sr_bf8", "_pk_fp4_"];
    let &[first, _, ..] = instruction.words() else { return false };
    let mnemonic = instruction.mnemonic();
    if mnemonic.ends_with("_sdwa") {
        return instruction.modifiers().any(|it| it.name() == "dst_sel" && it.value() != SEL_DWORD);
    }
    first & (HIGH_HALF | HIGH_BYTE) != 0
        && instruction.encoding() == "vop3"
        && instruction.modifiers().any(|modifier| modifier.name() == "op_sel")
        && (first & HIGH_HALF != 0 || TO_BYTES.iter().any(|it| mnemonic.contains(it)))
}

/// The data of a store that has more than two words. No address is that long.
pub(super) fn is_wide_data(access: &Access) -> bool {
    access.role.reads() && access.first.is_per_lane() && access.count > 2
}

fn is_wide_store(instruction: &Instruction, accesses: &[Access]) -> bool {
    const SCALAR_OFFSET: Option<u8> = Some(3);
    accesses.iter().any(is_wide_data)
        && match instruction.encoding() {
            "flat" => true,
            "mubuf" | "mtbuf" => accesses.iter().all(|access| access.operand != SCALAR_OFFSET),
            _ => false,
        }
}
