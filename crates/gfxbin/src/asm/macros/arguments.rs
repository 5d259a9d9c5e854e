//! The arguments of a macro's call or of `.irp`, which commas or blanks separate.

use std::ops::Range;

use super::Macro;
use crate::asm::assembler::Assembler;
use crate::asm::problem::{Problem, Result};
use crate::asm::scanner::{Scanner, block_comment_length, is_name_byte, quoted_length};

/// A value for each parameter.
#[derive(Default)]
pub(super) struct Arguments {
    text: String,
    /// Parts of `text`; `None` where nothing has been given.
    values: Vec<Option<Range<usize>>>,
}

impl Arguments {
    /// Makes `value` the only argument.
    pub fn set_only(&mut self, value: &str) {
        self.reset(1);
        self.text.push_str(value);
        self.values[0] = Some(0..value.len());
    }

    fn reset(&mut self, count: usize) {
        self.text.clear();
        self.values.clear();
        self.values.resize(count, None);
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.values[index].clone().unwrap_or_default()]
    }

    #[inline]
    pub fn size(&self, index: usize) -> usize {
        self.values[index].as_ref().map_or(0, Range::len)
    }
}

impl Assembler<'_> {
    pub(super) fn bind_arguments(
        &mut self,
        definition: &Macro,
        arguments: &mut Arguments,
        scanner: &mut Scanner,
    ) -> Result {
        arguments.reset(definition.parameters.len());
        let mut position = 0;
        let mut has_keyword = false;
        while !scanner.is_at_line_end() {
            let index = match keyword(definition, scanner)? {
                Some(index) => {
                    has_keyword = true;
                    index
                }
                None if has_keyword => return Err(scanner.expected("NAME=VALUE, as before")),
                None => position,
            };
            let Some(parameter) = definition.parameters.get(index) else {
                return Err(too_many(definition, scanner));
            };
            let start = arguments.text.len();
            if parameter.is_variadic {
                arguments.text.push_str(scanner.rest_of_statement());
                arguments.values[index] = Some(start..arguments.text.len());
            } else if self.read_argument(scanner, &mut arguments.text)? {
                arguments.values[index] = Some(start..arguments.text.len());
            }
            scanner.eat(",");
            position += 1;
        }
        self.bind_defaults(definition, arguments)
    }

    fn bind_defaults(&self, definition: &Macro, arguments: &mut Arguments) -> Result {
        for (parameter, value) in definition.parameters.iter().zip(&mut arguments.values) {
            if value.is_some() {
                continue;
            }
            if parameter.is_required {
                let message =
                    format_args!("`{}` needs a value for `{}`", definition.name, parameter.name);
                return Err(self.error(message).help(signature(definition)));
            }
            let start = arguments.text.len();
            arguments.text.push_str(&parameter.default);
            *value = Some(start..arguments.text.len());
        }
        Ok(())
    }

    /// Appends an argument to `text`, and returns whether there was one. `""` is one.
    pub(super) fn read_argument(
        &mut self,
        scanner: &mut Scanner,
        text: &mut String,
    ) -> Result<bool> {
        if self.macros.scope.is_alternate {
            if scanner.eat("%") {
                text.push_str(itoa::Buffer::new().format(self.integer(scanner)?.value));
                return Ok(true);
            }
            if read_bracketed(scanner, text) {
                return Ok(true);
            }
        }
        let start = scanner.position();
        read_plain(scanner, text)?;
        Ok(scanner.position() > start)
    }
}

/// Takes `NAME=`, and returns the index of that parameter.
fn keyword(definition: &Macro, scanner: &mut Scanner) -> Result<Option<usize>> {
    let mut ahead = scanner.clone();
    let name = ahead.word();
    let span = ahead.since(scanner.position());
    if name.is_empty() || !ahead.eat_assignment() {
        return Ok(None);
    }
    *scanner = ahead;
    let index = definition.parameters.iter().position(|parameter| parameter.name == name);
    index.map(Some).ok_or_else(|| {
        let message = format_args!("`{}` has no parameter `{name}`", definition.name);
        Problem::new(span, message).help(signature(definition))
    })
}

