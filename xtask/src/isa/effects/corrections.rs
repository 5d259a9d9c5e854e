//! Where gfxbin does not follow `MCInstrDesc`, and why.

use gfxbin_isa::{Half, Instruction};

use super::row::Row;

pub struct Correction {
    pub reason: &'static str,
    /// Parts of mnemonics without their suffix, where `^` is the start and `$` the end.
    mnemonics: &'static str,
    pub change: Change,
}

#[derive(Clone, Copy)]
pub enum Change {
    /// The roles of the first operands are these.
    Roles(&'static str),
    /// Before gfx11, the first operand is read and written.
    AccumulatesBeforeGfx11,
    /// The first operand is read, and written only if the instruction returns a value.
    WrittenIfReturning,
    /// Only this half of the destination is written, and the other is not read.
    WritesHalf(Half),
    /// Only this half of the data is read.
    ReadsHalf(Half),
    Reads(&'static str),
    DoesNotRead(&'static str),
}

const fn listed(reason: &'static str, mnemonics: &'static str, change: Change) -> Correction {
    Correction { reason, mnemonics, change }
}

/// All that match apply, in this order.
const CORRECTIONS: [Correction; 17] = [
    listed(
        "it reads its destination, which LLVM does not tie",
        "^s_cmov ^s_bitset ^s_subvector_loop ^v_pk_fmac ^v_cvt_pkaccum",
        Change::Roles("u"),
    ),
    listed(
        "it adds to its destination, which LLVM ties only in the short form",
        "^v_interp_p2_f32$",
        Change::AccumulatesBeforeGfx11,
    ),
    listed("it keeps the other lanes and uses none", "^v_writelane", Change::Roles("m")),
    listed("M0 indexes its source", "_movrels_", Change::Roles("wR")),
    listed("M0 indexes its destination", "_movreld_", Change::Roles("M")),
    listed("M0 indexes both operands", "_movrelsd_", Change::Roles("MR")),
    listed("M0 indexes both operands", "^v_swaprel", Change::Roles("UU")),
    listed("M0 says which registers it loads", "_load_block", Change::Roles("m")),
    listed("it writes only the active lanes", "^v_movrelsd_2 ^v_swaprel", Change::Reads("exec")),
    listed("it returns nothing unless asked", "^image_atomic", Change::WrittenIfReturning),
    listed(
        "it writes the lower half",
        "_d16$ _load_d16_b _load_d16_u _load_d16_i _load_d16_format_x$ _load_format_d16_x$ _mixlo_",
        Change::WritesHalf(Half::Low),
    ),
    listed("it writes the upper half", "_d16_hi _mixhi_", Change::WritesHalf(Half::High)),
    listed(
        "it stores from the lower half",
        "_store_byte _store_short _store_b8 _store_b16 ^ds_write_b8 ^ds_write_b16",
        Change::ReadsHalf(Half::Low),
    ),
    listed("it stores from the upper half", "_d16_hi", Change::ReadsHalf(Half::High)),
    listed(
        "only gfx8 and the GDS need M0, where LLVM goes by the opcode's age",
        "^ds_",
        Change::DoesNotRead("m0"),
    ),
    listed(
        "M0 has its address",
        "^ds_gws ^ds_append ^ds_consume ^ds_ordered _gs_reg ^ds_read_addtid ^ds_write_addtid \
         ^ds_load_addtid ^ds_store_addtid ^ds_direct ^ds_param",
        Change::Reads("m0"),
    ),
    listed("M0 has the address of the parameters", "^v_interp_p2_f16$", Change::Reads("m0")),
];

/// The rules that go by a modifier. They are code in `gfxbin-isa`, and change only the destination.
pub const MODIFIER_RULES: [(&str, &str); 5] = [
    ("dpp_ctrl", "DPP keeps the old value only in lanes that it may skip"),
    ("dpp8", "DPP8 writes every active lane"),
    ("dst_unused", "SDWA keeps the old value with UNUSED_PRESERVE"),
    ("tfe", "a fetch that fails keeps the old value"),
    ("lwe", "a fetch that fails keeps the old value"),
];

pub fn matching(instruction: &Instruction) -> impl Iterator<Item = &'static Correction> {
    let anchored = format!("^{}$", super::stem(instruction));
    let fits = move |mnemonics: &str| mnemonics.split(' ').any(|part| anchored.contains(part));
    CORRECTIONS.iter().filter(move |correction| fits(correction.mnemonics))
}

/// The reason of the rule for one of the instruction's modifiers.
pub fn modifier_rule(instruction: &Instruction) -> Option<&'static str> {
    let has = |name| instruction.modifiers().any(|modifier| modifier.name() == name);
    MODIFIER_RULES.into_iter().find(|(name, _)| has(*name)).map(|(_, reason)| reason)
}

pub fn apply(instruction: &Instruction, row: &mut Row) {
    for correction in matching(instruction) {
        let is_load = !row.roles.is_empty();
        match correction.change {
            Change::Roles(roles) => row.roles = roles.to_owned(),
            Change::AccumulatesBeforeGfx11 if instruction.encoding() == "vinterp" => {}
            Change::AccumulatesBeforeGfx11 => row.roles = "u".to_owned(),
            Change::WrittenIfReturning if instruction.asks_for_old_value() => {}
            Change::WrittenIfReturning => row.roles.clear(),
            Change::WritesHalf(half) if is_load => {
                row.roles = "w".to_owned();
                row.use_half(half);
            }
            Change::ReadsHalf(half) if !is_load => row.use_half(half),
            Change::WritesHalf(_) | Change::ReadsHalf(_) => {}
            Change::Reads(register) => _ = row.reads.insert(register),
            Change::DoesNotRead(register) => _ = row.reads.remove(register),
        }
    }
}
