//! YAML text to a [`Value`].

use std::borrow::Cow;
use std::fmt;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::{Dialect, quick, scalar};
use crate::base::limits;
use crate::metadata::Value;

/// Up to this many keys, comparing each with the others is quicker than sorting them.
pub(super) const FEW_KEYS: usize = 32;

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
}

impl Position {
    fn of(marker: &Marker) -> Self {
        Self { line: marker.line(), column: marker.col() + 1 }
    }

    fn error(self, cause: impl fmt::Display) -> SyntaxError {
        SyntaxError { position: self, cause: cause.to_string() }
    }
}

/// Why a text is not a metadata document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Where the fault is.
    pub(crate) position: Position,
    /// What it is. It may quote the text.
    pub(crate) cause: String,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { line, column } = self.position;
        write!(f, "line {line}, column {column}: {}", self.cause)
    }
}

impl std::error::Error for SyntaxError {}

type Result<T> = std::result::Result<T, SyntaxError>;

/// Reads the first document in `text`, keeping the order of keys. No document at all is
/// [`Value::Nil`].
pub fn parse(text: &str, dialect: Dialect) -> Result<Value<'_>> {
    quick::parse(text, dialect).map_or_else(|| parse_any(text, dialect), Ok)
}

/// The same with the parser that knows all of YAML.
pub(super) fn parse_any(text: &str, dialect: Dialect) -> Result<Value<'_>> {
    let mut reader = EventReader::new(text, dialect);
    let root = reader.root()?;
    reader.value(root, 0)
}

/// The first event of a value, and its place.
pub(super) struct Node<'a> {
    pub event: Event<'a>,
    pub position: Position,
}

pub(super) struct EventReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    dialect: Dialect,
}

impl<'a> EventReader<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { parser: Parser::new_from_str(text), dialect }
    }

    pub fn next(&mut self) -> Result<Node<'a>> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok(Node { event, position: Position::of(&span.start) }),
            Some(Err(error)) => Err(Position::of(error.marker()).error(error.info())),
            None => Ok(Node { event: Event::StreamEnd, position: Position { line: 1, column: 1 } }),
        }
    }

    pub fn root(&mut self) -> Result<Node<'a>> {
        loop {
            let node = self.next()?;
            if !matches!(node.event, Event::StreamStart | Event::DocumentStart(_)) {
                return Ok(node);
            }
        }
    }

    /// The next key or item of the collection that is open.
    pub fn member(&mut self) -> Result<Option<Node<'a>>> {
        let node = self.next()?;
        match node.event {
            Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd => Ok(None),
            _ => Ok(Some(node)),
        }
    }

    /// Reads the rest of the value that `node` starts.
    pub fn value(&mut self, node: Node<'a>, depth: u64) -> Result<Value<'a>> {
        let Node { event, position } = node;
        limits::METADATA_DEPTH.check(depth).map_err(|error| position.error(error))?;
        match event {
            Event::Scalar(text, style, _, tag) => {
                // LLVM cannot tell `!!str` from no tag at all.
                let is_llvm = self.dialect == Dialect::Llvm;
                match tag.filter(|tag| !(is_llvm && tag.is_yaml_core_schema())) {
                    Some(tag) => tagged_scalar(text, &tag, position),
                    None => Ok(typed_scalar(text, style == ScalarStyle::Plain, self.dialect)),
                }
            }
            Event::SequenceStart(..) => self.list(depth + 1),
            Event::MappingStart(..) => self.map(depth + 1),
            // Expanding aliases can take any amount of memory, and LLVM refuses them too.
            Event::Alias(_) => Err(position.error("metadata cannot use aliases")),
            _ => Ok(Value::Nil),
        }
    }

    fn list(&mut self, depth: u64) -> Result<Value<'a>> {
        let mut items = Vec::new();
        while let Some(item) = self.member()? {
            items.push(self.value(item, depth)?);
        }
        Ok(Value::List(items))
    }

    fn map(&mut self, depth: u64) -> Result<Value<'a>> {
        let mut pairs: Vec<(Value, Value)> = Vec::with_capacity(4);
        // Those of the keys after the first few.
        let mut later_positions = Vec::new();
        while let Some(key) = self.member()? {
            let position = key.position;
            let key = self.value(key, depth)?;
            if pairs.iter().take(FEW_KEYS).any(|(earlier, _)| *earlier == key) {
                return Err(duplicate_key(&key, position));
            }
            if pairs.len() >= FEW_KEYS {
                later_positions.push(position);
            }
            let value = self.next()?;
            pairs.push((key, self.value(value, depth)?));
        }
        if let Some(later_pairs) = pairs.get(FEW_KEYS..) {
            check_unique_keys(later_pairs, &later_positions)?;
        }
        Ok(Value::Map(pairs))
    }
}

fn check_unique_keys<'a>(pairs: &[(Value<'a>, Value<'a>)], positions: &[Position]) -> Result<()> {
    let mut keys: Vec<_> = pairs.iter().map(|(key, _)| key).zip(positions).collect();
    keys.sort_by(|(a, _), (b, _)| a.key_order(b));
    for &[(earlier, _), (key, position)] in keys.array_windows() {
        if earlier == key {
            return Err(duplicate_key(key, *position));
        }
    }
    Ok(())
}

fn duplicate_key(key: &Value, position: Position) -> SyntaxError {
    position.error(format_args!("duplicate key `{key}`"))
}

/// The value of a scalar that has no tag. A plain one has no quotes either.
#[inline]
pub(super) fn typed_scalar(text: Cow<'_, str>, is_plain: bool, dialect: Dialect) -> Value<'_> {
    if is_plain && text.is_empty() {
        return Value::Nil;
    }
    let typed = match dialect {
        Dialect::Llvm => scalar::llvm_reading(&text),
        Dialect::Standard if is_plain => scalar::standard_reading(&text),
        Dialect::Standard => None,
    };
    typed.unwrap_or_else(|| string(text))
}

fn tagged_scalar<'a>(text: Cow<'a, str>, tag: &Tag, position: Position) -> Result<Value<'a>> {
    let value = match tag.suffix.as_str() {
        "int" => scalar::integer(&text).ok_or("an integer"),
        "bool" => scalar::boolean(&text).ok_or("true or false"),
        "float" => scalar::float(&text).ok_or("a number"),
        "nil" | "null" => return Ok(Value::Nil),
        "str" => return Ok(string(text)),
        other => return Err(position.error(format_args!("unknown tag !{other}"))),
    };
    value.map_err(|expected| position.error(format_args!("`{text}` is not {expected}")))
}

fn string(text: Cow<'_, str>) -> Value<'_> {
    match text {
        Cow::Borrowed(text) => text.into(),
        Cow::Owned(text) => text.into(),
    }
}
