//! The directives of the AMDGPU target: which runtime has which, and LDS symbols.

use super::assembler::Assembler;
use super::kernel::END_KERNEL;
use super::kernel_header::END_KERNEL_HEADER;
use super::metadata::END_HSA_METADATA;
use super::problem::{At, Problem, Result};
use super::scanner::Scanner;
use crate::code_object::OsAbi;

const DEFAULT_LDS_ALIGN: u64 = 4;

impl Assembler<'_> {
    pub fn amdgpu_directive(&mut self, name: &str, scanner: &mut Scanner) -> Result {
        let is_hsa = self.builder.os_abi() == OsAbi::Hsa;
        let is_pal = self.builder.os_abi() == OsAbi::Pal;
        match name {
            ".amdgcn_target" => self.check_target(scanner),
            ".amdgpu_lds" => self.lds(scanner),
            ".amdgpu_pal_metadata" => self.pal_metadata(scanner),
            ".amdhsa_kernel" if is_hsa => self.kernel(scanner),
            ".amdgpu_metadata" if is_hsa => self.hsa_metadata(scanner),
            ".amdhsa_code_object_version" if is_hsa => self.code_object_version(scanner),
            ".amd_amdgpu_pal_metadata" if is_pal => self.pal_registers(scanner),
            ".amd_amdgpu_isa" if !is_hsa => self.isa_name_note(scanner),
            ".amdgpu_hsa_kernel" if !is_hsa => self.kernel_scope(scanner),
            ".amd_kernel_code_t" if !is_hsa => self.kernel_header(scanner),
            _ => {
                // The lines of a refused block would only add errors.
                if let Some(end) = block_end(name) {
                    scanner.block(end);
                }
                Err(self.refusal(name, scanner))
            }
        }
    }

    fn refusal(&self, name: &str, scanner: &Scanner) -> Problem {
        match name {
            ".amdhsa_kernel" | ".amdgpu_metadata" | ".amdhsa_code_object_version" => {
                self.not_on_this_os(name, "HSA")
            }
            ".amd_amdgpu_pal_metadata" => self.not_on_this_os(name, "PAL"),
            ".amd_amdgpu_isa" => self.not_on_this_os(name, "PAL and Mesa; HSA has .amdgcn_target"),
            ".hsa_code_object_version" => self.only_in_v2(name, ".amdhsa_code_object_version"),
            ".hsa_code_object_isa" => self.only_in_v2(name, ".amdgcn_target"),
            ".amdgpu_hsa_kernel" | ".amd_kernel_code_t" => self.only_in_v2(name, ".amdhsa_kernel"),
            ".amd_amdgpu_hsa_metadata" => self.only_in_v2(name, ".amdgpu_metadata"),
            _ => self.unknown(scanner),
        }
    }

    fn not_on_this_os(&self, name: &str, runtimes: &str) -> Problem {
        let os = self.builder.os_abi().triple_name();
        let problem = self.error(format_args!("{name} is not available on {os}"));
        problem.help(format_args!("it is for {runtimes}"))
    }

    fn only_in_v2(&self, name: &str, replacement: &str) -> Problem {
        self.error(format_args!(
            "{name} is for code object v2, which no current runtime loads; use {replacement}"
        ))
    }

    fn code_object_version(&mut self, scanner: &mut Scanner) -> Result {
        let version = self.integer(scanner)?;
        self.builder.set_version(version.value).at(&version.span)
    }

    /// `.amdgpu_lds NAME, SIZE, ALIGN`
    fn lds(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let name = scanner.name()?;
        let contents = &mut self.builder.contents;
        let is_new = contents.find_symbol(name).is_none();
        let id = contents.undefined_symbol(name).at(&scanner.since(start))?;
        // As in LLVM, it is left out of the object unless something else names it.
        contents.symbols[id].is_temporary = is_new;

        scanner.expect(",")?;
        let size = self.integer(scanner)?;
        if size.value < 0 {
            return Err(Problem::new(size.span, "the size is negative"));
        }
        let align =
            self.further_integer(scanner)?.map_or(DEFAULT_LDS_ALIGN, |align| align.value as u64);
        let operands = scanner.since(size.span.start);
        self.builder.add_lds(name, size.value as u64, align).at(&operands)
    }
}

fn block_end(directive: &str) -> Option<&'static str> {
    match directive {
        ".amdhsa_kernel" => Some(END_KERNEL),
        ".amdgpu_metadata" => Some(END_HSA_METADATA),
        ".amd_kernel_code_t" => Some(END_KERNEL_HEADER),
        ".amd_amdgpu_hsa_metadata" => Some(".end_amd_amdgpu_hsa_metadata"),
        _ => None,
    }
}
