//! The registers that an instruction reads and writes.

use std::ops::Range;

use super::{Case, RegisterId};
use crate::table::{Flag, Joint, Slot};
use crate::{Class, Family, Half, Instruction, RegisterFile, Value};

/// The registers that an opcode can use without naming them, as bits.
pub(super) mod implicit {
    pub const VCC: u8 = 1;
    pub const EXEC: u8 = 2;
    pub const SCC: u8 = 4;
    pub const M0: u8 = 8;
    pub const FLAT_SCRATCH: u8 = 16;
}

/// The vector registers in each bank of gfx125.
const BANK_SIZE: u16 = 256;

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It uses the value.
    Read,
    /// It replaces the value. In a vector register, that is only in the lanes that EXEC has.
    Write,
    /// It uses the value, and then replaces it.
    Update,
    /// It may replace some bits or lanes, and keeps the others, as `v_writelane_b32` does.
    Merge,
}

impl Role {
    /// Whether the old value is an input.
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Update)
    }

    /// Whether the register may change.
    #[inline]
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// One use of consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The first of them.
    pub first: RegisterId,
    /// How many there are.
    pub count: u8,
    /// What is done with them.
    pub role: Role,
    /// The half of a vector register that is meant. The other one is left as it is.
    pub half: Option<Half>,
    /// The index in [`Instruction::operands`]; `None` if the text does not name the registers.
    pub operand: Option<u8>,
    /// Whether M0 is added to the number, so that the registers may be any from `first` on.
    pub is_indexed: bool,
}

impl Access {
    /// The [indices](RegisterId::index) of the registers.
    #[inline]
    pub fn indices(&self) -> Range<usize> {
        self.first.index()..self.first.index() + usize::from(self.count)
    }

    /// Each of the registers.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = RegisterId> + use<> {
        self.indices().map(RegisterId::from_index)
    }

    /// The registers that an instruction uses without naming them.
    pub fn implicit(first: RegisterId, count: u8, role: Role) -> Self {
        Self { first, count, role, half: None, operand: None, is_indexed: false }
    }
}

impl Instruction {
    /// Appends the registers that this reads and writes: those of its operands in their order,
    /// then the implicit ones. `vgpr_banks` is as in [`Context`](crate::Context), and 0 before
    /// gfx125. The mode register is left out.
    ///
    /// ```
    /// use gfxbin_isa::{Decoder, Processor, Role};
    ///
    /// let decoder = Decoder::new(Processor::named("gfx942").unwrap(), 64).unwrap();
    /// let add = decoder.decode(&0xb703_0010_u32.to_le_bytes()).unwrap();
    /// assert_eq!(add.to_string(), "s_addk_i32 s3, 0x10");
    ///
    /// let mut accesses = Vec::new();
    /// add.accesses(0, &mut accesses);
    /// let roles = accesses.iter().map(|access| (access.first.to_string(), access.role));
    /// assert!(roles.eq([("s3".into(), Role::Update), ("scc".into(), Role::Write)]));
    /// ```
    pub fn accesses(&self, vgpr_banks: u8, out: &mut Vec<Access>) {
        let Some(case) = self.case() else { return };
        let start = out.len();
        let slots = self.opcode.form().slots();
        let operands = slots.filter_map(|slot| Some((slot, self.operand(slot)?.value)));
        for (index, (slot, value)) in operands.enumerate() {
            let Some(mut access) = self.registers_of(slot, value, vgpr_banks) else { continue };
            access.operand = Some(index as u8);
            access.is_indexed = index < case.roles.len() && case.indexed >> index & 1 == 1;
            access.role = match slot.joint {
                Joint::Dual => case.dual_role,
                _ => case.roles.get(index).copied().unwrap_or(Role::Read),
            };
            out.push(access);
        }
        self.narrow_to_parts(case, &mut out[start..]);
        self.push_implicit(case, out);
    }

