//! The instructions that move values to and from scratch memory and the lanes of vector registers.

use std::cell::LazyCell;

use foldhash::HashSet;
use gfxbin_isa::{Class, Family, RegisterFile, RegisterId};

use super::Graph;
use super::operation::Operation;

/// An instruction of the kind that a compiler spills with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spill {
    /// The index of its step.
    pub step: usize,
    /// What it does.
    pub kind: SpillKind,
    /// Whether its address depends on data. A spill's is fixed, so this is an element of a private
    /// array.
    pub is_indexed: bool,
    /// Whether it moves the program's own data, and so is no spill: it is indexed, or nothing at a
    /// fixed address goes the other way, or the kernel's metadata counts no spilled VGPR.
    pub is_private: bool,
    /// Whether it stores a register of the caller's, which a device function must give back.
    pub is_save: bool,
    /// How many registers it moves.
    pub registers: u8,
}

/// What a [`Spill`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum SpillKind {
    /// It writes scratch memory.
    ScratchStore,
    /// It reads scratch memory.
    ScratchLoad,
    /// It puts a scalar register into a fixed lane of a vector register.
    LaneWrite,
    /// It takes one out of a register that such an instruction writes.
    LaneRead,
}

impl SpillKind {
    /// Whether it uses scratch memory, and not a lane.
    pub fn is_scratch(self) -> bool {
        matches!(self, Self::ScratchStore | Self::ScratchLoad)
    }
}

impl Graph<'_> {
    /// The spills and the other uses of scratch memory, in the order of their steps. A flat
    /// instruction whose pointer happens to be to scratch memory is not seen.
    pub fn spills(&self) -> Vec<Spill> {
        let steps = self.steps();
        let descriptor = self.scratch_descriptor();
        let lane_writes = (0..steps.len()).filter(|&step| self.is_lane_spill(step));
        let lane_registers: HashSet<_> =
            lane_writes.map(|step| self.steps.register(step, 0)).collect();

        let first_writes = self.first_writes_to_saved();
        let indexed_by_scalars = LazyCell::new(|| self.indexed_by_scalars());
        let mut spills = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let kind = match step.operation {
                Operation::WriteLane if self.is_lane_spill(index) => SpillKind::LaneWrite,
                Operation::ReadLane if lane_registers.contains(&self.steps.register(index, 1)) => {
                    SpillKind::LaneRead
                }
                Operation::Buffer
                    if descriptor.is_some() && self.steps.register(index, 2) == descriptor =>
                {
                    self.scratch_kind(index)
                }
                _ if step.class == Some(Class::Scratch) => self.scratch_kind(index),
                _ => continue,
            };
            let vectors = self.accesses(index).iter().filter(|access| access.first.is_per_lane());
            let has_scalar_address = step.class == Some(Class::Scratch)
                && (self.accesses(index).iter())
                    .any(|access| access.operand.is_some() && !access.first.is_per_lane());
            let is_indexed = vectors.clone().count() > 1
                || (has_scalar_address && indexed_by_scalars.binary_search(&index).is_ok());
            let data = vectors.max_by_key(|access| access.count);
            let is_save = kind == SpillKind::ScratchStore
                && !is_indexed
                && data
                    .and_then(|data| first_writes.get(data.first.index()))
                    .is_some_and(|&first| index < first);
            let registers = data.map_or(1, |data| data.count);
            let is_private = is_indexed || (kind.is_scratch() && !self.function.may_spill_vgprs);
            spills.push(Spill { step: index, kind, is_indexed, is_private, is_save, registers });
        }
        self.mark_unpaired(&mut spills);
        spills
    }

    /// By register, the first step that writes it. It is 0 for those that have arguments, and a
    /// kernel has no caller.
    fn first_writes_to_saved(&self) -> Vec<usize> {
        const ARGUMENTS: usize = 32;
        if self.function.is_kernel {
            return Vec::new();
        }
        let mut first_writes = vec![usize::MAX; RegisterId::COUNT];
        first_writes[RegisterId::new(RegisterFile::Vector, 0).index()..][..ARGUMENTS].fill(0);
        for step in 0..self.steps().len() {
            for access in self.accesses(step).iter().filter(|access| access.role.writes()) {
                first_writes[access.indices()]
                    .iter_mut()
                    .for_each(|first| *first = step.min(*first));
            }
        }
        first_writes
    }

    fn is_lane_spill(&self, step: usize) -> bool {
        self.steps.list[step].operation == Operation::WriteLane
            && self.function.may_spill_sgprs
            && self.steps.register(step, 1).is_some()
            && self.steps.register(step, 2).is_none()
    }

    fn scratch_kind(&self, step: usize) -> SpillKind {
        let loads = self.accesses(step).iter().any(|access| access.role.writes());
        if loads { SpillKind::ScratchLoad } else { SpillKind::ScratchStore }
    }

    /// The first register of the buffer descriptor for scratch memory, if the function has one.
    fn scratch_descriptor(&self) -> Option<RegisterId> {
        let family = self.function.gpu?.family;
        let has_buffer = family <= Family::Cdna2 || matches!(family, Family::Rdna1 | Family::Rdna2);
        let is_flat = || self.steps().iter().any(|step| step.class == Some(Class::Scratch));
        if !has_buffer || !self.function.may_use_scratch || is_flat() {
            return None;
        }
        let moved = self.function.is_kernel.then(|| self.moved_descriptor()).flatten();
        Some(RegisterId::new(RegisterFile::Scalar, moved.unwrap_or(0)))
    }

    /// Every function is given the descriptor in `s[0:3]`, and a kernel may start by moving it.
    fn moved_descriptor(&self) -> Option<u16> {
        let third = RegisterId::new(RegisterFile::Scalar, 2);
        let mut steps = self.blocks().first()?.steps.clone();
        let uses_third = |&step: &usize| {
            self.accesses(step).iter().any(|access| access.indices().contains(&third.index()))
        };
        let first_use = steps.find(uses_third)?;
        let is_moved = self.steps.list[first_use].operation == Operation::Move
            && self.steps.register(first_use, 1) == Some(third);
        let destination = self.steps.register(first_use, 0)?.number_in(RegisterFile::Scalar)?;
        (is_moved && destination % 4 == 2).then(|| destination - 2)
    }
}
