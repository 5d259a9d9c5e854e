//! What a caller says of one kernel, and the descriptor and metadata that follow from it.

use std::borrow::Cow;

use gfxbin_isa::Processor;

use super::RelocationKind;
use crate::base::{Error, Result};
use crate::code_object::descriptor::{
    ACCUM_GRANULE, Descriptor, Directives, Field, MAX_ACCUM_OFFSET,
};
use crate::metadata::Value;
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;

const MAX_FLAT_WORKGROUP_SIZE: u64 = 1024;
const MIN_KERNARG_ALIGN: u64 = 4;

/// The keys that a caller has set in one map of the metadata.
#[derive(Clone, Debug, Default)]
pub(super) struct MetadataKeys {
    pairs: Vec<(Value<'static>, Value<'static>)>,
}

impl MetadataKeys {
    pub fn set(&mut self, key: &str, value: Value) {
        self.pairs.retain(|(other, _)| !other.is(key));
        self.pairs.push((key.to_owned().into(), value.into_owned()));
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn into_map(self) -> Value<'static> {
        Value::Map(self.pairs)
    }
}

/// Machine code under a global name.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub(super) name: &'a str,
    pub(crate) code: Cow<'a, [u8]>,
    pub(crate) relocations: Vec<NamedRelocation<'a>>,
}

/// A relocation that still has its symbol by name.
#[derive(Clone, Debug)]
pub(crate) struct NamedRelocation<'a> {
    pub offset: usize,
    pub kind: RelocationKind,
    pub symbol: Cow<'a, str>,
    pub addend: i64,
}

impl<'a> Function<'a> {
    /// Code that refers to no symbol.
    pub fn new(name: &'a str, code: &'a [u8]) -> Self {
        Self { name, code: code.into(), relocations: Vec::new() }
    }

    /// Has the bytes at `offset` in the code set from `symbol` plus `addend`.
    pub fn relocate(
        mut self,
        offset: usize,
        kind: RelocationKind,
        symbol: &'a str,
        addend: i64,
    ) -> Self {
        self.relocations.push(NamedRelocation { offset, kind, symbol: symbol.into(), addend });
        self
    }
}

/// One argument of a kernel. Each is placed after the one before, at its own alignment.
#[derive(Clone, Debug)]
pub struct Argument {
    size: u32,
    align: u32,
    keys: MetadataKeys,
}

impl Argument {
    /// An argument of any `.value_kind`, such as `hidden_block_count_x`.
    pub fn new(kind: &str, size: u32, align: u32) -> Self {
        Self { size, align, keys: MetadataKeys::default() }.metadata(".value_kind", kind.into())
    }

    /// A pointer to global memory.
    pub fn buffer() -> Self {
        Self::new("global_buffer", 8, 8).metadata(".address_space", "global".into())
    }

    /// A value with the size and alignment of `T`.
    pub fn value<T>() -> Self {
        Self::new("by_value", size_of::<T>() as u32, align_of::<T>() as u32)
    }

    /// Names it, for tools that show arguments.
    pub fn named(self, name: &str) -> Self {
        self.metadata(".name", name.into())
    }

    /// Sets any key of its metadata. An `.offset` moves it, and those after it.
    pub fn metadata(mut self, key: &str, value: Value) -> Self {
        self.keys.set(key, value);
        self
    }
}

/// What the assembler knows of a kernel's code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CodeFacts {
    pub gpu: &'static Processor,
    pub wavefront_size: u32,
    /// The highest number that it names in each register file, plus one.
    pub vgprs: u64,
    pub agprs: u64,
    pub sgprs: u64,
}

/// One HSA kernel. Machine code needs [`Self::registers`]; all else has defaults or is derived.
#[derive(Clone, Debug)]
pub struct KernelBuilder<'a> {
    pub(crate) function: Function<'a>,
    /// `None` for code that was given as bytes.
    pub(crate) facts: Option<CodeFacts>,
    directives: Directives,
    arguments: Vec<Argument>,
    keys: MetadataKeys,
}

/// What a code object holds of a kernel, besides its code.
pub(super) struct KernelDescription {
    pub descriptor: Descriptor,
    /// Its item of `amdhsa.kernels`.
    pub metadata: Value<'static>,
}

