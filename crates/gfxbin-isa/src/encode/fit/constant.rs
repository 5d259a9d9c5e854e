//! Choosing between an inline constant and a literal, for the type of an operand.

use super::operands::Place;
use super::{Draft, Fault, float};
use crate::encode::Warning;
use crate::encode::statement::{Argument, LiteralSize, Term};
use crate::inline::{BF16, F16, INVERSE_TWO_PI, inline_integer, inline32, inline64};
use crate::source_code::{FLOAT_MIN, INTEGER_0, INTEGER_64, LITERAL, LITERAL64};
use crate::table::{Kinds, Modifier};
use crate::{Constant, Family, Number};

/// 1/2π as it is printed. As a bfloat16 it would round up, and so miss the inline constant.
const PRINTED_INVERSE_TWO_PI: f64 = 0.15915494;

type Result<T> = std::result::Result<T, Fault>;

/// What follows an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Literal {
    Word(u32),
    TwoWords(u64),
    Symbol { handle: u32, is_wide: bool },
}

pub(super) enum Encoded {
    /// Its number as a source.
    Inline(u8),
    Literal(Literal),
}

impl Place {
    /// Whether `neg` and `abs` change the argument's value, as the slot has no bits for them.
    #[inline]
    pub(super) fn folds(&self, argument: &Argument) -> bool {
        self.class.kinds.has(Kinds::FOLDED)
            && matches!(argument.term, Term::Integer(_) | Term::Float(_))
            && !argument.input_modifiers.has(Kinds::SEXT)
    }

    /// With the input modifiers applied to the sign bit, if they are folded.
    #[inline]
    fn folded(&self, argument: &Argument, mut bits: u64, size: u32) -> u64 {
        let modifiers = argument.input_modifiers;
        if modifiers != Kinds::NONE && self.folds(argument) {
            bits &= !(u64::from(modifiers.has(Kinds::ABS)) << (size - 1));
            bits ^= u64::from(modifiers.has(Kinds::NEG)) << (size - 1);
        }
        bits
    }
}

