//! The instruction tables as static arrays. `build/` compiles them from `tables/`.
//!
//! The top nine bits of an instruction select a [`Route`], its opcode selects a few [`Opcode`]s,
//! and the first whose [`Form`] fits says where the operands and modifiers are.
//!
//! The encoder comes to the same opcodes from a [`Mnemonic`], and takes the first [`Choice`] whose
//! [`Rules`] allow the operands.

mod bits;
mod hash;
mod mnemonic;
mod modifier;
mod rules;
mod slot;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) use bits::{Bits, Flag, Run, WORD_SIZE, Words, first_two};
pub(crate) use mnemonic::{Bus, Choice, Kind, Meaning, Mnemonic, SixteenBits, Suffix};
pub(crate) use modifier::{Modifier, ModifierSet, Syntax};
pub(crate) use rules::{Exceptions, Kinds, OperandClass, Rules};
pub(crate) use slot::{Halves, Joint, Lookup, Slot};

use crate::{Class, Field, Number};

#[allow(clippy::needless_update)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

use generated::*;

/// The bits of the first word below those that select a [`Route`].
const ROUTE_SHIFT: u32 = 23;

/// The text of a field's value that no instruction has.
const INVALID: &str = "!";

/// Consecutive items of one of the arrays: the first and the count.
#[derive(Clone, Copy)]
pub(crate) struct Span(u16, u16);

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        let Span(first, count) = self;
        usize::from(first)..usize::from(first) + usize::from(count)
    }

    #[inline]
    fn text(self, index: u32) -> Option<Text> {
        TEXTS[self.range()].get(index as usize).copied()
    }

    fn texts(self) -> impl Iterator<Item = &'static str> + Clone {
        TEXTS[self.range()].iter().map(|text| text.as_str())
    }

    #[inline]
    fn fields(self) -> impl Iterator<Item = &'static FieldSpec> {
        FIELD_LISTS[self.range()].iter().map(|&index| &FIELDS[usize::from(index)])
    }
}

/// A string: its start in the upper 24 bits and its length in the lower 8. Each is stored once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Text(u32);

impl Text {
    pub const EMPTY: Text = Text(0);
    /// How many bytes there are at least, from the start of any text.
    pub const PADDED: usize = 32;

    #[inline]
    fn start(self) -> usize {
        self.0 as usize >> 8
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0 as usize & 0xff
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        &STRINGS[self.start()..][..self.len()]
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        &self.onwards()[..self.len()]
    }

    #[inline]
    pub fn padded(self) -> &'static [u8; Self::PADDED] {
        self.onwards().first_chunk().unwrap_or(&[0; Self::PADDED])
    }

    /// The text and whatever follows it.
    #[inline]
    pub fn onwards(self) -> &'static [u8] {
        &STRINGS.as_bytes()[self.start()..]
    }
}

/// The instruction set of processors that decode alike.
pub(crate) struct Isa {
    /// Its line in `isas.txt`.
    index: u8,
    /// Their names, with spaces between.
    processors: Text,
    routes: Span,
    names: [Span; 6],
}

/// The tables of symbolic names that each instruction set has.
#[derive(Clone, Copy)]
pub(crate) enum Names {
    Register,
    RegisterPair,
    HardwareRegister,
    Message,
    DppControl,
    Version,
}

impl Isa {
    pub fn of(processor: &str) -> Option<&'static Isa> {
        // A decoder is made for each kernel of a library.
        static BY_PROCESSOR: LazyLock<BTreeMap<&str, &Isa>> = LazyLock::new(|| {
            let names = |isa: &'static Isa| isa.processors.as_str().split(' ');
            ISAS.iter().flat_map(|isa| names(isa).map(move |name| (name, isa))).collect()
        });
        BY_PROCESSOR.get(processor).copied()
    }

    /// How many values [`Isa::opcode_number`] has.
    pub const OPCODE_NUMBERS: usize = CANDIDATES.len();

    /// The encoding and the opcode as one number. Instruction sets share those that they agree on.
    #[inline]
    pub fn opcode_number(&self, first_word: u32) -> Option<usize> {
        let route = &ROUTES[self.routes.range().start + (first_word >> ROUTE_SHIFT) as usize];
        route.candidates.range().nth(route.opcode.get_from(first_word) as usize)
    }

    #[inline]
    pub fn candidates(&self, first_word: u32) -> &'static [Opcode] {
        self.opcode_number(first_word).map_or(&[], |number| &OPCODES[CANDIDATES[number].range()])
    }

    #[inline]
    pub fn name(&self, table: Names, value: u32) -> Option<Text> {
        self.names[table as usize].text(value).filter(|text| text.len() > 0)
    }

    /// The name of each value from 0, which is empty if it has none.
    pub fn names(&self, table: Names) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.names[table as usize].texts()
    }
}

/// Where an encoding has its opcode, and the candidates for each value of that.
struct Route {
    opcode: Run,
    candidates: Span,
}

