//! Reading integer expressions. Whatever is known where it stands is folded at once, so most
//! expressions never become a tree.

mod evaluate;
mod functions;
mod operators;
mod print;

pub(super) use evaluate::Sum;
use functions::Function;
use operators::{Infix, LOWEST_PRECEDENCE, Operator};

use super::assembler::Assembler;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use crate::base::limits;
use crate::code_object::builder::RelocationKind;
use crate::code_object::builder::contents::SymbolId;

/// An expression and its place.
#[derive(Clone)]
pub(super) struct Expression {
    pub node: Node,
    pub span: SourceRange,
}

/// An expression whose value was known where it stands.
pub(super) struct Integer {
    pub value: i64,
    pub span: SourceRange,
}

#[derive(Clone)]
pub(super) enum Node {
    Number(i64),
    Symbol(SymbolReference),
    /// A first operand, then each further one with its operator: long sums make no deep tree.
    Chain(Box<Node>, Vec<(Operator, Node)>),
    Call(&'static Function, Vec<Node>),
}

#[derive(Clone, Copy)]
pub(super) struct SymbolReference {
    pub id: SymbolId,
    /// The relocation that a suffix such as `@rel32@lo` asks for.
    pub specifier: Option<RelocationKind>,
}

const SPECIFIERS: &[(&str, RelocationKind)] = &[
    ("abs32@lo", RelocationKind::Abs32Lo),
    ("abs32@hi", RelocationKind::Abs32Hi),
    ("abs64", RelocationKind::Abs64),
    ("rel32@lo", RelocationKind::Rel32Lo),
    ("rel32@hi", RelocationKind::Rel32Hi),
    ("rel64", RelocationKind::Rel64),
    ("gotpcrel", RelocationKind::GotPcRel),
    ("gotpcrel32@lo", RelocationKind::GotPcRel32Lo),
    ("gotpcrel32@hi", RelocationKind::GotPcRel32Hi),
];

impl Node {
    #[inline]
    fn combine(&mut self, operator: Operator, right: Self) {
        if let Self::Number(left) = self
            && let Self::Number(right) = right
            && let Some(number) = operator.fold(*left, right)
        {
            *left = number;
        } else {
            self.extend_chain(operator, right);
        }
    }

    fn extend_chain(&mut self, operator: Operator, right: Self) {
        if let Self::Chain(_, rest) = self {
            return rest.push((operator, right));
        }
        let first = std::mem::replace(self, Self::Number(0));
        *self = Self::Chain(Box::new(first), vec![(operator, right)]);
    }

    /// The one that a specifier after parentheses is for.
    fn first_symbol(&mut self) -> Option<&mut SymbolReference> {
        match self {
            Self::Number(_) | Self::Call(..) => None,
            Self::Symbol(symbol) => Some(symbol),
            Self::Chain(first, rest) => first
                .first_symbol()
                .or_else(|| rest.iter_mut().find_map(|(_, operand)| operand.first_symbol())),
        }
    }

    fn visit_symbols(&self, visit: &mut impl FnMut(SymbolId)) {
        match self {
            Self::Number(_) => {}
            Self::Symbol(symbol) => visit(symbol.id),
            Self::Chain(first, rest) => {
                first.visit_symbols(visit);
                rest.iter().for_each(|(_, operand)| operand.visit_symbols(visit));
            }
            Self::Call(_, arguments) => arguments.iter().for_each(|node| node.visit_symbols(visit)),
        }
    }

    /// Whether LLVM encodes it as a distance from the literal that holds it: so it does with every
    /// symbol, unless the expression subtracts or asks for an absolute address.
    pub fn is_relative_as_a_literal(&self) -> bool {
        use RelocationKind::{Abs32Hi, Abs32Lo, Abs64};
        match self {
            Self::Number(_) | Self::Call(..) => false,
            Self::Symbol(symbol) => !matches!(symbol.specifier, Some(Abs32Lo | Abs32Hi | Abs64)),
            Self::Chain(first, rest) => {
                rest.iter().fold(first.is_relative_as_a_literal(), |left, (operator, right)| {
                    *operator != Operator::Subtract && (left || right.is_relative_as_a_literal())
                })
            }
        }
    }
}

impl Expression {
    /// The value, if it needed no symbol that was still undefined or is an address.
    #[inline]
    pub fn folded(&self) -> Option<i64> {
        if let Node::Number(number) = self.node { Some(number) } else { None }
    }

