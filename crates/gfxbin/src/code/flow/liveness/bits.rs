//! Sets of registers as bits, in as few words as one function needs.
//!
//! A scalar register has one bit. A vector register has two, for the halves that 16-bit
//! instructions write separately.

use std::fmt;
use std::ops::Range;

use gfxbin_isa::{Access, Half, RegisterFile, RegisterId};

use super::ranges::register_ranges;

/// They hold the numbered scalar registers, VCC, M0 and SCC.
pub(super) const SCALAR_WORDS: usize = 2;
const WORD_BITS: usize = u64::BITS as usize;
const LOW_HALVES: u64 = 0x5555_5555_5555_5555;
const FIRST_VGPR: RegisterId = RegisterId::new(RegisterFile::Vector, 0);
const FIRST_AGPR: RegisterId = RegisterId::new(RegisterFile::Accumulator, 0);

/// How many registers of each kind hold a value that is still needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pressure {
    /// Vector registers, without the accumulators.
    pub vgprs: u16,
    /// Accumulators.
    pub agprs: u16,
    /// Numbered scalar registers and VCC.
    pub sgprs: u16,
}

/// Where each register is in a set: the scalar words, the vector ones and then the accumulators.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    vgprs: usize,
    agprs: usize,
    first_agpr_word: usize,
    /// The words in a set.
    pub words: usize,
}

/// Some bits of one word of a set.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub word: usize,
    pub mask: u64,
}

impl Layout {
    pub fn new(vgprs: usize, agprs: usize) -> Self {
        let first_agpr_word = SCALAR_WORDS + (2 * vgprs).div_ceil(WORD_BITS);
        Self {
            vgprs,
            agprs,
            first_agpr_word,
            words: first_agpr_word + (2 * agprs).div_ceil(WORD_BITS),
        }
    }

    /// Calls `visit` for each word in which the access has bits.
    #[inline(always)]
    pub fn for_bits(&self, access: &Access, mut visit: impl FnMut(Bits)) {
        let Range { mut start, end } = self.bit_range(access);
        let pattern = match access.half {
            None => u64::MAX,
            Some(Half::Low) => LOW_HALVES,
            Some(Half::High) => !LOW_HALVES,
        };
        while start < end {
            let word = start / WORD_BITS;
            let stop = end.min((word + 1) * WORD_BITS);
            let mask = u64::MAX >> (WORD_BITS - (stop - start)) << (start % WORD_BITS);
            visit(Bits { word, mask: mask & pattern });
            start = stop;
        }
    }

    #[inline(always)]
    fn bit_range(&self, access: &Access) -> Range<usize> {
        let index = access.first.index();
        let count = usize::from(access.count);
        if !access.first.is_per_lane() {
            let end = if access.is_indexed { RegisterId::VCC_LO.index() } else { index + count };
            return index..end.min(RegisterId::EXEC_LO.index());
        }
        let (number, base, size) = match index.checked_sub(FIRST_VGPR.index()) {
            Some(number) => (number, SCALAR_WORDS * WORD_BITS, self.vgprs),
            None => (index - FIRST_AGPR.index(), self.first_agpr_word * WORD_BITS, self.agprs),
        };
        let end = if access.is_indexed { size } else { size.min(number + count) };
        base + 2 * number..base + 2 * end
    }

    /// Brings `pressure` up to date with a word that has only gained bits, or only lost some.
    #[inline(always)]
    pub fn recount(&self, pressure: &mut Pressure, word: usize, old: u64, new: u64) {
        /// The bits of the second word up to the end of VCC.
        const COUNTED: u64 = (1 << (RegisterId::VCC_LO.index() + 2 - WORD_BITS)) - 1;
        let whole = |bits: u64| (bits | bits >> 1) & LOW_HALVES;
        let (count, old, new) = match word {
            0 => (&mut pressure.sgprs, old, new),
            1 => (&mut pressure.sgprs, old & COUNTED, new & COUNTED),
            _ if word < self.first_agpr_word => (&mut pressure.vgprs, whole(old), whole(new)),
            _ => (&mut pressure.agprs, whole(old), whole(new)),
        };
        // Mostly one register changes, and not every processor counts bits in one instruction.
        let changed = old ^ new;
        let difference = if changed & changed.wrapping_sub(1) == 0 {
            u16::from(changed != 0)
        } else {
            changed.count_ones() as u16
        };
        *count = if new > old { *count + difference } else { *count - difference };
    }

    pub fn count(&self, set: &[u64]) -> Pressure {
        let mut pressure = Pressure::default();
        for (word, &bits) in set.iter().enumerate() {
            self.recount(&mut pressure, word, 0, bits);
        }
        pressure
    }
}

/// Sets of one size, end to end.
#[derive(Clone, Debug)]
pub(super) struct Sets {
    pub words: usize,
    bits: Vec<u64>,
}

impl Sets {
    pub fn empty(count: usize, words: usize) -> Self {
        Self { words, bits: vec![0; count * words] }
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u64] {
        &self.bits[index * self.words..][..self.words]
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> &mut [u64] {
        &mut self.bits[index * self.words..][..self.words]
    }

    /// Adds the members of one set to another.
    pub fn merge(&mut self, from: usize, into: usize) {
        for word in 0..self.words {
            self.bits[into * self.words + word] |= self.bits[from * self.words + word];
        }
    }
}

#[inline]
pub(super) fn unite(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(bits, more)| *bits |= more);
}

/// The registers that are live before one instruction. It displays as `v0 v[4:7] s[0:3] vcc`.
#[derive(Clone, Copy)]
pub struct LiveRegisters<'a> {
    pub(super) layout: Layout,
    pub(super) set: &'a [u64],
}

impl LiveRegisters<'_> {
    /// How many there are of each kind.
    pub fn pressure(&self) -> Pressure {
        self.layout.count(self.set)
    }

    /// Whether the function names any accumulator.
    pub(crate) fn has_agprs(&self) -> bool {
        self.layout.agprs > 0
    }

    /// Whether any part of the register is live. EXEC is not followed.
    pub fn contains(&self, register: RegisterId) -> bool {
        let mut any = false;
        let access = Access::implicit(register, 1, gfxbin_isa::Role::Read);
        self.layout.for_bits(&access, |bits| any |= self.set[bits.word] & bits.mask != 0);
        any
    }

    /// The vector registers, the accumulators and then the scalar ones, without EXEC.
    pub fn iter(&self) -> impl Iterator<Item = RegisterId> {
        let Layout { first_agpr_word, words, .. } = self.layout;
        let vgprs = members(&self.set[SCALAR_WORDS..first_agpr_word], FIRST_VGPR, 2);
        let agprs = members(&self.set[first_agpr_word..words], FIRST_AGPR, 2);
        let scalars = members(&self.set[..SCALAR_WORDS], RegisterId::from_index(0), 1);
        vgprs.chain(agprs).chain(scalars)
    }
}

/// The registers from `first` on that have any of their `width` bits set.
fn members(words: &[u64], first: RegisterId, width: usize) -> impl Iterator<Item = RegisterId> {
    words.iter().enumerate().flat_map(move |(word, &bits)| {
        let mut rest = if width == 2 { (bits | bits >> 1) & LOW_HALVES } else { bits };
        std::iter::from_fn(move || {
            let bit = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(RegisterId::from_index(first.index() + (word * WORD_BITS + bit) / width))
        })
    })
}

impl fmt::Display for LiveRegisters<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&register_ranges(self.iter()))
    }
}

impl fmt::Debug for LiveRegisters<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LiveRegisters({self})")
    }
}
