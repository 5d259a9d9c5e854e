//! The wait states between two instructions of which the first is no MFMA.

use gfxbin_isa::{Access, RegisterId, Role};

use super::kinds::*;
use super::pair::{Pair, Shared};
use crate::analysis::verify::Severity;

/// A pair of instructions that needs wait states.
pub(super) struct HazardRule {
    pub name: &'static str,
    pub first: Kinds,
    pub second: Kinds,
    /// What the two must have in common.
    pub link: fn(&Pair) -> Option<Shared>,
    /// On gfx90a, gfx942 and gfx950.
    pub wait_states: [u8; 3],
    pub severity: Severity,
}

const fn rule(
    name: &'static str,
    first: Kinds,
    second: Kinds,
    link: fn(&Pair) -> Option<Shared>,
    wait_states: [u8; 3],
) -> HazardRule {
    HazardRule { name, first, second, link, wait_states, severity: Severity::Error }
}

impl HazardRule {
    /// LLVM waits here as it does for any source. The kernels that AMD writes by hand do not.
    const fn in_doubt(self) -> Self {
        Self { severity: Severity::Note, ..self }
    }
}

const LANE: Kinds = READ_LANE | WRITE_LANE;
const ARITHMETIC: Kinds = VALU | MFMA;

pub(super) const RULES: [HazardRule; 21] = [
    rule("SGPR to memory", VALU_TO_SCALAR, VECTOR_MEMORY, named_scalar, [5, 5, 5]),
    rule("lane select", VALU_TO_SCALAR, LANE, lane_select, [4, 4, 4]),
    rule("VCC to division", VALU_TO_SCALAR, DIV_FMAS, vcc, [4, 4, 4]),
    rule("SGPR to VALU", VALU_TO_SCALAR, ARITHMETIC, scalar_source, [0, 2, 2]),
    rule("carry", VALU_TO_SCALAR, TAKES_CARRY, carry, [0, 2, 2]).in_doubt(),
    rule("EXEC to DPP", VALU_TO_SCALAR, DPP, exec, [5, 5, 5]),
    rule("EXEC to MFMA", VALU_TO_SCALAR, MFMA, exec, [4, 4, 4]),
    rule("EXEC to lane", VALU_TO_SCALAR, LANE, exec, [0, 4, 4]),
    rule("EXEC to swap", VALU_TO_SCALAR, SWAP_LANES, exec, [0, 0, 4]),
    rule("VGPR to DPP", VALU, DPP, vector, [2, 2, 2]),
    rule("DPP destination", VALU, DPP, kept_vector, [2, 2, 2]).in_doubt(),
    rule("VGPR to MFMA", VALU, MFMA, matrix_source, [2, 2, 2]),
    rule("VGPR to lane", VALU, READ_LANE, vector, [0, 1, 1]),
    rule("VGPR to swap", VALU, SWAP_LANES, vector, [0, 0, 2]),
    rule("transcendental", TRANSCENDENTAL, ARITHMETIC, leaves_unit, [0, 1, 1]),
    rule("partial result", PARTIAL_RESULT, ARITHMETIC, kept_vector, [0, 1, 1]),
    rule("dot product", DOT, VALU | VECTOR_MEMORY | LDS, dot_result, [3, 3, 3]),
    rule("store data", WIDE_STORE, ARITHMETIC, store_data, [1, 2, 2]),
    rule("M0", SETS_M0, NEEDS_M0, |_| Some(Shared::Reads(RegisterId::M0)), [1, 1, 1]),
    rule("hardware register", SET_REGISTER, SET_REGISTER | GET_REGISTER, same_register, [2, 2, 2]),
    rule("double unit", DGEMM, FMA_F64, |_| Some(Shared::Unit), [2, 2, 2]),
];

fn is_scalar_read(access: &Access) -> bool {
    access.role.reads() && !access.first.is_per_lane()
}

fn named_scalar(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| is_scalar_read(access) && access.operand.is_some())
}

fn lane_select(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| access.operand == Some(2))
}

fn vcc(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| access.first == RegisterId::VCC_LO && access.operand.is_none())
}

fn exec(pair: &Pair) -> Option<Shared> {
    let is_exec =
        |access: &Access| matches!(access.first, RegisterId::EXEC_LO | RegisterId::EXEC_HI);
    let writes = pair.first.accesses.iter().any(|access| access.role.writes() && is_exec(access));
    writes.then_some(Shared::Reads(RegisterId::EXEC_LO))
}

fn is_carry(pair: &Pair, access: &Access) -> bool {
    pair.second.is(TAKES_CARRY) && access.operand == Some(4)
}

fn carry(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| is_carry(pair, access))
}

fn scalar_source(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| {
        is_scalar_read(access) && access.operand.is_some() && !is_carry(pair, access)
    })
}

fn vector(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| access.role.reads() && access.first.is_per_lane())
}

/// A source, or a destination of which a part is kept.
fn kept_vector(pair: &Pair) -> Option<Shared> {
    pair.result_in(|access| access.role != Role::Write && access.first.is_per_lane())
}

fn matrix_source(pair: &Pair) -> Option<Shared> {
    vector(pair).filter(|_| !pair.first.is(DOT))
}

fn leaves_unit(pair: &Pair) -> Option<Shared> {
    vector(pair).filter(|_| !pair.second.is(TRANSCENDENTAL))
}

/// Only the same opcode can take the result at once, and only as its sum.
fn dot_result(pair: &Pair) -> Option<Shared> {
    let is_same = pair.second.is(DOT) && pair.first.mnemonic() == pair.second.mnemonic();
    pair.result_in(|access| !is_same || matches!(access.operand, Some(1 | 2)))
}

fn store_data(pair: &Pair) -> Option<Shared> {
    pair.source_overwritten(is_wide_data)
}

fn same_register(pair: &Pair) -> Option<Shared> {
    const ID_MASK: u32 = 0x3f;
    let differences = pair.first.first_word()? ^ pair.second.first_word()?;
    (differences & ID_MASK == 0).then_some(Shared::HardwareRegister)
}
