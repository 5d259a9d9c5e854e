//! `fields.txt` and `forms.txt`: where operands and modifiers are.

use std::collections::HashMap;

use crate::Tables;
use crate::places::value_places;
use crate::syntax::{BitRun, Line, bits_expression, modifier_expression};

pub struct KnownField {
    index: usize,
    /// Whether the decoder must test its value.
    has_invalid_values: bool,
    is_off: bool,
}

pub struct KnownForm {
    pub index: usize,
    /// What it adds to a mnemonic.
    pub suffix: String,
    /// Forms are tried in the order of this.
    pub rank: i8,
    pub words: i8,
    /// How many there are, with an image address as one.
    pub operands: usize,
    /// Whether the last is always VCC, which it then reads.
    pub ends_in_vcc: bool,
    /// A bit for each that is a field other than `off`.
    pub field_operands: u16,
    pub takes_off: bool,
    pub modifiers: Vec<String>,
}

/// A line of `forms.txt`.
struct FormLine<'a> {
    name: &'a str,
    suffix: &'a str,
    words: i8,
    fixed_bits: &'a str,
    /// With the marks that stand between some of them.
    operands: Vec<&'a str>,
    modifiers: Vec<&'a str>,
}

impl<'a> FormLine<'a> {
    fn parse(line: &'a Line) -> Self {
        let mut items = line.words(4);
        Self {
            name: line.word(0),
            suffix: line.word(1).trim_matches('-'),
            words: line.word(2).parse().expect("a count of words"),
            fixed_bits: line.word(3),
            operands: items.by_ref().take_while(|item| *item != "|").collect(),
            modifiers: items.collect(),
        }
    }

    /// A longer form starts like a shorter one, so it goes first. But the source that announces
    /// DPP or SDWA is invalid in a form that reads it, and that form is by far the commonest.
    fn rank(&self) -> i8 {
        const BETWEEN_FOUR_WORDS_AND_THREE: i8 = -7;
        let first_source = if self.words > 1 { "s(32:9" } else { "s(0:9" };
        let is_plain = self.name.starts_with("vop")
            && matches!(self.suffix, "_e32" | "_e64" | "")
            && self.operands.iter().any(|operand| operand.starts_with(first_source));
        if is_plain && self.words < 4 { BETWEEN_FOUR_WORDS_AND_THREE } else { -2 * self.words }
    }

    fn known(&self, index: usize, fields: &HashMap<String, KnownField>) -> KnownForm {
        let is_mark = |item: &str| !item.starts_with(char::is_alphabetic);
        let operands: Vec<&str> =
            self.operands.iter().copied().filter(|item| !is_mark(item)).collect();
        let further_addresses = self.operands.iter().filter(|&&item| item == "+").count();
        let mut field_operands = 0;
        let mut takes_off = false;
        for (position, operand) in operands.iter().enumerate() {
            match fields.get(*operand) {
                Some(field) if field.is_off => takes_off = true,
                Some(_) => field_operands |= 1 << position,
                None => {}
            }
        }
        KnownForm {
            index,
            suffix: self.suffix.to_owned(),
            rank: self.rank(),
            words: self.words,
            operands: operands.len() - further_addresses,
            ends_in_vcc: operands.last().is_some_and(|last| last.starts_with("s(base=106")),
            field_operands,
            takes_off,
            modifiers: self.modifiers.iter().map(|id| field_name(id).to_owned()).collect(),
        }
    }
}

/// What follows a dot only tells fields of one name apart.
fn field_name(id: &str) -> &str {
    id.split('.').next().unwrap_or(id)
}

/// The bits that every instruction of a form has.
#[derive(Default)]
struct FixedBits {
    mask: [u32; 8],
    value: [u32; 8],
}

impl FixedBits {
    /// Reads `BITS=HEX,...`.
    fn parse(text: &str) -> Self {
        let mut fixed = Self::default();
        for (place, digits) in text.split(',').filter_map(|item| item.split_once('=')) {
            let BitRun { low, len } = BitRun::parse(place);
            let value = u32::from_str_radix(digits, 16).expect("hex digits");
            fixed.mask[low / 32] |= u32::MAX >> (32 - len) << (low % 32);
            fixed.value[low / 32] |= value << (low % 32);
        }
        assert_eq!(fixed.mask[4..7], [0; 3], "the decoder does not test these words");
        fixed
    }
}

