//! Places among the bits of an instruction.

/// The bytes in one word of code.
pub(crate) const WORD_SIZE: usize = 4;

/// An instruction's words. The last is not code: it holds [`Flag::WAVE64`] and [`Flag::SET`], so
/// that the tables can depend on the wave size as they do on any other bit.
pub(crate) type Words = [u32; 8];

/// Bits 0 to 63.
#[inline(always)]
pub(crate) fn first_two(words: &Words) -> u64 {
    u64::from(words[1]) << 32 | u64::from(words[0])
}

/// One bit of an instruction, by its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flag(pub(super) u8);

impl Flag {
    /// From gfx12 on, the lowest bit of an atomic's `th`.
    pub const ATOMIC_RETURN: Flag = Flag(52);
    pub const WAVE64: Flag = Flag(224);
    /// Always 1.
    pub const SET: Flag = Flag(225);
    /// Always 0.
    pub(super) const CLEAR: Flag = Flag(226);

    #[inline]
    pub fn get(self, words: &Words) -> bool {
        Run(self.0, 1).get(words) != 0
    }

    /// Whether this is a bit of the code, and not one that is always the same.
    #[inline]
    pub fn exists(self) -> bool {
        self.0 < Self::WAVE64.0
    }

    /// If there is no such bit, the one that is `distance` below `other`.
    pub fn or_before(self, other: Flag, distance: u8) -> Flag {
        if self.exists() || !other.exists() { self } else { Flag(other.0 - distance) }
    }

    /// The bit must be clear before.
    #[inline]
    pub fn put(self, words: &mut Words, value: bool) {
        let Flag(bit) = self;
        words[usize::from(bit / 32)] |= u32::from(value) << (bit % 32);
    }
}

/// Adjacent bits within one word: the lowest and the count.
#[derive(Clone, Copy)]
pub(crate) struct Run(pub(super) u8, pub(super) u8);

impl Run {
    pub const VOP3_SOURCES: [Run; 3] = [Run(32, 9), Run(41, 9), Run(50, 9)];

    /// Whether both have the same lowest bit.
    pub fn starts_with(self, other: Run) -> bool {
        self.0 == other.0
    }

    #[inline]
    pub fn get(self, words: &Words) -> u32 {
        self.get_from(words[usize::from(self.0 / 32)])
    }

    /// The same, given the word that the bits are in.
    #[inline]
    pub fn get_from(self, word: u32) -> u32 {
        let Run(low, len) = self;
        let mask = ((1u64 << len) - 1) as u32;
        (word >> (low % 32)) & mask
    }

    /// Drops the bits of `value` that there is no room for.
    #[inline]
    pub fn put(self, words: &mut Words, value: u32) {
        let Run(low, len) = self;
        let mask = (((1u64 << len) - 1) as u32) << (low % 32);
        let word = &mut words[usize::from(low / 32)];
        *word = *word & !mask | value << (low % 32) & mask;
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.1.into()
    }
}

/// Scattered bits that make one number, the least significant first.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub(super) [Run; 3]);

impl Bits {
    /// The word after the longest instruction. A bit of a value that has no place is put there.
    pub const NOWHERE: usize = 6;

    pub fn is_wave_size(self) -> bool {
        self.0[0].0 == Flag::WAVE64.0
    }

    /// Drops the bits of `value` that there is no room for.
    #[inline]
    pub fn put(self, words: &mut Words, mut value: u32) {
        for run in self.0 {
            run.put(words, value);
            value >>= run.len();
        }
    }

    #[inline]
    pub fn get(self, words: &Words) -> u32 {
        self.0.iter().rev().fold(0, |high, run| high << run.len() | run.get(words))
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.iter().map(|run| run.len()).sum()
    }
}
