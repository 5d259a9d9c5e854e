//! Why a text is no instruction, and what would be one.

use std::fmt;
use std::ops::Range;

use crate::Processor;

/// What is wrong with an instruction, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The bytes of the text that are at fault. For a [`Builder`](crate::Builder), it counts calls
    /// instead: 0 is the mnemonic, and 1 the first operand.
    pub span: Range<usize>,
    /// What is wrong with them.
    pub problem: Problem,
}

/// What is wrong with an instruction. It displays as a message that says what would be right.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// No processor has an instruction of this name.
    UnknownMnemonic {
        /// This processor's most similar mnemonics, if any are close.
        nearest: Vec<&'static str>,
    },
    /// Only other processors have the instruction.
    OtherProcessors {
        /// This processor's name.
        processor: &'static str,
        /// Those that have it, without the generic targets.
        others: Vec<&'static Processor>,
        /// This processor's most similar mnemonics, if any are close.
        nearest: Vec<&'static str>,
    },
    /// The instruction exists only at the other wave size.
    WaveSize {
        /// That size.
        needed: u32,
    },
    /// The instruction does not have the encoding that the mnemonic's suffix names.
    Suffix {
        /// The suffixes that it may have.
        available: Vec<&'static str>,
    },
    /// The two instructions of a VOPD pair do not go together.
    Pair {
        /// The second mnemonics that the first may have.
        available: Vec<&'static str>,
    },
    /// [`Expressions::parse`](crate::Expressions::parse) found no expression.
    Expression,
    /// Something else must stand here.
    Expected(String),
    /// A name that is not one of those that may stand here.
    UnknownName {
        /// What kind of name it must be, such as `a counter`.
        what: &'static str,
        /// All that may, or the most similar of many.
        choices: Vec<&'static str>,
    },
    /// A number that its place cannot hold.
    OutOfRange {
        /// The least that it can.
        min: i64,
        /// The most.
        max: i64,
    },
    /// There are too few or too many operands.
    OperandCount {
        /// The counts that the instruction may have, ascending.
        expected: Vec<usize>,
    },
    /// A modifier that the instruction does not take, at least not with these operands.
    Modifier {
        /// Those that it takes, in their order.
        available: Vec<&'static str>,
    },
    /// The operands need a modifier that is not there.
    MissingModifier(&'static str),
    /// A modifier stands too late.
    ModifierOrder {
        /// The modifier that it must come before.
        before: &'static str,
    },
    /// A rule of the hardware is broken, which this states.
    Rule(&'static str),
}

/// Where LLVM's assembler, and so this one, writes an instruction that says less than its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A double does not fit in a 32-bit literal, which holds its upper half.
    InexactDouble,
    /// An operand has more bits than its field.
    TruncatedOperand,
    /// The value of this modifier has more bits than its field.
    TruncatedModifier(&'static str),
    /// The encoding has no bits for this modifier.
    DroppedModifier(&'static str),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownMnemonic { nearest } => write!(f, "unknown instruction{}", guess(nearest)),
            Self::OtherProcessors { processor, others, nearest } => write!(
                f,
                "{processor} does not have this instruction, which is for {}{}",
                processor_ranges(others),
                guess(nearest)
            ),
            Self::WaveSize { needed } => {
                write!(f, "this instruction needs a wave size of {needed}")
            }
            Self::Suffix { available } if available.is_empty() => {
                write!(f, "this instruction takes no suffix")
            }
            Self::Suffix { available } => {
                write!(f, "this instruction has no such encoding, only {}", names(available, "and"))
            }
            Self::Pair { available } if available.is_empty() => {
                write!(f, "this instruction cannot be the first of a pair")
            }
            Self::Pair { available } => write!(f, "expected `::` and {}", names(available, "or")),
            Self::Expression => write!(f, "expected a register or a number"),
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::UnknownName { what, choices } if choices.is_empty() => {
                write!(f, "expected {what}")
            }
            Self::UnknownName { what, choices } => {
                write!(f, "expected {what}, such as {}", names(choices, "or"))
            }
            Self::OutOfRange { min, max } if min == max => write!(f, "the value must be {min}"),
            Self::OutOfRange { min, max } => {
                write!(f, "out of range: the value must be from {min} to {max}")
            }
            Self::OperandCount { expected } => match expected[..] {
                [0] => write!(f, "this instruction takes no operands"),
                [1] => write!(f, "this instruction takes 1 operand"),
                _ => write!(f, "this instruction takes {} operands", series(expected, "or")),
            },
            Self::Modifier { available } if available.is_empty() => {
                write!(f, "this instruction takes no modifiers")
            }
            Self::Modifier { available } => {
                write!(f, "invalid modifier: this instruction takes {}", names(available, "and"))
            }
            Self::MissingModifier(name) => write!(f, "these operands need the modifier `{name}`"),
            Self::ModifierOrder { before } => {
                write!(f, "this modifier must come before `{before}`")
            }
            Self::Rule(rule) => f.write_str(rule),
        }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl std::error::Error for SyntaxError {}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InexactDouble => {
                write!(f, "the literal holds only the upper 32 bits of this double")
            }
            Self::TruncatedOperand => {
                write!(f, "an operand does not fit, and loses its upper bits")
            }
            Self::TruncatedModifier(name) => {
                write!(f, "the value of `{name}` does not fit, and loses its upper bits")
            }
            Self::DroppedModifier(name) => write!(f, "`{name}` has no effect on this instruction"),
        }
    }
}

fn guess(nearest: &[&str]) -> String {
    if nearest.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", names(nearest, "or"))
    }
}

fn names(names: &[&str], conjunction: &str) -> String {
    series(&Vec::from_iter(names.iter().map(|name| format!("`{name}`"))), conjunction)
}

/// As in `a, b and c`.
pub(super) fn series(items: &[impl ToString], conjunction: &str) -> String {
    let mut items: Vec<String> = items.iter().map(ToString::to_string).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}

/// As in `gfx90a and gfx1100 to gfx1201`.
fn processor_ranges(processors: &[&Processor]) -> String {
    let gpus: Vec<_> = Processor::all().iter().filter(|gpu| !gpu.is_generic()).collect();
    let mut ranges = Vec::new();
    for run in gpus.split(|gpu| !processors.contains(gpu)) {
        match run {
            [first, _, .., last] => ranges.push(format!("{first} to {last}")),
            _ => ranges.extend(run.iter().map(ToString::to_string)),
        }
    }
    series(&ranges, "and")
}
