//! The layout of the modifiers that move data between lanes: `ds_swizzle`'s pattern, and DPP.

// The first pattern of each of `ds_swizzle`'s modes. Those below are bit masks.
pub(crate) const SWIZZLE_QUAD_PERM: u32 = 0x8000;
pub(crate) const SWIZZLE_RESERVED: u32 = 0x8100;
pub(crate) const SWIZZLE_ROTATE: u32 = 0xc000;
pub(crate) const SWIZZLE_FFT: u32 = 0xe000;

/// A swizzle works within groups of 32 lanes.
pub(crate) const LANE_BITS: u32 = 5;
pub(crate) const LANE_MASK: u32 = (1 << LANE_BITS) - 1;

/// The values of `dpp_ctrl` below this are `quad_perm`s.
pub(crate) const FIRST_NAMED_DPP_CONTROL: u32 = 0x100;
