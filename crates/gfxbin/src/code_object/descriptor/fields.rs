//! The one table of the kernel descriptor. Decoding, printing, parsing, encoding and checking all
//! read it.

use std::fmt;

use gfxbin_isa::Family::{self, *};
use gfxbin_isa::Processor;

// Where `COMPUTE_PGM_RSRC1` to 3 and the kernel code properties start, in bits.
const RSRC3: u16 = 352;
pub(super) const RSRC1: u16 = 384;
pub(super) const RSRC2: u16 = 416;
pub(super) const PROPERTIES: u16 = 448;

const ALL: Gpus = Gpus::between(Gfx6, Gfx13);
const GFX6_9: Gpus = Gpus::between(Gfx6, Cdna4);
const GFX6_115: Gpus = Gpus::between(Gfx6, Rdna3_5);
const GFX6_11: Gpus = Gpus::between(Gfx6, Gfx117);
const GFX10_11: Gpus = Gpus::between(Rdna1, Gfx117);
const GFX10_UP: Gpus = Gpus::between(Rdna1, Gfx13);
const GFX11: Gpus = Gpus::between(Rdna3, Gfx117);
const GFX11_UP: Gpus = Gpus::between(Rdna3, Gfx13);
const GFX12_UP: Gpus = Gpus::between(Rdna4, Gfx13);
const GFX120: Gpus = Gpus::between(Rdna4, Rdna4);
const GFX125: Gpus = Gpus::between(Gfx125, Gfx125);
const GFX125_UP: Gpus = Gpus::between(Gfx125, Gfx13);
/// VGPRs and AGPRs come from one register file.
const UNIFIED_VGPRS: Gpus = Gpus::between(Cdna2, Cdna4);
const KERNARG_PRELOAD: Gpus = UNIFIED_VGPRS.and(GFX125);
/// The hardware sets up flat scratch, so a kernel needs no SGPRs for that.
const ARCHITECTED_SCRATCH: Gpus = Gpus::between(Cdna3, Cdna4).and(GFX11_UP);
const MANUAL_SCRATCH: Gpus = ALL.but(ARCHITECTED_SCRATCH);

macro_rules! fields {
    ($($field:ident $name:literal $spec:expr;)*) => {
        /// A field of the kernel descriptor, or a directive from which one is computed.
        ///
        /// Each is named after its `.amdhsa_` directive or, if it has none, as in the specification.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Field {
            $(#[doc = concat!("`", $name, "`")] $field,)*
        }

        impl Field {
            /// Every field, in the order in which they are printed.
            pub const ALL: &[Field] = &[$(Self::$field),*];

            /// The name, without `.amdhsa_`.
            pub fn name(self) -> &'static str {
                static NAMES: [&str; Field::ALL.len()] = [$($name),*];
                NAMES[self as usize]
            }

            /// The field with this name, which is without `.amdhsa_`.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$field),)*
                    _ => None,
                }
            }
        }

        static SPECS: [FieldSpec; Field::ALL.len()] = [$($spec),*];
    };
}

