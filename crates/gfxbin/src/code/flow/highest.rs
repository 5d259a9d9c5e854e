//! The highest register of each file that some instructions name.

use gfxbin_isa::{RegisterFile, RegisterId};

use super::Graph;

/// What some steps need of each file in [`FILES`](Self::FILES).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HighestRegisters {
    pub by_file: [Option<Highest>; Self::FILES.len()],
    pub has_vcc: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Highest {
    pub number: u16,
    /// The first that names it.
    pub step: usize,
}

impl HighestRegisters {
    /// Those of which a descriptor reserves a part.
    pub const FILES: [RegisterFile; 3] =
        [RegisterFile::Vector, RegisterFile::Accumulator, RegisterFile::Scalar];

    pub fn of(graph: &Graph, steps: impl Iterator<Item = usize>) -> Self {
        let mut all = Self::default();
        for step in steps {
            for access in graph.accesses(step) {
                all.has_vcc |= matches!(access.first, RegisterId::VCC_LO | RegisterId::VCC_HI);
                let file = access.first.file();
                let Some(index) = Self::FILES.iter().position(|&it| Some(it) == file) else {
                    continue;
                };
                let first = RegisterId::new(Self::FILES[index], 0).index();
                let number = (access.indices().end - first).saturating_sub(1) as u16;
                if all.by_file[index].is_none_or(|highest| highest.number < number) {
                    all.by_file[index] = Some(Highest { number, step });
                }
            }
        }
        all
    }
}
