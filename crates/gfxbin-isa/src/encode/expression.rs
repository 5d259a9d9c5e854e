//! Expressions, which the encoder leaves to its caller.

/// Reads the expressions in an instruction's text that are more than a plain number.
pub trait Expressions {
    /// The expression that starts at `text[start]`, or `None` if there is none.
    ///
    /// It is called once for each, from left to right. A reason for `None` is the caller's to keep.
    fn parse(&mut self, text: &[u8], start: usize, extent: Extent) -> Option<Expression>;
}

/// How far an expression goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// As far as it can.
    Whole,
    /// Up to the first binary operator outside parentheses, since the `|` of `|x|` follows.
    Primary,
}

/// An expression that has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression {
    /// The index in the text of the byte after it.
    pub end: usize,
    /// What it stands for.
    pub value: ExpressionValue,
}

/// What an [`Expression`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpressionValue {
    /// A number.
    Known(i64),
    /// An address, or a symbol that is defined later. The handle comes back in a
    /// [`Fixup`](crate::Fixup).
    Unknown(u32),
}

/// For text that has only plain numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoSymbols;

impl Expressions for NoSymbols {
    fn parse(&mut self, _: &[u8], _: usize, _: Extent) -> Option<Expression> {
        None
    }
}