impl Tables {
    /// `line` is `NAME BITS FORMAT`, or `NAME BITS = TEXT;TEXT;...`.
    pub fn add_field(&mut self, line: &Line) {
        let id = line.word(0);
        let is_listed = line.word(2) == "=";
        let format = if is_listed { "Listed" } else { line.word(2) };
        let list = line.rest(3);
        let texts: Vec<&str> = if is_listed { list.split(';').collect() } else { Vec::new() };
        let has_invalid_values = texts.contains(&"!");

        let bits = bits_expression(line.word(1));
        let places = value_places(field_name(id), &BitRun::parse_all(line.word(1)), &texts);
        let modifier = match field_name(id) {
            "operand" => "None".to_owned(),
            name => format!("Some({})", modifier_expression(name)),
        };
        let name = self.strings.text(field_name(id));
        let texts = texts.iter().map(|text| self.strings.text(text)).collect();
        let texts = self.texts.span(texts);
        let index = self.fields.index(format!(
            "FieldSpec{{name:{name},modifier:{modifier},bits:{bits},places:{places},\
             format:Format::{format},texts:{texts}}}"
        ));
        let known = KnownField { index, has_invalid_values, is_off: list == "off" };
        self.fields_by_name.insert(id.to_owned(), known);
    }

    pub fn add_form(&mut self, line: &Line) {
        let form = FormLine::parse(line);
        let mut checked = Vec::new();
        let slots = self.add_slots(&form.operands, &mut checked);
        let modifiers = form.modifiers.iter().map(|name| self.field(name, &mut checked)).collect();

        let FixedBits { mask, value } = FixedBits::parse(form.fixed_bits);
        let words = form.words;
        let slots = self.slot_lists.span(slots);
        let modifiers = self.field_lists.span(modifiers);
        let checked = self.field_lists.span(checked);
        let index = self.forms.index(format!(
            "Form{{mask:{mask:?},value:{value:?},words:{words},\
             slots:{slots},modifiers:{modifiers},checked:{checked}}}"
        ));
        self.forms_by_name.insert(form.name.to_owned(), form.known(index, &self.fields_by_name));
    }

    /// The index of each operand's slot.
    fn add_slots(&mut self, operands: &[&str], checked: &mut Vec<String>) -> Vec<String> {
        let mut slots = Vec::new();
        let mut joint = "Space";
        for &item in operands {
            match item {
                "_" => joint = "Space",
                "__" => joint = "TwoSpaces",
                "+" => joint = "List",
                "::" => joint = "Dual",
                operand => {
                    let slot = self.slot(operand, joint, checked);
                    slots.push(self.slots.index(slot).to_string());
                    joint = "Comma";
                }
            }
        }
        slots
    }

    /// The index of a field, which joins `checked` if the decoder must test its value.
    fn field(&self, name: &str, checked: &mut Vec<String>) -> String {
        let field = &self.fields_by_name[name];
        if field.has_invalid_values {
            checked.push(field.index.to_string());
        }
        field.index.to_string()
    }

    /// The `Slot` expression for a field's name, `s(...)` or `v(...)`.
    fn slot(&mut self, operand: &str, joint: &str, checked: &mut Vec<String>) -> String {
        let Some((kind, arguments)) = operand.trim_end_matches(')').split_once('(') else {
            let field = self.field(operand, checked);
            return format!("Slot{{joint:Joint::{joint},field:Some({field}),..Slot::S}}");
        };
        let members: Vec<_> = arguments.split(',').map(|item| self.slot_member(item)).collect();
        let members = members.join(",");
        format!("Slot{{joint:Joint::{joint},{members},..Slot::{}}}.finish()", kind.to_uppercase())
    }

    fn slot_member(&mut self, argument: &str) -> String {
        match argument.split_once('=') {
            Some((name @ ("base" | "shift" | "width" | "bank"), n)) => format!("{name}:{n}"),
            Some(("half", half)) => format!("half:Halves::{half}"),
            Some(("widths", sizes)) => {
                let (place, digits) = sizes.split_once('/').expect("bits/widths");
                let widths: String = digits.chars().map(width_character).collect();
                format!("widths:Some(({},{}))", bits_expression(place), self.strings.text(&widths))
            }
            Some((flag, bit)) => format!("{flag}:Flag({bit})"),
            None if argument == "strict" => "width:Slot::STRICT".to_owned(),
            None if argument == "acc" => "acc:Flag::SET".to_owned(),
            None if argument.starts_with(char::is_uppercase) => {
                format!("number:Number::{argument}")
            }
            None => format!("code:{}", BitRun::parse(argument).expression()),
        }
    }
}

/// A count in base 36 as the character that far above `0`. The invalid `!` is below `0`.
fn width_character(digit: char) -> char {
    digit.to_digit(36).map_or('!', |count| char::from(b'0' + count as u8))
}
