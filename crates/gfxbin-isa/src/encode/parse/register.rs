//! Registers: `v1`, `s[2:3]`, `[a4,a5]`, `vcc`.

use super::scanner::is_in_word;
use super::{Parser, Result};
use crate::encode::statement::Registers;
use crate::encode::{Encoder, NextFree};
use crate::source_code::*;
use crate::table::Kinds;
use crate::{Family, Half, RegisterFile};

/// A bit for each count of registers that may be named together.
const VECTOR_COUNTS: u64 = 0b1_1111_1111_1110 | 1 << 16 | 1 << 32;
const SCALAR_COUNTS: u64 = 0b1_1111_1111_1110 | 1 << 16;
const TRAP_COUNTS: u64 = 0b1_0001_0110 | 1 << 16;

/// Why registers do not exist.
type Rule = &'static str;

/// The file that a name starts with, and the length of that start.
#[inline(always)]
fn file_of(name: &[u8]) -> Option<(RegisterFile, usize)> {
    Some(match name {
        [b'v', ..] => (RegisterFile::Vector, 1),
        [b's', ..] => (RegisterFile::Scalar, 1),
        [b'a', b'c', b'c', ..] => (RegisterFile::Accumulator, 3),
        [b'a', ..] => (RegisterFile::Accumulator, 1),
        [b't', b't', b'm', b'p', ..] => (RegisterFile::Trap, 4),
        _ => return None,
    })
}

fn half_of(suffix: &[u8]) -> Option<Half> {
    match suffix {
        b".l" => Some(Half::Low),
        b".h" => Some(Half::High),
        _ => None,
    }
}

pub(in crate::encode) fn is_register(name: &[u8]) -> bool {
    let is_numbered = file_of(name).is_some_and(|(_, len)| {
        let digits = name[len..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let suffix = &name[len + digits..];
        digits > 0 && (suffix.is_empty() || half_of(suffix).is_some())
    });
    is_numbered || Special::named(name, Family::Gfx9).is_some()
}

/// `count` registers of a file from `first` on, which also count towards `next_free`.
#[inline(always)]
pub(in crate::encode) fn numbered_registers(
    family: Family,
    file: RegisterFile,
    first: u64,
    count: u64,
    next_free: &mut NextFree,
) -> std::result::Result<Registers, Rule> {
    let end = first + count;
    let (kind, base, counts, limit) = match file {
        // gfx125 has more, which an instruction reaches from one of the first 256.
        RegisterFile::Vector if family >= Family::Gfx125 => {
            (Kinds::VGPR, VGPR_MIN, VECTOR_COUNTS, u64::from(VGPR_COUNT) - 1 + count)
        }
        RegisterFile::Vector => (Kinds::VGPR, VGPR_MIN, VECTOR_COUNTS, VGPR_COUNT.into()),
        RegisterFile::Accumulator => (Kinds::AGPR, VGPR_MIN, VECTOR_COUNTS, VGPR_COUNT.into()),
        RegisterFile::Scalar => {
            let last = if family >= Family::Rdna1 { SGPR_MAX_GFX10 } else { SGPR_MAX_GFX8 };
            (Kinds::SGPR, 0, SCALAR_COUNTS, u64::from(last) + 1)
        }
        RegisterFile::Trap => {
            let base = if family > Family::Gfx8 { TTMP_MIN_GFX9 } else { TTMP_MIN_GFX8 };
            (Kinds::SGPR, base.into(), TRAP_COUNTS, u64::from(TTMP_MAX - base) + 1)
        }
    };
    if count > 32 || counts >> count & 1 == 0 {
        return Err("no operand is a group of this many registers");
    }
    if end > limit {
        return Err(past_the_last(family, file));
    }
    if kind == Kinds::SGPR && !first.is_multiple_of(count.min(4).next_power_of_two()) {
        return Err(if count == 2 {
            "a pair of scalar registers must start at an even number"
        } else {
            "a group of more than two scalar registers must start at a multiple of 4"
        });
    }
    next_free.count(file, end as u16);
    Ok(Registers { kind, code: base + first as u16, count: count as u8, half: None })
}

#[cold]
fn past_the_last(family: Family, file: RegisterFile) -> Rule {
    match file {
        RegisterFile::Vector => "out of range: the last vector register that has a name is v255",
        RegisterFile::Accumulator => "out of range: the last accumulator is a255",
        RegisterFile::Scalar if family >= Family::Rdna1 => {
            "out of range: the last scalar register is s105"
        }
        RegisterFile::Scalar => "out of range: the last scalar register is s101",
        RegisterFile::Trap if family > Family::Gfx8 => {
            "out of range: the last trap register is ttmp15"
        }
        RegisterFile::Trap => "out of range: the last trap register is ttmp11",
    }
}

/// A register with a name, or `None` if no processor has one of this name.
#[inline]
pub(in crate::encode) fn named_registers(
    encoder: &Encoder,
    name: &[u8],
) -> Option<std::result::Result<Registers, Rule>> {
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
    Gfx125,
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
            b"src_flat_scratch_base_lo" => pair(Kinds::STATE, 230, Gfx125),
            b"src_flat_scratch_base_hi" => one(Kinds::STATE, 231, Gfx125),
            _ => match name.strip_prefix(b"src_").unwrap_or(name) {
                b"shared_base" => pair(Kinds::STATE, 235, FromGfx9),
                b"shared_limit" => pair(Kinds::STATE, 236, FromGfx9),
                b"private_base" => pair(Kinds::STATE, 237, FromGfx9),
                b"private_limit" => pair(Kinds::STATE, 238, FromGfx9),
                b"pops_exiting_wave_id" => one(Kinds::STATE, 239, Gfx9AndGfx10),
                b"vccz" => one(Kinds::STATE, 251, BeforeGfx11),
                b"execz" => one(Kinds::STATE, 252, BeforeGfx11),
                b"scc" => one(Kinds::STATE, 253, All),
                b"lds_direct" => one(Kinds::LDS_DIRECT, 254, BeforeGfx11),
                _ => return None,
            },
        })
    }
}

