//! `amd_kernel_code_t`, which stands before each kernel's instructions in code object v2.

use gfxbin_isa::Processor;
use object::elf::SymbolType;

use super::fields::{PROPERTIES, RSRC1, RSRC2, word_of};
use super::{Descriptor, ENTRY_OFFSET_WORDS, Field};
use crate::format::elf::Symbol;

const STT_AMDGPU_HSA_KERNEL: SymbolType = SymbolType(10);

/// The kernel code properties that later descriptors keep: the requests for user SGPRs, and for 32
/// lanes.
const KEPT_PROPERTIES: u32 = 0x47f;

/// The header of a kernel in code object v2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelCode<'a>(pub &'a [u8; KernelCode::SIZE]);

impl KernelCode<'_> {
    pub const SIZE: usize = 256;

    /// Whether `symbol` marks such a header.
    pub fn is_at(symbol: &Symbol) -> bool {
        symbol.kind == STT_AMDGPU_HSA_KERNEL
    }

    /// The fields that later descriptors lack, named as `.amd_kernel_code_t` names them. The others
    /// are in [`Self::to_descriptor`].
    pub fn own_fields(&self) -> impl Iterator<Item = (&'static str, i64)> {
        OWN_FIELDS.iter().map(|field| (field.name, self.get(field)))
    }

    /// The same settings in the later form.
    pub fn to_descriptor(self, gpu: &'static Processor) -> Descriptor {
        let mut descriptor = Descriptor::zeroed(gpu);
        // These words are in the same place in both.
        for index in ENTRY_OFFSET_WORDS.chain([RSRC1, RSRC2, PROPERTIES].map(word_of)) {
            descriptor.words[index] = u32::from_le_bytes(self.0.as_chunks().0[index]);
        }
        descriptor.words[word_of(PROPERTIES)] &= KEPT_PROPERTIES;
        descriptor.set(Field::PrivateSegmentFixedSize, self.get(&PRIVATE_SEGMENT_SIZE) as u32);
        descriptor.set(Field::GroupSegmentFixedSize, self.get(&GROUP_SEGMENT_SIZE) as u32);
        descriptor.set(Field::KernargSize, self.get(&KERNARG_SEGMENT_SIZE) as u32);
        descriptor
    }

    /// Fields of 32 and 64 bits are read as signed: `call_convention` is usually -1.
    fn get(&self, field: &KernelCodeField) -> i64 {
        let bytes = self.0[field.start / 8..].first_chunk().copied().unwrap_or_default();
        let spare_bits = 64 - field.width;
        let at_top = u64::from_le_bytes(bytes) << (spare_bits - field.start % 8);
        if field.width >= 32 {
            at_top.cast_signed() >> spare_bits
        } else {
            (at_top >> spare_bits).cast_signed()
        }
    }
}

pub(super) struct KernelCodeField {
    pub name: &'static str,
    /// The first bit.
    pub start: usize,
    pub width: usize,
}

pub(super) const fn field(name: &'static str, start: usize, width: usize) -> KernelCodeField {
    KernelCodeField { name, start, width }
}

const PRIVATE_SEGMENT_SIZE: KernelCodeField = field("workitem_private_segment_byte_size", 480, 32);
const GROUP_SEGMENT_SIZE: KernelCodeField = field("workgroup_group_segment_byte_size", 512, 32);
const KERNARG_SEGMENT_SIZE: KernelCodeField = field("kernarg_segment_byte_size", 576, 64);

pub(super) const OWN_FIELDS: &[KernelCodeField] = &[
    field("amd_code_version_major", 0, 32),
    field("amd_code_version_minor", 32, 32),
    field("amd_machine_kind", 64, 16),
    field("amd_machine_version_major", 80, 16),
    field("amd_machine_version_minor", 96, 16),
    field("amd_machine_version_stepping", 112, 16),
    field("kernel_code_entry_byte_offset", 128, 64),
    field("kernel_code_prefetch_byte_offset", 192, 64),
    field("kernel_code_prefetch_byte_size", 256, 64),
    field("enable_sgpr_grid_workgroup_count_x", 455, 1),
    field("enable_sgpr_grid_workgroup_count_y", 456, 1),
    field("enable_sgpr_grid_workgroup_count_z", 457, 1),
    field("enable_ordered_append_gds", 464, 1),
    field("private_element_size", 465, 2),
    field("is_ptr64", 467, 1),
    field("is_dynamic_callstack", 468, 1),
    field("is_debug_enabled", 469, 1),
    field("is_xnack_enabled", 470, 1),
    PRIVATE_SEGMENT_SIZE,
    GROUP_SEGMENT_SIZE,
    field("gds_segment_byte_size", 544, 32),
    KERNARG_SEGMENT_SIZE,
    field("workgroup_fbarrier_count", 640, 32),
    field("wavefront_sgpr_count", 672, 16),
    field("workitem_vgpr_count", 688, 16),
    field("reserved_vgpr_first", 704, 16),
    field("reserved_vgpr_count", 720, 16),
    field("reserved_sgpr_first", 736, 16),
    field("reserved_sgpr_count", 752, 16),
    field("debug_wavefront_private_segment_offset_sgpr", 768, 16),
    field("debug_private_segment_buffer_sgpr", 784, 16),
    field("kernarg_segment_alignment", 800, 8),
    field("group_segment_alignment", 808, 8),
    field("private_segment_alignment", 816, 8),
    field("wavefront_size", 824, 8),
    field("call_convention", 832, 32),
    field("runtime_loader_kernel_symbol", 960, 64),
];