fields! {
    GroupSegmentFixedSize "group_segment_fixed_size" bits(0, 32);
    PrivateSegmentFixedSize "private_segment_fixed_size" bits(32, 32);
    KernargSize "kernarg_size" bits(64, 32);

    UserSgprCount "user_sgpr_count" bits(RSRC2 + 1, 5).width_on(GFX125_UP, 6);
    UserSgprPrivateSegmentBuffer "user_sgpr_private_segment_buffer"
        bit(PROPERTIES).user_sgprs(4).on(MANUAL_SCRATCH);
    UserSgprDispatchPtr "user_sgpr_dispatch_ptr" bit(PROPERTIES + 1).user_sgprs(2);
    UserSgprQueuePtr "user_sgpr_queue_ptr" bit(PROPERTIES + 2).user_sgprs(2);
    UserSgprKernargSegmentPtr "user_sgpr_kernarg_segment_ptr" bit(PROPERTIES + 3).user_sgprs(2);
    UserSgprDispatchId "user_sgpr_dispatch_id" bit(PROPERTIES + 4).user_sgprs(2);
    UserSgprFlatScratchInit "user_sgpr_flat_scratch_init"
        bit(PROPERTIES + 5).user_sgprs(2).on(MANUAL_SCRATCH);
    UserSgprKernargPreloadLength "user_sgpr_kernarg_preload_length"
        bits(PROPERTIES + 16, 7).user_sgprs(1).on(KERNARG_PRELOAD);
    UserSgprKernargPreloadOffset "user_sgpr_kernarg_preload_offset"
        bits(PROPERTIES + 23, 9).on(KERNARG_PRELOAD);
    UserSgprPrivateSegmentSize "user_sgpr_private_segment_size" bit(PROPERTIES + 6).user_sgprs(1);
    WavefrontSize32 "wavefront_size32" bit(PROPERTIES + 10).default(1).on(GFX10_UP);
    UsesDynamicStack "uses_dynamic_stack" bit(PROPERTIES + 11).since_version(5);

    SystemSgprPrivateSegmentWavefrontOffset "system_sgpr_private_segment_wavefront_offset"
        bit(RSRC2).on(MANUAL_SCRATCH);
    EnablePrivateSegment "enable_private_segment" bit(RSRC2).on(ARCHITECTED_SCRATCH);
    SystemSgprWorkgroupIdX "system_sgpr_workgroup_id_x" bit(RSRC2 + 7).default(1);
    SystemSgprWorkgroupIdY "system_sgpr_workgroup_id_y" bit(RSRC2 + 8);
    SystemSgprWorkgroupIdZ "system_sgpr_workgroup_id_z" bit(RSRC2 + 9);
    SystemSgprWorkgroupInfo "system_sgpr_workgroup_info" bit(RSRC2 + 10);
    SystemVgprWorkitemId "system_vgpr_workitem_id" bits(RSRC2 + 11, 2);

    NextFreeVgpr "next_free_vgpr" bits(RSRC1, 6).in_granules();
    NextFreeSgpr "next_free_sgpr" bits(RSRC1 + 6, 4).width_on(GFX10_UP, 0).in_granules();
    AccumOffset "accum_offset" bits(RSRC3, 6).in_granules().on(UNIFIED_VGPRS);
    NamedBarrierCount "named_barrier_count" bits(RSRC3 + 14, 3).on(GFX125_UP);
    ReserveVcc "reserve_vcc" reservation();
    ReserveFlatScratch "reserve_flat_scratch"
        reservation().on(MANUAL_SCRATCH.but(Gpus::between(Gfx6, Gfx6)));
    ReserveXnackMask "reserve_xnack_mask" reservation().on(Gpus::between(Gfx8, Gfx13));

    FloatRoundMode32 "float_round_mode_32" bits(RSRC1 + 12, 2);
    FloatRoundMode16_64 "float_round_mode_16_64" bits(RSRC1 + 14, 2);
    FloatDenormMode32 "float_denorm_mode_32" bits(RSRC1 + 16, 2);
    FloatDenormMode16_64 "float_denorm_mode_16_64" bits(RSRC1 + 18, 2).default(3);
    Dx10Clamp "dx10_clamp" bit(RSRC1 + 21).default(1).on(GFX6_115);
    IeeeMode "ieee_mode" bit(RSRC1 + 23).default(1).on(GFX6_115);
    Fp16Overflow "fp16_overflow" bit(RSRC1 + 26).on(Gpus::between(Gfx9, Gfx13));
    TgSplit "tg_split" bit(RSRC3 + 16).on(UNIFIED_VGPRS);
    WorkgroupProcessorMode "workgroup_processor_mode"
        bit(RSRC1 + 29).default(1).on(GFX10_UP.but(GFX125));
    MemoryOrdered "memory_ordered" bit(RSRC1 + 30).default(1).on(GFX10_UP);
    ForwardProgress "forward_progress" bit(RSRC1 + 31).default(1).on(GFX10_UP);
    SharedVgprCount "shared_vgpr_count" bits(RSRC3, 4).on(GFX10_11);
    InstPrefSize "inst_pref_size" bits(RSRC3 + 4, 6).width_on(GFX12_UP, 8).on(GFX11_UP);
    RoundRobinScheduling "round_robin_scheduling" bit(RSRC1 + 21).on(GFX12_UP);

    ExceptionFpIeeeInvalidOp "exception_fp_ieee_invalid_op" bit(RSRC2 + 24);
    ExceptionFpDenormSrc "exception_fp_denorm_src" bit(RSRC2 + 25);
    ExceptionFpIeeeDivZero "exception_fp_ieee_div_zero" bit(RSRC2 + 26);
    ExceptionFpIeeeOverflow "exception_fp_ieee_overflow" bit(RSRC2 + 27);
    ExceptionFpIeeeUnderflow "exception_fp_ieee_underflow" bit(RSRC2 + 28);
    ExceptionFpIeeeInexact "exception_fp_ieee_inexact" bit(RSRC2 + 29);
    ExceptionIntDivZero "exception_int_div_zero" bit(RSRC2 + 30);

    GranulatedWavefrontSgprCount "granulated_wavefront_sgpr_count"
        reserved(RSRC1 + 6, 4).on(ALL.but(GFX6_9));
    Priority "priority" reserved(RSRC1 + 10, 2);
    Priv "priv" reserved(RSRC1 + 20, 1);
    DebugMode "debug_mode" reserved(RSRC1 + 22, 1);
    DisablePerf "disable_perf" reserved(RSRC1 + 23, 1).on(GFX12_UP);
    Bulky "bulky" reserved(RSRC1 + 24, 1);
    CdbgUser "cdbg_user" reserved(RSRC1 + 25, 1);
    EnableTrapHandler "enable_trap_handler" reserved(RSRC2 + 6, 1).on(GFX6_11);
    EnableExceptionAddressWatch "enable_exception_address_watch" reserved(RSRC2 + 13, 1);
    EnableExceptionMemory "enable_exception_memory" reserved(RSRC2 + 14, 1);
    GranulatedLdsSize "granulated_lds_size" reserved(RSRC2 + 15, 9);
    TrapOnStart "trap_on_start" reserved(RSRC3 + 10, 1).on(GFX11);
    TrapOnEnd "trap_on_end" reserved(RSRC3 + 11, 1).on(GFX11);

    FlatScratchIsNv "flat_scratch_is_nv" unwritable(RSRC1 + 27, 1).on(GFX125_UP);
    DynamicVgpr "dynamic_vgpr" unwritable(RSRC2 + 6, 1).on(GFX120);
    GlgEn "glg_en" unwritable(RSRC3 + 13, 1).on(GFX12_UP);
    EnableDynamicVgpr "enable_dynamic_vgpr" unwritable(RSRC3 + 17, 1).on(GFX125_UP);
    TcpSplit "tcp_split" unwritable(RSRC3 + 18, 3).on(GFX125_UP);
    EnableDidtThrottle "enable_didt_throttle" unwritable(RSRC3 + 21, 1).on(GFX125_UP);
    ImageOp "image_op" unwritable(RSRC3 + 31, 1).on(GFX11_UP);
}

