//! The few instructions whose meaning the analyses follow.

use gfxbin_isa::{Class, Instruction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Other,

    // Scalar arithmetic, on masks and addresses.
    Move,
    And,
    AndNot,
    Or,
    Xor,
    Add,
    Subtract,
    /// The upper half of an addition or a subtraction.
    Carry,
    Absolute,
    GetPc,
    AddPc,
    /// A scalar load of 64 bits.
    LoadPointer,

    // These save EXEC, and then change it.
    SaveOr,
    /// The source's lanes that are not active become the active ones.
    SaveAndNot,
    SaveOther,

    BranchIfNoLanes,
    BranchIfLanes,
    Trap,
    ReadLane,
    WriteLane,
    /// From here on, M0 is added to the numbers of vector registers.
    IndexingOn,
    IndexingOff,
    /// A load or a store through a buffer descriptor, as gfx9 and gfx10 reach scratch memory.
    Buffer,
}

impl Operation {
    pub fn of(instruction: &Instruction) -> Self {
        let mnemonic = instruction.mnemonic();
        match instruction.class() {
            Class::Vector => match mnemonic {
                "v_readlane_b32" => Self::ReadLane,
                "v_writelane_b32" => Self::WriteLane,
                _ => Self::Other,
            },
            Class::Memory => match mnemonic {
                "s_load_dwordx2" | "s_load_b64" => Self::LoadPointer,
                _ if mnemonic.starts_with("buffer_load") => Self::Buffer,
                _ if mnemonic.starts_with("buffer_store") => Self::Buffer,
                _ => Self::Other,
            },
            Class::Scalar | Class::Branch | Class::Wait => Self::of_scalar(mnemonic),
            Class::Matrix | Class::Lds | Class::Scratch => Self::Other,
        }
    }

    fn of_scalar(mnemonic: &str) -> Self {
        match mnemonic.strip_suffix("_b32").or(mnemonic.strip_suffix("_b64")).unwrap_or(mnemonic) {
            "s_mov" => Self::Move,
            "s_and" => Self::And,
            "s_andn2" | "s_and_not1" => Self::AndNot,
            "s_or" => Self::Or,
            "s_xor" => Self::Xor,
            "s_add_u32" | "s_add_i32" | "s_add_co_u32" | "s_add_co_i32" | "s_add_nc_u64" => {
                Self::Add
            }
            "s_sub_u32" | "s_sub_co_u32" | "s_sub_nc_u64" => Self::Subtract,
            "s_addc_u32" | "s_subb_u32" | "s_add_co_ci_u32" | "s_sub_co_ci_u32" => Self::Carry,
            "s_abs_i32" => Self::Absolute,
            "s_getpc" | "s_get_pc_i64" => Self::GetPc,
            "s_add_pc_i64" => Self::AddPc,
            "s_or_saveexec" => Self::SaveOr,
            "s_andn2_saveexec" | "s_and_not1_saveexec" => Self::SaveAndNot,
            "s_cbranch_execz" => Self::BranchIfNoLanes,
            "s_cbranch_execnz" => Self::BranchIfLanes,
            "s_trap" => Self::Trap,
            "s_set_gpr_idx_on" => Self::IndexingOn,
            "s_set_gpr_idx_off" => Self::IndexingOff,
            stem if stem.ends_with("_saveexec") => Self::SaveOther,
            _ => Self::Other,
        }
    }
}
