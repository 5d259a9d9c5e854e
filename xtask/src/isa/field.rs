//! Learning how modifiers, immediates and keywords are written.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::learn::Base;
use super::syntax::{Line, modifier_name};
use super::word::{Word, ranges, spell};

/// A field of more bits than this must have a format: the text of each value would be too much.
const MAX_LISTED_BITS: usize = 8;
/// An immediate or an offset of more bits than this is tried as a number first.
const MAX_LISTED_NUMBER_BITS: usize = 6;

/// How the value 1 starts in each symbolic `Format`.
const SYMBOLIC_FORMATS: [(&str, &str); 8] = [
    ("p20", "Parameter"),
    ("vmcnt(", "WaitCounts"),
    ("depctr_", "Dependencies"),
    ("instid0(", "Delay"),
    ("hwreg(", "HardwareRegister"),
    ("sendmsg(", "Message"),
    ("gpr_idx(", "IndexMode"),
    ("swizzle(", "Swizzle"),
];

/// Where a field shows in the text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Operand(usize),
    Modifier(String),
}

/// The bits that change the text in each place.
pub type BitsByPlace = BTreeMap<Place, Vec<u32>>;

/// A row of `fields.txt`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TextField {
    pub name: String,
    pub bits: Vec<u32>,
    /// The bits, then a format or the text of each value.
    pub definition: String,
}

impl Place {
    pub fn modifier(name: &str) -> Self {
        Place::Modifier(name.to_owned())
    }

    fn name(&self) -> &str {
        match self {
            Place::Operand(_) => "operand",
            Place::Modifier(name) => name,
        }
    }

    /// Empty if `line` has nothing there.
    fn text<'a>(&self, line: &'a Line) -> &'a str {
        match self {
            Place::Operand(index) => line.operands.get(*index).map_or("", |operand| &operand.text),
            Place::Modifier(name) => line.modifier(name).unwrap_or(""),
        }
    }
}

pub fn learn(base: &Base, place: &Place, bits: &[u32]) -> Result<TextField> {
    let field = FieldProbe { base, place, bits };
    let name = place.name();
    let contents = match field.format() {
        Some(format) => format.to_owned(),
        None if bits.len() > MAX_LISTED_BITS => {
            bail!("{name} at {} has no known format: {}", spell(bits), field.value_text(1))
        }
        None => field.every_text(),
    };
    let definition = format!("{} {contents}", spell(bits));
    Ok(TextField { name: name.to_owned(), bits: bits.to_vec(), definition })
}

/// A field of one instruction, whose values can be tried.
struct FieldProbe<'a> {
    base: &'a Base<'a>,
    place: &'a Place,
    bits: &'a [u32],
}

impl FieldProbe<'_> {
    fn word_with(&self, value: u32) -> Word {
        self.base.word.scatter(self.bits.iter().copied(), value)
    }

    /// How `value` is written, without the modifier's name.
    fn value_text(&self, value: u32) -> String {
        let Some(line) = self.base.probe(self.word_with(value)) else { return String::new() };
        let text = self.place.text(&line).trim_start_matches(self.place.name());
        text.trim_start_matches(':').to_owned()
    }

    fn every_text(&self) -> String {
        let mut texts = Vec::new();
        for value in 0..1 << self.bits.len() {
            texts.push(match self.base.vary(self.word_with(value)) {
                Some(line) => self.place.text(&line).to_owned(),
                None => "!".to_owned(),
            });
        }
        format!("= {}", texts.join(";"))
    }

    /// The `Format` that prints a few telling values as LLVM does.
    fn format(&self) -> Option<&'static str> {
        let name = self.place.name();
        let is_numeric = name == "operand" || name.starts_with("offset");
        let max_listed_bits = if is_numeric { MAX_LISTED_NUMBER_BITS } else { MAX_LISTED_BITS };
        if self.bits.len() <= max_listed_bits || ranges(self.bits).len() != 1 {
            return None;
        }

        let zero = self.value_text(0);
        let one = self.value_text(1);
        let past_inline_constants = self.value_text(65);
        let largest = self.value_text(u32::MAX);
        Some(match one.as_str() {
            _ if name == "dpp_ctrl" => "DppControl",
            _ if name == "dpp8" => "Dpp8",
            _ if zero.starts_with("UC_VERSION") => "Version",
            _ if zero.contains("export_ready") => "Event",
            "0x1" if largest.starts_with('-') => "SignedHex",
            "0x1" => "Hex",
            "1" if past_inline_constants == "0x41" => "Small",
            "1" if largest == "-1" => "Signed",
            "1" if zero.is_empty() => "Unsigned",
            "1" if self.bits.len() == 16 => "Branch",
            _ => {
                let (_, format) =
                    SYMBOLIC_FORMATS.iter().find(|(start, _)| one.starts_with(start))?;
                format
            }
        })
    }
}

/// The modifiers in the order of the text.
pub fn learn_modifiers(base: &Base, mut fields: BitsByPlace) -> Result<Vec<TextField>> {
    // A modifier that no bit changes is always there.
    for modifier in &base.line.modifiers {
        fields.entry(Place::modifier(modifier_name(modifier))).or_default();
    }
    // The name of a temporal hint depends on the scope.
    let scope = fields.get(&Place::modifier("scope")).cloned().unwrap_or_default();
    if let Some(hint) = fields.get_mut(&Place::modifier("th")) {
        hint.extend(scope);
        hint.sort_unstable();
        hint.dedup();
    }

    let mut modifiers = Vec::new();
    for modifier in &with_every_modifier(base, &fields)?.modifiers {
        let place = Place::modifier(modifier_name(modifier));
        let bits = fields.get(&place).map_or(&[][..], Vec::as_slice);
        modifiers.push(learn(base, &place, bits)?);
    }
    Ok(modifiers)
}

/// The text with all the modifiers turned on at once, which shows their order.
fn with_every_modifier(base: &Base, fields: &BitsByPlace) -> Result<Line> {
    let mut word = base.word;
    let mut line = base.line.clone();
    'places: for (place, bits) in fields {
        if !place.text(&line).is_empty() {
            continue;
        }
        for &bit in bits {
            if let Some(longer) = base.vary(word.flip(bit))
                && longer.modifiers.len() > line.modifiers.len()
                && !place.text(&longer).is_empty()
            {
                word = word.flip(bit);
                line = longer;
                continue 'places;
            }
        }
        bail!("{place:?} does not go with {:?}", line.modifiers);
    }
    Ok(line)
}
