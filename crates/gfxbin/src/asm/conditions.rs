//! The `.if` family.

use std::cmp::Ordering;

use super::assembler::Assembler;
use super::problem::{Problem, Result, SourceRange};
use super::scanner::Scanner;

/// The `.if`s that are open, outermost first.
#[derive(Default)]
pub(super) struct Conditions {
    open: Vec<Condition>,
}

struct Condition {
    opening: SourceRange,
    state: State,
    has_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// This branch is read.
    Taking,
    /// No branch has been read yet.
    Seeking,
    /// No further branch is read.
    Done,
}

impl Conditions {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.open.last().is_some_and(|condition| condition.state != State::Taking)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn close_from(&mut self, depth: usize) {
        self.open.truncate(depth);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Conditional {
    /// The branch is taken if the test gives this answer.
    If(Test, bool),
    ElseIf,
    Else,
    EndIf,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    /// How a number compares with zero.
    Sign(Ordering),
    Defined,
    Blank,
    SameText,
    SameString,
}

const IS_ZERO: Test = Test::Sign(Ordering::Equal);

impl Conditional {
    /// The directive of this name, in any letter case.
    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        match name.as_bytes().get(1)? {
            b'i' | b'e' => Self::lowercase(name),
            b'I' | b'E' => Self::lowercase(&name.to_ascii_lowercase()),
            _ => None,
        }
    }

    fn lowercase(name: &str) -> Option<Self> {
        Some(match name {
            ".endif" => Self::EndIf,
            ".else" => Self::Else,
            ".elseif" => Self::ElseIf,
            ".if" | ".ifne" => Self::If(IS_ZERO, false),
            ".ifeq" => Self::If(IS_ZERO, true),
            ".ifgt" => Self::If(Test::Sign(Ordering::Greater), true),
            ".ifle" => Self::If(Test::Sign(Ordering::Greater), false),
            ".iflt" => Self::If(Test::Sign(Ordering::Less), true),
            ".ifge" => Self::If(Test::Sign(Ordering::Less), false),
            ".ifdef" => Self::If(Test::Defined, true),
            ".ifndef" | ".ifnotdef" => Self::If(Test::Defined, false),
            ".ifb" => Self::If(Test::Blank, true),
            ".ifnb" => Self::If(Test::Blank, false),
            ".ifc" => Self::If(Test::SameText, true),
            ".ifnc" => Self::If(Test::SameText, false),
            ".ifeqs" => Self::If(Test::SameString, true),
            ".ifnes" => Self::If(Test::SameString, false),
            _ => return None,
        })
    }
}

impl Assembler<'_> {
    /// Passes the statements of a branch that is not taken, and reads the conditional after them.
    pub fn skip_to_conditional(&mut self, scanner: &mut Scanner) -> Result {
        while scanner.next_directive() {
            let start = scanner.position();
            if let Some(conditional) = Conditional::named(scanner.word()) {
                self.directive = scanner.since(start);
                return self.conditional(conditional, scanner);
            }
            scanner.skip_line();
        }
        Ok(())
    }

    pub fn conditional(&mut self, conditional: Conditional, scanner: &mut Scanner) -> Result {
        match conditional {
            Conditional::If(test, wanted) => {
                let state =
                    if self.conditions.is_skipping() { State::Done } else { State::Seeking };
                let opening = self.directive.clone();
                self.conditions.open.push(Condition { opening, state, has_else: false });
                self.branch(test, wanted, scanner)?;
            }
            Conditional::ElseIf => {
                self.condition_before_else()?;
                self.branch(IS_ZERO, false, scanner)?;
            }
            Conditional::Else => {
                let condition = self.condition_before_else()?;
                condition.has_else = true;
                condition.state =
                    if condition.state == State::Seeking { State::Taking } else { State::Done };
            }
            Conditional::EndIf => {
                self.conditions.open.pop().ok_or_else(|| self.error("no .if is open"))?;
            }
        }
        scanner.end_statement()
    }

    fn condition_before_else(&mut self) -> Result<&mut Condition> {
        let message = match self.conditions.open.last_mut() {
            Some(condition) if !condition.has_else => return Ok(condition),
            Some(_) => "this .if has had its .else",
            None => "no .if is open",
        };
        Err(Problem::new(self.directive.clone(), message))
    }

    /// Starts a branch of the innermost condition. After an error, no branch is taken.
    fn branch(&mut self, test: Test, wanted: bool, scanner: &mut Scanner) -> Result {
        let innermost = self.conditions.depth() - 1;
        let before = std::mem::replace(&mut self.conditions.open[innermost].state, State::Done);
        if before != State::Seeking {
            scanner.skip_line();
            return Ok(());
        }
        let is_taken = self.test(test, scanner)? == wanted;
        self.conditions.open[innermost].state =
            if is_taken { State::Taking } else { State::Seeking };
        Ok(())
    }

    fn test(&mut self, test: Test, scanner: &mut Scanner) -> Result<bool> {
        Ok(match test {
            Test::Sign(sign) => self.integer(scanner)?.value.cmp(&0) == sign,
            Test::Defined => self.is_defined(scanner.name()?),
            Test::Blank => scanner.rest_of_statement().is_empty(),
            Test::SameText => {
                let first = scanner.text_before(b',');
                scanner.expect(",")?;
                first.trim_end() == scanner.rest_of_statement().trim_end()
            }
            Test::SameString => {
                let first = scanner.quoted()?;
                scanner.expect(",")?;
                first == scanner.quoted()?
            }
        })
    }

    pub fn finish_conditions(&mut self) {
        for condition in std::mem::take(&mut self.conditions.open) {
            self.report(Problem::new(condition.opening, ".endif is missing"));
        }
    }
}