/// A mnemonic in one of its forms.
pub(crate) struct Opcode {
    pub mnemonic: Text,
    /// The second mnemonic of a VOPD pair, or nothing.
    pub dual: Text,
    pub encoding: Text,
    form: u16,
    pub class: Class,
    /// An index in the table of `src/effects`.
    pub effects: u16,
}

/// Keeps the generated source short.
const fn op(
    mnemonic: Text,
    dual: Text,
    encoding: Text,
    form: u16,
    class: Class,
    effects: u16,
) -> Opcode {
    Opcode { mnemonic, dual, encoding, form, class, effects }
}

impl Opcode {
    #[inline]
    pub fn form(&self) -> &'static Form {
        &FORMS[usize::from(self.form)]
    }
}

/// A layout of operands and modifiers, which many opcodes share.
pub(crate) struct Form {
    /// The fixed bits, and their values.
    mask: Words,
    value: Words,
    /// The length without a literal.
    pub words: u8,
    slots: Span,
    modifiers: Span,
    /// The fields that have invalid values.
    checked: Span,
}

impl Form {
    #[inline]
    pub fn fits(&self, words: &Words) -> bool {
        // No form fixes a bit of words 4 to 6.
        self.wrong_bits(words, 0) | self.wrong_bits(words, 1) == 0
            && self.wrong_bits(words, 2) | self.wrong_bits(words, 3) | self.wrong_bits(words, 7)
                == 0
            && self.has_valid_fields(words)
    }

    #[inline(always)]
    pub fn has_valid_fields(&self, words: &Words) -> bool {
        self.checked.fields().all(|field| field.is_valid(words))
    }

    #[inline(always)]
    fn wrong_bits(&self, words: &Words, index: usize) -> u32 {
        (words[index] & self.mask[index]) ^ self.value[index]
    }

    #[inline]
    pub fn fixed_bits(&self) -> Words {
        self.value
    }

    pub fn fixed_mask(&self) -> Words {
        self.mask
    }

    /// Whether the form exists at this wave size.
    #[inline]
    pub fn allows_wave64(&self, is_wave64: bool) -> bool {
        !Flag::WAVE64.get(&self.mask) || Flag::WAVE64.get(&self.value) == is_wave64
    }

    #[inline]
    pub fn slots(&self) -> impl ExactSizeIterator<Item = &'static Slot> + use<> {
        SLOT_LISTS[self.slots.range()].iter().map(|&index| &SLOTS[usize::from(index)])
    }

    #[inline]
    pub fn modifiers(&self) -> impl Iterator<Item = &'static FieldSpec> + use<> {
        self.modifiers.fields()
    }
}

/// A modifier, or an operand that is neither a register nor a constant.
pub(crate) struct FieldSpec {
    pub name: Text,
    /// `None` for an operand.
    pub modifier: Option<Modifier>,
    pub bits: Bits,
    /// The same bits, in the order of the number or the array that the text has.
    pub places: Bits,
    pub format: Format,
    texts: Span,
}

impl FieldSpec {
    #[inline]
    fn is_valid(&self, words: &Words) -> bool {
        self.text(self.bits.get(words)).as_str() != INVALID
    }

    /// The text of a value of a [`Format::Listed`] field.
    #[inline]
    pub fn text(&self, value: u32) -> Text {
        self.texts.text(value).unwrap_or(Text::EMPTY)
    }

    /// A value that the text leaves out.
    pub fn hidden_value(&'static self) -> Option<u32> {
        let count = u32::from(self.texts.1).max(1);
        (0..count).find(|&bits| !Field { spec: self, bits }.is_shown())
    }

    /// Whether this is the operand `off`.
    #[inline]
    pub fn is_off(&self) -> bool {
        self.text(0).as_bytes() == b"off"
    }

    /// Whether this is an operand whose values are names, never numbers.
    pub fn is_named(&self) -> bool {
        let has_names =
            self.bits.len() > 0 && self.text(0).as_str().starts_with(char::is_alphabetic);
        has_names || self.format == Format::Parameter
    }

    /// The text of each value of a [`Format::Listed`] field.
    pub fn texts(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.texts.texts()
    }
}

/// How a field's value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// The table has a text for each value.
    Listed,
    /// In decimal; nothing for zero.
    Unsigned,
    /// In decimal with a sign; nothing for zero.
    Signed,
    Hex,
    SignedHex,
    /// In decimal up to 64, then in hexadecimal.
    Small,
    /// A signed count of words from the next instruction.
    Branch,
    WaitCounts,
    Dependencies,
    Delay,
    HardwareRegister,
    Message,
    Version,
    /// What `s_wait_event` waits for, as LLVM names it from release 23 on.
    Event,
    IndexMode,
    /// What `v_interp_mov_f32` reads.
    Parameter,
    Swizzle,
    DppControl,
    Dpp8,
}
