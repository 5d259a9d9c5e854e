//! GPUs, and what each has.

mod table;

use std::fmt;

use Family::*;
use table::PROCESSORS;

/// A hardware generation. The order is that of the `gfx` numbers, so ranges are meaningful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// The VLIW GPUs before GCN.
    R600,
    /// gfx6, Southern Islands.
    Gfx6,
    /// gfx7, Sea Islands.
    Gfx7,
    /// gfx8, Volcanic Islands and Polaris.
    Gfx8,
    /// gfx9 without matrix cores, Vega.
    Gfx9,
    /// gfx908.
    Cdna1,
    /// gfx90a.
    Cdna2,
    /// gfx940 to gfx942.
    Cdna3,
    /// gfx950.
    Cdna4,
    /// gfx101x.
    Rdna1,
    /// gfx103x.
    Rdna2,
    /// gfx110x.
    Rdna3,
    /// gfx115x.
    Rdna3_5,
    /// gfx117x.
    Gfx117,
    /// gfx120x.
    Rdna4,
    /// gfx125x.
    Gfx125,
    /// gfx13.
    Gfx13,
}

/// A GPU that code can be compiled for, or a generic target that stands for several.
///
/// ```
/// use gfxbin_isa::{Family, Processor};
///
/// let mi300 = Processor::named("gfx942").unwrap();
/// assert_eq!(mi300.family, Family::Cdna3);
/// assert_eq!(mi300.generic().unwrap().name, "gfx9-4-generic");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Processor {
    /// The canonical name, such as `gfx90a`.
    pub name: &'static str,
    /// Older code names that LLVM also accepts, such as `fiji`.
    pub aliases: &'static [&'static str],
    /// The `EF_AMDGPU_MACH` value: the low byte of a code object's `e_flags`.
    pub elf_machine: u8,
    /// The hardware generation.
    pub family: Family,
    /// Major, minor and stepping: `[9, 0, 10]` for gfx90a.
    pub version: [u8; 3],
    /// Whether a target ID may name `xnack`.
    pub has_xnack: bool,
    /// Whether XNACK is always on. It is then no mode, and `xnack+` says nothing.
    pub has_fixed_xnack: bool,
    /// Whether a target ID may name `sramecc`.
    pub has_sramecc: bool,
    /// The first LLVM release from 22 on that knows the processor; `None` if none does.
    pub llvm_release: Option<u8>,
    /// Whether the vector register file is 1.5 times the usual size for RDNA.
    has_more_vgprs: bool,
    generic: Option<&'static str>,
}

impl Processor {
    /// Every known processor, generic targets last.
    pub fn all() -> &'static [Processor] {
        PROCESSORS
    }

    /// Finds a processor by its name or an alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|gpu| gpu.has_name(name))
    }

    fn has_name(&self, name: &str) -> bool {
        // Names start alike, so they are compared from the end.
        let is_same = |own: &&str| {
            own.len() == name.len()
                && own.bytes().zip(name.bytes()).rev().all(|(a, b)| a.eq_ignore_ascii_case(&b))
        };
        is_same(&self.name) || self.aliases.iter().any(is_same)
    }

    /// Finds a processor by its `EF_AMDGPU_MACH` value.
    pub fn from_elf_machine(machine: u8) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|gpu| gpu.elf_machine == machine)
    }

    /// The major version: 9 for gfx90a, 12 for gfx1250, 0 for R600.
    pub fn major(&self) -> u8 {
        self.version[0]
    }

    /// Whether this is a generic target rather than a GPU.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// The generic target whose code also runs on this GPU.
    pub fn generic(&self) -> Option<&'static Processor> {
        self.generic.and_then(Self::named)
    }

    /// Whether a kernel may choose between waves of 32 and of 64 work-items.
    pub fn has_both_wave_sizes(&self) -> bool {
        self.family >= Rdna1 && self.family != Gfx125
    }

    /// The vector registers of one SIMD and the granule in which waves are given them.
    pub fn vgpr_file(&self, wavefront_size: u32) -> (u32, u32) {
        let (total, granule) = match self.family {
            R600 | Gfx6 | Gfx7 | Gfx8 | Gfx9 | Cdna1 => return (256, 4),
            Cdna2 | Cdna3 | Cdna4 => return (512, 8),
            Rdna1 => (1024, 8),
            _ if self.has_more_vgprs => (1536, 24),
            _ => (1024, 16),
        };
        if wavefront_size == 64 { (total / 2, granule / 2) } else { (total, granule) }
    }

    /// The most waves that one SIMD can hold.
    pub fn max_waves(&self) -> u32 {
        match self.family {
            R600 | Gfx6 | Gfx7 | Gfx8 | Gfx9 | Cdna1 => 10,
            Cdna2 | Cdna3 | Cdna4 => 8,
            Rdna1 => 20,
            Rdna2 | Rdna3 | Rdna3_5 | Gfx117 | Rdna4 | Gfx125 | Gfx13 => 16,
        }
    }

    /// The bytes of local data share in one compute unit.
    pub fn lds_size(&self) -> u32 {
        match self.family {
            R600 | Gfx6 => 32 << 10,
            Cdna4 => 160 << 10,
            Gfx125 => 320 << 10,
            _ => 64 << 10,
        }
    }

    /// The bytes to a multiple of which a workgroup's local data share is rounded up.
    pub fn lds_granule(&self) -> u32 {
        match self.family {
            R600 | Gfx6 => 256,
            Cdna4 => 1280,
            Gfx125 => 2048,
            _ => 512,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_machines_lead_back_to_their_row() {
        for gpu in Processor::all() {
            assert_eq!(Processor::from_elf_machine(gpu.elf_machine), Some(gpu));
            for name in gpu.aliases.iter().chain([&gpu.name]) {
                assert_eq!(Processor::named(&name.to_uppercase()), Some(gpu));
            }
            assert_eq!(gpu.generic.is_some(), gpu.generic().is_some_and(Processor::is_generic));
        }
    }

    #[test]
    fn a_generic_target_is_of_its_members_generation() {
        for gpu in Processor::all() {
            assert!(gpu.generic().is_none_or(|generic| generic.major() == gpu.major()), "{gpu}");
        }
        let generic_of = |name| Processor::named(name).unwrap().generic().unwrap().name;
        assert_eq!(generic_of("gfx1154"), "gfx11-generic");
        assert_eq!(generic_of("gfx1172"), "gfx11-7-generic");
        assert_eq!(generic_of("gfx1251"), "gfx12-5-generic");
        assert_eq!(generic_of("gfx1310"), "gfx13-generic");
    }

    #[test]
    fn an_unknown_name_matches_nothing() {
        assert_eq!(Processor::named("gfx943"), None);
    }
}
