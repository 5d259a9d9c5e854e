//! The layout of the operands of `s_waitcnt`, `s_waitcnt_depctr` and `s_delay_alu`.

use crate::Family;

/// A count of outstanding operations to wait for. Its largest value means "do not wait".
#[derive(Clone, Copy)]
pub(crate) struct WaitField {
    pub name: &'static str,
    low: u32,
    width: u32,
    /// Whether bits 14 and 15 go on from there: gfx9 added them to `vmcnt`.
    is_extended: bool,
}

const EXTENSION_LOW: u32 = 14;
const EXTENSION_WIDTH: u32 = 2;

const fn field(name: &'static str, low: u32, width: u32) -> WaitField {
    WaitField { name, low, width, is_extended: false }
}

impl WaitField {
    pub fn max(self) -> u32 {
        (1 << (self.width + EXTENSION_WIDTH * u32::from(self.is_extended))) - 1
    }

    pub fn get(self, bits: u32) -> u32 {
        let lower = bits >> self.low & ((1 << self.width) - 1);
        (bits >> EXTENSION_LOW << self.width | lower) & self.max()
    }

    /// The bits for a value of at most [`WaitField::max`].
    pub fn bits(self, value: u32) -> u32 {
        (value & ((1 << self.width) - 1)) << self.low | value >> self.width << EXTENSION_LOW
    }
}

/// The counters of `s_waitcnt`.
pub(crate) fn wait_counts(family: Family) -> [WaitField; 3] {
    if family >= Family::Rdna3 {
        return [field("vmcnt", 10, 6), field("expcnt", 0, 3), field("lgkmcnt", 4, 6)];
    }
    let vm = WaitField { is_extended: family != Family::Gfx8, ..field("vmcnt", 0, 4) };
    let lgkm_width = if family < Family::Rdna1 { 4 } else { 6 };
    [vm, field("expcnt", 4, 3), field("lgkmcnt", 8, lgkm_width)]
}

/// The counters of `s_waitcnt_depctr`.
pub(crate) fn dependencies(family: Family) -> &'static [WaitField] {
    const FIELDS: [WaitField; 7] = [
        field("depctr_hold_cnt", 7, 1),
        field("depctr_sa_sdst", 0, 1),
        field("depctr_va_vdst", 12, 4),
        field("depctr_va_sdst", 9, 3),
        field("depctr_va_ssrc", 8, 1),
        field("depctr_va_vcc", 1, 1),
        field("depctr_vm_vsrc", 2, 3),
    ];
    let has_hold = family != Family::Rdna1;
    if has_hold { &FIELDS } else { &FIELDS[1..] }
}

/// The operand that waits for none of the counters.
pub(crate) fn without_waiting(fields: &[WaitField]) -> u32 {
    fields.iter().map(|field| field.bits(field.max())).sum()
}

/// One of the fields of `s_delay_alu`.
pub(crate) struct DelayField {
    pub name: &'static str,
    pub low: u32,
    pub width: u32,
    pub value_names: &'static [&'static str],
    /// What LLVM prints for any other value.
    pub invalid: &'static str,
}

const INSTID0: DelayField = DelayField {
    name: "instid0",
    low: 0,
    width: 4,
    value_names: &[
        "NO_DEP",
        "VALU_DEP_1",
        "VALU_DEP_2",
        "VALU_DEP_3",
        "VALU_DEP_4",
        "TRANS32_DEP_1",
        "TRANS32_DEP_2",
        "TRANS32_DEP_3",
        "FMA_ACCUM_CYCLE_1",
        "SALU_CYCLE_1",
        "SALU_CYCLE_2",
        "SALU_CYCLE_3",
    ],
    invalid: "/* invalid instid value */",
};

const INSTSKIP: DelayField = DelayField {
    name: "instskip",
    low: 4,
    width: 3,
    value_names: &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"],
    invalid: "/* invalid instskip value */",
};

pub(crate) const DELAY_FIELDS: [DelayField; 3] =
    [INSTID0, INSTSKIP, DelayField { name: "instid1", low: 7, ..INSTID0 }];
