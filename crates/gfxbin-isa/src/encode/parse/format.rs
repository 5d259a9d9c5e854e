//! The `format` of a typed buffer instruction.
//!
//! Until gfx10 it is a data format and a number format. From then on it is one of a list.

use super::{Parser, Result};
use crate::Family;
use crate::table::Modifier;

const DATA_PREFIX: &str = "BUF_DATA_FORMAT_";
const DATA_FORMATS: [&str; 16] = [
    "INVALID",
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
    "RESERVED_15",
];

const NUMBER_PREFIX: &str = "BUF_NUM_FORMAT_";
const NUMBER_FORMATS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];
const NUMBER_SHIFT: u32 = 4;

const UNIFIED_PREFIX: &str = "BUF_FMT_";
const MAX_FORMAT: u32 = 127;

/// In both schemes, 8 bits read as `UNORM`.
const DEFAULT_FORMAT: u32 = 1;
const DEFAULT_UNIFIED_NAME: &str = "BUF_FMT_8_UNORM";

/// The operands before the last, which the older spellings of a format follow.
const LEADING_OPERANDS: usize = 3;

#[derive(Default)]
struct SplitFormat {
    data: Option<u32>,
    number: Option<u32>,
}

impl SplitFormat {
    fn data(&self) -> u32 {
        self.data.unwrap_or(DEFAULT_FORMAT)
    }

    fn number(&self) -> u32 {
        self.number.unwrap_or(0)
    }

    fn bits(&self) -> u32 {
        self.data() | self.number() << NUMBER_SHIFT
    }
}

impl Parser<'_> {
    /// What follows `format:`, `dfmt:` or `nfmt:`, which starts at `start`.
    pub(super) fn format(&mut self, name: &[u8], start: usize) -> Result<u32> {
        let is_unified = self.encoder.family() >= Family::Rdna1;
        let is_early = self.statement.arguments().len() == LEADING_OPERANDS;
        match name {
            b"format" if !is_early && self.eat(b'[') => self.named_format(is_unified, start),
            b"format" if !is_early || is_unified => self.integer_in(0..=MAX_FORMAT),
            b"format" => Err(self.breaks(start, "`format` comes after the last operand")),
            _ if is_unified => {
                Err(self.breaks(start, "from gfx10 on, this is written with `format`"))
            }
            _ if is_early => self.numbered_formats(name),
            _ => Err(self.breaks(start, "`dfmt` and `nfmt` come before the last operand")),
        }
    }

    /// `dfmt:4, nfmt:7` in either order, of which the first name and its `:` have been read.
    fn numbered_formats(&mut self, first: &[u8]) -> Result<u32> {
        let mut format = SplitFormat::default();
        self.numbered_format(first, &mut format)?;
        let second: &[u8] = if first == b"dfmt" { b"nfmt" } else { b"dfmt" };
        let next = self.after_spaces(self.position + usize::from(self.peek() == b','));
        if self.word_at(next) == second {
            self.advance_to(next + second.len());
            self.expect(b':')?;
            self.numbered_format(second, &mut format)?;
        }
        Ok(format.bits())
    }

    fn numbered_format(&mut self, name: &[u8], format: &mut SplitFormat) -> Result<()> {
        if name == b"dfmt" {
            format.data = Some(self.integer_in(0..=DATA_FORMATS.len() as u32 - 1)?);
        } else {
            format.number = Some(self.integer_in(0..=NUMBER_FORMATS.len() as u32 - 1)?);
        }
        Ok(())
    }

    /// What follows `format:[`.
    fn named_format(&mut self, is_unified: bool, start: usize) -> Result<u32> {
        if is_unified && self.rest().starts_with(UNIFIED_PREFIX.as_bytes()) {
            let bits = self.one_of("a format of this GPU", self.unified_names())?;
            self.expect(b']')?;
            return Ok(bits as u32);
        }
        let mut format = SplitFormat::default();
        self.format_name(&mut format)?;
        if self.eat(b',') {
            self.format_name(&mut format)?;
        }
        self.expect(b']')?;
        if !is_unified {
            return Ok(format.bits());
        }
        let data = DATA_FORMATS[format.data() as usize];
        let name = format!("{UNIFIED_PREFIX}{data}_{}", NUMBER_FORMATS[format.number() as usize]);
        let is_invalid = format.bits() == 0;
        let bits = self.unified_names().position(|known| known == name || is_invalid);
        bits.map(|bits| bits as u32)
            .ok_or_else(|| self.breaks(start, "this GPU has no such format"))
    }

    fn format_name(&mut self, format: &mut SplitFormat) -> Result<()> {
        if format.data.is_none() && self.rest().starts_with(DATA_PREFIX.as_bytes()) {
            self.position += DATA_PREFIX.len();
            format.data = Some(self.one_of("a data format", DATA_FORMATS)? as u32);
        } else if format.number.is_none() && self.rest().starts_with(NUMBER_PREFIX.as_bytes()) {
            self.position += NUMBER_PREFIX.len();
            format.number = Some(self.one_of("a number format", NUMBER_FORMATS)? as u32);
        } else {
            return Err(self.expected("at most one `BUF_DATA_FORMAT_…` and one `BUF_NUM_FORMAT_…`"));
        }
        Ok(())
    }

    /// The name of each value, which is empty if it has none.
    fn unified_names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let mut fields = self.statement.choices()[0].opcode().form().modifiers();
        let field = fields.find(|field| field.modifier == Some(Modifier::Format));
        field.into_iter().flat_map(|field| field.texts()).map(|text| {
            match text.strip_prefix("format:[") {
                Some(rest) => rest.trim_end_matches(']'),
                // The default is not printed.
                None if text.is_empty() => DEFAULT_UNIFIED_NAME,
                None => "",
            }
        })
    }
}
