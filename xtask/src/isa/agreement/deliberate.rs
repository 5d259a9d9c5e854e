//! Where the encoder does not follow LLVM's assembler. docs/differences.md gives the reasons.

use super::Outcomes;
use crate::isa::assembler::Verdict;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deliberate {
    Crash,
}

impl Deliberate {
    pub fn description(self) -> &'static str {
        match self {
            Self::Crash => "on which LLVM crashes",
        }
    }
}

pub(super) fn reason(outcomes: &Outcomes) -> Option<Deliberate> {
    (outcomes.theirs == Verdict::Crashed).then_some(Deliberate::Crash)
}
