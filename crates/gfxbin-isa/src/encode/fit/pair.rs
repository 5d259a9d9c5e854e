//! The registers that the two instructions of a VOPD pair may use.

use super::{Draft, Misfit, Result};
use crate::Family;
use crate::encode::statement::{Argument, Registers};
use crate::table::{Joint, Kind};

impl Draft<'_> {
    /// The operands of a pair are read at the same time, so no two may be in one bank.
    pub(super) fn check_banks(&self) -> Result<()> {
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
