//! Seeing early that an expansion is hopeless, so that it need not run up to the limit.
//!
//! Each open text knows how many more of its kind follow: the rounds that are left, or further
//! calls of the same macro. If they cost what it does, these numbers multiply.

use super::assembler::Assembler;
use super::conditions::Conditional;
use super::problem::{Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::statement::Flow;
use crate::base::limits;

/// The statements between two forecasts. A source that expands to fewer is never judged by one.
const INTERVAL: u64 = 250_000;

/// How many times the limit a forecast must be, since rounds and calls can differ.
const MARGIN: u64 = 8;
/// The same for work under a condition, which later rounds and calls may not meet.
const CONDITIONAL_MARGIN: u64 = 100;

/// The texts of one kind that follow the one that is being read.
#[derive(Clone, Copy, Default)]
pub(super) struct Sequels {
    pub count: u64,
    /// The fewest statements that an earlier one took.
    pub least_cost: Option<u64>,
}

#[derive(Default)]
pub(super) struct Forecast {
    /// The open texts, outermost first.
    levels: Vec<Level>,
    /// The greatest depth at which a macro has been called.
    deepest_call: usize,
    /// The statements that had been read at the last forecast.
    made_at: u64,
}

struct Level {
    /// The statements that were read before it.
    start: u64,
    sequels: Sequels,
}

impl Forecast {
    pub fn depth(&self) -> u64 {
        self.levels.len() as u64
    }

    #[inline]
    pub fn enter(&mut self, statements: u64, sequels: Sequels) {
        self.levels.push(Level { start: statements, sequels });
    }

    #[inline]
    pub fn leave(&mut self) {
        self.levels.pop();
    }

    /// What follows a call of the macro `name`, which `scanner` has passed. Only the first call at
    /// each depth looks: that is the way into a tree of calls, and the others pay nothing.
    #[inline]
    pub fn sequels_of_call(&mut self, name: &str, scanner: &Scanner) -> Sequels {
        if self.levels.len() <= self.deepest_call {
            return Sequels::default();
        }
        self.deepest_call = self.levels.len();
        Sequels { count: further_calls(name, scanner.clone()), least_cost: None }
    }

    /// The statements that are still to come, when so many have been read.
    fn remaining(&self, statements: u64) -> u64 {
        self.levels.iter().rev().fold(0, |within, Level { start, sequels }| {
            let own_cost = (statements - start).saturating_add(within);
            let cost = sequels.least_cost.unwrap_or(own_cost);
            sequels.count.saturating_mul(cost).saturating_add(within)
        })
    }
}

/// The calls of `name` on later lines, as far as they are sure to be read.
#[cold]
fn further_calls(name: &str, mut scanner: Scanner) -> u64 {
    let mut count = 0;
    while scanner.next_statement() {
        let word = scanner.word();
        let is_barrier = |barrier: &&str| word.eq_ignore_ascii_case(barrier);
        let may_skip = word.starts_with('.') && Conditional::named(word).is_some();
        if may_skip || [".exitm", ".macro", ".purgem", ".end"].iter().any(is_barrier) {
            break;
        }
        count += u64::from(word == name);
        scanner.skip_line();
    }
    count
}

impl Assembler<'_> {
    /// Gives up if the open texts point far beyond the limit of statements.
    #[inline]
    pub fn check_forecast(&mut self, statement: &SourceRange) -> Result {
        let statements = self.nesting.statements;
        let forecast = &mut self.nesting.forecast;
        if statements - forecast.made_at < INTERVAL {
            return Ok(());
        }
        forecast.made_at = statements;
        let remaining = forecast.remaining(statements);
        let margin = if self.conditions.depth() == 0 { MARGIN } else { CONDITIONAL_MARGIN };
        let limit = limits::EXPANDED_STATEMENTS;
        if remaining / margin <= limit.max {
            return Ok(());
        }
        self.flow = Flow::GivenUp;
        let message = format_args!(
            "at this rate there would be {remaining} more {}; the limit is {}",
            limit.what, limit.max
        );
        Err(Problem::new(statement.clone(), message))
    }
}
