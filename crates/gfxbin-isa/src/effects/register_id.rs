//! One numbering for every register.

use std::fmt;

use crate::RegisterFile;

const VCC: u16 = 106;
const TRAP: u16 = 108;
const TRAP_END: u16 = 124;
const ACCUMULATOR: u16 = 256;
const VECTOR: u16 = 512;

/// The registers from [`TRAP_END`] on.
const NAMED: [&str; 12] = [
    "m0",
    "scc",
    "exec_lo",
    "exec_hi",
    "flat_scratch_lo",
    "flat_scratch_hi",
    "xnack_mask_lo",
    "xnack_mask_hi",
    "tba_lo",
    "tba_hi",
    "tma_lo",
    "tma_hi",
];

/// One 32-bit register of any kind, or SCC. The scalar ones come first, then the accumulators, then
/// the vector registers. It displays as `v7`, `s0` or `vcc_lo`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterId(u16);

impl RegisterId {
    /// The lower half of VCC, and all of it in a wave of 32.
    pub const VCC_LO: Self = Self(VCC);
    /// The upper half of VCC.
    pub const VCC_HI: Self = Self(VCC + 1);
    /// M0.
    pub const M0: Self = Self(TRAP_END);
    /// The scalar condition code.
    pub const SCC: Self = Self(TRAP_END + 1);
    /// The lower half of EXEC, and all of it in a wave of 32.
    pub const EXEC_LO: Self = Self(TRAP_END + 2);
    /// The upper half of EXEC.
    pub const EXEC_HI: Self = Self(TRAP_END + 3);
    /// The lower half of the base of scratch memory.
    pub const FLAT_SCRATCH_LO: Self = Self(TRAP_END + 4);

    /// Every [`index`](Self::index) of a register that a wave has once, and not for each lane, is
    /// less than this.
    pub const SCALAR_COUNT: usize = TRAP_END as usize + NAMED.len();
    /// Every [`index`](Self::index) is less than this.
    pub const COUNT: usize = VECTOR as usize + 1024;

    /// The register with this number in `file`.
    #[inline]
    pub const fn new(file: RegisterFile, number: u16) -> Self {
        Self(match file {
            RegisterFile::Scalar => number,
            RegisterFile::Trap => TRAP + number,
            RegisterFile::Accumulator => ACCUMULATOR + number,
            RegisterFile::Vector => VECTOR + number,
        })
    }

    /// The register with this [`index`](Self::index).
    #[inline]
    pub const fn from_index(index: usize) -> Self {
        Self(index as u16)
    }

    /// A small number, for tables and sets.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Its file; `None` if it has a name and no number.
    #[inline]
    pub const fn file(self) -> Option<RegisterFile> {
        match self.0 {
            ..VCC => Some(RegisterFile::Scalar),
            TRAP..TRAP_END => Some(RegisterFile::Trap),
            ACCUMULATOR..VECTOR => Some(RegisterFile::Accumulator),
            VECTOR.. => Some(RegisterFile::Vector),
            _ => None,
        }
    }

    /// Its number, if it is in `file`.
    #[inline]
    pub fn number_in(self, file: RegisterFile) -> Option<u16> {
        (self.file() == Some(file)).then(|| self.0 - Self::new(file, 0).0)
    }

    /// Whether each lane has one: a vector register or an accumulator.
    #[inline]
    pub const fn is_per_lane(self) -> bool {
        self.0 >= ACCUMULATOR
    }

    /// The register of which a [`Value::Special`](crate::Value) names the whole, a half or a
    /// property. `None` for `null` and the constants of the hardware.
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "vcc" | "vcc_lo" | "src_vccz" => Some(Self::VCC_LO),
            "vcc_hi" => Some(Self(VCC + 1)),
            "src_execz" => Some(Self::EXEC_LO),
            "src_scc" => Some(Self::SCC),
            "src_lds_direct" => Some(Self::M0),
            _ => {
                let is_it =
                    |known: &&str| *known == name || known.strip_suffix("_lo") == Some(name);
                NAMED.iter().position(is_it).map(|index| Self(TRAP_END + index as u16))
            }
        }
    }
}

impl fmt::Display for RegisterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            number @ ..VCC => write!(f, "s{number}"),
            VCC => f.write_str("vcc_lo"),
            107 => f.write_str("vcc_hi"),
            id @ TRAP..TRAP_END => write!(f, "ttmp{}", id - TRAP),
            id @ ACCUMULATOR..VECTOR => write!(f, "a{}", id - ACCUMULATOR),
            id @ VECTOR.. => write!(f, "v{}", id - VECTOR),
            id => f.write_str(NAMED.get(usize::from(id - TRAP_END)).unwrap_or(&"?")),
        }
    }
}

impl fmt::Debug for RegisterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
