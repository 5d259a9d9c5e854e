//! An expression as text, with LLVM's parentheses.

use super::operators::Operator::{self, *};
use super::{Node, SPECIFIERS};
use crate::code_object::builder::contents::SymbolId;

/// How firmly an operator holds its operands. Only sums go without parentheses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Loose,
    Sum,
    Firm,
}

impl Operator {
    fn is_sum(self) -> bool {
        matches!(self, Add | Subtract)
    }

    /// Whether its result needs parentheses where it is held like this.
    fn needs_parentheses(self, hold: Hold) -> bool {
        hold > if self.is_sum() { Hold::Sum } else { Hold::Loose }
    }

    fn hold_on_left(self) -> Hold {
        if self.is_sum() { Hold::Sum } else { Hold::Firm }
    }

    fn spelling(self) -> &'static str {
        match self {
            LogicalOr => "||",
            LogicalAnd => "&&",
            Equal => "==",
            NotEqual => "!=",
            Less => "<",
            LessOrEqual => "<=",
            Greater => ">",
            GreaterOrEqual => ">=",
            Add => "+",
            Subtract => "-",
            Or => "|",
            OrNot => "|~",
            Xor => "^",
            And => "&",
            Multiply => "*",
            Divide => "/",
            Remainder => "%",
            ShiftLeft => "<<",
            ShiftRight => ">>",
            // Its left operand is always zero.
            LogicalNot => "|!",
        }
    }
}

impl Node {
    pub fn to_text(&self, name_of: &mut dyn FnMut(SymbolId) -> String) -> String {
        let mut printer = Printer { text: String::new(), name_of };
        printer.node(self, Hold::Loose);
        printer.text
    }
}

struct Printer<'a> {
    text: String,
    name_of: &'a mut dyn FnMut(SymbolId) -> String,
}

impl Printer<'_> {
    fn node(&mut self, node: &Node, hold: Hold) {
        match node {
            Node::Number(number) => self.text += itoa::Buffer::new().format(*number),
            Node::Symbol(symbol) => {
                self.text += &(self.name_of)(symbol.id);
                let mut specifiers = SPECIFIERS.iter();
                if let Some((name, _)) =
                    specifiers.find(|(_, kind)| symbol.specifier == Some(*kind))
                {
                    self.text.extend(["@", name]);
                }
            }
            Node::Chain(first, rest) => self.chain(first, rest, hold),
            Node::Call(function, arguments) => {
                self.text += function.name;
                for (index, argument) in arguments.iter().enumerate() {
                    self.text += if index == 0 { "(" } else { ", " };
                    self.node(argument, Hold::Loose);
                }
                self.text.push(')');
            }
        }
    }

    /// The result of each step is the left operand of the next.
    fn chain(&mut self, first: &Node, rest: &[(Operator, Node)], hold: Hold) {
        let operators = rest.iter().map(|&(operator, _)| operator);
        let mut holds = operators.clone().map(Operator::hold_on_left).chain([hold]);
        let hold_on_first = holds.next().unwrap_or(hold);
        let are_enclosed = operators.zip(holds).map(|(it, hold)| it.needs_parentheses(hold));

        self.text.extend(are_enclosed.clone().filter(|&is_enclosed| is_enclosed).map(|_| '('));
        self.node(first, hold_on_first);
        for ((operator, right), is_enclosed) in rest.iter().zip(are_enclosed) {
            if !matches!((operator, right), (Add, Node::Number(..0))) {
                self.text += operator.spelling();
            }
            self.node(right, Hold::Firm);
            self.text.extend(is_enclosed.then_some(')'));
        }
    }
}
