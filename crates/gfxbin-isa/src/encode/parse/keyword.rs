//! The operands that have a syntax of their own.

use std::ops::RangeInclusive;

use super::{Parser, Result, statement_end};
use crate::keywords::{EventField, INDEX_MODES, PARAMETERS};
use crate::table::{FieldSpec, Format, Meaning, Names, Slot};

/// The last attribute that LLVM's assembler takes.
const MAX_ATTRIBUTE: u32 = 32;

/// A member of `{id: 1, size: 2}`.
struct Member {
    name: &'static str,
    range: RangeInclusive<u32>,
    default: u32,
}

const HARDWARE_REGISTER: [Member; 3] = [
    Member { name: "id", range: 0..=63, default: 0 },
    Member { name: "offset", range: 0..=31, default: 0 },
    Member { name: "size", range: 1..=32, default: 32 },
];

impl Parser<'_> {
    /// The bits of operand `index`, or `None` if it is written as any other operand is.
    #[inline]
    pub(super) fn keyword(&mut self, meaning: &Meaning, index: usize) -> Result<Option<u32>> {
        let mut slots = meaning.choices()[0].opcode().form().slots();
        let Some(field) = slots.nth(index).and_then(Slot::field) else { return Ok(None) };
        let is_structure = self.peek() == b'{';
        let bits = match field.format {
            Format::WaitCounts if self.is_at_call() => self.wait_counts()?,
            Format::Dependencies if self.is_at_call() => self.dependencies()?,
            Format::Delay if self.is_at_call() => self.delay()?,
            Format::HardwareRegister if is_structure => {
                hardware_register(self.structure(&HARDWARE_REGISTER)?)
            }
            Format::HardwareRegister if self.eat_call("hwreg") => self.hardware_register()?,
            Format::Message if self.eat_call("sendmsg") => self.message()?,
            Format::IndexMode if self.eat_call("gpr_idx") => self.index_modes()?,
            Format::Event if is_structure => self.event()?,
            Format::Version => return Ok(self.version()),
            Format::Parameter => self.one_of("a parameter", PARAMETERS)? as u32,
            Format::Listed if field.is_named() => self.listed_name(field)?,
            _ => return Ok(None),
        };
        Ok(Some(bits))
    }

    /// An export's target, or an attribute.
    fn listed_name(&mut self, field: &FieldSpec) -> Result<u32> {
        let is_valid = |name: &str| match name.strip_prefix("attr") {
            Some(rest) => rest[..rest.len() - ".x".len()]
                .parse()
                .is_ok_and(|number: u32| number <= MAX_ATTRIBUTE),
            None => !name.starts_with("invalid"),
        };
        let names = field.texts().map(|name| if is_valid(name) { name } else { "" });
        Ok(self.one_of("a name that this GPU has", names)? as u32)
    }

    /// What follows `hwreg(`.
    fn hardware_register(&mut self) -> Result<u32> {
        let [id, offset, size] = HARDWARE_REGISTER;
        let mut values = [0, offset.default, size.default];
        values[0] = match self.hardware_register_id() {
            Ok(Some(id)) => id,
            Ok(None) => self.integer_in(id.range)?,
            Err(unknown) => self.symbol_instead(unknown, id.range)?,
        };
        if self.eat(b',') {
            values[1] = self.integer_in(offset.range)?;
            self.expect(b',')?;
            values[2] = self.integer_in(size.range)?;
        }
        self.expect(b')')?;
        Ok(hardware_register(values))
    }

    /// `None` if what is next is not meant as the name of a register.
    fn hardware_register_id(&mut self) -> Result<Option<u32>> {
        let word = self.peek_word();
        let Some(short) = word.strip_prefix(b"HW_REG_") else { return Ok(None) };
        let names = self.encoder.decoder.isa.names(Names::HardwareRegister);
        // Some registers were renamed, and still go by their old names.
        let is_named = |name: &str| {
            name.as_bytes() == word
                || name.strip_prefix("HW_REG_WAVE_").is_some_and(|rest| rest.as_bytes() == short)
                || (name == "HW_REG_HW_ID1"
                    && short == b"HW_ID"
                    && self.encoder.processor.major() == 10)
        };
        let id = names.clone().position(is_named);
        let id = id.ok_or_else(|| self.unknown_name("a hardware register of this GPU", names))?;
        self.take(word);
        Ok(Some(id as u32))
    }

    /// What follows `gpr_idx(`.
    fn index_modes(&mut self) -> Result<u32> {
        let mut bits = 0;
        while bits == 0 && self.peek() != b')' || bits != 0 && self.eat(b',') {
            let start = self.position;
            let bit = 1 << self.one_of("an index mode", INDEX_MODES)?;
            if bits & bit != 0 {
                return Err(self.breaks(start, "this mode is there already"));
            }
            bits |= bit;
        }
        self.expect(b')')?;
        Ok(bits)
    }

    /// What is printed for `s_version`, such as `(UC_VERSION_GFX11|UC_VERSION_W64_BIT)|…`. To LLVM
    /// it is an expression, but it must not need a caller who has these symbols.
    fn version(&mut self) -> Option<u32> {
        let end = self.position + statement_end(self.rest());
        let mut bits = 0;
        for part in str::from_utf8(&self.text[self.position..end]).ok()?.split('|') {
            let part = part.trim_matches(['(', ')', ' ', '\t']);
            let mut symbols = self.encoder.predefined_symbols();
            bits |= match symbols.find(|&(name, _)| name == part) {
                Some((_, value)) => value as u32,
                None if part.starts_with('0') && part.len() > 1 => return None,
                None => part.parse::<u8>().ok()?.into(),
            };
        }
        self.advance_to(end);
        Some(bits)
    }

    fn event(&mut self) -> Result<u32> {
        let EventField { name, bit } = EventField::of(self.encoder.family());
        let [value] = self.structure(&[Member { name, range: 0..=1, default: 0 }])?;
        Ok(value << bit)
    }

    /// The value of each member.
    fn structure<const N: usize>(&mut self, members: &[Member; N]) -> Result<[u32; N]> {
        let mut values = [None; N];
        self.expect(b'{')?;
        while !self.eat(b'}') {
            if values.iter().any(Option::is_some) {
                self.expect(b',')?;
            }
            let start = self.position;
            let index = self.one_of("a member", members.iter().map(|member| member.name))?;
            if values[index].is_some() {
                return Err(self.breaks(start, "this member is there already"));
            }
            self.expect(b':')?;
            values[index] = Some(self.integer_in(members[index].range.clone())?);
        }
        Ok(std::array::from_fn(|index| values[index].unwrap_or(members[index].default)))
    }
}

fn hardware_register([id, offset, size]: [u32; 3]) -> u32 {
    id | offset << 6 | (size - 1) << 11
}