    /// The symbols that it names.
    pub fn symbols(&self) -> Vec<SymbolId> {
        let mut symbols = Vec::new();
        self.node.visit_symbols(&mut |id| symbols.push(id));
        symbols
    }
}

impl Integer {
    /// The value, if it fits in `T`. `what` names the operand.
    pub fn ranged<T: TryFrom<i64>>(self, what: &str) -> Result<T> {
        let Self { value, span } = self;
        let problem = |_| Problem::new(span, format_args!("{value} is out of range for {what}"));
        T::try_from(value).map_err(problem)
    }

    pub fn unsigned(self) -> Result<u64> {
        let Self { value, span } = self;
        u64::try_from(value).map_err(|_| Problem::new(span, format_args!("{value} is negative")))
    }
}

impl Assembler<'_> {
    #[inline]
    pub fn expression(&mut self, scanner: &mut Scanner) -> Result<Expression> {
        let start = scanner.position();
        let known_symbols = self.builder.contents.symbols.len();
        let node = self.operations(LOWEST_PRECEDENCE, 0, scanner)?;
        let expression = Expression { node, span: scanner.since(start) };
        if self.listing.is_some() {
            self.list_expression(&expression, known_symbols);
        }
        Ok(expression)
    }

    /// An expression with no infix operator outside parentheses, as between the bars of `|x|`.
    pub fn primary_expression(&mut self, scanner: &mut Scanner) -> Result<Expression> {
        let start = scanner.position();
        let node = self.operand(0, scanner)?;
        Ok(Expression { node, span: scanner.since(start) })
    }

    /// An expression whose value must be known here.
    #[inline]
    pub fn integer(&mut self, scanner: &mut Scanner) -> Result<Integer> {
        let expression = self.expression(scanner)?;
        Ok(Integer { value: self.absolute(&expression)?, span: expression.span })
    }

    /// A comma and an integer, if a comma follows.
    pub fn further_integer(&mut self, scanner: &mut Scanner) -> Result<Option<Integer>> {
        if !scanner.eat(",") {
            return Ok(None);
        }
        self.integer(scanner).map(Some)
    }

    /// A further operand that may be left empty, as the second is in `.p2align 4,,8`.
    pub fn omissible_integer(&mut self, scanner: &mut Scanner) -> Result<Option<Integer>> {
        if !scanner.eat(",") || scanner.peek() == Some(b',') {
            return Ok(None);
        }
        self.integer(scanner).map(Some)
    }

    /// Precedence climbing: operands, as far as operators of at least this precedence join them.
    fn operations(
        &mut self,
        least_precedence: u8,
        depth: u64,
        scanner: &mut Scanner,
    ) -> Result<Node> {
        let mut left = self.operand(depth, scanner)?;
        while let Some(infix) = Infix::at(scanner.rest_bytes())
            && infix.precedence >= least_precedence
        {
            scanner.advance(infix.length);
            let right = self.operations(infix.precedence + 1, depth + 1, scanner)?;
            left.combine(infix.operator, right);
        }
        Ok(left)
    }

