//! The GNU assembler's operators and their precedence.

use Operator::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::asm) enum Operator {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    /// Of the right operand alone.
    LogicalNot,
}

pub(super) const LOWEST_PRECEDENCE: u8 = 1;

pub(super) struct Infix {
    pub operator: Operator,
    pub precedence: u8,
    /// The bytes of its spelling.
    pub length: usize,
}

impl Infix {
    /// The one that `bytes` start with.
    #[inline]
    pub fn at(bytes: &[u8]) -> Option<Self> {
        let infix = |operator, precedence, length| Some(Self { operator, precedence, length });
        match bytes {
            [b'|', b'|', ..] => infix(LogicalOr, 1, 2),
            [b'&', b'&', ..] => infix(LogicalAnd, 2, 2),
            [b'=', b'=', ..] => infix(Equal, 3, 2),
            [b'!', b'=', ..] | [b'<', b'>', ..] => infix(NotEqual, 3, 2),
            [b'<', b'=', ..] => infix(LessOrEqual, 3, 2),
            [b'>', b'=', ..] => infix(GreaterOrEqual, 3, 2),
            [b'<', b'<', ..] => infix(ShiftLeft, 6, 2),
            [b'>', b'>', ..] => infix(ShiftRight, 6, 2),
            [b'<', ..] => infix(Less, 3, 1),
            [b'>', ..] => infix(Greater, 3, 1),
            [b'+', ..] => infix(Add, 4, 1),
            [b'-', ..] => infix(Subtract, 4, 1),
            [b'|', ..] => infix(Or, 5, 1),
            [b'!', ..] => infix(OrNot, 5, 1),
            [b'^', ..] => infix(Xor, 5, 1),
            [b'&', ..] => infix(And, 5, 1),
            [b'*', ..] => infix(Multiply, 6, 1),
            [b'/', ..] => infix(Divide, 6, 1),
            [b'%', ..] => infix(Remainder, 6, 1),
            _ => None,
        }
    }
}

impl Operator {
    /// A prefix operator, as an infix one whose left operand is zero.
    pub(super) fn prefix(byte: u8) -> Option<Self> {
        match byte {
            b'+' => Some(Add),
            b'-' => Some(Subtract),
            b'~' => Some(OrNot),
            b'!' => Some(LogicalNot),
            _ => None,
        }
    }

    /// `None` is a division by zero. A true comparison is -1.
    #[inline]
    pub(super) fn fold(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            LogicalOr => (left != 0 || right != 0).into(),
            LogicalAnd => (left != 0 && right != 0).into(),
            LogicalNot => (right == 0).into(),
            Equal => -i64::from(left == right),
            NotEqual => -i64::from(left != right),
            Less => -i64::from(left < right),
            LessOrEqual => -i64::from(left <= right),
            Greater => -i64::from(left > right),
            GreaterOrEqual => -i64::from(left >= right),
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Or => left | right,
            OrNot => left | !right,
            Xor => left ^ right,
            And => left & right,
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}
