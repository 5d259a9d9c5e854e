//! The rules that concern several operands at once.

use super::{Draft, Fault, Misfit, Result, Rule};
use crate::Family;
use crate::encode::statement::{Argument, Registers, Term};
use crate::source_code::VCC_LO;
use crate::table::{Bus, Joint, Kind, Kinds, Modifier, Slot};

/// `row_newbcast` on gfx9, and `row_share` from gfx10 on.
const DOUBLE_DPP_CONTROLS: std::ops::Range<i64> = 0x150..0x160;

/// The first `dim` with several samples.
const FIRST_MSAA_DIMENSION: i64 = 6;

/// The sources that an instruction reads through the constant bus. The scales of a matrix product
/// come after them.
const BUS_SOURCES: usize = 3;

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
    #[inline(always)]
    pub(super) fn check_restrictions(&self) -> Result<()> {
        let bus = self.choice.bus;
        let may_overflow_bus = match bus {
            Bus::Unused => false,
            Bus::Shared if !self.rules.is_vcc_optional => self.bus_arguments.count_ones() > 1,
            _ => self.bus_arguments != 0,
        };
        if may_overflow_bus {
            self.check_constant_bus()?;
        }
        if self.statement.modifiers.has(Modifier::DppCtrl) {
            self.check_double_dpp()?;
        }
        match self.choice.kind {
            Kind::Vopd | Kind::Vopd3 => self.check_banks(),
            Kind::Mfma => self.check_accumulator_overlap(),
            Kind::ImageAtomic => self.check_setting(
                Modifier::Dmask,
                &"the `dmask` of an atomic is 0x1, 0x3 or 0xf",
                |dmask| matches!(dmask & 0xf, 1 | 3 | 0xf),
            ),
            Kind::ImageGather => self.check_setting(
                Modifier::Dmask,
                &"the `dmask` of a gather has one bit set",
                |dmask| (dmask & 0xf).count_ones() == 1,
            ),
            Kind::ImageMsaa => self.check_setting(
                Modifier::Dim,
                &"`dim` must be `2D_MSAA` or `2D_MSAA_ARRAY`",
                |dim| dim >= FIRST_MSAA_DIMENSION,
            ),
            _ => Ok(()),
        }
    }

    fn check_setting(
        &self,
        modifier: Modifier,
        rule: &'static Rule,
        holds: impl Fn(i64) -> bool,
    ) -> Result<()> {
        let mut settings = self.statement.settings().iter().zip(0..);
        match settings.find(|(setting, _)| setting.modifier == modifier) {
            Some((setting, index)) if !holds(setting.value) => {
                Err(Misfit::Setting { index, fault: Fault::Rule(rule) })
            }
            _ => Ok(()),
        }
    }

    fn check_double_dpp(&self) -> Result<()> {
        let mut vectors = self.statement.arguments().iter().filter_map(Argument::vector);
        if vectors.all(|registers| registers.count == 1) {
            return Ok(());
        }
        let rule = &"with 64-bit operands, the only DPP pattern is `row_newbcast` or `row_share`";
        self.check_setting(Modifier::DppCtrl, rule, |control| {
            DOUBLE_DPP_CONTROLS.contains(&control)
        })
    }

    fn check_constant_bus(&self) -> Result<()> {
        let bus = self.choice.bus;
        let has_one_place = self.encoder.family() < Family::Rdna1 || bus == Bus::Narrow;
        let places = if has_one_place { 1 } else { 2 };
        let mut values = [self.implicit_bus_value(), None];
        let mut taken = usize::from(values[0].is_some());

        let arguments = self.statement.arguments();
        let omits_vcc = arguments.len() < self.form.slots().len();
        let slots = self.form.slots().filter(|slot| !(omits_vcc && slot.is_constant()));
        let sources = slots.zip(arguments).zip(0..).filter(|&((slot, _), _)| is_source(slot));
        let counted = if self.statement.dual.len() > 0 { usize::MAX } else { BUS_SOURCES };
        for ((slot, argument), index) in sources.take(counted) {
            let value = match argument.term {
                _ if self.bus_arguments >> index & 1 == 0 => continue,
                Term::Register(registers)
                    if registers.kind == Kinds::M0 && bus == Bus::WithFreeM0 && index == 2 =>
                {
                    continue;
                }
                Term::Register(registers) if registers.kind == Kinds::M0 => BusValue::M0,
                Term::Register(Registers { code, count, .. }) => BusValue::Scalar { code, count },
                _ => BusValue::Literal { is_wide: slot.width > 1 },
            };
            if values.contains(&Some(value)) {
                continue;
            }
            if taken == places {
                return Err(Misfit::Conflict {
                    index,
                    rule: bus_rule(places, self.implicit_bus_value()),
                });
            }
            values[taken] = Some(value);
            taken += 1;
        }
        Ok(())
    }

    /// The register that the instruction reads with no bits to name it.
    fn implicit_bus_value(&self) -> Option<BusValue> {
        let ends_in_vcc = self
            .form
            .slots()
            .last()
            .is_some_and(|slot| slot.is_constant() && slot.base == VCC_LO.into());
        match self.choice.bus {
            Bus::WithM0 => Some(BusValue::M0),
            bus if bus == Bus::WithVcc || ends_in_vcc => {
                Some(BusValue::Scalar { code: VCC_LO.into(), count: 2 })
            }
            _ => None,
        }
    }

    /// The operands of a pair are read at the same time, so no two may be in one bank.
    fn check_banks(&self) -> Result<()> {
        let arguments = self.statement.arguments();
        let split =
            arguments.iter().position(|argument| argument.joint == Joint::Dual).unwrap_or(0);
        let opcode = self.choice.opcode();
        let x = Component { mnemonic: opcode.mnemonic.as_str(), arguments: &arguments[..split] };
        let y = Component { mnemonic: opcode.dual.as_str(), arguments: &arguments[split..] };
        let conflict = |position: usize, rule| {
            let index = split + if position < y.arguments.len() { position } else { 0 };
            Err(Misfit::Conflict { index: index as u8, rule })
        };

        let is_vopd3 = self.choice.kind == Kind::Vopd3;
        if let (Some(x), Some(y)) = (x.operand(0), y.operand(0)) {
            if is_vopd3 && x.overlap(y) {
                return conflict(0, &"the destinations of a pair must not overlap");
            }
            if !is_vopd3 && shares_bank(x, y, 2) {
                return conflict(0, &"of the destinations of a pair, one must be even and one odd");
            }
        }
        // The second of two moves takes another path.
        let family = self.encoder.family();
        if family >= Family::Gfx117 && x.mnemonic == "v_dual_mov_b32" && y.mnemonic == x.mnemonic {
            return Ok(());
        }
        for position in 1..=3 {
            let (Some(x), Some(y)) = (x.operand(position), y.operand(position)) else { continue };
            if x == y && family >= Family::Gfx125 {
                continue;
            }
            if position == 3 && !is_vopd3 && shares_bank(x, y, 2) {
                return conflict(
                    position,
                    &"of the third sources of a pair, one must be even and one odd",
                );
            }
            if shares_bank(x, y, 4) {
                return conflict(
                    position,
                    &"this source and the same one of the first instruction are in one bank: their numbers must differ modulo 4",
                );
            }
        }
        Ok(())
    }

    fn check_accumulator_overlap(&self) -> Result<()> {
        const SRC2: usize = 3;
        let arguments = self.statement.arguments();
        match (arguments[0].vector(), arguments[SRC2].vector()) {
            (Some(dst), Some(src2)) if dst.count > 4 && dst != src2 && dst.overlap(src2) => {
                Err(Misfit::Conflict {
                    index: SRC2 as u8,
                    rule: &"these registers must be those of the destination, or not overlap them",
                })
            }
            _ => Ok(()),
        }
    }
}

