//! The checks of each kernel: its metadata against its symbols and its descriptor.

use std::fmt::Display;

use foldhash::HashSet;
use object::elf::{STB_LOCAL, STT_OBJECT};

use super::log::{Log, Rule};
use super::{Check, Severity};
use crate::base::Result;
use crate::code_object::descriptor::{Descriptor, Field, KernelCode};
use crate::code_object::{CodeObject, Kernel, OsAbi, SymbolPlace};
use crate::format::elf::Symbol;
use crate::image::KernelFilter;
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;

/// The hardware ignores the low bits of a kernel's address.
const ENTRY_ALIGN: u64 = 256;

/// Returns how many kernels were checked.
pub(super) fn check_all(
    object: &CodeObject,
    kernels: &[Kernel],
    filter: &KernelFilter,
    log: &mut Log,
) -> Result<usize> {
    let gpu = object.target().and_then(|target| target.processor());
    let mut described = HashSet::default();
    let mut checked = 0;
    for kernel in kernels {
        let is_repeated =
            kernel.descriptor.is_some_and(|it| !described.insert(SymbolPlace::of(&it)));
        if !filter.matches(&kernel.name) {
            continue;
        }
        checked += 1;
        let mut check = KernelCheck { object, kernel, log };
        check.symbol(is_repeated);
        if let Some(symbol) = &kernel.descriptor
            && let Some(gpu) = gpu
            && let Some(descriptor) = check.log.readable(object.descriptor(symbol, gpu))?
        {
            check.descriptor(symbol, &descriptor);
        }
    }
    check_undescribed(object, &described, filter, log)?;
    Ok(checked)
}

fn check_undescribed(
    object: &CodeObject,
    described: &HashSet<SymbolPlace>,
    filter: &KernelFilter,
    log: &mut Log,
) -> Result<()> {
    for symbol in object.symbols()? {
        let is_data = symbol.kind == STT_OBJECT && object.section_of(&symbol).is_some();
        if !is_data || described.contains(&SymbolPlace::of(&symbol)) {
            continue;
        }
        let Some(name) = symbol.name().strip_suffix(DESCRIPTOR_SUFFIX.as_bytes()) else { continue };
        let name = String::from_utf8_lossy(name);
        if filter.matches(&name) {
            let message = "it has a descriptor but no metadata, so HIP cannot launch it";
            log.add_for_kernel(Check::Symbol.note("undescribed"), Some(&name), message);
        }
    }
    Ok(())
}

struct KernelCheck<'check, 'data, 'image> {
    object: &'check CodeObject<'data>,
    kernel: &'check Kernel<'data>,
    log: &'check mut Log<'image>,
}

