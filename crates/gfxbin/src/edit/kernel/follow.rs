//! Making a kernel's descriptor and metadata true of its new code. No count is ever lowered, since
//! an indirect call or an indexed access may need more than the instructions show.

use super::registers::NamedRegisters;
use crate::analysis::occupancy::Demand;
use crate::base::{Error, Result, Span};
use crate::code_object::descriptor::{Descriptor, Directives, Field};
use crate::code_object::{CodeObject, Resources};
use crate::metadata::Value;

/// What a code object states of one kernel. Reading this parses the metadata of all its kernels.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    descriptor: Descriptor,
    /// Where the descriptor is in the file.
    place: Span,
    resources: Resources,
    pub largest_workgroup: Option<u32>,
}

impl Description {
    pub fn of(object: &CodeObject, name: &str) -> Result<Self> {
        let kernel = object.kernels()?.into_iter().find(|kernel| kernel.name == name);
        let kernel = kernel.ok_or_else(kernel_is_gone)?;
        let descriptor = object.kernel_descriptor(&kernel)?.ok_or_else(kernel_is_gone)?;
        let demand = Demand::of(object, &kernel, descriptor.processor());
        let offset = kernel.descriptor.and_then(|symbol| object.offset_of(&symbol));
        Ok(Self {
            descriptor,
            place: Span::new(offset.ok_or_else(kernel_is_gone)?, Descriptor::SIZE as u64),
            resources: kernel.resources,
            largest_workgroup: demand.map(|demand| demand.largest_workgroup()),
        })
    }
}

/// A kernel before or after the edit.
pub struct Version<'a, 'data> {
    pub object: &'a CodeObject<'data>,
    pub description: Description,
}

/// What must change in a code object that has just been assembled.
pub struct Amendment {
    descriptor: Descriptor,
    /// Keys of the kernel's metadata, with their new values.
    pub metadata: Vec<(&'static str, Value<'static>)>,
}

impl Amendment {
    pub fn new(old: &Version, new: &Version, name: &str) -> Result<Self> {
        let Description { descriptor, resources, .. } = new.description;
        let old_descriptor = old.description.descriptor;
        let before = NamedRegisters::of_kernel(old.object, name)?;
        let after = NamedRegisters::of_kernel(new.object, name)?;

        // How much scratch memory the code needs is not known, so that cannot follow it.
        if let Some(remedy) = scratch_remedy(after, &descriptor)
            && scratch_remedy(before, &old_descriptor).is_none()
        {
            let cause = "the descriptor does not provide for the code's `scratch_*` instructions";
            return Err(Error::invalid(format_args!("{cause}; {remedy}")));
        }

        let mut amendment = Self { descriptor, metadata: Vec::new() };
        amendment.follow_settings(&old_descriptor);
        let was_lowered = descriptor.vgprs() < old_descriptor.vgprs();
        if after.vgprs > before.vgprs || after.agprs > before.agprs || was_lowered {
            amendment.follow_vector_registers(after, &resources, was_lowered);
        }
        if after.sgprs > before.sgprs || (after.has_vcc && !before.has_vcc) {
            let xnack = new.object.target().and_then(|target| target.xnack());
            amendment.follow_scalar_registers(after, &resources, xnack);
        }
        if resources.descriptor_only {
            amendment.metadata.clear();
        }
        Ok(amendment)
    }

    /// The runtime takes these from the metadata, so a change to the descriptor alone would be lost.
    fn follow_settings(&mut self, old: &Descriptor) {
        let new = self.descriptor;
        for (field, key) in [
            (Field::GroupSegmentFixedSize, ".group_segment_fixed_size"),
            (Field::PrivateSegmentFixedSize, ".private_segment_fixed_size"),
            (Field::KernargSize, ".kernarg_segment_size"),
        ] {
            if new.get(field) != old.get(field) {
                self.metadata.push((key, u64::from(new.get(field)).into()));
            }
        }
        if new.get(Field::UsesDynamicStack) != old.get(Field::UsesDynamicStack) {
            let is_dynamic = new.get(Field::UsesDynamicStack) == 1;
            self.metadata.push((".uses_dynamic_stack", Value::Bool(is_dynamic)));
        }
        if new.wavefront_size() != old.wavefront_size() {
            self.metadata.push((".wavefront_size", u64::from(new.wavefront_size()).into()));
        }
    }

