//! What the ELF header says: the runtime, the code object version and the flags.

use gfxbin_isa::Processor;

use super::{CodeObject, ElfFlags, FlagsLayout};
use crate::format::elf::Elf;
use crate::target::TargetId;

const ELFOSABI_NONE: u8 = 0;
const ELFOSABI_AMDGPU_HSA: u8 = 64;
const ELFOSABI_AMDGPU_PAL: u8 = 65;
const ELFOSABI_AMDGPU_MESA3D: u8 = 66;

/// The HSA code object version that an `EI_ABIVERSION` of 0 stands for.
const FIRST_VERSION: u8 = 2;

/// The runtime that a code object is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OsAbi {
    /// Compute: HIP, OpenCL and OpenMP on ROCm.
    Hsa,
    /// AMD's Vulkan and DirectX drivers.
    Pal,
    /// Mesa's drivers.
    Mesa,
    /// None is named, as in R600 code, or one that is not known.
    Other,
}

impl OsAbi {
    /// `hsa`, `pal`, `mesa` or `other`.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Hsa => "hsa",
            Self::Pal => "pal",
            Self::Mesa => "mesa",
            Self::Other => "other",
        }
    }

    /// The operating system of a target triple: `amdhsa`, `amdpal`, `mesa3d` or `unknown`.
    #[doc(hidden)]
    pub fn triple_name(self) -> &'static str {
        match self {
            Self::Hsa => "amdhsa",
            Self::Pal => "amdpal",
            Self::Mesa => "mesa3d",
            Self::Other => "unknown",
        }
    }

    fn of(elf: &Elf) -> Self {
        match elf.header.os_abi.0 {
            ELFOSABI_AMDGPU_HSA => Self::Hsa,
            ELFOSABI_AMDGPU_PAL => Self::Pal,
            ELFOSABI_AMDGPU_MESA3D => Self::Mesa,
            _ => Self::Other,
        }
    }

    /// The value of `EI_OSABI`.
    fn to_byte(self) -> u8 {
        match self {
            Self::Hsa => ELFOSABI_AMDGPU_HSA,
            Self::Pal => ELFOSABI_AMDGPU_PAL,
            Self::Mesa => ELFOSABI_AMDGPU_MESA3D,
            Self::Other => ELFOSABI_NONE,
        }
    }

    fn flags_layout(self, abi_version: u8) -> FlagsLayout {
        match self {
            Self::Hsa => FlagsLayout::of_abi_version(abi_version),
            _ => FlagsLayout::V3,
        }
    }
}

/// The fields of a new ELF header that say what the code is for.
pub(crate) struct AbiFields {
    /// `EI_OSABI`.
    pub os_abi: u8,
    /// `EI_ABIVERSION`.
    pub abi_version: u8,
    /// `e_flags`.
    pub flags: u32,
}

impl AbiFields {
    /// `version` is the code object version, from 4. Only HSA code has one.
    pub fn new(gpu: &Processor, target: &TargetId, os_abi: OsAbi, version: u8) -> Self {
        let abi_version = if os_abi == OsAbi::Hsa { version - FIRST_VERSION } else { 0 };
        let flags = ElfFlags::for_target(gpu, target).encode(os_abi.flags_layout(abi_version));
        Self { os_abi: os_abi.to_byte(), abi_version, flags }
    }
}

pub(super) fn flags_layout(elf: &Elf) -> FlagsLayout {
    OsAbi::of(elf).flags_layout(elf.header.abi_version)
}

pub(super) fn flags(elf: &Elf) -> ElfFlags {
    ElfFlags::decode(elf.header.flags, flags_layout(elf))
}

impl CodeObject<'_> {
    /// The runtime that this is made for.
    pub fn os_abi(&self) -> OsAbi {
        OsAbi::of(&self.elf)
    }

    /// The HSA code object version, from 2; `None` for another operating system's ABI.
    pub fn version(&self) -> Option<u8> {
        let version = self.elf.header.abi_version.saturating_add(FIRST_VERSION);
        (self.os_abi() == OsAbi::Hsa).then_some(version)
    }

    /// The version of the generic target, from 1, in v6 code for one. A later version may need a
    /// later runtime.
    pub fn generic_version(&self) -> Option<u8> {
        Some(self.flags().generic_version).filter(|&version| version > 0)
    }

    pub(crate) fn flags(&self) -> ElfFlags {
        flags(&self.elf)
    }
}
