//! The registers and the memory that a kernel needs.

#[cfg(feature = "serde")]
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::descriptor::{Descriptor, Field};

/// What a kernel needs. A figure that the metadata must state is `None` if it does not; one that
/// it may leave out is then 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers for each work-item. On gfx90a and later CDNA this includes the AGPRs.
    pub vgprs: Option<u64>,
    /// Accumulation registers for each work-item.
    pub agprs: u64,
    /// Scalar registers for each wavefront.
    pub sgprs: Option<u64>,
    /// Stores of a vector register to a spill slot.
    pub vgpr_spills: u64,
    /// Stores of a scalar register to a spill slot.
    pub sgpr_spills: u64,
    /// Bytes of private memory for each work-item, without any dynamic stack.
    pub scratch: Option<u64>,
    /// Bytes of local data share for each workgroup, without what is added at launch.
    pub lds: Option<u64>,
    /// 32 or 64.
    pub wavefront_size: Option<u64>,
    /// The most work-items that a workgroup may have.
    pub max_workgroup_size: Option<u64>,
    /// The work-items that a workgroup must have, if the kernel fixes that.
    pub required_workgroup_size: Option<u64>,
    /// Whether the stack's size is only known when the kernel runs.
    pub dynamic_stack: bool,
    /// Whether an argument shows that the kernel is given local data share at launch.
    pub dynamic_lds: bool,
    /// Whether no metadata describes the kernel. The figures are then what its descriptor
    /// reserves, and AGPRs and spills are not known: see [`Resources::if_stated`].
    pub descriptor_only: bool,
    /// Whether the metadata has the count of spilled vector registers. PAL's never does.
    pub(crate) states_spills: bool,
}

impl Resources {
    /// What `descriptor` tells by itself.
    pub(super) fn reserved_by(descriptor: &Descriptor) -> Self {
        Self {
            vgprs: Some(descriptor.vgprs().into()),
            sgprs: descriptor.sgprs().map(u64::from),
            scratch: Some(descriptor.get(Field::PrivateSegmentFixedSize).into()),
            lds: Some(descriptor.get(Field::GroupSegmentFixedSize).into()),
            wavefront_size: Some(descriptor.wavefront_size().into()),
            dynamic_stack: descriptor.get(Field::UsesDynamicStack) == 1,
            ..Self::default()
        }
    }

    /// A count of AGPRs or spills, or `None` if there is no metadata to state it.
    pub fn if_stated(&self, count: u64) -> Option<u64> {
        (!self.descriptor_only).then_some(count)
    }

    /// Whether there is scratch memory that may hold spills which no figure counts.
    #[cfg(feature = "analysis")]
    pub(crate) fn may_hide_spills(&self) -> bool {
        !self.states_spills && self.scratch.is_some_and(|bytes| bytes > 0)
    }

    /// Whether any register is spilled.
    pub fn spills(&self) -> bool {
        self.vgpr_spills > 0 || self.sgpr_spills > 0
    }
}

#[cfg(feature = "serde")]
impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut row = serializer.serialize_struct("Resources", 11)?;
        row.serialize_field("vgprs", &self.vgprs)?;
        row.serialize_field("agprs", &self.if_stated(self.agprs))?;
        row.serialize_field("sgprs", &self.sgprs)?;
        row.serialize_field("vgpr_spills", &self.if_stated(self.vgpr_spills))?;
        row.serialize_field("sgpr_spills", &self.if_stated(self.sgpr_spills))?;
        row.serialize_field("scratch", &self.scratch)?;
        row.serialize_field("lds", &self.lds)?;
        row.serialize_field("wavefront_size", &self.wavefront_size)?;
        row.serialize_field("max_workgroup_size", &self.max_workgroup_size)?;
        row.serialize_field("dynamic_stack", &self.dynamic_stack)?;
        row.serialize_field("descriptor_only", &self.descriptor_only)?;
        row.end()
    }
}
