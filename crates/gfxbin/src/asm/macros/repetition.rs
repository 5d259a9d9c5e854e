//! `.rept`, `.irp` and `.irpc`.

use super::arguments::Arguments;
use super::template::{Syntax, Template, Values};
use crate::asm::assembler::Assembler;
use crate::asm::forecast::Sequels;
use crate::asm::problem::{Result, SourceRange};
use crate::asm::scanner::Scanner;
use crate::asm::sources::Origin;
use crate::asm::statement::Flow;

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

impl Assembler<'_> {
    /// `.rept COUNT`
    pub fn repeat(&mut self, scanner: &mut Scanner) -> Result {
        let mut after = scanner.clone();
        let is_fixed = after.decimal().is_some() && after.is_at_line_end();
        // There `%` can have made the digits.
        self.nesting.choices += u64::from(!is_fixed || self.macros.scope.is_alternate);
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
        let is_alternate = self.macros.scope.is_alternate && parameter.is_some();
        let syntax = Syntax { is_alternate, has_serial: parameter.is_some() };
        let template = Template::new(body, parameter.into_iter(), syntax);
        let serial = self.macros.calls;
        let mut arguments = Arguments::default();
        let mut sequels = Sequels { count: rounds.count(), least_cost: None };
        for round in 0..rounds.count() {
            if let Rounds::Values { values, .. } = rounds {
                arguments.set_only(&values[round as usize]);
            }
            let values = Values { arguments: &arguments, serial, round };
            let expansion = self.expand(&template, body, &values, statement)?;
            let start = self.nesting.statements;
            let choices = self.nesting.choices;
            sequels.count -= 1;
            let origin = || Origin::Repetition { body: address, index: round };
            self.read_nested(&expansion.text, statement, sequels, origin)?;
            self.macros.release(expansion);
            if self.flow != Flow::Reading {
                break;
            }
            let cost = self.nesting.statements - start;
            // With no choice in the first round, each of the others costs the same.
            if round == 0 && parameter.is_none() && self.nesting.choices == choices {
                self.check_room(0, sequels.count.saturating_mul(cost), statement)?;
            }
            sequels.least_cost = Some(sequels.least_cost.map_or(cost, |least| least.min(cost)));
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
