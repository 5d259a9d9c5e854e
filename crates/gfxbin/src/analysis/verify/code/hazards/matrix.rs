//! The wait states after an MFMA, which follow from its count of passes.

use gfxbin_isa::{Access, Family, Role};

use super::kinds::{DGEMM, Kinds, LDS, MFMA, VALU, VECTOR_MEMORY};
use super::pair::{Pair, Shared, Side};
use crate::analysis::verify::code::fault::shared_register;

/// The kinds that may have to wait for an MFMA.
pub(super) const FOLLOWERS: Kinds = MFMA | VALU | VECTOR_MEMORY | LDS;

/// The part of the matrix core that an MFMA runs on.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Inputs of less than 32 bits and, on gfx90a, floats too.
    Xdl,
    Single,
    Double,
}

#[derive(Clone, Copy)]
pub(super) struct Mfma {
    family: Family,
    unit: Unit,
    passes: u8,
}

impl Mfma {
    pub fn of(side: &Side, family: Family) -> Self {
        let mnemonic = side.mnemonic();
        let unit = if side.is(DGEMM) {
            Unit::Double
        } else if family > Family::Cdna2 && mnemonic.ends_with("_f32") {
            Unit::Single
        } else {
            Unit::Xdl
        };
        let has_blocks = mnemonic.contains("b_");
        // Of the formats that these take, those of eight bits fill eight registers.
        let has_wide_format = mnemonic.ends_with("f8f6f4")
            && [1, 2].into_iter().any(|it| side.operand(it).is_some_and(|input| input.count == 8));
        let is_slow = family == Family::Cdna2 || unit != Unit::Xdl || has_blocks || has_wide_format;
        let passes = match unit {
            Unit::Double if mnemonic.contains("_4x4x") => 4,
            Unit::Double if family == Family::Cdna4 => 16,
            _ if mnemonic.contains("_4x4x") => 2,
            _ if mnemonic.contains("_16x16x") => 4 << u8::from(is_slow),
            _ => 8 << u8::from(is_slow),
        };
        Self { family, unit, passes }
    }

    /// No instruction needs more wait states than this after it.
    pub fn reach(self) -> u8 {
        self.until_result().max(self.until_stored())
    }

    /// Calls `need` with each reason for the second of `pair` to wait for this, the first.
    pub fn requirements(self, pair: &Pair, mut need: impl FnMut(Option<Shared>, u8)) {
        let second = &pair.second;
        if second.is(MFMA) {
            let sum = sum_of(second);
            let is_factor = |access: &Access| access.role.reads() && Some(access) != sum;
            need(pair.result_in(is_factor), self.until_result());
            if let shared @ Some(_) = pair.result_in(|access| Some(access) == sum) {
                let result = pair.first.operand(0).map(Access::indices);
                let is_exact = result == sum.map(Access::indices);
                need(shared, self.until_summed(Self::of(second, self.family), is_exact));
            }
            return;
        }
        let until_read = if second.is(VALU) { self.until_result() } else { self.until_stored() };
        need(pair.result_in(|access| access.role.reads()), until_read);
        need(pair.result_in(|access| access.role.writes()), self.until_overwritten());
        if self.unit == Unit::Xdl {
            let sum = sum_of(&pair.first);
            need(pair.source_overwritten(|access| Some(access) == sum), self.passes - 1);
        }
    }

    /// gfx950 takes one more for all but the shortest.
    fn extra(self) -> u8 {
        u8::from(self.family == Family::Cdna4 && self.passes > 2)
    }

    /// Until arithmetic can read the result, other than as the sum of an MFMA.
    fn until_result(self) -> u8 {
        match self.unit {
            Unit::Xdl => self.passes + 3 + self.extra(),
            Unit::Single => self.passes + 2,
            Unit::Double if self.passes == 4 => 6,
            Unit::Double => self.passes + 3,
        }
    }

    /// Until a memory instruction can read the result.
    fn until_stored(self) -> u8 {
        match self.unit {
            Unit::Double if self.passes == 4 => 9,
            Unit::Double => 18,
            _ => self.until_result(),
        }
    }

    fn until_overwritten(self) -> u8 {
        match self.unit {
            Unit::Double => self.until_result().min(11),
            _ => self.until_result(),
        }
    }

    /// Until `next` can add to the result. That is forwarded if the registers are exactly the same.
    fn until_summed(self, next: Self, is_exact: bool) -> u8 {
        let is_gfx90a = self.family == Family::Cdna2;
        let is_short_double = |mfma: Self| mfma.unit == Unit::Double && mfma.passes == 4;
        if is_exact {
            let is_too_short = (is_short_double(self) && is_short_double(next))
                || (self.passes == 2 && !is_gfx90a);
            return if is_too_short { self.passes } else { 0 };
        }
        match (self.unit, next.unit) {
            (Unit::Single | Unit::Double, Unit::Xdl) => 0,
            (Unit::Single, _) => self.passes,
            (Unit::Double, _) => self.passes + u8::from(!is_short_double(self)),
            (Unit::Xdl, Unit::Xdl) if is_gfx90a => self.passes,
            (Unit::Xdl, Unit::Xdl) => self.passes + 1 + u8::from(self.family == Family::Cdna4),
            (Unit::Xdl, _) => self.passes + 1 + self.extra(),
        }
    }
}

/// The matrix that an MFMA adds to. A sparse one has that in its destination.
fn sum_of<'a>(side: &'a Side) -> Option<&'a Access> {
    side.operand(0).filter(|result| result.role == Role::Update).or(side.operand(3))
}

/// Whether the second is an MFMA with the same result, so that later code waits for that instead.
pub(super) fn takes_over(pair: &Pair) -> bool {
    let results = pair.first.operand(0).zip(pair.second.operand(0));
    pair.second.is(MFMA) && results.is_some_and(|(old, new)| shared_register(old, new).is_some())
}
