//! How many scalar registers a processor has, and how many a kernel's directives ask for.

use gfxbin_isa::{Family, Processor};

use super::{Directives, Field};

/// What every wave must have on a processor with the [SGPR init bug](has_sgpr_init_bug).
pub(super) const FIXED_SGPR_COUNT: u64 = 96;

/// gfx802 and gfx805 fail to set up SGPRs unless a wave has exactly [`FIXED_SGPR_COUNT`].
pub(super) fn has_sgpr_init_bug(gpu: &Processor) -> bool {
    matches!(gpu.version, [8, 0, 2] | [8, 0, 5])
}

pub(super) fn addressable_sgprs(gpu: &Processor) -> u64 {
    if has_sgpr_init_bug(gpu) {
        return FIXED_SGPR_COUNT;
    }
    match gpu.major() {
        ..8 => 104,
        8 | 9 => 102,
        _ => 106,
    }
}

pub(super) fn max_user_sgprs(gpu: &Processor) -> u64 {
    if gpu.family >= Family::Gfx125 { 32 } else { 16 }
}

/// Whether code may run with XNACK on, given the target ID's setting.
pub(super) fn may_use_xnack(gpu: &Processor, xnack: Option<bool>) -> bool {
    gpu.has_fixed_xnack || (gpu.has_xnack && xnack != Some(false))
}

impl Directives {
    /// The scalar registers that a wave needs, with VCC and the others that the hardware adds.
    /// Metadata states this as `.sgpr_count`.
    pub(crate) fn total_sgprs(&self, gpu: &Processor, xnack: Option<bool>) -> u64 {
        self.own_sgprs(gpu).saturating_add(self.extra_sgprs(gpu, xnack))
    }

    /// What the `.amdhsa_user_sgpr_` directives add up to.
    pub(super) fn enabled_user_sgprs(&self, gpu: &Processor) -> u64 {
        let mut count = 0;
        for (field, value) in self.iter() {
            count += field.user_sgprs() * value.min(field.bits(gpu).max.into());
        }
        count
    }

    /// The user and system SGPRs, which hold values when a wave starts.
    pub(crate) fn initial_sgprs(&self, gpu: &Processor) -> u64 {
        let system = [
            Field::SystemSgprWorkgroupIdX,
            Field::SystemSgprWorkgroupIdY,
            Field::SystemSgprWorkgroupIdZ,
            Field::SystemSgprWorkgroupInfo,
            Field::SystemSgprPrivateSegmentWavefrontOffset,
        ];
        let enabled = system.into_iter().filter(|&field| self.get_or_default(field) != 0).count();
        self.user_sgprs(gpu).saturating_add(enabled as u64)
    }

    fn user_sgprs(&self, gpu: &Processor) -> u64 {
        self.get(Field::UserSgprCount).unwrap_or_else(|| self.enabled_user_sgprs(gpu))
    }

    /// Preloaded arguments take their registers even if no instruction names them.
    pub(super) fn own_sgprs(&self, gpu: &Processor) -> u64 {
        let named = self.get_or_default(Field::NextFreeSgpr);
        if self.get_or_default(Field::UserSgprKernargPreloadLength) == 0 {
            return named;
        }
        named.max(self.user_sgprs(gpu))
    }

    /// VCC, the XNACK mask and FLAT_SCRATCH lie in this order, so the last one in use decides.
    /// Each takes two registers, and there is no XNACK mask before gfx8.
    pub(super) fn extra_sgprs(&self, gpu: &Processor, xnack: Option<bool>) -> u64 {
        let has_flat_scratch = self.get_or_default(Field::ReserveFlatScratch) != 0;
        let has_vcc = self.get_or_default(Field::ReserveVcc) != 0;
        match gpu.major() {
            ..8 if has_flat_scratch => 4,
            8 | 9 if has_flat_scratch => 6,
            8 | 9 if may_use_xnack(gpu, xnack) => 4,
            _ if has_vcc => 2,
            _ => 0,
        }
    }
}
