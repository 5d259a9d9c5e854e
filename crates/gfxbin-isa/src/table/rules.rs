//! What the assembler takes in a form: `tables/rules.txt` and `tables/classes.txt`.

use std::ops::BitOr;

use super::{CLASS_LISTS, EXCEPTIONS, Modifier, ModifierSet, Span};
use crate::Number;

pub(crate) struct Rules {
    /// The bits that the text leaves open: the ignored ones, and the defaults of the modifiers.
    pub canonical: [u32; 4],
    pub(super) classes: Span,
    pub(super) exceptions: u16,
    /// How many operands are [`Kinds::OPTIONAL`].
    pub optional_operands: u8,
    /// Whether LLVM takes the text with its feature `real-true16` on, and also with it off.
    pub is_for_either_true16: bool,
    /// Whether any modifier is [`Exceptions::required`].
    pub needs_modifiers: bool,
}

impl Rules {
    /// One for each slot of the form.
    #[inline]
    pub fn classes(&self) -> &'static [OperandClass] {
        &CLASS_LISTS[self.classes.range()]
    }

    #[inline]
    pub fn exceptions(&self) -> &'static Exceptions {
        &EXCEPTIONS[usize::from(self.exceptions)]
    }
}

/// Where the assembler does not take just the modifiers of the form, each at will.
pub(crate) struct Exceptions {
    pub required: ModifierSet,
    pub refused: ModifierSet,
    /// Taken only with the value that they have by default.
    pub neutral: ModifierSet,
    /// Taken, though the form has no bits for them.
    pub dropped: ModifierSet,
    /// For each of [`Exceptions::ARRAYS`], a bit for each element that must be 0.
    pub(super) zero_elements: [u8; 4],
}

impl Exceptions {
    const ARRAYS: [Modifier; 4] =
        [Modifier::OpSel, Modifier::OpSelHi, Modifier::NegLo, Modifier::NegHi];

    #[inline]
    pub fn zero_elements(&self, modifier: Modifier) -> u8 {
        let index = Self::ARRAYS.iter().position(|&array| array == modifier);
        index.map_or(0, |index| self.zero_elements[index])
    }
}

/// What may stand as an operand.
#[derive(Clone, Copy)]
pub(crate) struct OperandClass {
    pub kinds: Kinds,
    /// The type to which a constant is converted. That of the slot says how one is printed, which
    /// LLVM's disassembler often does by another type.
    pub number: Number,
    /// The type by which LLVM decides whether to take a constant, where that is a step of its own.
    pub tested_as: Option<Number>,
    /// A bit for each count of registers that is taken, or 0 if the slot gives the count.
    pub counts: u32,
}

/// A set of kinds of operand, and of ways to write one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(pub(super) u32);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);

    pub const VGPR: Kinds = Kinds(1 << 0);
    pub const AGPR: Kinds = Kinds(1 << 1);
    /// With the trap registers, `flat_scratch` and `xnack_mask`.
    pub const SGPR: Kinds = Kinds(1 << 2);
    pub const VCC: Kinds = Kinds(1 << 3);
    /// `exec` or `exec_lo`.
    pub const EXEC: Kinds = Kinds(1 << 4);
    pub const EXEC_HI: Kinds = Kinds(1 << 5);
    pub const M0: Kinds = Kinds(1 << 6);
    pub const NULL: Kinds = Kinds(1 << 7);
    /// A value that can only be read, such as `src_scc` or `src_shared_base`.
    pub const STATE: Kinds = Kinds(1 << 8);
    pub const LDS_DIRECT: Kinds = Kinds(1 << 9);

    pub const INLINE: Kinds = Kinds(1 << 10);
    pub const LITERAL: Kinds = Kinds(1 << 11);
    /// A value that is not known yet.
    pub const SYMBOL: Kinds = Kinds(1 << 12);

    /// A number in a field.
    pub const INTEGER: Kinds = Kinds(1 << 13);
    pub const NEGATIVE: Kinds = Kinds(1 << 14);
    /// A number of more bits than there is room for.
    pub const TRUNCATED: Kinds = Kinds(1 << 15);
    /// No operand at all. Of those that may be left out, all are or none is.
    pub const OPTIONAL: Kinds = Kinds(1 << 16);

    pub const NEG: Kinds = Kinds(1 << 17);
    pub const ABS: Kinds = Kinds(1 << 18);
    pub const SEXT: Kinds = Kinds(1 << 19);
    /// `neg` and `abs` on a constant, where they have no bits and so change its sign bit.
    pub const FOLDED: Kinds = Kinds(1 << 20);

    /// Vector registers that start at an odd number, on a GPU that aligns them elsewhere.
    pub const UNALIGNED: Kinds = Kinds(1 << 21);
    /// No kind but a restriction: even a single vector register has an even number.
    pub const EVEN: Kinds = Kinds(1 << 22);

    /// [`Kinds::STATE`] of another width than the operand's, as if it were a constant.
    pub const ANY_STATE: Kinds = Kinds(1 << 23);

    pub(super) const fn all_of(kinds: &[Kinds]) -> Kinds {
        match kinds {
            [] => Kinds::NONE,
            [first, rest @ ..] => Kinds(first.0 | Kinds::all_of(rest).0),
        }
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// Whether all of `kinds` are in the set.
    #[inline]
    pub fn has(self, kinds: Kinds) -> bool {
        self.0 & kinds.0 == kinds.0
    }

    #[inline]
    pub fn has_any(self, kinds: Kinds) -> bool {
        self.0 & kinds.0 != 0
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    #[inline]
    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}
