//! Descriptors and metadata.

use super::text::put;
use super::{Part, Printer};
use crate::code_object::descriptor::{BitOverride, Descriptor};
use crate::source::descriptors::{Block, KernelDescriptor};

impl Printer<'_, '_> {
    pub(super) fn descriptor(&mut self, index: usize) {
        let kernel = &self.plan.descriptors[index];
        self.out.line("");
        let start = self.out.len();
        match &kernel.block {
            Some(block) => self.block(block),
            None => self.descriptor_as_data(kernel),
        }
        self.parts.push((Part::Descriptor(index), start..self.out.len()));
        if kernel.block.is_some() {
            self.rename(&self.plan.input.symbols.list[kernel.symbol]);
        }
    }

    fn block(&mut self, block: &Block) {
        let input = &self.plan.input;
        self.out.str(".amdhsa_kernel ").line(&input.symbols.list[block.code].spelling);
        for (field, value) in block.directives.iter() {
            if value != 0 || Some(field.first_version()) <= input.version {
                self.out.str("\t.amdhsa_").str(field.name()).str(" ").decimal(value).line("");
            }
        }
        for BitOverride { first, count, value, field } in &block.overrides {
            let name = field.map_or("reserved", |field| field.name());
            put!(self.out, "\t.gfxbin_bits {first}, {count}, {value} ; {name}\n");
        }
        self.out.line(".end_amdhsa_kernel");
    }

    fn descriptor_as_data(&mut self, kernel: &KernelDescriptor) {
        self.out.line("; No .amdhsa_kernel block gives this descriptor and its symbol.");
        let bytes = kernel.descriptor.to_bytes();
        let Some(entry_offset) = &kernel.entry_offset else { return self.out.numbers(&bytes) };
        let field = Descriptor::ENTRY_OFFSET;
        self.out.numbers(&bytes[..field.start]);
        self.value(entry_offset, field.len() as u64);
        self.out.numbers(&bytes[field.end..]);
    }

    pub(super) fn metadata(&mut self, index: usize) {
        let is_hsa = self.plan.input.version.is_some();
        let directive = if is_hsa { "amdgpu_metadata" } else { "amdgpu_pal_metadata" };
        self.out.str(".").line(directive);
        let start = self.out.len();
        self.out.str(&self.plan.documents[index].yaml);
        self.parts.push((Part::Metadata, start..self.out.len()));
        self.out.str(".end_").line(directive);
    }
}
