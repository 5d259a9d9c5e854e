//! How many waves each of a SIMD's resources has room for.

use gfxbin_isa::Family;

use super::{Demand, MAX_WORKGROUP_SIZE};
use crate::analysis::Launch;
use crate::code_object::descriptor::Field;

/// The scalar registers that each wave is given for the trap handler.
const TRAP_SGPRS: u32 = 16;
const MIN_WAVEFRONT_SIZE: u32 = 32;

/// The scalar registers of one SIMD.
struct SgprFile {
    total: u32,
    granule: u32,
}

/// The hardware that the waves of a workgroup share: a compute unit or, in WGP mode, two.
struct ComputeUnit {
    simds: u32,
    barriers: u32,
    lds: u32,
}

/// How workgroups of one size fill a compute unit.
struct Filling {
    workgroups: u32,
    waves_per_workgroup: u32,
}

impl Filling {
    fn waves(&self) -> u32 {
        self.workgroups * self.waves_per_workgroup
    }
}

impl Demand {
    pub(super) fn waves_by_vgprs(&self, vgprs: u32) -> u32 {
        let (total, granule) = self.processor.vgpr_file(self.wavefront_size);
        let allocated = vgprs.clamp(1, total).next_multiple_of(granule);
        let waves = self.clamp_waves(total / allocated);
        // All the waves of a workgroup start together.
        let together = self.launch.workgroup_size.map_or(1, |size| self.waves_in_workgroup(size));
        if together > waves * self.compute_unit().simds { 0 } else { waves }
    }

    /// The vector registers that a compiler may use if one SIMD must hold this many waves.
    pub(in crate::analysis) fn vgpr_budget(&self, waves: u32) -> u32 {
        let (total, granule) = self.processor.vgpr_file(self.wavefront_size);
        let addressable = match self.processor.family {
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => 512,
            Family::Gfx125 => 1024,
            _ => 256,
        };
        (total / waves.max(1) / granule * granule).min(addressable)
    }

    /// The most waves whose [budget](Self::vgpr_budget) has this many registers.
    pub(in crate::analysis) fn waves_allowing(&self, vgprs: u32) -> u32 {
        Self { launch: Launch::default(), ..*self }.waves_by_vgprs(vgprs)
    }

    /// The waves that one SIMD must hold for one workgroup of this size to start.
    pub(in crate::analysis) fn waves_for_workgroup(&self, size: u32) -> u32 {
        self.waves_in_workgroup(size).div_ceil(self.compute_unit().simds)
    }

    /// The whole workgroups of this size that one compute unit holds.
    pub(super) fn resident_workgroups(&self, size: u32) -> u32 {
        let unit = self.compute_unit();
        let by_registers = self.occupancy().waves * unit.simds / self.waves_in_workgroup(size);
        if by_registers == 0 {
            0
        } else {
            by_registers.min(self.fill(&unit, size, self.total_lds()).workgroups)
        }
    }

    /// The most work-items that a workgroup may have, and that its vector registers have room for.
    pub fn largest_workgroup(&self) -> u32 {
        let waves = self.waves_allowing(self.vgprs);
        let room = (waves * self.compute_unit().simds).saturating_mul(self.wavefront_size);
        room.min(self.workgroup_sizes.1)
    }

    /// Whether the kernel's author has stated its workgroups' size, or a bound below the hardware's.
    pub fn has_launch_bounds(&self) -> bool {
        self.workgroup_sizes != (1, MAX_WORKGROUP_SIZE)
    }

    pub(super) fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        let file = match self.processor.major() {
            ..8 => SgprFile { total: 512, granule: 8 },
            8 | 9 => SgprFile { total: 800, granule: 16 },
            // From gfx10 on, every wave has scalar registers of its own.
            _ => return self.processor.max_waves(),
        };
        let allocated = sgprs.clamp(1, file.total).next_multiple_of(file.granule);
        let for_traps = if self.has_trap_handler { TRAP_SGPRS } else { 0 };
        self.clamp_waves(file.total / (allocated + for_traps))
    }

    /// The waves of whole workgroups that each take `lds` bytes, at the best size that is allowed.
    pub(super) fn waves_by_workgroups(&self, lds: u32) -> u32 {
        let (mut smallest, mut largest) = self.workgroup_sizes;
        if let Some(size) = self.launch.workgroup_size {
            if !(smallest..=largest).contains(&size) {
                return 0;
            }
            smallest = size;
            largest = size;
        }
        if lds > self.processor.lds_size() {
            return 0;
        }

        let unit = self.compute_unit();
        let small = self.fill(&unit, smallest, lds);
        let large = self.fill(&unit, largest, lds);
        if large.waves() >= small.waves() {
            return self.clamp_waves(large.waves().div_ceil(unit.simds));
        }
        // The small workgroups can grow into the slots that they leave empty.
        let empty_slots = self.wave_slots(&unit) - small.waves();
        let allowed_growth = large.waves_per_workgroup.saturating_sub(small.waves_per_workgroup);
        let growth = allowed_growth.min(empty_slots / small.workgroups);
        let waves = small.waves() + small.workgroups * growth;
        self.clamp_waves(waves.div_ceil(unit.simds))
    }

    fn fill(&self, unit: &ComputeUnit, workgroup_size: u32, lds: u32) -> Filling {
        let waves_per_workgroup = self.waves_in_workgroup(workgroup_size);
        let by_slots = self.wave_slots(unit) / waves_per_workgroup;
        // A workgroup of one wave needs no barrier.
        let by_barriers = if waves_per_workgroup == 1 { u32::MAX } else { unit.barriers };
        let by_lds = unit.lds / lds.next_multiple_of(self.processor.lds_granule()).max(1);
        Filling { workgroups: by_slots.min(by_barriers).min(by_lds), waves_per_workgroup }
    }

    fn wave_slots(&self, unit: &ComputeUnit) -> u32 {
        self.processor.max_waves() * unit.simds
    }

    fn waves_in_workgroup(&self, size: u32) -> u32 {
        size.clamp(1, MAX_WORKGROUP_SIZE).div_ceil(self.wavefront_size.max(MIN_WAVEFRONT_SIZE))
    }

    fn compute_unit(&self) -> ComputeUnit {
        let lds = self.processor.lds_size();
        let has_wgp_mode = Field::WorkgroupProcessorMode.is_on(self.processor);
        if !has_wgp_mode {
            ComputeUnit { simds: 4, barriers: 16, lds }
        } else if self.workgroup_processor_mode {
            ComputeUnit { simds: 4, barriers: 32, lds: 2 * lds }
        } else {
            ComputeUnit { simds: 2, barriers: 16, lds }
        }
    }

    fn clamp_waves(&self, waves: u32) -> u32 {
        waves.clamp(1, self.processor.max_waves())
    }
}
