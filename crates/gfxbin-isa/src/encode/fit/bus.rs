//! The constant bus, which brings scalar registers and literals to the vector ALU.

use super::{Draft, Misfit, Result, Rule};
use crate::Family;
use crate::encode::statement::{Registers, Term};
use crate::source_code::VCC_LO;
use crate::table::{Bus, Kinds};

/// The sources that an instruction reads through the constant bus. The scales of a matrix product
/// come after them.
const BUS_SOURCES: usize = 3;

/// That of `v_writelane_b32`.
const LANE_OPERAND: u8 = 2;

/// What takes a place on the constant bus. Operands that are the same share one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BusValue {
    Scalar {
        code: u16,
        count: u8,
    },
    Literal {
        is_wide: bool,
    },
    /// M0, where the instruction reads it of its own accord.
    M0,
}

impl Draft<'_> {
    fn bus_places(&self) -> usize {
        let is_narrow = match self.encoder.family() {
            family if family < Family::Rdna1 => true,
            _ if self.choice.bus != Bus::Narrow => false,
            Family::Gfx125 => self.choice.opcode().mnemonic.as_str().starts_with("v_lshl"),
            family => family < Family::Gfx125,
        };
        if is_narrow { 1 } else { 2 }
    }

    pub(super) fn check_constant_bus(&self) -> Result<()> {
        let bus = self.choice.bus;
        let places = self.bus_places();
        let implicit = match bus {
            Bus::WithM0 => Some(BusValue::M0),
            Bus::WithVcc => Some(BusValue::Scalar { code: VCC_LO.into(), count: 2 }),
            _ => None,
        };
        let mut values = [implicit, None];
        let mut taken = usize::from(implicit.is_some());

        let arguments = self.statement.arguments();
        let omits_vcc = arguments.len() < self.form.slots().len();
        let slots = self.form.slots().filter(|slot| !(omits_vcc && slot.is_constant()));
        let sources = slots.zip(arguments).zip(0..).filter(|&((slot, _), _)| slot.is_source());
        let counted = if self.statement.dual.len() > 0 { usize::MAX } else { BUS_SOURCES };
        for ((slot, argument), index) in sources.take(counted) {
            let is_m0 =
                matches!(argument.term, Term::Register(registers) if registers.kind == Kinds::M0);
            let value = match argument.term {
                _ if self.bus_arguments >> index & 1 == 0 => continue,
                _ if is_m0 && bus == Bus::WithFreeM0 && index == LANE_OPERAND => continue,
                _ if is_m0 => BusValue::M0,
                Term::Register(Registers { code, count, .. }) => BusValue::Scalar { code, count },
                _ => BusValue::Literal { is_wide: slot.width > 1 },
            };
            if values.contains(&Some(value)) {
                continue;
            }
            if taken == places {
                return Err(Misfit::Conflict { index, rule: bus_rule(places, implicit) });
            }
            values[taken] = Some(value);
            taken += 1;
        }
        Ok(())
    }
}

fn bus_rule(places: usize, implicit: Option<BusValue>) -> &'static Rule {
    match (places, implicit) {
        (1, None) => {
            &"the constant bus carries only one scalar register or literal for this instruction"
        }
        (1, Some(BusValue::M0)) => {
            &"the constant bus is taken by M0, so no source can be another scalar register or a literal"
        }
        (1, Some(_)) => {
            &"the constant bus is taken by VCC, so no source can be another scalar register or a literal"
        }
        (_, None) => &"the constant bus carries at most two scalar registers or literals",
        (_, Some(_)) => {
            &"the constant bus carries at most two scalar registers or literals, and this instruction also reads VCC or M0"
        }
    }
}