    /// The operand as a read, if it is a register.
    #[inline]
    fn registers_of(&self, slot: &Slot, value: Value, vgpr_banks: u8) -> Option<Access> {
        match value {
            Value::Register(register) => {
                let mut number = u16::from(register.first);
                if register.file == RegisterFile::Vector {
                    number += BANK_SIZE * (u16::from(vgpr_banks) >> (2 * slot.bank) & 0b11);
                }
                let first = RegisterId::new(register.file, number);
                let room = (RegisterId::COUNT - first.index()).min(register.count.into());
                Some(Access {
                    half: register.half,
                    ..Access::implicit(first, room as u8, Role::Read)
                })
            }
            Value::Special(name) => {
                let count = match name {
                    "src_vccz" | "src_execz" => self.lane_mask_size(),
                    "vcc" | "exec" | "flat_scratch" | "xnack_mask" | "tba" | "tma" => 2,
                    _ => 1,
                };
                Some(Access::implicit(RegisterId::named(name)?, count, Role::Read))
            }
            _ => None,
        }
    }

    /// Marks the operands of which only a part is used.
    fn narrow_to_parts(&self, case: &Case, operands: &mut [Access]) {
        let Some(first) = operands.first_mut() else { return };
        if !first.role.writes() {
            if case.half.is_some() {
                // A buffer store names its data first, and the others after the address.
                let position = u8::from(!matches!(self.encoding(), "mubuf" | "mtbuf" | "vbuffer"));
                let data = operands.iter_mut().filter(|access| access.operand == Some(position));
                data.for_each(|data| data.half = case.half);
            }
            return;
        }
        if !first.first.is_per_lane() {
            return;
        }
        first.half = first.half.or(case.half);
        if first.role == Role::Write && self.keeps_part_of_destination() {
            first.role = Role::Merge;
        }
    }

    fn keeps_part_of_destination(&self) -> bool {
        const SEL_DWORD: i64 = 6;
        const UNUSED_PRESERVE: i64 = 2;
        const ALL_ENABLED: i64 = 0xf;
        self.modifiers().any(|modifier| match modifier.name() {
            "dst_unused" if modifier.value() == UNUSED_PRESERVE => {
                self.modifier("dst_sel").is_some_and(|sel| sel.value() != SEL_DWORD)
            }
            "row_mask" | "bank_mask" => modifier.value() != ALL_ENABLED,
            // Without `bound_ctrl`, a lane that has no source is not written.
            "dpp_ctrl" => self.modifier("bound_ctrl").is_none(),
            // A fetch that fails writes only its status.
            "tfe" | "lwe" => true,
            _ => false,
        })
    }

    fn push_implicit(&self, case: &Case, out: &mut Vec<Access>) {
        let mut reads = case.implicit_reads;
        if self.addresses_through_m0() {
            reads |= implicit::M0;
        }
        let mask = self.lane_mask_size();
        for (bit, first, count) in [
            (implicit::VCC, RegisterId::VCC_LO, mask),
            (implicit::EXEC, RegisterId::EXEC_LO, mask),
            (implicit::SCC, RegisterId::SCC, 1),
            (implicit::M0, RegisterId::M0, 1),
            (implicit::FLAT_SCRATCH, RegisterId::FLAT_SCRATCH_LO, 2),
        ] {
            let role = match (reads & bit != 0, case.implicit_writes & bit != 0) {
                (false, false) => continue,
                (true, false) => Role::Read,
                (false, true) => Role::Write,
                (true, true) => Role::Update,
            };
            out.push(Access::implicit(first, count, role));
        }
    }

    /// M0 bounds the LDS on gfx8, and the GDS everywhere.
    fn addresses_through_m0(&self) -> bool {
        self.class() == Class::Lds
            && (self.decoder.family == Family::Gfx8 || self.modifier("gds").is_some())
    }

    /// The registers that hold one bit for each lane.
    fn lane_mask_size(&self) -> u8 {
        if self.decoder.family < Family::Rdna1 || Flag::WAVE64.get(&self.words) { 2 } else { 1 }
    }
}
