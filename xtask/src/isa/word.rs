//! The bits of a probe.

use std::fmt;

/// The bit that selects wave64. It lies past the longest instruction, where the decoder keeps it.
pub const WAVE64: u32 = 224;

/// Adjacent bits: the lowest and the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run(pub u32, pub u32);

impl Run {
    pub fn bits(self) -> Vec<u32> {
        (self.0..self.0 + self.1).collect()
    }
}

/// An instruction and what follows it, or a set of bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Word(pub [u32; 8]);

impl Word {
    pub fn of(fields: &[(Run, u32)]) -> Word {
        fields.iter().fold(Word::default(), |word, &(run, value)| word.with(run, value))
    }

    pub fn bit(self, bit: u32) -> bool {
        self.0[bit as usize / 32] >> (bit % 32) & 1 != 0
    }

    pub fn flip(mut self, bit: u32) -> Word {
        self.0[bit as usize / 32] ^= 1 << (bit % 32);
        self
    }

    pub fn get(self, Run(low, len): Run) -> u32 {
        self.0[low as usize / 32] >> (low % 32) & ((1u64 << len) - 1) as u32
    }

    pub fn with(self, Run(low, len): Run, value: u32) -> Word {
        self.scatter(low..low + len, value)
    }

    /// Puts `value` in the given bits, the least significant first.
    pub fn scatter(self, bits: impl IntoIterator<Item = u32>, value: u32) -> Word {
        let differs = |&(index, bit): &(usize, u32)| self.bit(bit) != (value >> index & 1 != 0);
        bits.into_iter().enumerate().filter(differs).fold(self, |word, (_, bit)| word.flip(bit))
    }

    pub fn zip(self, other: Word, combine: impl Fn(u32, u32) -> u32) -> Word {
        Word(std::array::from_fn(|i| combine(self.0[i], other.0[i])))
    }

    pub fn and(self, other: Word) -> Word {
        self.zip(other, |a, b| a & b)
    }

    pub fn or(self, other: Word) -> Word {
        self.zip(other, |a, b| a | b)
    }

    pub fn ones(self) -> Vec<u32> {
        (0..256).filter(|&bit| self.bit(bit)).collect()
    }

    pub fn bytes(self) -> [u8; gfxbin_isa::Decoder::MAX_SIZE] {
        std::array::from_fn(|i| self.0[i / 4].to_le_bytes()[i % 4])
    }

    /// The first `count` words in hexadecimal.
    pub fn hex(self, count: usize) -> String {
        Vec::from_iter(self.0[..count].iter().map(|word| format!("{word:08x}"))).join(" ")
    }
}

/// Joins ascending bits into runs, none of which crosses into the next word.
pub fn runs(bits: &[u32]) -> Vec<Run> {
    let runs = bits.chunk_by(|a, b| a + 1 == *b && b % 32 != 0);
    runs.map(|run| Run(run[0], run.len() as u32)).collect()
}

/// Bits as the tables write them: `11:2+14`, or `-` for none.
pub fn spell(bits: &[u32]) -> String {
    match bits {
        [] => "-".to_owned(),
        _ => Vec::from_iter(runs(bits).iter().map(Run::to_string)).join("+"),
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Run(low, 1) => write!(f, "{low}"),
            Run(low, len) => write!(f, "{low}:{len}"),
        }
    }
}
