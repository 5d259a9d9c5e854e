//! The value of an expression, given the symbols that are defined so far.

use super::{Expression, Node, Operator, SymbolReference};
use crate::asm::assembler::Assembler;
use crate::asm::problem::{Problem, Result, SourceRange};
use crate::code_object::builder::contents::{Place, SymbolId};

/// `plus - minus + constant`: as much as a relocation can stand for.
#[derive(Clone, Copy, Default)]
pub(in crate::asm) struct Sum {
    pub plus: Option<SymbolReference>,
    pub minus: Option<SymbolId>,
    pub constant: i64,
}

impl Sum {
    fn of(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }

    /// `None` if a symbol has a specifier, since such a one cannot be subtracted.
    fn negated(self) -> Option<Self> {
        if self.plus.is_some_and(|symbol| symbol.specifier.is_some()) {
            return None;
        }
        Some(Self {
            plus: self.minus.map(|id| SymbolReference { id, specifier: None }),
            minus: self.plus.map(|symbol| symbol.id),
            constant: self.constant.wrapping_neg(),
        })
    }

    /// `None` if two symbols would be added, or two subtracted.
    fn checked_add(self, other: Self) -> Option<Self> {
        if self.plus.and(other.plus).is_some() || self.minus.and(other.minus).is_some() {
            return None;
        }
        Some(Self {
            plus: self.plus.or(other.plus),
            minus: self.minus.or(other.minus),
            constant: self.constant.wrapping_add(other.constant),
        })
    }
}

impl Assembler<'_> {
    pub fn evaluate(&self, expression: &Expression) -> Result<Sum> {
        self.evaluate_node(&expression.node, &expression.span)
    }

    /// The value, which must be a plain number.
    #[inline]
    pub fn absolute(&self, expression: &Expression) -> Result<i64> {
        match expression.folded() {
            Some(number) => Ok(number),
            None => self.number(self.evaluate(expression)?, &expression.span),
        }
    }

    fn number(&self, sum: Sum, span: &SourceRange) -> Result<i64> {
        sum.number().ok_or_else(|| self.not_a_number(sum, span))
    }

    pub fn not_a_number(&self, sum: Sum, span: &SourceRange) -> Problem {
        let plus = sum.plus.map(|symbol| symbol.id);
        for id in plus.into_iter().chain(sum.minus) {
            if self.place_of(id) == Place::Undefined {
                return self.undefined(id, span);
            }
        }
        Problem::new(span.clone(), "expected a number, but this depends on an address")
    }

    pub fn place_of(&self, id: SymbolId) -> Place {
        self.builder.contents.symbols[id].place
    }

    fn evaluate_node(&self, node: &Node, span: &SourceRange) -> Result<Sum> {
        match node {
            Node::Number(number) => Ok(Sum::of(*number)),
            Node::Symbol(symbol) => Ok(match self.place_of(symbol.id) {
                Place::Absolute(value) if symbol.specifier.is_none() => Sum::of(value),
                Place::Undefined if let Some(sum) = self.variables.alias(symbol.id) => {
                    let specify = |plus| SymbolReference { specifier: symbol.specifier, ..plus };
                    Sum { plus: sum.plus.map(specify), ..sum }
                }
                _ => Sum { plus: Some(*symbol), ..Sum::default() },
            }),
            Node::Call(function, arguments) => {
                let number = |argument| self.number(self.evaluate_node(argument, span)?, span);
                let values = arguments.iter().map(number).collect::<Result<Vec<_>>>()?;
                quotient((function.apply)(self.builder.processor(), &values), span)
            }
            Node::Chain(first, rest) => {
                let mut left = self.evaluate_node(first, span)?;
                for (operator, operand) in rest {
                    let right = self.evaluate_node(operand, span)?;
                    left = self.apply(left, *operator, right, span)?;
                }
                Ok(left)
            }
        }
    }

    fn apply(&self, left: Sum, operator: Operator, right: Sum, span: &SourceRange) -> Result<Sum> {
        let sum = match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => right.negated().and_then(|right| left.checked_add(right)),
            _ => {
                let value = operator.fold(self.number(left, span)?, self.number(right, span)?);
                return quotient(value, span);
            }
        };
        match sum {
            Some(sum) => Ok(self.fold_distance(sum)),
            None => Err(Problem::new(span.clone(), "no relocation can stand for this expression")),
        }
    }

    /// The difference of two labels in one section is a number.
    fn fold_distance(&self, sum: Sum) -> Sum {
        if let Some(SymbolReference { id: plus, specifier: None }) = sum.plus
            && let Some(minus) = sum.minus
            && let Place::In(section, end) = self.place_of(plus)
            && let Place::In(other_section, start) = self.place_of(minus)
            && section == other_section
        {
            return Sum::of(sum.constant.wrapping_add_unsigned(end.wrapping_sub(start)));
        }
        sum
    }
}

fn quotient(value: Option<i64>, span: &SourceRange) -> Result<Sum> {
    value.map(Sum::of).ok_or_else(|| Problem::new(span.clone(), "division by zero"))
}