/// How a field and its directive are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldRole {
    /// The bits are the directive's value.
    Plain,
    /// The directive counts registers, and is required. The bits count granules, less one.
    Granules,
    /// The directive adds to the SGPR count, and has no bits of its own.
    Reservation,
    /// The bits have a meaning, but no directive.
    Unwritable,
    /// The bits must be zero in a file.
    Reserved,
}

impl Field {
    /// Whether `gpu` has this field.
    #[inline]
    pub fn is_on(self, gpu: &Processor) -> bool {
        self.spec().gpus.has(gpu)
    }

    /// How the field and its directive are related.
    #[inline]
    pub(super) fn role(self) -> FieldRole {
        self.spec().role
    }

    /// Whether there is a directive `.amdhsa_NAME`.
    pub fn has_directive(self) -> bool {
        !matches!(self.role(), FieldRole::Unwritable | FieldRole::Reserved)
    }

    /// The value when the directive is left out.
    pub fn default_value(self) -> u32 {
        self.spec().default.into()
    }

    /// The first code object version in which compilers set the field.
    pub fn first_version(self) -> u8 {
        self.spec().since_version
    }

    /// The fields that `gpu` has.
    pub fn of(gpu: &Processor) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|field| field.is_on(gpu))
    }

    /// The user SGPRs that each unit of the value takes.
    pub(super) fn user_sgprs(self) -> u64 {
        self.spec().user_sgprs.into()
    }

    #[inline]
    pub(super) fn bits(self, gpu: &Processor) -> BitField {
        let spec = self.spec();
        let width = if spec.other_width_gpus.has(gpu) { spec.other_width } else { spec.width };
        let max = if spec.gpus.has(gpu) { (1_u64 << width) - 1 } else { 0 };
        BitField { word: word_of(spec.start), shift: u32::from(spec.start % 32), max: max as u32 }
    }

    #[inline]
    fn spec(self) -> &'static FieldSpec {
        &SPECS[self as usize]
    }
}