    #[inline]
    fn operand(&mut self, depth: u64, scanner: &mut Scanner) -> Result<Node> {
        match scanner.rest_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => match scanner.decimal() {
                Some(number) => Ok(Node::Number(number)),
                None => self.other_number(scanner),
            },
            [b'(' | b'[' | b'+' | b'-' | b'~' | b'!', ..] => {
                self.nested_operand(depth + 1, scanner)
            }
            [b'\'', ..] => Ok(Node::Number(scanner.character()?.into())),
            _ => {
                let name = scanner.name().map_err(|_| scanner.expected("an expression"))?;
                self.named_operand(name, depth, scanner)
            }
        }
    }

    /// An operand in brackets, or after a prefix operator.
    fn nested_operand(&mut self, depth: u64, scanner: &mut Scanner) -> Result<Node> {
        let start = scanner.position();
        limits::EXPRESSION_DEPTH.check(depth).at(&(start..start))?;
        let first = scanner.peek();
        scanner.advance(1);
        if let Some(operator) = first.and_then(Operator::prefix) {
            let mut node = Node::Number(0);
            node.combine(operator, self.operand(depth, scanner)?);
            return Ok(node);
        }
        let mut inner = self.operations(LOWEST_PRECEDENCE, depth, scanner)?;
        scanner.expect(if first == Some(b'(') { ")" } else { "]" })?;
        if scanner.peek() == Some(b'@')
            && let Some(symbol) = inner.first_symbol()
        {
            symbol.specifier = specifier(scanner)?;
        }
        Ok(inner)
    }

    /// A number in another notation than decimal, or a numeric label such as `1f`.
    fn other_number(&mut self, scanner: &mut Scanner) -> Result<Node> {
        match self.numeric_label_reference(scanner)? {
            Some(id) => self.symbol_node(id, scanner),
            None => scanner.number().map(Node::Number),
        }
    }

    #[inline]
    fn named_operand(&mut self, name: &str, depth: u64, scanner: &mut Scanner) -> Result<Node> {
        if scanner.peek() == Some(b'(')
            && let Some(function) = Function::named(name)
        {
            return self.call(function, depth + 1, scanner);
        }
        let id = match name {
            "." => {
                let here = self.here();
                self.builder.contents.unnamed_symbol(here)
            }
            _ => self.builder.contents.symbol(name),
        };
        match self.constant(id) {
            Some(value) if scanner.peek() != Some(b'@') => Ok(Node::Number(value)),
            _ => self.symbol_node(id, scanner),
        }
    }

    fn symbol_node(&mut self, id: SymbolId, scanner: &mut Scanner) -> Result<Node> {
        self.variables.note_reference(id);
        // The expression may be evaluated, and be found wrong, after its text has been read.
        self.sources.keep();
        Ok(Node::Symbol(SymbolReference { id, specifier: specifier(scanner)? }))
    }

    fn call(
        &mut self,
        function: &'static Function,
        depth: u64,
        scanner: &mut Scanner,
    ) -> Result<Node> {
        let start = scanner.position();
        limits::EXPRESSION_DEPTH.check(depth).at(&(start..start))?;
        scanner.expect("(")?;
        let mut arguments = vec![self.operations(LOWEST_PRECEDENCE, depth, scanner)?];
        while scanner.eat(",") {
            arguments.push(self.operations(LOWEST_PRECEDENCE, depth, scanner)?);
        }
        scanner.expect(")")?;
        let span = scanner.since(start);
        function.check_count(arguments.len(), &span)?;
        let is_known = arguments.iter().all(|argument| matches!(argument, Node::Number(_)));
        let call = Expression { node: Node::Call(function, arguments), span };
        if is_known { self.absolute(&call).map(Node::Number) } else { Ok(call.node) }
    }
}

fn specifier(scanner: &mut Scanner) -> Result<Option<RelocationKind>> {
    let start = scanner.position();
    while scanner.eat("@") {
        scanner.word();
    }
    let span = scanner.since(start);
    let Some(text) = scanner.text(span.clone()).strip_prefix('@') else { return Ok(None) };
    for &(spelling, kind) in SPECIFIERS {
        if spelling.eq_ignore_ascii_case(text) {
            return Ok(Some(kind));
        }
    }
    let known: Vec<&str> = SPECIFIERS.iter().map(|&(spelling, _)| spelling).collect();
    let problem = Problem::new(span, format_args!("unknown relocation `@{text}`"));
    Err(problem.help(format_args!(
        "there are @{}; `.long s` gives ABS32, and `.long s - .` gives REL32",
        known.join(", @")
    )))
}
