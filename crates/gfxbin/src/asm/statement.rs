//! The loop over a text's statements, and the way into the texts that they bring in.

use super::assembler::Assembler;
use super::conditions::Conditional;
use super::forecast::{Forecast, Sequels};
use super::plain;
use super::problem::{Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::sources::{Entry, Origin};
use super::variables::Redefinition;
use crate::base::limits::{self, Limit};

/// Whether the next statement is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Reading,
    /// After `.exitm`, until the innermost macro or repetition has been left.
    LeavingExpansion,
    /// After `.end`.
    Ended,
    /// After `.abort`, or at a limit.
    GivenUp,
}

/// How far macros, repetitions and included files have gone.
#[derive(Default)]
pub(super) struct Nesting {
    pub forecast: Forecast,
    bytes: u64,
    pub statements: u64,
    /// The statements so far by which a value may decide how much is read.
    pub choices: u64,
}

impl Assembler<'_> {
    #[inline]
    pub fn has_statement(&self, scanner: &mut Scanner) -> bool {
        self.flow == Flow::Reading && scanner.next_statement()
    }

    /// Returns how many statements were read.
    pub fn read_statements(&mut self, scanner: &mut Scanner) -> u64 {
        let is_long = scanner.rest_bytes().len() >= plain::LONG_TEXT;
        let mut count = if is_long { self.read_with_help(scanner) } else { 0 };
        while self.has_statement(scanner) {
            self.read_statement(scanner);
            count += 1;
        }
        if let Some(start) = scanner.open_comment {
            self.report(Problem::new(start..start + "/*".len(), "the comment is not closed"));
        }
        count
    }

    #[inline]
    pub fn read_statement(&mut self, scanner: &mut Scanner) {
        let result = if self.conditions.is_skipping() {
            self.skip_to_conditional(scanner)
        } else if self.listing.is_some() {
            self.listed_statement(scanner)
        } else {
            self.statement(scanner)
        };
        self.recover(scanner, result);
    }

    #[inline]
    pub fn statement(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let first = scanner.peek();
        if let Some(b'0'..=b'9') = first {
            return self.numeric_label(scanner);
        }
        let Ok(name) = scanner.name() else {
            return Err(scanner.expected("an instruction, a directive or a label"));
        };
        self.directive = scanner.since(start);
        let is_directive = first == Some(b'.');
        if is_directive && let Some(conditional) = Conditional::named(name) {
            self.nesting.choices += 1;
            return self.conditional(conditional, scanner);
        }
        if scanner.eat(":") {
            // The rest of the line is a statement of its own, whatever is wrong with the label.
            let result = self.label(name);
            self.record(result);
            return Ok(());
        }
        if scanner.eat_assignment() {
            self.assign(name, Redefinition::Allowed, scanner)?;
        } else if let Some(definition) = self.macros.find(name) {
            self.call_macro(&definition, scanner)?;
        } else if is_directive {
            self.directive(name, scanner)?;
        } else {
            self.instruction(scanner)?;
        }
        scanner.end_statement()
    }

    /// Reads a text that `statement` brings in.
    pub fn read_nested(
        &mut self,
        text: &str,
        statement: &SourceRange,
        sequels: Sequels,
        origin: impl FnOnce() -> Origin,
    ) -> Result {
        self.check_limit(limits::EXPANSION_DEPTH, self.nesting.forecast.depth() + 1, statement)?;
        self.check_room(text.len() as u64, 1, statement)?;
        self.nesting.bytes += text.len() as u64;
        self.nesting.forecast.enter(self.nesting.statements, sequels);
        let open_conditions = self.conditions.depth();
        let open = self.sources.open(text);

        let statements = self.read_statements(&mut Scanner::new(text, open.start));

        if self.conditions.depth() > open_conditions && self.flow == Flow::Reading {
            self.sources.keep();
        }
        self.sources.close(open, text, || Entry { statement: statement.clone(), origin: origin() });
        self.nesting.statements += statements.max(1);
        let is_given_up = self.flow == Flow::GivenUp;
        let result = if is_given_up { Ok(()) } else { self.check_forecast(statement) };
        self.nesting.forecast.leave();
        result
    }

    /// Checks that this much more may be expanded.
    #[inline]
    pub fn check_room(&mut self, bytes: u64, statements: u64, statement: &SourceRange) -> Result {
        let statements = self.nesting.statements.saturating_add(statements);
        self.check_limit(limits::EXPANDED_STATEMENTS, statements, statement)?;
        self.check_limit(limits::EXPANDED_SIZE, self.nesting.bytes.saturating_add(bytes), statement)
    }

    /// Gives up at a limit, since each level around this one would come to it again.
    #[inline]
    pub fn check_limit(&mut self, limit: Limit, value: u64, statement: &SourceRange) -> Result {
        limit.check(value).map_err(|error| {
            self.flow = Flow::GivenUp;
            Problem::new(statement.clone(), error)
        })
    }
}
