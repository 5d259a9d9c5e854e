//! Finding all the descriptors of a code object, and decoding each as far as it can be.

use std::fmt;

use gfxbin_isa::{Family, Processor};

use super::listing::DecodedDescriptor;
use super::{Descriptor, DescriptorListing, KernelCode, kernel_of_descriptor};
use crate::base::Result;
use crate::base::text::lossy_utf8;
use crate::code_object::CodeObject;
use crate::format::elf::Symbol;
use crate::target::TargetId;

const DESCRIPTOR_SIZE: u64 = Descriptor::SIZE as u64;

/// Makes the listings of one code object's descriptors.
pub struct DescriptorLister<'o, 'a> {
    object: &'o CodeObject<'a>,
    target: Option<TargetId>,
    /// `None` if it is not known, or has no descriptors.
    gpu: Option<&'static Processor>,
    xnack: Option<bool>,
    version: Option<u8>,
}

impl<'o, 'a> DescriptorLister<'o, 'a> {
    /// Looks up what all descriptors of `object` share.
    pub fn new(object: &'o CodeObject<'a>) -> Self {
        let target = object.target();
        let gpu = target.as_ref().and_then(TargetId::processor);
        Self {
            object,
            gpu: gpu.filter(|gpu| gpu.family != Family::R600),
            xnack: target.as_ref().and_then(TargetId::xnack),
            target,
            version: object.version(),
        }
    }

    /// The symbols of all descriptors, in file order. This needs no metadata.
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>> {
        let mut symbols = self.object.symbols()?;
        symbols.retain(|symbol| {
            self.object.section_of(symbol).is_some() && kernel_of_descriptor(symbol).is_some()
        });
        symbols.sort_by_cached_key(|symbol| self.object.offset_of(symbol));
        Ok(symbols)
    }

    /// Decodes the descriptor at one of the [`symbols`](Self::symbols).
    pub fn list(&self, symbol: &Symbol<'a>) -> Result<DescriptorListing<'a>> {
        let kernel_code = if KernelCode::is_at(symbol) {
            Some(KernelCode(self.object.array_at(symbol)?))
        } else {
            None
        };
        let bytes = match kernel_code {
            Some(header) => header.0,
            None if symbol.size == 0 => self.object.descriptor_bytes(symbol, DESCRIPTOR_SIZE)?,
            None => self.object.descriptor_bytes(symbol, symbol.size)?,
        };
        let decoded = self.decode(symbol);
        let mut reasons = match kernel_code {
            Some(_) => vec!["it is code object v2's amd_kernel_code_t".to_owned()],
            None => self.differences_from_a_block(symbol, decoded.as_ref()),
        };
        if self.gpu.is_none() {
            reasons.push("the processor is not known".to_owned());
        }
        Ok(DescriptorListing {
            symbol: lossy_utf8(symbol.name()),
            bytes,
            reasons,
            decoded,
            kernel_code,
            version: self.version,
        })
    }

    fn decode(&self, symbol: &Symbol) -> Option<DecodedDescriptor> {
        let descriptor = self.object.descriptor(symbol, self.gpu?).ok()?;
        Some(DecodedDescriptor { descriptor, directives: descriptor.directives(self.xnack) })
    }

    /// Why no `.amdhsa_kernel` block makes this symbol and its bytes.
    fn differences_from_a_block(
        &self,
        symbol: &Symbol,
        decoded: Option<&DecodedDescriptor>,
    ) -> Vec<String> {
        let mut reasons = Vec::new();
        if symbol.size != DESCRIPTOR_SIZE {
            reasons.push(format!("its size is {} bytes, not {DESCRIPTOR_SIZE}", symbol.size));
        }
        let address = symbol.value;
        if !address.is_multiple_of(DESCRIPTOR_SIZE) {
            reasons
                .push(format!("its address {address:#x} lacks {DESCRIPTOR_SIZE}-byte alignment"));
        }
        if let Some(DecodedDescriptor { descriptor, directives }) = decoded {
            reasons.extend(descriptor.differences_from(directives, self.xnack));
        }
        reasons
    }

    /// The lines that must come before this object's listings in a source file.
    pub fn heading(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write_heading(f))
    }

    fn write_heading(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // LLVM has no directive for older versions, and no longer knows two processors.
        let llvm_has_version = matches!(self.version, Some(4..=6));
        let llvm_has_gpu = self.gpu.is_some_and(|gpu| !matches!(gpu.name, "gfx940" | "gfx941"));
        if let Some(target) = &self.target {
            if llvm_has_version && llvm_has_gpu {
                writeln!(f, ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"")?;
            } else {
                writeln!(f, "; target {target}")?;
            }
        }
        if let Some(version) = self.version {
            if llvm_has_version {
                writeln!(f, ".amdhsa_code_object_version {version}")?;
            } else {
                writeln!(f, "; code object version {version}")?;
            }
        }
        f.write_str(".rodata\n.p2align 6\n")
    }
}