/// Whether a slot may read a scalar: VCC has been counted, and destinations have fewer bits.
fn is_source(slot: &Slot) -> bool {
    let is_literal = slot.is_constant() && slot.base != VCC_LO.into();
    // The lane mask of VOPD3's `v_dual_cndmask_b32` is the one source with eight bits.
    let is_lane_mask = slot.code.len() == 8 && slot.joint == Joint::Comma && slot.base == 0;
    slot.code.len() == 9 || slot.scalar.exists() || is_literal || is_lane_mask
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

/// One instruction of a VOPD pair.
struct Component<'a> {
    mnemonic: &'static str,
    arguments: &'a [Argument],
}

impl Component<'_> {
    /// The vector registers of the destination, which is 0, or of a source.
    fn operand(&self, position: usize) -> Option<Registers> {
        let accumulates =
            position == 3 && (self.mnemonic.contains("fmac") || self.mnemonic.contains("acc"));
        self.arguments.get(if accumulates { 0 } else { position })?.vector()
    }
}

fn shares_bank(x: Registers, y: Registers, banks: u32) -> bool {
    let banks_of = |registers: Registers| {
        let numbers = registers.first()..registers.first() + u32::from(registers.count);
        numbers.fold(0, |set, number| set | 1 << (number % banks))
    };
    banks_of(x) & banks_of(y) != 0
}
