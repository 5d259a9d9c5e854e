//! Two instructions that are close together, and what they have in common.

use std::fmt;

use gfxbin_isa::{Access, RegisterId};

use super::kinds::Kinds;
use crate::analysis::verify::code::fault::shared_register;
use crate::code::Graph;

/// One of the two.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub graph: &'a Graph<'a>,
    pub step: usize,
    pub kinds: Kinds,
    pub accesses: &'a [Access],
}

impl Side<'_> {
    /// Whether it is of any of `kinds`.
    pub fn is(&self, kinds: Kinds) -> bool {
        self.kinds & kinds != 0
    }

    pub fn mnemonic(&self) -> &'static str {
        self.graph.instruction(self.step).map_or("", |instruction| instruction.mnemonic())
    }

    pub fn first_word(&self) -> Option<u32> {
        self.graph.instruction(self.step)?.words().first().copied()
    }

    /// The registers of an operand, if it has any.
    pub fn operand(&self, index: u8) -> Option<&Access> {
        self.accesses.iter().find(|access| access.operand == Some(index))
    }
}

pub(super) struct Pair<'a> {
    pub first: Side<'a>,
    pub second: Side<'a>,
}

/// What the second instruction does that the first is not ready for.
#[derive(Clone, Copy)]
pub(super) enum Shared {
    Reads(RegisterId),
    Overwrites(RegisterId),
    HardwareRegister,
    Unit,
}

impl Pair<'_> {
    /// A register that the first writes, in an access of the second that `counts`.
    pub fn result_in(&self, counts: impl Fn(&Access) -> bool) -> Option<Shared> {
        self.shared(|access| access.role.writes(), counts)
    }

    /// A register that the second writes, in an access of the first that `counts`.
    pub fn source_overwritten(&self, counts: impl Fn(&Access) -> bool) -> Option<Shared> {
        self.shared(counts, |access| access.role.writes())
    }

    fn shared(
        &self,
        in_first: impl Fn(&Access) -> bool,
        in_second: impl Fn(&Access) -> bool,
    ) -> Option<Shared> {
        for earlier in self.first.accesses.iter().filter(|it| in_first(it) && !it.is_indexed) {
            for later in self.second.accesses.iter().filter(|it| in_second(it) && !it.is_indexed) {
                if let Some(register) = shared_register(earlier, later) {
                    let is_read = later.role.reads() && earlier.role.writes();
                    return Some(if is_read { Shared::Reads } else { Shared::Overwrites }(
                        register,
                    ));
                }
            }
        }
        None
    }
}

impl fmt::Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reads(register) => write!(f, "reads {register}"),
            Self::Overwrites(register) => write!(f, "overwrites {register}"),
            Self::HardwareRegister => f.write_str("uses the same hardware register"),
            Self::Unit => f.write_str("uses the same unit"),
        }
    }
}
