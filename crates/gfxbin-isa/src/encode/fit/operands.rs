//! Putting each operand in its slot.

use super::constant::Encoded;
use super::{Draft, Fault, Misfit, Result};
use crate::encode::Warning;
use crate::encode::statement::{Argument, Registers, Term};
use crate::source::HIGH_HALF;
use crate::source_code::{LITERAL, VGPR_MIN};
use crate::table::{
    FieldSpec, Flag, Format, Halves, Joint, Kinds, Modifier, OperandClass, SixteenBits, Slot,
};
use crate::{Family, Half};

/// An image address of five to seven registers may be written as eight, as it once had to be.
const PADDED_ADDRESS: u8 = 8;
/// One of more than twelve is written as sixteen.
const LONGEST_EXACT_ADDRESS: u8 = 12;
const LONGEST_ADDRESS: u8 = 16;

/// A slot, and what the rules and the modifiers say of it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub index: u8,
    pub slot: &'static Slot,
    pub class: &'static OperandClass,
    /// Of registers.
    pub count: u8,
}

impl Place {
    #[inline]
    pub fn wrong_class(&self) -> Fault {
        Fault::Class { slot: self.index, count: self.count }
    }
}

/// The last flag that has been made to choose between VGPRs and accumulators, and its value.
#[derive(Clone, Copy)]
struct FileChoice {
    flag: Flag,
    is_accumulator: bool,
}

