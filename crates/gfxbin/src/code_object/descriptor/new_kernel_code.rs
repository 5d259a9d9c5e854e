//! Writing an `amd_kernel_code_t`, whose fields are set by their names.

use gfxbin_isa::Processor;

use super::kernel_code::{KernelCode, KernelCodeField, OWN_FIELDS, field};
use crate::base::{Error, Result};

pub(crate) struct NewKernelCode {
    pub bytes: [u8; KernelCode::SIZE],
}

impl NewKernelCode {
    /// A header with LLVM's defaults.
    pub fn new(gpu: &Processor, wavefront_size: u32, is_cu_mode: bool) -> Self {
        let [major, minor, stepping] = gpu.version.map(i64::from);
        let is_rdna = major >= 10;
        let mut header = Self { bytes: [0; KernelCode::SIZE] };
        for (name, value) in [
            ("amd_code_version_major", 1),
            ("amd_code_version_minor", 2),
            ("amd_machine_kind", 1),
            ("amd_machine_version_major", major),
            ("amd_machine_version_minor", minor),
            ("amd_machine_version_stepping", stepping),
            ("kernel_code_entry_byte_offset", KernelCode::SIZE as i64),
            ("enable_wgp_mode", (is_rdna && !is_cu_mode).into()),
            ("enable_mem_ordered", is_rdna.into()),
            ("enable_fwd_progress", is_rdna.into()),
            ("enable_wavefront_size32", (wavefront_size == 32).into()),
            ("kernarg_segment_alignment", 4),
            ("group_segment_alignment", 4),
            ("private_segment_alignment", 4),
            ("wavefront_size", wavefront_size.ilog2().into()),
            ("call_convention", -1),
        ] {
            if let Some(field) = named(name) {
                header.put(field, value);
            }
        }
        header
    }

    pub fn set(&mut self, name: &str, value: i64) -> Result<()> {
        let Some(field) = named(name) else {
            return Err(Error::invalid(format_args!("amd_kernel_code_t has no field `{name}`")));
        };
        let excess = i128::from(value) >> field.width;
        if excess != 0 && (excess != -1 || field.width < 32) {
            let cause = format_args!("out of range: {value} does not fit in {} bits", field.width);
            return Err(Error::invalid(cause));
        }
        self.put(field, value);
        Ok(())
    }

    fn put(&mut self, field: &KernelCodeField, value: i64) {
        for (index, position) in (field.start..field.start + field.width).enumerate() {
            let byte = &mut self.bytes[position / 8];
            *byte &= !(1 << (position % 8));
            *byte |= ((value >> index) as u8 & 1) << (position % 8);
        }
    }
}

fn named(name: &str) -> Option<&'static KernelCodeField> {
    OWN_FIELDS.iter().chain(REGISTER_FIELDS).find(|field| field.name == name)
}

/// The bits that later descriptors keep, as this header names and groups them.
const REGISTER_FIELDS: &[KernelCodeField] = &[
    field("compute_pgm_resource_registers", 384, 64),
    field("granulated_workitem_vgpr_count", 384, 6),
    field("granulated_wavefront_sgpr_count", 390, 4),
    field("priority", 394, 2),
    field("float_mode", 396, 8),
    field("priv", 404, 1),
    field("enable_dx10_clamp", 405, 1),
    field("debug_mode", 406, 1),
    field("enable_ieee_mode", 407, 1),
    field("enable_wgp_mode", 413, 1),
    field("enable_mem_ordered", 414, 1),
    field("enable_fwd_progress", 415, 1),
    field("enable_sgpr_private_segment_wave_byte_offset", 416, 1),
    field("user_sgpr_count", 417, 5),
    field("enable_trap_handler", 422, 1),
    field("enable_sgpr_workgroup_id_x", 423, 1),
    field("enable_sgpr_workgroup_id_y", 424, 1),
    field("enable_sgpr_workgroup_id_z", 425, 1),
    field("enable_sgpr_workgroup_info", 426, 1),
    field("enable_vgpr_workitem_id", 427, 2),
    field("enable_exception_msb", 429, 2),
    field("granulated_lds_size", 431, 9),
    field("enable_exception", 440, 7),
    field("enable_sgpr_private_segment_buffer", 448, 1),
    field("enable_sgpr_dispatch_ptr", 449, 1),
    field("enable_sgpr_queue_ptr", 450, 1),
    field("enable_sgpr_kernarg_segment_ptr", 451, 1),
    field("enable_sgpr_dispatch_id", 452, 1),
    field("enable_sgpr_flat_scratch_init", 453, 1),
    field("enable_sgpr_private_segment_size", 454, 1),
    field("enable_wavefront_size32", 458, 1),
];
