//! Choosing kernels by their figures.

mod keys;
mod parse;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use self::keys::{Count, Flag, Text};
use super::KernelRow;
use crate::base::{Error, Result};
use crate::image::names::wildcards::matches_name;
use crate::target::TargetFilter;

/// A test of a [`KernelRow`], written with the keys of its JSON.
///
/// A figure is compared with a number or another figure by `<`, `<=`, `==`, `!=`, `>=` or `>`, and a
/// text with a word or a glob by `==` or `!=`. `and`, `or`, `not` and brackets join such tests.
/// A comparison with a figure that is not known is false; `== null` finds those.
///
/// ```
/// use gfxbin::analysis::{Condition, kernels};
///
/// # std::env::set_current_dir("../..")?;
/// let condition: Condition = "target == gfx942 and (vgpr_spills > 0 or lds >= 16K)".parse()?;
/// let walk = gfxbin::Walk::new("examples/libdemo.so");
/// let rows = kernels(&walk, gfxbin::KernelFilter::default()).collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(rows.iter().flatten().filter(|row| condition.matches(row)).count(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    test: Test,
}

impl Condition {
    /// Whether `row` meets it.
    pub fn matches(&self, row: &KernelRow) -> bool {
        self.test.holds(row)
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { text: text.trim().to_owned(), test: parse::parse(text)? })
    }
}

/// It prints as it was written.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Debug)]
enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Compare(Operand, Relation, Operand),
    IsSet(Flag),
    LacksCount(Count),
    LacksText(Text),
    Reads(Text, glob::Pattern),
    IsNamed(glob::Pattern),
    IsFor(TargetFilter),
}

impl Test {
    fn holds(&self, row: &KernelRow) -> bool {
        match self {
            Self::Any(tests) => tests.iter().any(|test| test.holds(row)),
            Self::All(tests) => tests.iter().all(|test| test.holds(row)),
            Self::Not(test) => !test.holds(row),
            Self::Compare(left, relation, right) => match (left.of(row), right.of(row)) {
                (Some(left), Some(right)) => relation(left.cmp(&right)),
                _ => false,
            },
            Self::IsSet(flag) => flag(row),
            Self::LacksCount(count) => count(row).is_none(),
            Self::LacksText(text) => text(row).is_none(),
            Self::Reads(text, pattern) => {
                text(row).is_some_and(|text| text == pattern.as_str() || pattern.matches(text))
            }
            Self::IsNamed(pattern) => matches_name(pattern, &row.name),
            Self::IsFor(filter) => filter.matches(row.target.as_ref()),
        }
    }

    fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }
}

/// Whether two figures in this order are as the condition asks.
type Relation = fn(Ordering) -> bool;

#[derive(Clone, Copy, Debug)]
enum Operand {
    Figure(Count),
    Number(u64),
}

impl Operand {
    fn of(self, row: &KernelRow) -> Option<u64> {
        match self {
            Self::Figure(count) => count(row),
            Self::Number(number) => Some(number),
        }
    }
}