impl Presence {
    #[inline]
    fn check(self, encoder: &Encoder) -> std::result::Result<(), Rule> {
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
            Self::BeforeGfx11 if major >= 11 => Err("this register exists only up to gfx10"),
            Self::Gfx125 if encoder.family() != Family::Gfx125 => {
                Err("only gfx125 has this register")
            }
            _ => Ok(()),
        }
    }
}

impl Parser<'_> {
    /// Whether a register starts at `index`.
    pub(super) fn is_register_at(&self, index: usize) -> bool {
        let word = self.word_at(index);
        let is_before_bracket = self.byte_at(self.after_spaces(index + word.len())) == b'[';
        let is_file = word.is_empty() || file_of(word).is_some_and(|(_, len)| len == word.len());
        is_register(word) || (is_file && is_before_bracket)
    }

    /// `None` if what is next is no register.
    #[inline]
    pub(super) fn register(&mut self) -> Result<Option<Registers>> {
        if self.peek() == b'[' {
            return self.register_list().map(Some);
        }
        self.single_name()
    }

    #[inline]
    fn single_name(&mut self) -> Result<Option<Registers>> {
        if let Some(registers) = self.numbered_register()? {
            return Ok(Some(registers));
        }
        let start = self.position;
        let word = self.peek_word();
        let Some(registers) = named_registers(self.encoder, word) else { return Ok(None) };
        self.take(word);
        registers.map(Some).map_err(|rule| self.breaks(start, rule))
    }

    /// `v1`, `v1.h` or `v[1:2]`; `None` if what is next is something else.
    #[inline(always)]
    pub(super) fn numbered_register(&mut self) -> Result<Option<Registers>> {
        let start = self.position;
        let Some((file, len)) = file_of(self.rest()) else { return Ok(None) };
        let mut half = None;
        let mut count = 1;
        let first = if let Some((first, mut end)) = self.register_number(start + len) {
            if is_in_word(self.byte_at(end)) {
                half = half_of(self.word_at(end));
                if half.is_none() {
                    return Ok(None);
                }
                end += ".l".len();
            }
            self.advance_to(end);
            first
        } else if self.byte_at(self.after_spaces(start + len)) == b'[' {
            self.advance_to(self.after_spaces(start + len) + 1);
            let first = self.integer()?;
            let last = if self.eat(b':') { self.integer()? } else { first };
            self.expect(b']')?;
            if first < 0 || last < first {
                return Err(self.breaks(start, "registers are counted from 0, the lowest first"));
            }
            count = (last - first) as u64 + 1;
            if count == 1 && self.byte_at(self.position) == b'.' {
                half = half_of(self.peek_word());
                self.advance_to(if half.is_some() { self.position + ".l".len() } else { self.end });
            }
            first as u64
        } else {
            return Ok(None);
        };
        let next_free = &mut self.statement.next_free;
        match numbered_registers(self.encoder.family(), file, first, count, next_free) {
            Ok(registers) => Ok(Some(Registers { half, ..registers })),
            Err(rule) => Err(self.breaks(start, rule)),
        }
    }

    /// `[s0,s1,s2,s3]` or `[exec_lo,exec_hi]`
    #[cold]
    fn register_list(&mut self) -> Result<Registers> {
        const RULE: Rule = "a list has single registers of one kind, with consecutive numbers";
        let start = self.position;
        self.expect(b'[')?;
        let file = file_of(self.rest())
            .filter(|_| Special::named(self.peek_word(), Family::Gfx9).is_none());
        let Some(first) = self.single_name()? else { return Err(self.expected("a register")) };
        let mut list = first;
        while self.eat(b',') {
            let Some(next) = self.single_name()? else { return Err(self.expected("a register")) };
            let is_alike = next.kind == first.kind || next.kind == Kinds::EXEC_HI;
            let is_next = next.code == list.code + u16::from(list.count) && next.half.is_none();
            if !is_alike || !is_next || next.count != 1 || first.count != 1 || list.count == u8::MAX
            {
                return Err(self.breaks(start, RULE));
            }
            list.count += 1;
        }
        self.expect(b']')?;

        let Some((file, _)) = file else {
            let is_pair =
                list.count == 2 && list.code.is_multiple_of(2) && list.kind != Kinds::STATE;
            return if list == first || is_pair { Ok(list) } else { Err(self.breaks(start, RULE)) };
        };
        let family = self.encoder.family();
        let next_free = &mut self.statement.next_free;
        let base =
            numbered_registers(family, file, 0, 1, next_free).map_or(0, |lowest| lowest.code);
        let number = u64::from(first.code - base);
        let registers = numbered_registers(family, file, number, list.count.into(), next_free);
        let registers =
            registers.and_then(|registers| (first.count == 1).then_some(registers).ok_or(RULE));
        registers.map_err(|rule| self.breaks(start, rule))
    }
}