impl Draft<'_> {
    #[inline]
    pub(super) fn encode_constant(&mut self, argument: &Argument, place: Place) -> Result<Encoded> {
        let kinds = place.class.kinds;
        if !kinds.has_any(Kinds::INLINE | Kinds::LITERAL) {
            return Err(place.wrong_class());
        }
        let encoded = match (argument.term, place.class.number) {
            (Term::Symbol(handle), number) if kinds.has(Kinds::SYMBOL) => {
                let is_wide =
                    matches!(number, Number::I64 | Number::F64) && self.has_room_for_two_words();
                Encoded::Literal(Literal::Symbol { handle, is_wide })
            }
            (Term::Symbol(_), _) => {
                return Err(Fault::Rule(
                    &"this must be a number, or a symbol that is set before it",
                ));
            }
            (Term::Integer(_) | Term::Float(_), Number::I64 | Number::F64) => {
                self.wide_constant(argument, place)?
            }
            (Term::Integer(_) | Term::Float(_), _) => match place.class.tested_as {
                None => narrow_constant(argument, place)?,
                Some(tested_as) => self.tested_constant(argument, place, tested_as)?,
            },
            _ => return Err(place.wrong_class()),
        };
        let is_dpp =
            [Modifier::DppCtrl, Modifier::Dpp8].map(|dpp| self.statement.modifiers.has(dpp));
        let takes_literal = kinds.has(Kinds::LITERAL) && !is_dpp.contains(&true);
        match encoded {
            Encoded::Literal(_) if !takes_literal => Err(NO_LITERAL),
            _ => Ok(encoded),
        }
    }

    /// Returns its number as a source. All operands that are literals share one.
    #[inline]
    pub(super) fn add_literal(&mut self, literal: Literal) -> Result<u8> {
        if self
            .literal
            .replace(literal)
            .is_some_and(|earlier| earlier != literal || matches!(literal, Literal::Symbol { .. }))
        {
            return Err(Fault::Rule(&"an instruction has room for only one literal"));
        }
        let is_wide =
            matches!(literal, Literal::TwoWords(_) | Literal::Symbol { is_wide: true, .. });
        Ok(if is_wide { LITERAL64 } else { LITERAL })
    }

    /// A constant that must pass as one of another type before it is converted to the operand's.
    #[cold]
    fn tested_constant(
        &mut self,
        argument: &Argument,
        place: Place,
        tested_as: Number,
    ) -> Result<Encoded> {
        if !place.class.kinds.has(Kinds::LITERAL) && !passes_as_inline(argument.term, tested_as) {
            return Err(match argument.term {
                Term::Float(value) if passes_as_inline(Term::Float(value), Number::B32) => {
                    Fault::Rule(&"for this operand, 1/2π is no inline constant")
                }
                _ => NO_LITERAL,
            });
        }
        let mut argument = *argument;
        if let Term::Integer(value) = argument.term
            && fits_in(value, bits_of(tested_as))
            && !fits_in(value, bits_of(place.class.number))
        {
            if i32::from(value as i16) != value as i32 {
                self.warning = Some(Warning::TruncatedOperand);
            }
            argument.term = Term::Integer(value & 0xffff);
        }
        narrow_constant(&argument, place)
    }

    fn has_room_for_two_words(&self) -> bool {
        self.encoder.family() >= Family::Gfx125 && self.form.words == 1
    }

    /// A 32-bit literal is the upper half of a double, and the lower half of an integer.
    fn wide_constant(&mut self, argument: &Argument, place: Place) -> Result<Encoded> {
        let is_double = place.class.number == Number::F64;
        let may_be_inline = argument.literal.is_none() && place.class.kinds.has(Kinds::INLINE);
        let written = match argument.term {
            Term::Float(value) => value.to_bits(),
            Term::Integer(value) => value as u64,
            _ => return Err(place.wrong_class()),
        };
        let is_float = matches!(argument.term, Term::Float(_));
        let is_inline = may_be_inline && inline64(written).is_some();
        if !is_inline && is_float && !is_double {
            return Err(Fault::Rule(
                &"a 64-bit integer operand takes only the floats that are inline",
            ));
        }
        if !is_float
            && is_double
            && argument.input_modifiers != Kinds::NONE
            && (!is_inline || place.folds(argument))
        {
            return Err(Fault::Rule(
                &"to negate a double or take its absolute value, write it as a float",
            ));
        }

        // The constant of a multiply-add decides the size of any other literal.
        let is_always_wide =
            self.form.slots().any(|slot| slot.is_constant() && slot.base == LITERAL64.into());
        let wants_two_words = argument.literal == Some(LiteralSize::TwoWords);
        let has_room = self.has_room_for_two_words();
        if wants_two_words && !has_room {
            return Err(NO_ROOM_FOR_TWO_WORDS);
        }
        let mut bits = place.folded(argument, written, 64);
        if is_float {
            if !is_inline
                && bits as u32 != 0
                && (!has_room || argument.literal == Some(LiteralSize::Word))
                && !is_always_wide
            {
                self.warning = Some(Warning::InexactDouble);
                bits = bits >> 32 << 32;
            }
        } else if !is_inline && !wants_two_words {
            let is_word = fits_in(bits as i64, 32);
            let is_upper_half =
                is_double && bits as u32 == 0 && self.encoder.family() >= Family::Gfx125;
            if !is_word && !is_upper_half && !has_room {
                return Err(Fault::Rule(&"this literal must fit in 32 bits"));
            }
            if is_double && (is_word || argument.literal.is_some()) {
                bits <<= 32;
            }
        }

        if may_be_inline && let Some(constant) = inline64(bits) {
            return Ok(Encoded::Inline(code_of(constant)));
        }
        let word = if is_double { (bits >> 32) as u32 } else { bits as u32 };
        let is_exact = if is_double { bits as u32 == 0 } else { bits >> 31 == 0 };
        let is_wide = is_always_wide
            || wants_two_words
            || (has_room && !is_exact && argument.literal.is_none());
        Ok(Encoded::Literal(if is_wide { Literal::TwoWords(bits) } else { Literal::Word(word) }))
    }
}

const NO_LITERAL: Fault = Fault::Rule(
    &"this operand cannot be a literal, only an inline constant: an integer from -16 to 64, ±0.5, \
      ±1.0, ±2.0, ±4.0 or 0.15915494",
);

const FLOAT_OUT_OF_RANGE: Fault =
    Fault::Rule(&"this float is too large or too small for the operand's type");

const NO_ROOM_FOR_TWO_WORDS: Fault = Fault::Rule(
    &"a 64-bit literal is only for a 64-bit operand of a 32-bit encoding, from gfx125 on",
);