#[cold]
fn too_many(definition: &Macro, scanner: &mut Scanner) -> Problem {
    let start = scanner.position();
    let surplus = scanner.rest_of_statement().trim_end();
    let message = format_args!("too many arguments for `{}`", definition.name);
    let help =
        format_args!("{}; a blank separates arguments, as a comma does", signature(definition));
    Problem::new(start..start + surplus.len(), message).help(help)
}

fn signature(definition: &Macro) -> String {
    let names: Vec<&str> = definition.parameters.iter().map(|parameter| &*parameter.name).collect();
    if names.is_empty() {
        "it takes none".to_owned()
    } else {
        format!("it takes {}", names.join(", "))
    }
}

/// Takes `<TEXT>`, in which `!` quotes the next character.
fn read_bracketed(scanner: &mut Scanner, text: &mut String) -> bool {
    let Some(inside) = scanner.rest().strip_prefix('<') else { return false };
    let length_before = text.len();
    let mut chars = inside.char_indices().take_while(|&(_, c)| c != '\n');
    while let Some((index, c)) = chars.next() {
        match c {
            '>' => {
                scanner.advance(index + "<>".len());
                return true;
            }
            '!' => text.extend(chars.next().map(|(_, quoted)| quoted)),
            _ => text.push(c),
        }
    }
    text.truncate(length_before);
    false
}

/// Appends an argument to `text`. A blank ends it, unless that is in parentheses or beside an
/// operator. Strings lose their quotes.
pub(super) fn read_plain(scanner: &mut Scanner, text: &mut String) -> Result {
    let start = scanner.position();
    let source = scanner.rest();
    let bytes = source.as_bytes();
    let mut depth = 0_usize;
    let mut copied = 0;
    let mut index = 0;
    loop {
        index += bytes[index..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        let rest = &bytes[index..];
        match rest {
            [] | [b'\n' | b';', ..] | [b'/', b'/', ..] => break,
            [b',', ..] if depth == 0 => break,
            [b' ' | b'\t', ..] if depth > 0 => {}
            [b' ' | b'\t', ..] | [b'/', b'*', ..] => {
                let after = index + gap_length(rest);
                let is_joined =
                    ends_with_operator(&bytes[..index]) || starts_with_operator(&bytes[after..]);
                if after == index || (depth == 0 && !is_joined) {
                    break;
                }
                text.push_str(&source[copied..index]);
                copied = after;
                index = after - 1;
            }
            [b'"', ..] => {
                let Some(length) = quoted_length(rest) else {
                    let quote = start + index;
                    return Err(Problem::new(quote..quote + 1, "the string is not closed"));
                };
                text.push_str(&source[copied..index]);
                text.push_str(&source[index + 1..index + length - 1]);
                copied = index + length;
                index = copied - 1;
            }
            [b'\'', ..] => index += quoted_length(rest).map_or(0, |length| length - 1),
            [b'(', ..] => depth += 1,
            [b')', ..] => depth = depth.saturating_sub(1),
            _ => {}
        }
        index += 1;
    }
    text.push_str(&source[copied..index]);
    scanner.advance(index);
    if depth > 0 {
        return Err(Problem::new(scanner.since(start), "a `(` in this argument is not closed"));
    }
    Ok(())
}

/// The length of the blanks and the `/* */` comments at the start of `bytes`.
fn gap_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match &bytes[length..] {
            [b' ' | b'\t', ..] => 1,
            rest @ [b'/', b'*', ..] => match block_comment_length(rest) {
                Some(comment) => comment,
                None => return length,
            },
            _ => return length,
        };
    }
}

/// `%` is none, since it starts an argument after `.altmacro`.
fn is_operator(byte: u8) -> bool {
    b"+-~/*=|^&!<>".contains(&byte)
}

fn starts_with_operator(bytes: &[u8]) -> bool {
    !bytes.starts_with(b"//") && bytes.first().copied().is_some_and(is_operator)
}

fn ends_with_operator(bytes: &[u8]) -> bool {
    bytes.last().copied().is_some_and(is_operator)
}
