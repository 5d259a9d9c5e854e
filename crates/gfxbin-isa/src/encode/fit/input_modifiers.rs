//! What is written around an operand: `neg`, `abs`, `sext` and `lit`.
//!
//! LLVM reads these before it has chosen an encoding, by what any encoding of the mnemonic allows.

use super::operands::Place;
use super::{Draft, Fault};
use crate::encode::Warning;
use crate::encode::statement::{Argument, Term};
use crate::table::{Choice, Kinds, Modifier};

/// How far SDWA's bits for a source are below the one that makes it a scalar. The forms lack them
/// for `v_pk_fmac_f16`, where LLVM writes them but does not print them.
const SDWA_NEG: u8 = 3;
const SDWA_ABS: u8 = 2;

type Result<T> = std::result::Result<T, Fault>;

impl Draft<'_> {
    pub(super) fn put_input_modifiers(
        &mut self,
        argument: &Argument,
        index: usize,
        place: Place,
    ) -> Result<()> {
        let Place { slot, class, .. } = place;
        let modifiers = argument.input_modifiers;
        if place.folds(argument) {
            return Ok(());
        }
        if modifiers == Kinds::SEXT && !matches!(argument.term, Term::Register(_)) {
            if self.is_only_for_dpp(Kinds::SEXT, index) {
                return Err(Fault::Rule(&"only a register can be sign-extended here"));
            }
            // With no part of it selected there is nothing to extend, so any encoding will do.
            if !slot.sext.exists() && self.choices_with(Kinds::SEXT, index).next().is_some() {
                return Ok(());
            }
        }
        if !class.kinds.has(modifiers) {
            return Err(Fault::Rule(match modifiers {
                Kinds::SEXT => &"this operand cannot be sign-extended",
                _ if class.kinds.has(Kinds::NEG) => {
                    &"this operand can be negated, but has no absolute value"
                }
                _ => &"this operand cannot be negated, and has no absolute value",
            }));
        }
        for (modifier, flag, name) in [
            (Kinds::NEG, slot.neg.or_before(slot.scalar, SDWA_NEG), "neg"),
            (Kinds::ABS, slot.abs.or_before(slot.scalar, SDWA_ABS), "abs"),
            (Kinds::SEXT, slot.sext, "sext"),
        ] {
            if modifiers.has(modifier) && flag.exists() {
                flag.put(&mut self.words, true);
            } else if modifiers.has(modifier) {
                self.warning = Some(Warning::DroppedModifier(name));
            }
        }
        Ok(())
    }

    #[cold]
    pub(super) fn check_forced_literal(&self, index: usize) -> Result<()> {
        if self.is_only_for_dpp(Kinds::NEG, index) {
            return Err(Fault::Rule(&"this operand cannot be written with `lit`"));
        }
        Ok(())
    }

    /// Whether DPP has `modifier` for an argument and VOP3 does not. LLVM then expects a register
    /// in any parentheses.
    #[cold]
    fn is_only_for_dpp(&self, modifier: Kinds, index: usize) -> bool {
        let is_dpp = |choice: &Choice| choice.rules().exceptions().required.has(Modifier::DppCtrl);
        let is_vop3 = |choice: &Choice| choice.opcode().encoding.as_str().starts_with("vop3");
        self.choices_with(modifier, index).any(is_dpp)
            && !self.choices_with(modifier, index).any(is_vop3)
    }

    /// The mnemonic's choices that allow `modifier` on an argument.
    fn choices_with(&self, modifier: Kinds, index: usize) -> impl Iterator<Item = &Choice> {
        let count = self.statement.arguments().len();
        self.statement.choices().iter().filter(move |choice| {
            let classes = choice.rules().classes();
            let omits_optional = count < classes.len();
            let mut written = classes
                .iter()
                .filter(|class| !(omits_optional && class.kinds.has(Kinds::OPTIONAL)));
            written.nth(index).is_some_and(|class| class.kinds.has(modifier))
        })
    }
}
