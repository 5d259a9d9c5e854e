//! Occupancy: how many waves of a kernel one SIMD can hold, as LLVM reckons it.

use std::fmt;

use gfxbin_isa::{Family, Processor};
use serde::Serialize;

use crate::code_object::descriptor::{Descriptor, Field, SGPR_GRANULE};
use crate::code_object::{CodeObject, Kernel, Resources};

const LARGEST_WORKGROUP: u32 = 1024;

/// What keeps more waves from fitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// Nothing of the kernel's: the SIMD has no more wave slots.
    Hardware,
    /// Local data share.
    Lds,
    /// Whole workgroups do not fill the slots, or run out of barriers.
    WorkgroupSize,
    /// Vector registers, with any AGPRs.
    Vgprs,
    /// Scalar registers.
    Sgprs,
}

/// The words for people: `VGPRs`, `workgroup size`.
impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hardware => "the hardware",
            Self::Vgprs => "VGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::WorkgroupSize => "workgroup size",
        })
    }
}

/// The waves that one SIMD can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// How many.
    pub waves: u32,
    /// Why not more. Of several equal limits, the first in the order of [`Limiter`]:
    /// compilers spend registers freely once something else holds the occupancy down.
    pub limited_by: Limiter,
}

/// The least that must be saved for more waves to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Saving {
    /// Fewer vector registers.
    pub vgprs: u32,
    /// Fewer scalar registers.
    pub sgprs: u32,
    /// Fewer bytes of local data share.
    pub lds: u32,
    /// The waves that then fit.
    pub waves: u32,
}

/// Everything that occupancy depends on. Change a figure to see what it would do.
///
/// ```
/// use gfxbin::analysis::{Demand, Limiter};
/// use gfxbin::isa::Processor;
///
/// let mut demand = Demand::new(Processor::named("gfx942").unwrap());
/// demand.vgprs = 104;
/// let occupancy = demand.occupancy();
/// assert_eq!((occupancy.waves, occupancy.limited_by), (4, Limiter::Vgprs));
/// let saving = demand.next_step().unwrap();
/// assert_eq!((saving.vgprs, saving.waves), (8, 5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// The GPU.
    pub processor: &'static Processor,
    /// Vector registers for each work-item, with any AGPRs.
    pub vgprs: u32,
    /// Scalar registers for each wave, with VCC and the other extras.
    pub sgprs: u32,
    /// Bytes of local data share for each workgroup.
    pub lds: u32,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The fewest and the most work-items in a workgroup. The best size in between counts.
    pub workgroup_sizes: (u32, u32),
    /// Whether a workgroup may spread over two compute units, as is the default on RDNA.
    pub workgroup_processor_mode: bool,
}

impl Demand {
    /// A kernel that needs nothing, in the processor's default modes.
    pub fn new(processor: &'static Processor) -> Self {
        Self {
            processor,
            vgprs: 0,
            sgprs: 0,
            lds: 0,
            wavefront_size: if Field::WavefrontSize32.is_on(processor) { 32 } else { 64 },
            workgroup_sizes: (1, LARGEST_WORKGROUP),
            workgroup_processor_mode: Field::WorkgroupProcessorMode.is_on(processor),
        }
    }

    /// What a kernel of `object` needs; `None` if neither a descriptor nor the metadata tells.
    pub fn of(object: &CodeObject, kernel: &Kernel, gpu: &'static Processor) -> Option<Self> {
        let descriptor = kernel.descriptor.and_then(|symbol| object.descriptor(&symbol, gpu).ok());
        let is_known = descriptor.is_some() || kernel.resources.vgprs.is_some();
        (is_known && gpu.family != Family::R600).then(|| {
            let stated = Self::stated(gpu, &kernel.resources);
            descriptor.map_or(stated, |reserved| stated.within(&reserved, &kernel.resources))
        })
    }

    fn stated(gpu: &'static Processor, stated: &Resources) -> Self {
        let figure = |n: Option<u64>| n.map(|n| u32::try_from(n).unwrap_or(u32::MAX));
        let default = Self::new(gpu);
        let largest = figure(stated.max_workgroup_size).filter(|&size| size > 0);
        let largest = largest.unwrap_or(LARGEST_WORKGROUP);
        Self {
            vgprs: figure(stated.vgprs).unwrap_or(0),
            sgprs: figure(stated.sgprs).unwrap_or(0),
            lds: figure(stated.lds).unwrap_or(0),
            wavefront_size: figure(stated.wavefront_size).unwrap_or(default.wavefront_size),
            workgroup_sizes: figure(stated.required_workgroup_size)
                .map_or((1, largest), |n| (n, n)),
            ..default
        }
    }

    /// The hardware obeys the descriptor, which `amdgpu-waves-per-eu` can make larger than the
    /// metadata says. The metadata only tells where in the last granule a count lies.
    fn within(self, descriptor: &Descriptor, stated: &Resources) -> Self {
        let vgprs = descriptor.vgprs();
        let fewest_vgprs = vgprs - descriptor.vgpr_granule() + 1;
        Self {
            vgprs: stated.vgprs.map_or(vgprs, |_| self.vgprs.clamp(fewest_vgprs, vgprs)),
            sgprs: descriptor.sgprs().map_or(self.sgprs, |reserved| {
                stated.sgprs.map_or(reserved, |_| self.sgprs.max(reserved - SGPR_GRANULE + 1))
            }),
            lds: descriptor.get(Field::GroupSegmentFixedSize),
            wavefront_size: descriptor.wavefront_size(),
            workgroup_processor_mode: descriptor.get(Field::WorkgroupProcessorMode) == 1,
            ..self
        }
    }