impl KernelCheck<'_, '_, '_> {
    fn add(&mut self, rule: Rule, message: impl Display) {
        self.log.add_for_kernel(rule, Some(&self.kernel.name), message);
    }

    fn symbol(&mut self, is_repeated: bool) {
        let error_if_linked = Severity::error_if(self.object.is_linked());
        if self.object.os_abi() == OsAbi::Pal {
            if self.kernel.code.is_none() {
                let rule = Check::Symbol.rule(error_if_linked, "no code");
                self.add(rule, "no symbol marks its entry point");
            }
            return;
        }
        let Some(symbol) = &self.kernel.descriptor else {
            let message = "the descriptor's symbol, which `.symbol` names, is not defined";
            self.add(Check::Symbol.error("no descriptor"), message);
            return;
        };
        if symbol.binding == STB_LOCAL && !KernelCode::is_at(symbol) {
            let message = "its descriptor is a local symbol, which the loader passes over";
            self.add(Check::Loader.rule(error_if_linked, "local descriptor"), message);
        } else if is_repeated {
            self.add(Check::Symbol.note("twice"), "its descriptor is described twice");
        }
    }

    fn descriptor(&mut self, symbol: &Symbol, descriptor: &Descriptor) {
        self.alignment_and_size(symbol);
        if self.object.is_linked() {
            self.entry_point(symbol.value.wrapping_add_signed(descriptor.entry_offset()));
        }
        self.resources(descriptor);
        if !KernelCode::is_at(symbol) {
            self.reserved_bits(descriptor);
        }
    }

    fn alignment_and_size(&mut self, symbol: &Symbol) {
        let size = Descriptor::SIZE as u64;
        let address = symbol.value;
        if !address.is_multiple_of(size) {
            let message =
                format_args!("its descriptor, at {address:#x}, is not aligned to {size} bytes");
            self.add(Check::Descriptor.error("alignment"), message);
        }
        if symbol.size != size && !KernelCode::is_at(symbol) {
            let message =
                format_args!("its descriptor's symbol has {} bytes, not {size}", symbol.size);
            self.add(Check::Descriptor.note("size"), message);
        }
    }

    fn entry_point(&mut self, entry: u64) {
        if !self.is_code(entry) {
            let message =
                format_args!("its descriptor leads to {entry:#x}, where there is no code");
            self.add(Check::Descriptor.error("entry"), message);
        } else if !entry.is_multiple_of(ENTRY_ALIGN) {
            let message =
                format_args!("its code, at {entry:#x}, is not aligned to {ENTRY_ALIGN} bytes");
            self.add(Check::Descriptor.error("entry alignment"), message);
        }
    }

    fn is_code(&self, address: u64) -> bool {
        // A kernel that is never reached has no instructions, and may be the last of its section.
        let needed = self.kernel.code.map_or(1, |code| code.span.size.min(1));
        self.object.sections().iter().any(|section| {
            let end = address.wrapping_sub(section.address).saturating_add(needed);
            section.is_executable() && section.is_allocated() && end <= section.span.size
        })
    }

    fn resources(&mut self, descriptor: &Descriptor) {
        let stated = self.kernel.resources;
        let lds = descriptor.get(Field::GroupSegmentFixedSize);
        let scratch = descriptor.get(Field::PrivateSegmentFixedSize);
        let kernarg_size = descriptor.get(Field::KernargSize);
        self.must_equal(".group_segment_fixed_size", stated.lds, lds);
        self.must_equal(".private_segment_fixed_size", stated.scratch, scratch);
        // A descriptor may leave the arguments' size unstated, as 0.
        if kernarg_size > 0 {
            self.must_equal(".kernarg_segment_size", self.kernel.kernarg_size, kernarg_size);
        }
        self.must_equal(".wavefront_size", stated.wavefront_size, descriptor.wavefront_size());

        self.must_fit(Severity::Error, ".vgpr_count", stated.vgprs, descriptor.vgprs());
        // Hand-written kernels overstate this, and nothing at run time depends on it.
        if let Some(reserved) = descriptor.sgprs() {
            self.must_fit(Severity::Note, ".sgpr_count", stated.sgprs, reserved);
        }

        let gpu = descriptor.processor();
        if lds > gpu.lds_size() {
            let message =
                format_args!("it needs {lds} bytes of LDS, and {gpu} has {}", gpu.lds_size());
            self.add(Check::Resources.error("too much LDS"), message);
        }
    }

    fn must_equal(&mut self, key: &'static str, stated: Option<u64>, real: u32) {
        if let Some(stated) = stated.filter(|&stated| stated != u64::from(real)) {
            let message = format_args!("{key} is {stated}, but its descriptor says {real}");
            self.add(Check::Resources.error(key), message);
        }
    }

    fn must_fit(&mut self, severity: Severity, key: &'static str, stated: Option<u64>, room: u32) {
        if let Some(stated) = stated.filter(|&stated| stated > u64::from(room)) {
            let message = format_args!("{key} is {stated}, but its descriptor reserves {room}");
            self.add(Check::Resources.rule(severity, key), message);
        }
    }

    fn reserved_bits(&mut self, descriptor: &Descriptor) {
        for (field, value) in descriptor.reserved_fields() {
            let name = field.name();
            let message = format_args!("its descriptor's reserved field {name} is {value}, not 0");
            self.add(Check::Descriptor.note(name), message);
        }
        if let Some(bit) = descriptor.stray_bits().next() {
            let message = format_args!("its descriptor's reserved bit {bit} is set");
            self.add(Check::Descriptor.note("reserved bit"), message);
        }
    }
}