/// The arguments in their places.
struct KernargSegment {
    /// The items of `.args`.
    arguments: Vec<Value<'static>>,
    size: u64,
    align: u64,
}

impl<'a> From<Function<'a>> for KernelBuilder<'a> {
    fn from(function: Function<'a>) -> Self {
        Self {
            function,
            facts: None,
            directives: Directives::default(),
            arguments: Vec::new(),
            keys: MetadataKeys::default(),
        }
    }
}

impl<'a> KernelBuilder<'a> {
    /// A kernel whose code refers to no symbol. For one that does, convert a [`Function`].
    pub fn new(name: &'a str, code: &'a [u8]) -> Self {
        Function::new(name, code).into()
    }

    /// Sets the VGPRs and SGPRs that the code uses: the highest number of each, plus one.
    pub fn registers(self, vgprs: u32, sgprs: u32) -> Self {
        self.set(Field::NextFreeVgpr, vgprs.into()).set(Field::NextFreeSgpr, sgprs.into())
    }

    /// Sets one directive of the descriptor.
    pub fn set(mut self, field: Field, value: u64) -> Self {
        self.directives.set(field, value);
        self
    }

    /// Replaces all directives, as with those of [`Descriptor::directives`].
    pub fn directives(self, directives: Directives) -> Self {
        Self { directives, ..self }
    }

