//! What instructions do: the registers that they read and write, where control goes after them,
//! and the counters that they raise or wait for.
//!
//! `tables/effects.txt` has what follows from the opcode. What depends on a modifier is code.

mod access;
mod counters;
mod register_id;

pub use access::{Access, Role};
pub use counters::{Counter, Event, Raise, Wait};
pub use register_id::RegisterId;

use crate::{Field, Half, Instruction};

include!(concat!(env!("OUT_DIR"), "/effects.rs"));

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To its [`branch_target`](Instruction::branch_target).
    Branch,
    /// There, or to the next instruction.
    ConditionalBranch,
    /// To an address that an operand gives: a return, a long jump or a tail call.
    Jump,
    /// To a function, which comes back to the next instruction.
    Call,
    /// Nowhere: the wave ends.
    End,
}

/// What the table says of one opcode.
struct OpcodeEffects {
    /// The first that holds counts.
    cases: [Option<Case>; 2],
    flow: Flow,
    /// What it asks of memory, if anything.
    request: Option<counters::Request>,
}

/// One line of `effects.txt`.
#[derive(Clone, Copy)]
struct Case {
    condition: Condition,
    /// Those of the first operands. The others are read.
    roles: [Role; 5],
    /// That of the second destination of a VOPD pair.
    dual_role: Role,
    /// The half that the first vector operand writes, or that the data operand of a store reads.
    half: Option<Half>,
    /// Bits of [`access::implicit`].
    implicit_reads: u8,
    implicit_writes: u8,
    /// For each of the first operands, a bit that says whether M0 is added to its number.
    indexed: u8,
}

#[derive(Clone, Copy)]
enum Condition {
    Always,
    /// The form has this many operands.
    Operands(u8),
    /// An atomic returns the old value.
    Returns,
}

impl Instruction {
    /// Where control goes after this.
    #[inline]
    pub fn flow(&self) -> Flow {
        self.opcode_effects().flow
    }

    #[inline]
    fn opcode_effects(&self) -> &'static OpcodeEffects {
        &EFFECTS[usize::from(self.opcode.effects)]
    }

    #[inline]
    fn case(&self) -> Option<&'static Case> {
        self.opcode_effects().cases.iter().flatten().find(|case| match case.condition {
            Condition::Always => true,
            Condition::Operands(count) => self.opcode.form().slots().count() == count.into(),
            Condition::Returns => self.asks_for_old_value(),
        })
    }

    /// Whether it has the modifier with which an atomic returns the old value.
    #[doc(hidden)]
    pub fn asks_for_old_value(&self) -> bool {
        /// The lowest bit of gfx12's `TH`.
        const TH_ATOMIC_RETURN: u32 = 1 << 20;
        match self.encoding() {
            "vflat" | "vbuffer" | "vimage" => self.words[1] & TH_ATOMIC_RETURN != 0,
            _ => self.modifiers().any(|modifier| matches!(modifier.name(), "glc" | "sc0")),
        }
    }

    /// The modifier with this name, unless the text leaves it out.
    fn modifier(&self, name: &str) -> Option<Field> {
        self.modifiers().find(|modifier| modifier.name() == name)
    }
}
