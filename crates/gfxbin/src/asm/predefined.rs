//! The variables that the assembler defines: the GPU's version, and the registers named so far.

use gfxbin_isa::{Family, NextFree, Processor};
use object::elf::SymbolType;

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use super::variables::Redefinition;
use crate::code_object::OsAbi;
use crate::code_object::builder::contents::{InputSymbol, Place, SymbolId};

const STT_AMDGPU_HSA_KERNEL: SymbolType = SymbolType(10);

const HSA_VERSION: [&str; 3] = [
    ".amdgcn.gfx_generation_number",
    ".amdgcn.gfx_generation_minor",
    ".amdgcn.gfx_generation_stepping",
];
const OTHER_VERSION: [&str; 3] = [
    ".option.machine_version_major",
    ".option.machine_version_minor",
    ".option.machine_version_stepping",
];

/// The variables that instructions raise.
#[derive(Default)]
pub(super) struct RegisterCounts {
    vgprs: SymbolId,
    sgprs: SymbolId,
    /// Outside HSA, AGPRs are counted too, and are part of the count of VGPRs.
    accumulators: Option<Accumulators>,
    /// The VGPRs, AGPRs and SGPRs of the whole source, which it cannot reset as it can a variable.
    pub named: [u16; 3],
}

struct Accumulators {
    agprs: SymbolId,
    own_vgprs: i64,
}

impl RegisterCounts {
    /// Follows a variable whose name has passed to a new symbol.
    pub fn follow(&mut self, old: SymbolId, new: SymbolId) {
        let agprs = self.accumulators.as_mut().map(|accumulators| &mut accumulators.agprs);
        for id in [&mut self.vgprs, &mut self.sgprs].into_iter().chain(agprs) {
            if *id == old {
                *id = new;
            }
        }
    }
}

/// From gfx90a on, AGPRs follow the VGPRs in one file.
pub(super) fn total_vgprs(gpu: &Processor, agprs: i64, vgprs: i64) -> i64 {
    if agprs != 0 && (Family::Cdna2..=Family::Cdna4).contains(&gpu.family) {
        return (vgprs.wrapping_add(3) & !3).wrapping_add(agprs);
    }
    vgprs.max(agprs)
}

/// Returns the value that the variable then has.
#[inline]
fn raise(symbol: &mut InputSymbol, least: i64) -> i64 {
    let Place::Absolute(count) = &mut symbol.place else { return least };
    *count = least.max(*count);
    *count
}

impl Assembler<'_> {
    pub fn predefine_symbols(&mut self) -> Result {
        let is_hsa = self.builder.os_abi() == OsAbi::Hsa;
        let names = if is_hsa { HSA_VERSION } else { OTHER_VERSION };
        for (name, value) in names.into_iter().zip(self.builder.processor().version) {
            self.predefine(name, value.into(), Redefinition::Refused)?;
        }
        for (name, value) in self.instructions.predefined_symbols() {
            self.predefine(name, value, Redefinition::Refused)?;
        }
        if is_hsa {
            self.register_counts.vgprs = self.predefine_count(".amdgcn.next_free_vgpr")?;
            self.register_counts.sgprs = self.predefine_count(".amdgcn.next_free_sgpr")?;
        } else {
            self.reset_kernel_counts()?;
        }
        for definition in &self.options.definitions {
            let result =
                self.define_constant(&definition.name, definition.value, Redefinition::Allowed);
            result.map_err(|problem| Problem::new(None, problem.0.message))?;
        }
        Ok(())
    }

    fn predefine(
        &mut self,
        name: &str,
        value: i64,
        redefinition: Redefinition,
    ) -> Result<SymbolId> {
        let id = self.define_constant(name, value, redefinition)?;
        self.builder.contents.symbols[id].is_temporary = true;
        Ok(id)
    }

    fn predefine_count(&mut self, name: &str) -> Result<SymbolId> {
        self.predefine(name, 0, Redefinition::Allowed)
    }

    fn reset_kernel_counts(&mut self) -> Result {
        self.register_counts.vgprs = self.predefine_count(".kernel.vgpr_count")?;
        self.register_counts.sgprs = self.predefine_count(".kernel.sgpr_count")?;
        if (Family::Cdna1..=Family::Cdna4).contains(&self.builder.processor().family) {
            let agprs = self.predefine_count(".kernel.agpr_count")?;
            self.register_counts.accumulators = Some(Accumulators { agprs, own_vgprs: 0 });
        }
        Ok(())
    }

    /// `.amdgpu_hsa_kernel NAME`, with which Mesa's kernels start.
    pub fn kernel_scope(&mut self, scanner: &mut Scanner) -> Result {
        let id = self.named_symbol(scanner)?;
        self.builder.contents.symbols[id].kind = STT_AMDGPU_HSA_KERNEL;
        self.reset_kernel_counts()
    }

    /// Takes note of the first registers that an instruction leaves free.
    #[inline]
    pub fn count_registers(&mut self, next_free: NextFree) {
        let NextFree { vgpr: vgprs, agpr: agprs, sgpr: sgprs } = next_free;
        let gpu = self.builder.processor();
        let symbols = &mut self.builder.contents.symbols;
        let counts = &mut self.register_counts;
        for (most, count) in counts.named.iter_mut().zip([vgprs, agprs, sgprs]) {
            *most = count.max(*most);
        }
        let mut vgprs = i64::from(vgprs);
        if let Some(accumulators) = &mut counts.accumulators {
            accumulators.own_vgprs = vgprs.max(accumulators.own_vgprs);
            let agprs = raise(&mut symbols[accumulators.agprs], agprs.into());
            vgprs = total_vgprs(gpu, agprs, accumulators.own_vgprs);
        }
        raise(&mut symbols[counts.vgprs], vgprs);
        raise(&mut symbols[counts.sgprs], sgprs.into());
    }
}
