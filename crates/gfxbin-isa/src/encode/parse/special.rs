//! The registers that have names, and the processors that have each.

use super::register::Rule;
use crate::Family;
use crate::encode::Encoder;
use crate::encode::statement::Registers;
use crate::source_code::{EXEC_LO, VCC_HI, VCC_LO};
use crate::table::Kinds;

/// Whether any processor has a register of this name.
pub(super) fn is_special(name: &[u8]) -> bool {
    Special::named(name, Family::Gfx9).is_some()
}

/// A register with a name, or `None` if no processor has one of this name.
#[inline]
pub(in crate::encode) fn named_registers(
    encoder: &Encoder,
    name: &[u8],
) -> Option<Result<Registers, Rule>> {
    let Special { kind, code, count, presence } = Special::named(name, encoder.family())?;
    let registers = Registers { kind, code: code.into(), count, half: None };
    Some(presence.check(encoder).map(|()| registers))
}

struct Special {
    kind: Kinds,
    code: u8,
    count: u8,
    presence: Presence,
}

/// The processors that have a register.
#[derive(Clone, Copy)]
enum Presence {
    All,
    Gfx8,
    BeforeGfx10,
    WithXnack,
    FromGfx9,
    Gfx9AndGfx10,
    FromGfx10,
    BeforeGfx11,
    WithLdsDirect,
    FromGfx125,
}

impl Special {
    #[inline]
    fn named(name: &[u8], family: Family) -> Option<Special> {
        use Presence::*;

        let one = |kind, code, presence| Special { kind, code, count: 1, presence };
        let pair = |kind, code, presence| Special { kind, code, count: 2, presence };
        // gfx11 swapped the two.
        let [m0, null] = if family >= Family::Rdna3 { [125, 124] } else { [124, 125] };
        Some(match name {
            b"vcc" => pair(Kinds::VCC, VCC_LO, All),
            b"vcc_lo" => one(Kinds::VCC, VCC_LO, All),
            b"vcc_hi" => one(Kinds::VCC, VCC_HI, All),
            b"exec" => pair(Kinds::EXEC, EXEC_LO, All),
            b"exec_lo" => one(Kinds::EXEC, EXEC_LO, All),
            b"exec_hi" => one(Kinds::EXEC_HI, EXEC_LO + 1, All),
            b"m0" => one(Kinds::M0, m0, All),
            b"null" => one(Kinds::NULL, null, FromGfx10),
            b"flat_scratch" => pair(Kinds::SGPR, 102, BeforeGfx10),
            b"flat_scratch_lo" => one(Kinds::SGPR, 102, BeforeGfx10),
            b"flat_scratch_hi" => one(Kinds::SGPR, 103, BeforeGfx10),
            b"xnack_mask" => pair(Kinds::SGPR, 104, WithXnack),
            b"xnack_mask_lo" => one(Kinds::SGPR, 104, WithXnack),
            b"xnack_mask_hi" => one(Kinds::SGPR, 105, WithXnack),
            b"tba" => pair(Kinds::SGPR, 108, Gfx8),
            b"tba_lo" => one(Kinds::SGPR, 108, Gfx8),
            b"tba_hi" => one(Kinds::SGPR, 109, Gfx8),
            b"tma" => pair(Kinds::SGPR, 110, Gfx8),
            b"tma_lo" => one(Kinds::SGPR, 110, Gfx8),
            b"tma_hi" => one(Kinds::SGPR, 111, Gfx8),
            b"src_flat_scratch_base_lo" => one(Kinds::STATE, 230, FromGfx125),
            b"src_flat_scratch_base_hi" => one(Kinds::STATE, 231, FromGfx125),
            _ => match name.strip_prefix(b"src_").unwrap_or(name) {
                b"shared_base" => pair(Kinds::STATE, 235, FromGfx9),
                b"shared_limit" => pair(Kinds::STATE, 236, FromGfx9),
                b"private_base" => pair(Kinds::STATE, 237, FromGfx9),
                b"private_limit" => pair(Kinds::STATE, 238, FromGfx9),
                b"pops_exiting_wave_id" => one(Kinds::STATE, 239, Gfx9AndGfx10),
                b"vccz" => one(Kinds::STATE, 251, BeforeGfx11),
                b"execz" => one(Kinds::STATE, 252, BeforeGfx11),
                b"scc" => one(Kinds::STATE, 253, All),
                b"lds_direct" => one(Kinds::LDS_DIRECT, 254, WithLdsDirect),
                _ => return None,
            },
        })
    }
}

impl Presence {
    #[inline]
    fn check(self, encoder: &Encoder) -> Result<(), Rule> {
        let major = encoder.processor.major();
        match self {
            Self::Gfx8 if major != 8 => Err("only gfx8 has this register"),
            Self::BeforeGfx10 if major >= 10 => Err("only gfx8 and gfx9 have this register"),
            Self::WithXnack if major >= 10 || !encoder.processor.has_xnack => {
                Err("only the GPUs of gfx8 and gfx9 that have XNACK have this register")
            }
            Self::FromGfx9 if major < 9 => Err("this register exists from gfx9 on"),
            Self::Gfx9AndGfx10 if !matches!(major, 9 | 10) => {
                Err("only gfx9 and gfx10 have this register")
            }
            Self::FromGfx10 if major < 10 => Err("this register exists from gfx10 on"),
            Self::BeforeGfx11 | Self::WithLdsDirect if major >= 11 => {
                Err("this register exists only up to gfx10")
            }
            Self::WithLdsDirect if (Family::Cdna2..=Family::Cdna4).contains(&encoder.family()) => {
                Err("gfx90a to gfx950 do not have this register")
            }
            Self::FromGfx125 if encoder.family() < Family::Gfx125 => {
                Err("this register exists from gfx125 on")
            }
            _ => Ok(()),
        }
    }
}