/// A constant of 16 or 32 bits.
#[inline]
fn narrow_constant(argument: &Argument, place: Place) -> Result<Encoded> {
    let number = place.class.number;
    let size = bits_of(number);
    let word = match argument.term {
        // LLVM tests the float of a 16-bit integer as a half, and then writes it as a single.
        Term::Float(value) if number == Number::I16 && float::HALF.round(value).is_none() => {
            return Err(FLOAT_OUT_OF_RANGE);
        }
        Term::Integer(value) if fits_in(value, size) || place.class.kinds.has(Kinds::TRUNCATED) => {
            // Of two packed floats, the modifiers change the lower.
            let is_packed = matches!(number, Number::PkF16 | Number::PkBf16 | Number::SplatF16);
            place.folded(argument, value as u64, if is_packed { 16 } else { size }) as u32
        }
        Term::Float(value) => {
            let value = f64::from_bits(place.folded(argument, value.to_bits(), 64));
            float_bits(value, number).ok_or(FLOAT_OUT_OF_RANGE)?
        }
        _ if size == 16 => return Err(Fault::Range { min: i16::MIN.into(), max: u16::MAX.into() }),
        _ => return Err(Fault::Rule(&"this constant must fit in 32 bits")),
    };
    match argument.literal {
        Some(LiteralSize::TwoWords) => return Err(NO_ROOM_FOR_TWO_WORDS),
        None if place.class.kinds.has(Kinds::INLINE) => {
            if let Some(constant) = inline(word, number) {
                return Ok(Encoded::Inline(code_of(constant)));
            }
        }
        _ => {}
    }
    // The constant of a multiply-add, which is never inline, keeps the upper bits of its sign.
    let is_half_word =
        matches!(number, Number::F16 | Number::Bf16) && place.class.kinds.has(Kinds::INLINE);
    Ok(Encoded::Literal(Literal::Word(if is_half_word { word & 0xffff } else { word })))
}

/// In bits, for a type that is not one of 64.
#[inline]
fn bits_of(number: Number) -> u32 {
    if matches!(number, Number::I16 | Number::F16 | Number::Bf16) { 16 } else { 32 }
}

/// LLVM's test for an operand that takes only inline constants.
fn passes_as_inline(term: Term, number: Number) -> bool {
    let word = match term {
        Term::Integer(value) if !fits_in(value, bits_of(number)) => None,
        Term::Integer(value) if bits_of(number) == 16 => Some(value as i16 as u32),
        Term::Integer(value) => Some(value as u32),
        // Any float of 16 bits is rounded to a half first, after which only a half knows 1/2π.
        Term::Float(value) if bits_of(number) == 16 => {
            let half = float::HALF.round(value);
            let is_known = |&half: &u32| number == Number::F16 || half != F16[INVERSE_TWO_PI];
            return half.filter(is_known).is_some_and(|half| inline(half, Number::F16).is_some());
        }
        Term::Float(value) => float::SINGLE.round(value),
        _ => None,
    };
    word.is_some_and(|word| inline(word, number).is_some())
}

/// Whether `size` bits hold the value, with or without a sign.
#[inline]
fn fits_in(value: i64, size: u32) -> bool {
    (-(1 << (size - 1))..1 << size).contains(&value)
}

/// A float fills only the lower half of a packed operand. 16-bit integers read it as a single.
fn float_bits(value: f64, number: Number) -> Option<u32> {
    match number {
        Number::F16 | Number::PkF16 | Number::SplatF16 => float::HALF.round(value),
        Number::Bf16 | Number::PkBf16 if value == PRINTED_INVERSE_TWO_PI => {
            Some(BF16[INVERSE_TWO_PI])
        }
        Number::Bf16 | Number::PkBf16 => float::BFLOAT.round(value),
        Number::Imm32 => Some(value.to_bits() as u32),
        _ => float::SINGLE.round(value),
    }
}

#[inline]
fn inline(word: u32, number: Number) -> Option<Constant> {
    let low = word & 0xffff;
    let (integer, floats, float) = match number {
        Number::F16 => (i32::from(word as i16), &F16, low),
        Number::Bf16 => (i32::from(word as i16), &BF16, low),
        Number::PkF16 => (word as i32, &F16, word),
        Number::PkBf16 => (word as i32, &BF16, word),
        Number::SplatF16 => (word as i32, &F16, if word >> 16 == low { low } else { 0 }),
        _ => return inline32(word),
    };
    inline_integer(integer.into()).or_else(|| {
        let index = floats.iter().position(|&bits| bits == float)?;
        Some(Constant::Float(index as u8, number))
    })
}

/// The number of an inline constant as a source.
#[inline]
fn code_of(constant: Constant) -> u8 {
    match constant {
        Constant::Integer(value @ 0..) => INTEGER_0 + value as u8,
        Constant::Integer(value) => INTEGER_64 + value.unsigned_abs(),
        Constant::Float(index, _) => FLOAT_MIN + index,
        Constant::Literal(..) => LITERAL,
        Constant::Literal64(..) => LITERAL64,
    }
}