    /// Appends an argument. With any, the kernel is given the pointer to them in user SGPRs.
    pub fn argument(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// Sets a key of the kernel's metadata, in place of any that is derived.
    pub fn metadata(mut self, key: &str, value: Value) -> Self {
        self.keys.set(key, value);
        self
    }

    pub(super) fn describe(
        &self,
        gpu: &'static Processor,
        xnack: Option<bool>,
    ) -> Result<KernelDescription> {
        let name = self.function.name;
        self.check_facts(gpu)
            .map_err(|cause| Error::invalid(format!("kernel `{name}`: {cause}")))?;
        let kernarg = self.lay_out_arguments();
        let directives = self.completed_directives(gpu, kernarg.size);
        let descriptor = directives.encode(gpu, xnack).map_err(|faults| {
            let faults: Vec<String> = faults.iter().map(ToString::to_string).collect();
            Error::invalid(format_args!("kernel `{name}`: {}", faults.join("; ")))
        })?;

        let field = |field| Value::Uint(descriptor.get(field).into());
        let vgprs = directives.get(Field::NextFreeVgpr).unwrap_or(0);
        let mut keys = vec![
            (".name", name.to_owned().into()),
            (".symbol", format!("{name}{DESCRIPTOR_SUFFIX}").into()),
            (".args", Value::List(kernarg.arguments)),
            (".kernarg_segment_size", field(Field::KernargSize)),
            (".kernarg_segment_align", kernarg.align.into()),
            (".group_segment_fixed_size", field(Field::GroupSegmentFixedSize)),
            (".private_segment_fixed_size", field(Field::PrivateSegmentFixedSize)),
            (".uses_dynamic_stack", Value::Bool(descriptor.get(Field::UsesDynamicStack) == 1)),
            (".wavefront_size", Value::Uint(descriptor.wavefront_size().into())),
            (".max_flat_workgroup_size", Value::Uint(MAX_FLAT_WORKGROUP_SIZE)),
            (".vgpr_count", vgprs.into()),
            (".sgpr_count", directives.total_sgprs(gpu, xnack).into()),
        ];
        if let Some(offset) = directives.get(Field::AccumOffset) {
            keys.push((".agpr_count", vgprs.saturating_sub(offset).into()));
        } else if let Some(facts) = self.facts.filter(|facts| facts.agprs > 0) {
            keys.push((".agpr_count", facts.agprs.into()));
        }
        if Field::WorkgroupProcessorMode.is_on(gpu) {
            keys.push((".workgroup_processor_mode", field(Field::WorkgroupProcessorMode)));
        }
        let mut metadata = self.keys.clone().into_map();
        metadata.merge(Value::map(keys));
        Ok(KernelDescription { descriptor, metadata })
    }

    /// Nothing that the caller states may contradict the code.
    fn check_facts(&self, gpu: &Processor) -> Result<(), String> {
        let Some(facts) = self.facts else { return Ok(()) };
        if facts.gpu.name != gpu.name {
            return Err(format!("it was assembled for {}, not for {gpu}", facts.gpu));
        }
        let is_wave32 = facts.wavefront_size == 32;
        if self.directives.get(Field::WavefrontSize32).is_some_and(|it| it != u64::from(is_wave32))
        {
            return Err(format!("it was assembled for waves of {}", facts.wavefront_size));
        }
        for (field, needed) in [
            (Field::NextFreeVgpr, self.needed_vgprs(facts)),
            (Field::NextFreeSgpr, facts.sgprs),
            (Field::AccumOffset, facts.vgprs),
        ] {
            if let Some(stated) = self.directives.get(field).filter(|&stated| stated < needed) {
                return Err(format!("{field} is {stated}, but the code needs {needed}"));
            }
        }
        Ok(())
    }

    /// The AGPRs follow the VGPRs where both are one file. On gfx908 a wave has as many of each.
    fn needed_vgprs(&self, facts: CodeFacts) -> u64 {
        if facts.agprs > 0 && Field::AccumOffset.is_on(facts.gpu) {
            return self.accum_offset().saturating_add(facts.agprs);
        }
        facts.vgprs.max(facts.agprs)
    }

    /// Unless the caller or the code says otherwise, there are no AGPRs.
    fn accum_offset(&self) -> u64 {
        let vgprs = match self.facts {
            Some(facts) if facts.agprs > 0 => facts.vgprs,
            _ => self.stated(Field::NextFreeVgpr).max(self.facts.map_or(0, |facts| facts.vgprs)),
        };
        let least = vgprs.clamp(1, MAX_ACCUM_OFFSET).next_multiple_of(ACCUM_GRANULE);
        self.directives.get(Field::AccumOffset).unwrap_or(least)
    }

    fn lay_out_arguments(&self) -> KernargSegment {
        let mut kernarg =
            KernargSegment { arguments: Vec::new(), size: 0, align: MIN_KERNARG_ALIGN };
        for argument in &self.arguments {
            let size = u64::from(argument.size);
            let align = u64::from(argument.align.max(1));
            let mut item = argument.keys.clone().into_map();
            let next_offset = kernarg.size.checked_next_multiple_of(align).unwrap_or(kernarg.size);
            let offset = item.number(".offset").unwrap_or(next_offset);
            item.merge(Value::map([(".offset", offset.into()), (".size", size.into())]));

            kernarg.arguments.push(item);
            kernarg.size = kernarg.size.max(offset.saturating_add(size));
            kernarg.align = kernarg.align.max(align);
        }
        kernarg
    }

    /// The caller's directives, and those that follow from them and are not stated.
    fn completed_directives(&self, gpu: &Processor, kernarg_size: u64) -> Directives {
        let has_stack = self.stated(Field::PrivateSegmentFixedSize) > 0
            || self.stated(Field::UsesDynamicStack) > 0;
        let derived = [
            (Field::KernargSize, kernarg_size),
            (Field::UserSgprKernargSegmentPtr, (kernarg_size > 0).into()),
            (Field::EnablePrivateSegment, has_stack.into()),
            (Field::AccumOffset, self.accum_offset()),
        ];
        let mut directives = self.directives.clone();
        set_defaults(&mut directives, gpu, derived);
        if let Some(facts) = self.facts {
            // The hardware fills some SGPRs whether or not an instruction names them.
            let sgprs = facts.sgprs.max(directives.initial_sgprs(gpu));
            let from_code = [
                (Field::NextFreeVgpr, self.needed_vgprs(facts).max(1)),
                (Field::NextFreeSgpr, sgprs),
                (Field::WavefrontSize32, (facts.wavefront_size == 32).into()),
            ];
            set_defaults(&mut directives, gpu, from_code);
        }
        directives
    }

    /// The value that the caller gave `field`, or 0.
    fn stated(&self, field: Field) -> u64 {
        self.directives.get(field).unwrap_or(0)
    }
}

/// Sets those of `defaults` that `gpu` has and that are not set yet.
fn set_defaults<const N: usize>(
    directives: &mut Directives,
    gpu: &Processor,
    defaults: [(Field, u64); N],
) {
    for (field, value) in defaults {
        if field.is_on(gpu) && directives.get(field).is_none() {
            directives.set(field, value);
        }
    }
}
