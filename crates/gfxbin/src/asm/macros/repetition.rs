//! `.rept`, `.irp` and `.irpc`.

use super::arguments::Arguments;
use super::template::{Syntax, Template, Values};
use crate::asm::assembler::Assembler;
use crate::asm::problem::{Result, SourceRange};
use crate::asm::scanner::Scanner;
use crate::asm::sources::Origin;
use crate::asm::statement::Flow;
use crate::base::limits;

/// What differs between the rounds of a block.
enum Rounds<'t> {
    Count(u64),
    Values { parameter: &'t str, values: Vec<String> },
}

impl<'t> Rounds<'t> {
    fn count(&self) -> u64 {
        match self {
            Self::Count(count) => *count,
            Self::Values { values, .. } => values.len() as u64,
        }
    }

    fn parameter(&self) -> Option<&'t str> {
        match self {
            Self::Count(_) => None,
            Self::Values { parameter, .. } => Some(parameter),
        }
    }
}

/// What the rounds of a block have cost so far, in statements.
struct Pace {
    start: u64,
    last: u64,
    cheapest: u64,
}

impl Pace {
    fn new(statements: u64) -> Self {
        Self { start: statements, last: statements, cheapest: u64::MAX }
    }

    /// Takes note of a round. Returns what the rest would cost, if that is so far beyond the limit
    /// that there is no use in going there. Rounds can differ, hence the wide margins.
    fn hopeless_cost(&mut self, statements: u64, rounds_left: u64) -> Option<u64> {
        const MARGIN: u64 = 100;
        let limit = limits::EXPANDED_STATEMENTS.max;
        let is_first = self.last == self.start;
        self.cheapest = self.cheapest.min(statements - self.last);
        self.last = statements;
        let cost = self.cheapest.saturating_mul(rounds_left);
        (!is_first && statements - self.start > limit / MARGIN && cost > limit * MARGIN)
            .then_some(cost)
    }
}

impl Assembler<'_> {
    /// `.rept COUNT`
    pub fn repeat(&mut self, scanner: &mut Scanner) -> Result {
        let count = self.integer(scanner).and_then(|count| count.unsigned());
        self.repeat_block(count.map(Rounds::Count), scanner)
    }

    /// `.irp PARAMETER, VALUE, ...`
    pub fn repeat_for_values(&mut self, scanner: &mut Scanner) -> Result {
        let rounds = self.listed_values(scanner);
        self.repeat_block(rounds, scanner)
    }

    /// `.irpc PARAMETER, CHARACTERS`
    pub fn repeat_for_characters(&mut self, scanner: &mut Scanner) -> Result {
        let rounds = listed_characters(scanner);
        self.repeat_block(rounds, scanner)
    }

    fn listed_values<'t>(&mut self, scanner: &mut Scanner<'t>) -> Result<Rounds<'t>> {
        let parameter = scanner.name()?;
        scanner.expect(",")?;
        let mut values = Vec::new();
        // Commas at the end add no rounds.
        let mut given = 0;
        while !scanner.is_at_line_end() {
            if self.read_argument(scanner, values.push_mut(String::new()))? {
                given = values.len();
            }
            scanner.eat(",");
        }
        values.truncate(given);
        Ok(Rounds::Values { parameter, values })
    }

    fn repeat_block(&mut self, rounds: Result<Rounds>, scanner: &mut Scanner) -> Result {
        let statement = self.directive.clone();
        let line_end = scanner.end_statement();
        // The body is passed even if the first line is wrong.
        let body = scanner.body(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"]);
        let rounds = rounds?;
        line_end?;
        let body = body.ok_or_else(|| self.error(".endr is missing"))?;
        let bytes = rounds.count().saturating_mul(body.len() as u64);
        self.check_room(bytes, rounds.count(), &statement)?;
        let text = scanner.text(body.clone());
        self.in_expansion(|this| this.read_rounds(&rounds, text, body.start, &statement))
    }

    fn read_rounds(
        &mut self,
        rounds: &Rounds,
        body: &str,
        address: usize,
        statement: &SourceRange,
    ) -> Result {
        let parameter = rounds.parameter();
        let is_alternate = self.macros.is_alternate && parameter.is_some();
        let syntax = Syntax { is_alternate, has_serial: parameter.is_some() };
        let template = Template::new(body, parameter.into_iter(), syntax);
        let serial = self.macros.calls;
        let mut arguments = Arguments::default();
        let mut pace = Pace::new(self.nesting.statements);
        for round in 0..rounds.count() {
            if let Rounds::Values { values, .. } = rounds {
                arguments.set_only(&values[round as usize]);
            }
            let values = Values { arguments: &arguments, serial, round };
            let text = self.expand(&template, body, &values, statement)?;
            self.read_nested(&text, statement, || Origin::Repetition {
                body: address,
                index: round,
            })?;
            self.macros.spare_texts.push(text);
            if self.flow != Flow::Reading {
                break;
            }
            if let Some(cost) =
                pace.hopeless_cost(self.nesting.statements, rounds.count() - round - 1)
            {
                self.check_room(0, cost, statement)?;
            }
        }
        Ok(())
    }
}

fn listed_characters<'t>(scanner: &mut Scanner<'t>) -> Result<Rounds<'t>> {
    let parameter = scanner.name()?;
    scanner.expect(",")?;
    let characters = if scanner.peek() == Some(b'"') { scanner.quoted()? } else { scanner.word() };
    Ok(Rounds::Values { parameter, values: characters.chars().map(String::from).collect() })
}
