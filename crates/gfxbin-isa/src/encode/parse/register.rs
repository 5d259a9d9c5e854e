//! Registers: `v1`, `s[2:3]`, `[a4,a5]`, `vcc`.

use super::number::Scanned;
use super::scanner::is_in_word;
use super::special::{is_special, named_registers};
use super::{Parser, Result};
use crate::encode::NextFree;
use crate::encode::statement::Registers;
use crate::source_code::*;
use crate::table::Kinds;
use crate::{Dialect, Family, Half, RegisterFile};

/// A bit for each count of registers that may be named together.
const VECTOR_COUNTS: u64 = 0b1_1111_1111_1110 | 1 << 16 | 1 << 32;
const SCALAR_COUNTS: u64 = 0b1_1111_1111_1110 | 1 << 16;
const TRAP_COUNTS: u64 = 0b1_0001_0110 | 1 << 16;

/// Why registers do not exist.
pub(super) type Rule = &'static str;

/// The start of a name that tells a file of registers.
#[derive(Clone, Copy)]
struct Prefix {
    file: RegisterFile,
    len: usize,
}

#[inline(always)]
fn prefix_of(name: &[u8]) -> Option<Prefix> {
    Some(match name {
        [b'v', ..] => Prefix { file: RegisterFile::Vector, len: 1 },
        [b's', ..] => Prefix { file: RegisterFile::Scalar, len: 1 },
        [b'a', b'c', b'c', ..] => Prefix { file: RegisterFile::Accumulator, len: 3 },
        [b'a', ..] => Prefix { file: RegisterFile::Accumulator, len: 1 },
        [b't', b't', b'm', b'p', ..] => Prefix { file: RegisterFile::Trap, len: 4 },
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
    let is_numbered = prefix_of(name).is_some_and(|Prefix { len, .. }| {
        let digits = name[len..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let suffix = &name[len + digits..];
        digits > 0 && (suffix.is_empty() || half_of(suffix).is_some())
    });
    is_numbered || is_special(name)
}

struct FileLayout {
    kind: Kinds,
    /// The number of its first register as a source.
    base: u16,
    counts: u64,
    size: u64,
}

impl FileLayout {
    #[inline(always)]
    fn of(family: Family, file: RegisterFile) -> Self {
        let vector =
            |kind| Self { kind, base: VGPR_MIN, counts: VECTOR_COUNTS, size: VGPR_COUNT.into() };
        let scalar = |counts, base: u8, last: u8| Self {
            kind: Kinds::SGPR,
            base: base.into(),
            counts,
            size: u64::from(last - base) + 1,
        };
        match file {
            RegisterFile::Vector => vector(Kinds::VGPR),
            RegisterFile::Accumulator => vector(Kinds::AGPR),
            RegisterFile::Scalar if family >= Family::Rdna1 => {
                scalar(SCALAR_COUNTS, 0, SGPR_MAX_GFX10)
            }
            RegisterFile::Scalar => scalar(SCALAR_COUNTS, 0, SGPR_MAX_GFX8),
            RegisterFile::Trap if family > Family::Gfx8 => {
                scalar(TRAP_COUNTS, TTMP_MIN_GFX9, TTMP_MAX)
            }
            RegisterFile::Trap => scalar(TRAP_COUNTS, TTMP_MIN_GFX8, TTMP_MAX),
        }
    }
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
    let end = first.saturating_add(count);
    let FileLayout { kind, base, counts, size } = FileLayout::of(family, file);
    if count > 32 || counts >> count & 1 == 0 {
        return Err("no operand is a group of this many registers");
    }
    // gfx125 has more vector registers, which an instruction reaches from one of the first 256.
    let may_run_on = kind == Kinds::VGPR && family >= Family::Gfx125;
    if first >= size || (end > size && !may_run_on) {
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

impl Parser<'_> {
    /// Whether a register starts at `index`.
    pub(super) fn is_register_at(&self, index: usize) -> bool {
        let word = self.word_at(index);
        let is_before_bracket = self.byte_at(self.after_spaces(index + word.len())) == b'[';
        let is_file =
            word.is_empty() || prefix_of(word).is_some_and(|Prefix { len, .. }| len == word.len());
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
        let Some(Prefix { file, len }) = prefix_of(self.rest()) else { return Ok(None) };
        let mut half = None;
        let mut count = 1;
        let first = if let Some(Scanned { value: first, mut end }) = self.decimal(start + len) {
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
        let file = prefix_of(self.rest()).filter(|_| !is_special(self.peek_word()));
        let Some(first) = self.single_name()? else { return Err(self.expected("a register")) };
        let mut list = first;
        while self.eat(b',') {
            let Some(next) = self.single_name()? else { return Err(self.expected("a register")) };
            let goes_on_in_vcc =
                next.kind == Kinds::VCC && self.encoder.decoder.dialect == Dialect::Llvm23;
            let is_alike = next.kind == first.kind || next.kind == Kinds::EXEC_HI || goes_on_in_vcc;
            let is_next = next.code == list.code + u16::from(list.count) && next.half.is_none();
            if !is_alike || !is_next || next.count != 1 || first.count != 1 || list.count == u8::MAX
            {
                return Err(self.breaks(start, RULE));
            }
            list.count += 1;
        }
        self.expect(b']')?;

        let Some(Prefix { file, .. }) = file else {
            let is_pair =
                list.count == 2 && list.code.is_multiple_of(2) && list.kind != Kinds::STATE;
            return if list == first || is_pair { Ok(list) } else { Err(self.breaks(start, RULE)) };
        };
        // LLVM 23 lets a group of more than two scalar registers end in VCC.
        let ends_in_vcc = (first.code..first.code + u16::from(list.count)).contains(&VCC_LO.into());
        if ends_in_vcc && list.count > 2 && first.code.is_multiple_of(4) {
            return Ok(list);
        }
        let family = self.encoder.family();
        let next_free = &mut self.statement.next_free;
        let number = u64::from(first.code - FileLayout::of(family, file).base);
        let registers = numbered_registers(family, file, number, list.count.into(), next_free);
        let registers =
            registers.and_then(|registers| (first.count == 1).then_some(registers).ok_or(RULE));
        registers.map_err(|rule| self.breaks(start, rule))
    }
}
