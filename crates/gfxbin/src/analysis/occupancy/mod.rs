//! Occupancy: how many waves of a kernel one SIMD can hold, as LLVM 23 reckons it.

mod kernel;
mod waves;

use std::fmt;

use gfxbin_isa::Processor;
use serde::Serialize;

use super::Launch;
use crate::code_object::default_wavefront_size;
use crate::code_object::descriptor::Field;

/// The most work-items that any workgroup can have.
const MAX_WORKGROUP_SIZE: u32 = 1024;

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
    /// How many; 0 if not even one workgroup can start.
    pub waves: u32,
    /// Why not more. Of several equal limits, the first in the order of [`Limiter`]:
    /// compilers spend registers freely once something else holds the occupancy down.
    pub limited_by: Limiter,
}

/// Why not even one workgroup can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The workgroup has more local data share than the processor gives to one.
    Lds {
        /// The most bytes.
        most: u32,
    },
    /// The kernel does not allow the workgroup's size.
    WorkgroupSize {
        /// The fewest work-items that it allows.
        fewest: u32,
        /// The most.
        most: u32,
    },
    /// The waves of one workgroup need more vector registers than there are.
    Vgprs,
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
    /// Bytes of local data share for each workgroup, without what the launch adds.
    pub lds: u32,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The fewest and the most work-items in a workgroup. Unless the launch has a size, the best
    /// one in between counts.
    pub workgroup_sizes: (u32, u32),
    /// Whether a workgroup may spread over two compute units, as is the default on RDNA.
    pub workgroup_processor_mode: bool,
    /// Whether scalar registers are set aside for a trap handler, as they are under HSA.
    pub has_trap_handler: bool,
    /// What is known of the launch.
    pub launch: Launch,
}

impl Demand {
    /// A kernel that needs nothing, under HSA and in the processor's default modes.
    pub fn new(processor: &'static Processor) -> Self {
        Self {
            processor,
            vgprs: 0,
            sgprs: 0,
            lds: 0,
            wavefront_size: default_wavefront_size(processor),
            workgroup_sizes: (1, MAX_WORKGROUP_SIZE),
            workgroup_processor_mode: Field::WorkgroupProcessorMode.is_on(processor),
            has_trap_handler: true,
            launch: Launch::default(),
        }
    }

    /// The bytes of local data share for each workgroup, with what the launch is known to add.
    #[doc(hidden)]
    pub fn total_lds(&self) -> u32 {
        self.lds.saturating_add(self.launch.lds.unwrap_or(0))
    }

    /// Why the kernel cannot be launched like this, if it cannot.
    #[doc(hidden)]
    pub fn misfit(&self) -> Option<Misfit> {
        let occupancy = self.occupancy();
        if occupancy.waves > 0 {
            return None;
        }
        let (fewest, most) = self.workgroup_sizes;
        Some(match occupancy.limited_by {
            Limiter::Lds => Misfit::Lds { most: self.processor.lds_size() },
            Limiter::Vgprs => Misfit::Vgprs,
            _ => Misfit::WorkgroupSize { fewest, most },
        })
    }

    /// The waves that each resource would allow by itself.
    pub fn limits(&self) -> [(Limiter, u32); 4] {
        let with_lds = self.waves_by_workgroups(self.total_lds());
        let without_lds = self.waves_by_workgroups(0);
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
        let mut least =
            Occupancy { waves: self.processor.max_waves(), limited_by: Limiter::Hardware };
        for (limited_by, waves) in self.limits() {
            if waves < least.waves {
                least = Occupancy { waves, limited_by };
            }
        }
        least
    }

    /// What would raise the occupancy; `None` if no saving of registers or LDS can. If the size of
    /// a workgroup is known, it is what makes room for one more of them.
    pub fn next_step(&self) -> Option<Saving> {
        let (smallest, largest) = self.workgroup_sizes;
        let size = self.launch.workgroup_size.or((smallest == largest).then_some(largest));
        let above = self.occupancy().waves..self.processor.max_waves();
        let mut savings = above.filter_map(|waves| self.step_above(waves));
        savings.find(|saving| size.is_none_or(|size| self.gains_a_workgroup(saving, size)))
    }

    /// Whether one more workgroup of this size would fit after `saving`.
    #[doc(hidden)]
    pub fn gains_a_workgroup(&self, saving: &Saving, size: u32) -> bool {
        let sized = Self { launch: Launch { workgroup_size: Some(size), ..self.launch }, ..*self };
        sized.after(saving).resident_workgroups(size) > sized.resident_workgroups(size)
    }

    fn step_above(&self, waves: u32) -> Option<Saving> {
        let vgprs = largest_up_to(self.vgprs, |vgprs| self.waves_by_vgprs(vgprs) > waves)?;
        let sgprs = largest_up_to(self.sgprs, |sgprs| self.waves_by_sgprs(sgprs) > waves)?;
        let lds = largest_up_to(self.total_lds(), |lds| self.waves_by_workgroups(lds) > waves)?;
        // LLVM's `sgpr-init-bug`: every kernel for these must reserve the same number.
        if sgprs < self.sgprs && matches!(self.processor.name, "gfx802" | "gfx805") {
            return None;
        }
        let saving = Saving {
            vgprs: self.vgprs - vgprs,
            sgprs: self.sgprs - sgprs,
            lds: self.total_lds() - lds,
            waves,
        };
        Some(Saving { waves: self.after(&saving).occupancy().waves, ..saving })
    }

    fn after(&self, saving: &Saving) -> Self {
        Self {
            vgprs: self.vgprs - saving.vgprs,
            sgprs: self.sgprs - saving.sgprs,
            lds: self.total_lds() - saving.lds,
            launch: Launch { lds: None, ..self.launch },
            ..*self
        }
    }
}

/// A binary search for the largest good number up to `limit`, where all smaller ones are good too.
fn largest_up_to(limit: u32, is_good: impl Fn(u32) -> bool) -> Option<u32> {
    if !is_good(0) {
        return None;
    }
    let mut largest = 0;
    for bit in (0..u32::BITS).rev() {
        let candidate = largest | (1 << bit);
        if candidate <= limit && is_good(candidate) {
            largest = candidate;
        }
    }
    Some(largest)
}
