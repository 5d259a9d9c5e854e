//! Reading a condition. `not` binds more tightly than `and`, and `and` than `or`.

use std::cmp::Ordering;

use super::keys::{self, Key, LIMITERS, Text};
use super::{Operand, Relation, Test};
use crate::base::{Error, Result, limits};
use crate::image::names::wildcards;

/// Each comes before those that it starts with.
const RELATIONS: [(&str, Relation); 7] = [
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
    ("=", Ordering::is_eq),
];

const UNITS: [(&str, u64); 5] =
    [("", 1), ("k", 1 << 10), ("kib", 1 << 10), ("m", 1 << 20), ("mib", 1 << 20)];

pub(super) fn parse(text: &str) -> Result<Test> {
    let mut parser = Parser { text, rest: text.trim_start(), depth: 0 };
    let test = parser.any()?;
    if parser.rest.is_empty() { Ok(test) } else { Err(parser.expected("`and` or `or`")) }
}

struct Parser<'a> {
    text: &'a str,
    /// What has not been read. It never starts with a space.
    rest: &'a str,
    depth: u64,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Result<Test> {
        let mut tests = vec![self.all()?];
        while self.take_keyword("or") || self.take("||") {
            tests.push(self.all()?);
        }
        Ok(Test::Any(tests))
    }

    fn all(&mut self) -> Result<Test> {
        let mut tests = vec![self.one()?];
        while self.take_keyword("and") || self.take("&&") {
            tests.push(self.one()?);
        }
        Ok(Test::All(tests))
    }

    fn one(&mut self) -> Result<Test> {
        if self.take_keyword("not") || self.take("!") {
            return Ok(self.nested(Self::one)?.negated());
        }
        if !self.take("(") {
            return self.comparison();
        }
        let test = self.nested(Self::any)?;
        if self.take(")") { Ok(test) } else { Err(self.expected("`)`")) }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Test>) -> Result<Test> {
        self.depth += 1;
        limits::EXPRESSION_DEPTH.check(self.depth)?;
        let test = read(self);
        self.depth -= 1;
        test
    }

    fn comparison(&mut self) -> Result<Test> {
        let name = self.word("a key, such as `vgpr_spills`")?.to_ascii_lowercase();
        if is_numeral(&name) {
            return self.compare(Operand::Number(number(&name)?));
        }
        match keys::named(&name)? {
            Key::Count(count) => match self.null_test(Test::LacksCount(count)) {
                Some(test) => Ok(test),
                None => self.compare(Operand::Figure(count)),
            },
            Key::Flag(flag) => self.flag_test(Test::IsSet(flag)),
            Key::Text(text) => match self.null_test(Test::LacksText(text)) {
                Some(test) => Ok(test),
                None => self.text_test(&name, text),
            },
        }
    }

    /// Reads the rest of a comparison, or of a chain such as `64 < vgprs <= 128`.
    fn compare(&mut self, mut left: Operand) -> Result<Test> {
        let mut tests = Vec::new();
        while let Some((_, relation)) = RELATIONS.into_iter().find(|(sign, _)| self.take(sign)) {
            let right = self.operand()?;
            tests.push(Test::Compare(left, relation, right));
            left = right;
        }
        if tests.is_empty() {
            return Err(self.expected("a comparison, such as `> 0`"));
        }
        Ok(Test::All(tests))
    }

    fn operand(&mut self) -> Result<Operand> {
        let word = self.word("a number")?.to_ascii_lowercase();
        if is_numeral(&word) {
            return number(&word).map(Operand::Number);
        }
        match keys::named(&word)? {
            Key::Count(count) => Ok(Operand::Figure(count)),
            _ => Err(Error::invalid(format_args!("`{word}` is not a number"))),
        }
    }

    /// Reads `== null` or `!= null`, if that is what follows.
    fn null_test(&mut self, is_null: Test) -> Option<Test> {
        let start = self.rest;
        if let Some(is_equal) = self.equality()
            && (self.take_keyword("null") || self.take_keyword("none"))
        {
            return Some(if is_equal { is_null } else { is_null.negated() });
        }
        self.rest = start;
        None
    }

    fn flag_test(&mut self, is_set: Test) -> Result<Test> {
        let Some(is_equal) = self.equality() else { return Ok(is_set) };
        let value = self.take_keyword("true");
        if !value && !self.take_keyword("false") {
            return Err(self.expected("`true` or `false`"));
        }
        Ok(if is_equal == value { is_set } else { is_set.negated() })
    }

    fn text_test(&mut self, key: &str, text: Text) -> Result<Test> {
        let is_equal = self.equality().ok_or_else(|| self.expected("`==` or `!=`"))?;
        let value = self.text_value()?;
        let test = match key {
            "target" => Test::IsFor(value.parse()?),
            "name" => Test::IsNamed(wildcards::pattern(value)),
            "limited_by" => Test::Reads(text, wildcards::pattern(limiter(value)?)),
            _ => Test::Reads(text, wildcards::pattern(value)),
        };
        Ok(if is_equal { test } else { test.negated() })
    }

    /// True for `==`, and false for `!=`.
    fn equality(&mut self) -> Option<bool> {
        if self.take("==") || self.take("=") {
            Some(true)
        } else {
            self.take("!=").then_some(false)
        }
    }

    fn text_value(&mut self) -> Result<&'a str> {
        let Some(quote) = self.rest.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
            return self.word("a word, or a text in quotes");
        };
        let Some((value, rest)) = self.rest[1..].split_once(quote) else {
            return Err(Error::invalid(format_args!("the quote in {} is not closed", self.rest)));
        };
        self.rest = rest.trim_start();
        Ok(value)
    }

    fn word(&mut self, what: &str) -> Result<&'a str> {
        let word = self.next_word();
        if !word.is_empty() && self.take(word) { Ok(word) } else { Err(self.expected(what)) }
    }

    fn next_word(&self) -> &'a str {
        let ends_word = |c: char| c.is_whitespace() || "<>=!()&|'\"".contains(c);
        self.rest.split(ends_word).next().unwrap_or_default()
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        let word = self.next_word();
        word.eq_ignore_ascii_case(keyword) && self.take(word)
    }

    fn take(&mut self, sign: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(sign) else { return false };
        self.rest = rest.trim_start();
        true
    }

    fn expected(&self, what: &str) -> Error {
        let place = match self.text[..self.text.len() - self.rest.len()].trim() {
            "" => "at the start".to_owned(),
            read => format!("after `{read}`"),
        };
        Error::invalid(match self.rest.trim_end() {
            "" => format!("expected {what} {place}"),
            rest => format!("expected {what} {place}, but found `{rest}`"),
        })
    }
}

fn is_numeral(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'))
}

/// `4096`, `0x1000` or `4k`.
fn number(word: &str) -> Result<u64> {
    let plain = word.replace('_', "");
    let value = match plain.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => UNITS.iter().find_map(|(unit, size)| {
            plain.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(*size)
        }),
    };
    value.ok_or_else(|| {
        Error::invalid(format_args!("`{word}` is not a count, such as 4096, 0x1000 or 4K"))
    })
}

/// The value of `limited_by` that `word` stands for. The table has `vgpr`, `sgpr` and `wg`.
fn limiter(word: &str) -> Result<&'static str> {
    let word = if word.eq_ignore_ascii_case("wg") { "workgroup_size" } else { word };
    let names = LIMITERS.map(|(name, _)| name);
    let is_meant = |name: &&str| {
        name.eq_ignore_ascii_case(word) || name.trim_end_matches('s').eq_ignore_ascii_case(word)
    };
    names.into_iter().find(is_meant).ok_or_else(|| {
        let names = names.join(", ");
        Error::invalid(format_args!("`limited_by` is never `{word}`; it is one of {names}"))
    })
}
