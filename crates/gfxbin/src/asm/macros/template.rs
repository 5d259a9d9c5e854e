//! A body, cut up once into the text that stays and the places that each expansion fills in.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::arguments::Arguments;

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    /// After `.altmacro`, a parameter needs no backslash, and an `&` after it joins.
    pub is_alternate: bool,
    /// Whether `\@` is replaced. `.rept` leaves it for the macros that its body defines.
    pub has_serial: bool,
}

impl Syntax {
    /// Where the next hole may start.
    fn next_candidate(self, bytes: &[u8]) -> Option<usize> {
        if self.is_alternate {
            return bytes.iter().position(|&byte| byte == b'\\' || is_word_byte(byte));
        }
        memchr::memchr(b'\\', bytes)
    }
}

pub(super) struct Values<'a> {
    pub arguments: &'a Arguments,
    /// For `\@`.
    pub serial: u64,
    /// For `\+`.
    pub round: u64,
}

pub(super) struct Template {
    holes: Vec<Hole>,
}

struct Hole {
    /// The bytes of the body that are replaced.
    replaced: Range<usize>,
    filling: Filling,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Filling {
    Argument(usize),
    Serial,
    Round,
    /// `\()`, which only ends a parameter's name.
    Nothing,
}

impl Template {
    pub fn new<'p>(body: &str, parameters: impl Iterator<Item = &'p str>, syntax: Syntax) -> Self {
        let parameters: HashMap<&[u8], usize> = parameters.map(str::as_bytes).zip(0..).collect();
        let bytes = body.as_bytes();
        let mut holes = Vec::new();
        let mut end = 0;
        while let Some(distance) = syntax.next_candidate(&bytes[end..]) {
            let start = end + distance;
            let rest = &bytes[start..];
            let mut length = 2;
            let filling = match rest {
                [b'\\', b'@', ..] if syntax.has_serial => Some(Filling::Serial),
                [b'\\', b'+', ..] => Some(Filling::Round),
                [b'\\', b'(', b')', ..] => {
                    length = 3;
                    Some(Filling::Nothing)
                }
                _ => {
                    let backslash = usize::from(rest[0] == b'\\');
                    let name = word_at(&rest[backslash..]);
                    length = backslash + name.len();
                    length += usize::from(syntax.is_alternate && rest.get(length) == Some(&b'&'));
                    parameters.get(name).copied().map(Filling::Argument)
                }
            };
            end = start + length;
            holes.extend(filling.map(|filling| Hole { replaced: start..end, filling }));
        }
        if syntax.is_alternate {
            spare_keywords(bytes, &mut holes);
        }
        Self { holes }
    }

    /// The bytes that arguments add to an expansion.
    pub fn argument_size(&self, values: &Values) -> u64 {
        let sizes = self.holes.iter().map(|hole| match hole.filling {
            Filling::Argument(index) => values.arguments.size(index) as u64,
            _ => 0,
        });
        sizes.sum()
    }

    pub fn expand(&self, body: &str, values: &Values, text: &mut String) {
        let mut copied = 0;
        for hole in &self.holes {
            text.push_str(&body[copied..hole.replaced.start]);
            copied = hole.replaced.end;
            match hole.filling {
                Filling::Argument(index) => text.push_str(values.arguments.get(index)),
                Filling::Serial => text.push_str(itoa::Buffer::new().format(values.serial)),
                Filling::Round => text.push_str(itoa::Buffer::new().format(values.round)),
                Filling::Nothing => {}
            }
        }
        text.push_str(&body[copied..]);
    }
}

/// Leaves the first `vmcnt` of `s_waitcnt vmcnt(\vmcnt)` alone: a bare name before a `(`, in a body
/// that writes this parameter with a backslash. Such sources were written for an LLVM that replaced
/// no bare names, and leave `.altmacro` on only for its `%`.
fn spare_keywords(body: &[u8], holes: &mut Vec<Hole>) {
    let has_backslash = |hole: &Hole| body[hole.replaced.start] == b'\\';
    let escaped: HashSet<Filling> =
        holes.iter().filter(|hole| has_backslash(hole)).map(|hole| hole.filling).collect();
    holes.retain(|hole| {
        has_backslash(hole)
            || body.get(hole.replaced.end) != Some(&b'(')
            || !escaped.contains(&hole.filling)
    });
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

fn word_at(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| !is_word_byte(byte)).next().unwrap_or_default()
}