    /// Compilers pad the descriptor's register counts up to what the occupancy allows anyway. Such
    /// padding goes when its cause does, so it is nothing for an author to save.
    pub(super) fn without_idle_padding(self, stated: &Resources) -> Self {
        let used = Self::stated(self.processor, stated);
        let (vgprs, sgprs) = (self.vgprs.min(used.vgprs), self.sgprs.min(used.sgprs));
        let unpadded = Self { vgprs, sgprs, ..self };
        let is_stated = stated.vgprs.and(stated.sgprs).is_some();
        if is_stated && unpadded.occupancy() == self.occupancy() { unpadded } else { self }
    }

    /// The waves that each resource would allow by itself.
    pub fn limits(&self) -> [(Limiter, u32); 4] {
        let (with_lds, without_lds) = (self.waves_by_groups(self.lds), self.waves_by_groups(0));
        let by_lds = if with_lds < without_lds { with_lds } else { self.processor.max_waves() };
        [
            (Limiter::Lds, by_lds),
            (Limiter::WorkgroupSize, with_lds.max(without_lds)),
            (Limiter::Vgprs, self.waves_by_vgprs(self.vgprs)),
            (Limiter::Sgprs, self.waves_by_sgprs(self.sgprs)),
        ]
    }

    /// The least of the limits.
    pub fn occupancy(&self) -> Occupancy {
        let most = Occupancy { waves: self.processor.max_waves(), limited_by: Limiter::Hardware };
        self.limits().into_iter().fold(most, |least, (limited_by, waves)| {
            if waves < least.waves { Occupancy { waves, limited_by } } else { least }
        })
    }

    /// What would raise the occupancy; `None` if no saving of registers or LDS can.
    pub fn next_step(&self) -> Option<Saving> {
        let waves = self.occupancy().waves;
        let vgprs = largest_up_to(self.vgprs, |n| self.waves_by_vgprs(n) > waves)?;
        let sgprs = largest_up_to(self.sgprs, |n| self.waves_by_sgprs(n) > waves)?;
        let lds = largest_up_to(self.lds, |n| self.waves_by_groups(n) > waves)?;
        Some(Saving {
            vgprs: self.vgprs - vgprs,
            sgprs: self.sgprs - sgprs,
            lds: self.lds - lds,
            waves: Self { vgprs, sgprs, lds, ..*self }.occupancy().waves,
        })
    }

    fn waves_by_vgprs(&self, vgprs: u32) -> u32 {
        let (total, granule) = self.processor.vgpr_file(self.wavefront_size);
        self.possible(total / vgprs.clamp(1, total).next_multiple_of(granule))
    }

    fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        // Each threshold that is passed costs one of ten waves.
        let thresholds: &[u32] = match self.processor.major() {
            ..8 => &[48, 56, 64, 72, 80],
            8 | 9 => &[80, 88, 100],
            _ => return self.processor.max_waves(),
        };
        self.possible(10 - thresholds.iter().filter(|&&most| sgprs > most).count() as u32)
    }

    fn waves_by_groups(&self, lds: u32) -> u32 {
        let gpu = self.processor;
        let (simds, barriers, pool) = match Field::WorkgroupProcessorMode.is_on(gpu) {
            true if self.workgroup_processor_mode => (4, 32, 2 * gpu.lds_size()),
            true => (2, 16, gpu.lds_size()),
            false => (4, 16, gpu.lds_size()),
        };
        let slots = gpu.max_waves() * simds;
        let at_size = |size: u32| {
            let waves = size.clamp(1, LARGEST_WORKGROUP).div_ceil(self.wavefront_size.max(32));
            // A workgroup of one wave needs no barrier.
            let groups = if waves == 1 { slots } else { (slots / waves).min(barriers) };
            (waves, groups.min(pool / lds.max(1)))
        };
        let (small_waves, small_groups) = at_size(self.workgroup_sizes.0);
        let (large_waves, large_groups) = at_size(self.workgroup_sizes.1);
        let (small, large) = (small_waves * small_groups, large_waves * large_groups);
        if large >= small {
            return self.possible(large.div_ceil(simds));
        }
        // The small workgroups can grow into the slots that they leave empty.
        let growth = ((slots - small) / small_groups).min(large_waves.saturating_sub(small_waves));
        self.possible((small + small_groups * growth).div_ceil(simds))
    }

    fn possible(&self, waves: u32) -> u32 {
        waves.clamp(1, self.processor.max_waves())
    }
}

/// The largest number up to `limit` that is good, where all smaller ones are good too.
fn largest_up_to(limit: u32, is_good: impl Fn(u32) -> bool) -> Option<u32> {
    let with_bit = |best: u32, bit: u32| match best | 1 << bit {
        next if next <= limit && is_good(next) => next,
        _ => best,
    };
    is_good(0).then(|| (0..u32::BITS).rev().fold(0, with_bit))
}