/// Where a field is on one processor.
pub(super) struct BitField {
    /// The index of its 32-bit word.
    pub word: usize,
    pub shift: u32,
    /// Its largest value; 0 if the processor has no such bits.
    pub max: u32,
}

/// The index of the 32-bit word that holds `bit`.
pub(super) const fn word_of(bit: u16) -> usize {
    bit as usize / 32
}

/// The directive or, if there is none, the name.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.has_directive() { ".amdhsa_" } else { "" })?;
        f.write_str(self.name())
    }
}

/// A set of families.
#[derive(Clone, Copy)]
struct Gpus(u32);

impl Gpus {
    const fn between(first: Family, last: Family) -> Self {
        Self((2 << last as u32) - (1 << first as u32))
    }

    const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    const fn but(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    fn has(self, gpu: &Processor) -> bool {
        self.0 >> gpu.family as u32 & 1 != 0
    }
}

struct FieldSpec {
    start: u16,
    width: u8,
    /// The width on `other_width_gpus`.
    other_width: u8,
    other_width_gpus: Gpus,
    gpus: Gpus,
    role: FieldRole,
    default: u8,
    user_sgprs: u8,
    since_version: u8,
}

const fn bits(start: u16, width: u8) -> FieldSpec {
    FieldSpec {
        start,
        width,
        other_width: 0,
        other_width_gpus: Gpus(0),
        gpus: ALL,
        role: FieldRole::Plain,
        default: 0,
        user_sgprs: 0,
        since_version: 3,
    }
}

const fn bit(start: u16) -> FieldSpec {
    bits(start, 1)
}

const fn reservation() -> FieldSpec {
    bits(0, 0).default(1).role(FieldRole::Reservation)
}

const fn reserved(start: u16, width: u8) -> FieldSpec {
    bits(start, width).role(FieldRole::Reserved)
}

const fn unwritable(start: u16, width: u8) -> FieldSpec {
    bits(start, width).role(FieldRole::Unwritable)
}

impl FieldSpec {
    const fn on(self, gpus: Gpus) -> Self {
        Self { gpus, ..self }
    }

    const fn width_on(self, gpus: Gpus, width: u8) -> Self {
        Self { other_width: width, other_width_gpus: gpus, ..self }
    }

    const fn role(self, role: FieldRole) -> Self {
        Self { role, ..self }
    }

    const fn in_granules(self) -> Self {
        self.role(FieldRole::Granules)
    }

    const fn default(self, default: u8) -> Self {
        Self { default, ..self }
    }

    const fn user_sgprs(self, user_sgprs: u8) -> Self {
        Self { user_sgprs, ..self }
    }

    const fn since_version(self, since_version: u8) -> Self {
        Self { since_version, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_fields_of_a_processor_share_a_bit() {
        for gpu in Processor::all() {
            let mut taken = [0; 16];
            for field in Field::of(gpu) {
                let BitField { word, shift, max } = field.bits(gpu);
                assert!(max.leading_zeros() >= shift, "{field} leaves its word");
                assert_eq!(taken[word] & max << shift, 0, "{field} on {gpu}");
                taken[word] |= max << shift;
            }
        }
    }
}
