//! Kernel descriptors: the 64 bytes from which the hardware starts a kernel.
//!
//! A [`Descriptor`] is the bytes, and a [`Field`] names some of their bits. [`Directives`] are what
//! an author states, from which the [builder](super::builder) makes a descriptor.

mod decode;
mod directives;
mod encode;
mod fields;
mod kernel_code;
pub(crate) mod lister;
mod listing;
#[cfg(feature = "asm")]
mod new_kernel_code;
mod overrides;
mod read;
mod sgprs;

use std::ops::Range;

use gfxbin_isa::{Family, Processor};

pub use directives::Directives;
pub(crate) use encode::DirectiveError;
use fields::BitField;
pub use fields::Field;
use fields::FieldRole;
pub(crate) use kernel_code::KernelCode;
pub(crate) use lister::DescriptorLister;
pub(crate) use listing::DescriptorListing;
#[cfg(feature = "asm")]
pub(crate) use new_kernel_code::NewKernelCode;
pub(crate) use overrides::BitOverride;
pub(crate) use read::kernel_of_descriptor;

/// The scalar registers that one unit of the SGPR field stands for.
pub(crate) const SGPR_GRANULE: u32 = 8;
/// The vector registers that one unit of `ACCUM_OFFSET` stands for.
pub(crate) const ACCUM_GRANULE: u64 = 4;
/// The count of ordinary VGPRs, after which the AGPRs start at the latest.
pub(super) const MAX_ACCUM_OFFSET: u64 = 256;

const WORD_COUNT: usize = Descriptor::SIZE / 4;
const ENTRY_OFFSET_WORDS: Range<usize> =
    Descriptor::ENTRY_OFFSET.start / 4..Descriptor::ENTRY_OFFSET.end / 4;

/// The kernel descriptor of code object v3 and later.
///
/// ```
/// use gfxbin::code_object::descriptor::Field;
///
/// # std::env::set_current_dir("../..")?;
/// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
/// let object = image.code_object()?.expect("an ELF image");
/// for kernel in object.kernels()? {
///     let descriptor = object.kernel_descriptor(&kernel)?.expect("an HSA kernel");
///     assert_eq!(descriptor.get(Field::UserSgprKernargSegmentPtr), 1);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    gpu: &'static Processor,
    words: [u32; WORD_COUNT],
}

impl Descriptor {
    /// The size in bytes, which is also the alignment.
    #[doc(hidden)]
    pub const SIZE: usize = 64;
    /// The bytes of `KERNEL_CODE_ENTRY_BYTE_OFFSET`, which the linker sets.
    #[doc(hidden)]
    pub const ENTRY_OFFSET: Range<usize> = 16..24;

    fn zeroed(gpu: &'static Processor) -> Self {
        Self { gpu, words: [0; WORD_COUNT] }
    }

    /// Takes any bytes as a descriptor for `gpu`.
    #[doc(hidden)]
    pub fn from_bytes(gpu: &'static Processor, bytes: &[u8; Self::SIZE]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self { gpu, words: std::array::from_fn(|index| u32::from_le_bytes(words[index])) }
    }

    /// The 64 bytes.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        std::array::from_fn(|index| self.words[index / 4].to_le_bytes()[index % 4])
    }

    pub(crate) fn processor(&self) -> &'static Processor {
        self.gpu
    }

    /// The bits of one field; 0 if this processor lacks it. Registers are counted in granules.
    #[inline]
    pub fn get(&self, field: Field) -> u32 {
        let BitField { word, shift, max } = field.bits(self.gpu);
        (self.words[word] >> shift) & max
    }

    /// Replaces the bits of one field with the low bits of `value`.
    fn set(&mut self, field: Field, value: u32) {
        let BitField { word, shift, max } = field.bits(self.gpu);
        self.words[word] &= !(max << shift);
        self.words[word] |= (value & max) << shift;
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub(crate) fn entry_offset(&self) -> i64 {
        let halves = &self.words[ENTRY_OFFSET_WORDS];
        (i64::from(halves[1]) << 32) | i64::from(halves[0])
    }

    fn without_entry_offset(mut self) -> Self {
        self.words[ENTRY_OFFSET_WORDS].fill(0);
        self
    }

    /// 32 or 64.
    pub(crate) fn wavefront_size(&self) -> u32 {
        if self.get(Field::WavefrontSize32) == 1 { 32 } else { 64 }
    }

    /// The vector registers that one unit of the VGPR field stands for.
    pub(crate) fn vgpr_granule(&self) -> u32 {
        let for_wave64 = match self.gpu.family {
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 | Family::Gfx125 => 8,
            _ => 4,
        };
        for_wave64 * 64 / self.wavefront_size()
    }

    /// The vector registers that are reserved for each work-item, with any AGPRs.
    pub fn vgprs(&self) -> u32 {
        (self.get(Field::NextFreeVgpr) + 1) * self.vgpr_granule()
    }

    /// The scalar registers that are reserved for each wave. From gfx10 on, all of them always are.
    pub(crate) fn sgprs(&self) -> Option<u32> {
        (self.gpu.major() < 10).then(|| (self.get(Field::NextFreeSgpr) + 1) * SGPR_GRANULE)
    }

    /// Reserves at least this many ordinary and accumulation registers, and returns how many vector
    /// registers they take together. Where they share a file, the AGPRs follow the others.
    pub(crate) fn reserve_vector_registers(&mut self, vgprs: u64, agprs: u64) -> u64 {
        let mut total = vgprs.max(agprs);
        if Field::AccumOffset.is_on(self.gpu) {
            let accum_offset = self.raise(Field::AccumOffset, vgprs, ACCUM_GRANULE);
            total = if agprs > 0 { accum_offset + agprs } else { vgprs };
        }
        self.raise(Field::NextFreeVgpr, total, self.vgpr_granule().into());
        total
    }

    /// Reserves at least this many scalar registers, with VCC and its like.
    pub(crate) fn reserve_sgprs(&mut self, sgprs: u64) {
        if self.sgprs().is_some() {
            self.raise(Field::NextFreeSgpr, sgprs, SGPR_GRANULE.into());
        }
    }

    /// Makes a count of granules cover `registers` if it can, and returns how many it covers.
    fn raise(&mut self, field: Field, registers: u64, granule: u64) -> u64 {
        let wanted = registers.div_ceil(granule).saturating_sub(1);
        let value = wanted.clamp(self.get(field).into(), field.bits(self.gpu).max.into());
        self.set(field, value as u32);
        (value + 1) * granule
    }

    /// The fields that are set although no directive can set them, with their values.
    fn fields_without_directive(&self) -> impl Iterator<Item = (Field, u32)> {
        let fields = Field::of(self.gpu).filter(|field| !field.has_directive());
        fields.map(|field| (field, self.get(field))).filter(|&(_, value)| value != 0)
    }

    /// The named fields that must be zero and are not, with their values.
    pub(crate) fn reserved_fields(&self) -> impl Iterator<Item = (Field, u32)> {
        self.fields_without_directive().filter(|(field, _)| field.role() == FieldRole::Reserved)
    }

    /// The numbers of the bits that are set although no field of this processor holds them.
    pub(crate) fn stray_bits(&self) -> impl Iterator<Item = usize> + use<> {
        let mut stray = self.without_entry_offset();
        for field in Field::of(self.gpu) {
            stray.set(field, 0);
        }
        // There are almost never any, and then no bit needs a look.
        let bit_count = if stray.words == [0; WORD_COUNT] { 0 } else { Self::SIZE * 8 };
        (0..bit_count).filter(move |bit| stray.words[bit / 32] & (1 << (bit % 32)) != 0)
    }
}
