//! How many instructions of each class a function has.

use gfxbin_isa::Class;

use super::Function;

/// The count of a function's instructions by [`Class`]. Each counts once, however often it runs,
/// and a VOPD pair is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Mix {
    vector: u64,
    scalar: u64,
    matrix: u64,
    memory: u64,
    lds: u64,
    scratch: u64,
    waits: u64,
    branches: u64,
    /// The words that are no instruction.
    pub unknown: u64,
}

impl Function<'_> {
    /// Counts the instructions. `None` before gfx8, or for an unknown GPU.
    ///
    /// ```
    /// # std::env::set_current_dir("../..")?;
    /// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
    /// let mix = image.code_object()?.unwrap().functions()?[0].mix().unwrap();
    /// assert!(mix.count(gfxbin::isa::Class::Vector) > 0 && mix.unknown == 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn mix(&self) -> Option<Mix> {
        self.decoder()?;
        let mut mix = Mix::default();
        for decoded in self.instructions() {
            mix.count_one(decoded.instruction.map(|instruction| instruction.class()));
        }
        Some(mix)
    }
}

impl Mix {
    /// The number of instructions of one class.
    pub fn count(mut self, class: Class) -> u64 {
        *self.counter(class)
    }

    /// The number of instructions.
    pub fn total(self) -> u64 {
        self.vector
            + self.scalar
            + self.matrix
            + self.memory
            + self.lds
            + self.scratch
            + self.waits
            + self.branches
    }

    /// Counts an instruction, or with `None` a word that is none.
    #[inline]
    pub(crate) fn count_one(&mut self, class: Option<Class>) {
        match class {
            Some(class) => *self.counter(class) += 1,
            None => self.unknown += 1,
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.vector += other.vector;
        self.scalar += other.scalar;
        self.matrix += other.matrix;
        self.memory += other.memory;
        self.lds += other.lds;
        self.scratch += other.scratch;
        self.waits += other.waits;
        self.branches += other.branches;
        self.unknown += other.unknown;
    }

    fn counter(&mut self, class: Class) -> &mut u64 {
        match class {
            Class::Vector => &mut self.vector,
            Class::Scalar => &mut self.scalar,
            Class::Matrix => &mut self.matrix,
            Class::Memory => &mut self.memory,
            Class::Lds => &mut self.lds,
            Class::Scratch => &mut self.scratch,
            Class::Wait => &mut self.waits,
            Class::Branch => &mut self.branches,
        }
    }
}