impl Draft<'_> {
    #[inline(always)]
    pub(super) fn put_operands(&mut self) -> Result<()> {
        let arguments = self.statement.arguments();
        let slots = self.form.slots();
        let omitted = slots.len().wrapping_sub(arguments.len());
        let omits_optional = omitted != 0 && omitted == self.rules.optional_operands.into();
        if omitted != 0 && !omits_optional && !self.choice.kind.is_image() {
            return Err(Misfit::OperandCount);
        }

        let mut file_choice = None;
        let mut next = 0;
        for ((slot, class), index) in slots.zip(self.rules.classes()).zip(0..) {
            let Some(count) = slot.count(&self.words) else {
                return Err(self.impossible_size(next));
            };
            if count == 0 || (omits_optional && class.kinds.has(Kinds::OPTIONAL)) {
                continue;
            }
            let argument = arguments.get(next).ok_or(Misfit::OperandCount)?;
            let place = Place { index, slot, class, count };
            let fault = if omits_optional
                && next == 0
                && argument.input_modifiers != Kinds::NONE
                && place.folds(argument)
            {
                Some(Fault::Rule(
                    &"to negate this constant or take its absolute value, name `vcc` before it",
                ))
            } else if argument.joint == slot.joint.of_argument() {
                self.put_argument(argument, next, place, &mut file_choice).err()
            } else if argument.joint == Joint::List || slot.joint == Joint::List {
                Some(Fault::Rule(&"`dim` and `a16` ask for another number of addresses"))
            } else {
                return Err(Misfit::OperandCount);
            };
            if let Some(fault) = fault {
                return Err(Misfit::Argument { index: next as u8, fault });
            }
            next += 1;
        }
        if next == arguments.len() { Ok(()) } else { Err(Misfit::OperandCount) }
    }

    #[cold]
    fn impossible_size(&self, next: usize) -> Misfit {
        let fault = Fault::Rule(&"the modifiers ask for a size that this operand cannot have");
        Misfit::Argument { index: next as u8, fault }
    }

    #[inline(always)]
    fn put_argument(
        &mut self,
        argument: &Argument,
        index: usize,
        place: Place,
        file_choice: &mut Option<FileChoice>,
    ) -> std::result::Result<(), Fault> {
        let Place { slot, class, .. } = place;
        let code = match argument.term {
            Term::Register(registers) if !class.kinds.has(registers.kind) => {
                return Err(place.wrong_class());
            }
            Term::Register(registers) if registers.is_vector() => {
                self.vector_code(registers, place, file_choice)?
            }
            Term::Register(registers) => {
                let is_free = registers.kind.has_any(Kinds::NULL | Kinds::LDS_DIRECT);
                self.bus_arguments |= u16::from(!is_free && slot.is_source()) << index;
                scalar_code(registers, place)?
            }
            Term::Off if index == 0 && self.choice.kind.is_image() && self.may_discard_result() => {
                VGPR_MIN
            }
            _ => match slot.field() {
                Some(field) => return self.put_field(argument, field, place),
                None => match self.encode_constant(argument, place)? {
                    Encoded::Inline(code) => code.into(),
                    Encoded::Literal(literal) => {
                        if argument.literal.is_some() {
                            self.check_forced_literal(index)?;
                        }
                        self.bus_arguments |= 1 << index;
                        self.add_literal(literal)?.into()
                    }
                },
            },
        };
        if argument.input_modifiers != Kinds::NONE {
            self.put_input_modifiers(argument, index, place)?;
        }
        self.put_code(code, place)
    }

    /// From gfx10 on, `off` may stand for the data of a sample that only warms the cache.
    #[cold]
    fn may_discard_result(&self) -> bool {
        self.choice.opcode().mnemonic.as_str().starts_with("image_sample")
            && self.encoder.family() >= Family::Rdna1
    }

    /// Puts a source's number in the slot.
    #[inline(always)]
    fn put_code(&mut self, code: u16, place: Place) -> std::result::Result<(), Fault> {
        let slot = place.slot;
        let value = if code >= VGPR_MIN {
            // The second destination of VOPD has its lowest bit from the first.
            code - (slot.base & VGPR_MIN)
        } else if slot.is_constant() {
            let is_same = code == slot.base || slot.base >= u16::from(LITERAL) - 1;
            return if is_same { Ok(()) } else { Err(place.wrong_class()) };
        } else {
            if slot.scalar.exists() {
                slot.scalar.put(&mut self.words, true);
            }
            if code >> slot.shift >> slot.code.len() != 0 {
                self.warning = Some(Warning::TruncatedOperand);
            }
            code
        };
        slot.code.put(&mut self.words, u32::from(value) >> slot.shift);
        Ok(())
    }

    #[inline(always)]
    fn vector_code(
        &mut self,
        registers: Registers,
        place: Place,
        file_choice: &mut Option<FileChoice>,
    ) -> std::result::Result<u16, Fault> {
        let Place { slot, class, count, .. } = place;
        if (registers.count != count || class.counts != 0)
            && !self.takes_other_count(registers.count, place)
        {
            return Err(place.wrong_class());
        }
        if registers.code & 1 != 0 && self.needs_even_start(registers, class.kinds) {
            return Err(Fault::Rule(&"on this GPU, these registers must start at an even number"));
        }
        if slot.acc.exists() {
            let is_accumulator = registers.kind == Kinds::AGPR;
            // Of the flags of a matrix product, the first is the one that comes again.
            let first = *file_choice.get_or_insert(FileChoice { flag: slot.acc, is_accumulator });
            if first.flag == slot.acc && first.is_accumulator != is_accumulator {
                return Err(Fault::Rule(
                    &"this and an earlier operand must both be VGPRs, or both accumulators",
                ));
            }
            slot.acc.put(&mut self.words, is_accumulator);
        }
        match (slot.half, registers.half) {
            (Halves::Whole, None) => Ok(registers.code),
            _ => self.half_code(registers, slot),
        }
    }

    #[inline]
    fn needs_even_start(&self, registers: Registers, kinds: Kinds) -> bool {
        use Family::{Cdna2, Cdna3, Cdna4, Gfx125};

        let aligns_groups = matches!(self.encoder.family(), Cdna2 | Cdna3 | Cdna4 | Gfx125);
        kinds.has(Kinds::EVEN)
            || (registers.count > 1 && aligns_groups && !kinds.has(Kinds::UNALIGNED))
    }

    #[cold]
    fn takes_other_count(&self, count: u8, place: Place) -> bool {
        if place.class.counts != 0 {
            return u64::from(place.class.counts) >> count & 1 != 0;
        }
        let is_whole_address = self.choice.kind.is_image()
            && place.index == 1
            && self.form.slots().all(|slot| slot.joint != Joint::List);
        is_whole_address
            && match count {
                PADDED_ADDRESS => (5..PADDED_ADDRESS).contains(&place.count),
                LONGEST_ADDRESS => place.count > LONGEST_EXACT_ADDRESS,
                _ => false,
            }
    }

    fn half_code(&mut self, registers: Registers, slot: &Slot) -> std::result::Result<u16, Fault> {
        let names_halves = self.choice.sixteen_bits == SixteenBits::Halves;
        let is_high = registers.half == Some(Half::High);
        match slot.half {
            Halves::Whole => Err(Fault::Rule(&"this operand is a whole register, not a half")),
            _ if names_halves != registers.half.is_some() => Err(Fault::Rule(
                &"either all 16-bit registers of an instruction have `.l` or `.h`, or none",
            )),
            Halves::Code if registers.first() >= HIGH_HALF.into() => {
                Err(Fault::Rule(&"this encoding has 16-bit operands only up to v127"))
            }
            Halves::Code => Ok(registers.code | if is_high { HIGH_HALF.into() } else { 0 }),
            Halves::Flag => {
                let has_op_sel =
                    self.statement.setting(Modifier::OpSel).is_some_and(|op_sel| op_sel.value != 0);
                if names_halves && has_op_sel && slot.high.get(&self.words) != is_high {
                    return Err(Fault::Rule(&"`op_sel` selects the other half of this register"));
                }
                slot.high.put(&mut self.words, is_high && slot.high.exists());
                Ok(registers.code)
            }
        }
    }

    /// A name is read as its number in the first choice, and each encoding numbers attributes its way.
    fn renumbered(&self, bits: u32, field: &FieldSpec, place: Place) -> Option<i64> {
        let mut slots = self.statement.choices()[0].opcode().form().slots();
        let name = slots.nth(place.index.into())?.field()?.text(bits).as_str();
        Some(field.texts().position(|text| text == name)? as i64)
    }

    fn put_field(
        &mut self,
        argument: &Argument,
        field: &FieldSpec,
        place: Place,
    ) -> std::result::Result<(), Fault> {
        let kinds = place.class.kinds;
        // LLVM reads these as it reads a source, and the others as an expression.
        let is_constant = matches!(
            field.format,
            Format::Hex | Format::SignedHex | Format::Small | Format::Listed | Format::Version
        );
        if argument.input_modifiers != Kinds::NONE || (argument.literal.is_some() && !is_constant) {
            return Err(place.wrong_class());
        }
        let value = match argument.term {
            Term::Off if field.is_off() => return Ok(()),
            Term::Keyword(bits) if field.format == Format::Listed => {
                self.renumbered(bits, field, place).ok_or(place.wrong_class())?
            }
            Term::Keyword(bits) => bits.into(),
            Term::Integer(value) if kinds.has(Kinds::INTEGER) => value,
            // Also `-0.0`.
            Term::Float(0.0) if !is_constant => 0,
            Term::Float(value) if kinds.has(Kinds::INTEGER) => value.to_bits() as i64,
            Term::Symbol(handle) if field.format == Format::Branch => {
                self.branch = Some(handle);
                0
            }
            Term::Symbol(_) if kinds.has(Kinds::INTEGER) => {
                return Err(Fault::Rule(
                    &"this must be a number, or a symbol that is set before it",
                ));
            }
            _ => return Err(place.wrong_class()),
        };

        let len = if field.format == Format::IndexMode { 4 } else { field.bits.len() };
        let min = if kinds.has(Kinds::NEGATIVE) { -(1 << len >> 1) } else { 0 };
        let max =
            if field.format == Format::SignedHex { (1 << len >> 1) - 1 } else { (1 << len) - 1 };
        if !(min.into()..=max.into()).contains(&value) {
            let is_truncated = len > 0
                && (kinds.has(Kinds::TRUNCATED)
                    || (field.format == Format::Message && value >> 16 == 0));
            if !is_truncated {
                return Err(Fault::Range { min, max });
            }
            self.warning = Some(Warning::TruncatedOperand);
        }
        field.bits.put(&mut self.words, value as u32);
        Ok(())
    }
}

#[inline(always)]
fn scalar_code(registers: Registers, place: Place) -> std::result::Result<u16, Fault> {
    let has_any_width = registers.kind == Kinds::NULL
        || (registers.kind == Kinds::STATE && place.class.kinds.has(Kinds::ANY_STATE));
    if registers.half.is_none() && (registers.count == place.count || has_any_width) {
        Ok(registers.code)
    } else {
        Err(place.wrong_class())
    }
}