    /// `was_lowered` says that the text itself asks for fewer than there were.
    fn follow_vector_registers(
        &mut self,
        named: NamedRegisters,
        stated: &Resources,
        was_lowered: bool,
    ) {
        let agprs = if was_lowered { named.agprs } else { named.agprs.max(stated.agprs) };
        let needed = self.descriptor.reserve_vector_registers(named.vgprs, agprs);
        let reserved = u64::from(self.descriptor.vgprs());
        let vgprs = stated.vgprs.unwrap_or(0).clamp(needed.min(reserved), reserved);
        self.state(".vgpr_count", stated.vgprs, vgprs);
        self.state(".agpr_count", Some(stated.agprs), agprs);
    }

    fn follow_scalar_registers(
        &mut self,
        named: NamedRegisters,
        stated: &Resources,
        xnack: Option<bool>,
    ) {
        let mut directives = Directives::default();
        directives.set(Field::NextFreeSgpr, named.sgprs);
        let needed = directives.total_sgprs(self.descriptor.processor(), xnack);
        self.descriptor.reserve_sgprs(needed);
        self.state(".sgpr_count", stated.sgprs, needed.max(stated.sgprs.unwrap_or(0)));
    }

    fn state(&mut self, key: &'static str, stated: Option<u64>, count: u64) {
        if stated != Some(count) {
            self.metadata.push((key, count.into()));
        }
    }

    /// Whether the code object that `stated` describes is right as it is.
    pub fn leaves(&self, stated: &Description) -> bool {
        self.metadata.is_empty() && self.descriptor == stated.descriptor
    }

    /// Writes the descriptor into `code`, which `linked` describes, but for where its kernel starts.
    pub fn write_descriptor(&self, code: &mut [u8], linked: &Description) -> Result<()> {
        let place = linked.place;
        place.of(code, "the descriptor")?;

        let mut bytes = self.descriptor.to_bytes();
        bytes[Descriptor::ENTRY_OFFSET]
            .copy_from_slice(&linked.descriptor.to_bytes()[Descriptor::ENTRY_OFFSET]);
        code[place.offset as usize..place.end() as usize].copy_from_slice(&bytes);
        Ok(())
    }
}

/// What to change in `descriptor`, if it does not provide the scratch memory that the code uses.
fn scratch_remedy(named: NamedRegisters, descriptor: &Descriptor) -> Option<String> {
    const SWITCHES: [Field; 3] = [
        Field::EnablePrivateSegment,
        Field::SystemSgprPrivateSegmentWavefrontOffset,
        Field::UserSgprFlatScratchInit,
    ];
    let is_unset = |field: &Field| descriptor.get(*field) == 0;
    let size = Some(Field::PrivateSegmentFixedSize).filter(|_| is_unset(&Field::UsesDynamicStack));
    let switches = SWITCHES.into_iter().filter(|field| field.is_on(descriptor.processor()));
    let unset = size.into_iter().chain(switches).filter(is_unset);
    let directives = Vec::from_iter(unset.map(|field| format!(".amdhsa_{}", field.name())));
    if !named.has_scratch || directives.is_empty() {
        return None;
    }
    let mut remedy = format!("set {}", directives.join(" and "));
    let flat_scratch = Field::UserSgprFlatScratchInit;
    if flat_scratch.is_on(descriptor.processor()) && is_unset(&flat_scratch) {
        remedy += ". The last moves the SGPRs behind it by two, and the code must set up \
                   FLAT_SCRATCH from it; `buffer_*` instructions need neither";
    }
    Some(remedy)
}

pub fn kernel_is_gone() -> Error {
    Error::invalid("the text no longer defines the kernel and its descriptor")
}
