//! Putting each modifier in its field.

use super::{Draft, Fault, Misfit, Result};
use crate::encode::Warning;
use crate::encode::parse::TemporalHint;
use crate::encode::statement::Setting;
use crate::table::{FieldSpec, Flag, Format, Kind, Modifier, Syntax};

/// The values that a field holds.
struct Capacity {
    min: i32,
    max: i32,
    /// The most that LLVM takes, and silently cuts down to the field's bits.
    max_taken: i64,
}

/// A modifier, and its place in their order.
#[derive(Clone, Copy)]
struct Ranked {
    rank: usize,
    modifier: Modifier,
}

impl Draft<'_> {
    pub(super) fn put_modifiers(&mut self) -> Result<()> {
        let mut latest: Option<Ranked> = None;
        for (setting, index) in self.statement.settings().iter().zip(0..) {
            let modifier = setting.modifier;
            let field = self.form.modifiers().find(|field| field.modifier == Some(modifier));
            if let Some(rank) = self.rank(modifier) {
                if let Some(earlier) = latest.filter(|earlier| earlier.rank > rank) {
                    return Err(Misfit::Setting { index, fault: Fault::After(earlier.modifier) });
                }
                latest = Some(Ranked { rank, modifier });
            }
            let outcome = self.put_setting(setting, field);
            outcome.map_err(|fault| Misfit::Setting { index, fault })?;
        }
        if self.statement.modifiers.has(Modifier::Th) {
            self.check_temporal_hint()?;
        }
        if !self.form.has_valid_fields(&self.words) {
            let fault = Fault::Rule(&"this instruction cannot have this value");
            return Err(Misfit::Setting { index: 0, fault });
        }
        Ok(())
    }

    /// Modifiers come in the order of the form, in which the cache policy is one.
    #[inline]
    fn rank(&self, modifier: Modifier) -> Option<usize> {
        if self.statement.settings().len() == 1 {
            return None;
        }
        let is_alike = |other: Modifier| {
            other == modifier || (modifier.is_cache_policy() && other.is_cache_policy())
        };
        let position = self.form.modifiers().position(|field| field.modifier.is_some_and(is_alike));
        // Where these two are taken but not printed, they come last.
        position.or(matches!(modifier, Modifier::Fi | Modifier::Gds).then_some(usize::MAX))
    }

    #[inline]
    fn put_setting(
        &mut self,
        setting: &Setting,
        field: Option<&FieldSpec>,
    ) -> std::result::Result<(), Fault> {
        let &Setting { modifier, mut value, .. } = setting;
        let exceptions = self.rules.exceptions();
        if modifier == Modifier::Th {
            value = TemporalHint::of(setting).bits.into();
        }
        let is_neutral = value == modifier.neutral_value();
        let is_array = modifier.syntax() == Syntax::Array && modifier != Modifier::Neg;
        if is_array && value & i64::from(exceptions.zero_elements(modifier)) != 0 {
            return Err(Fault::Rule(&"this instruction has no such bit for one of these operands"));
        }
        // On a buffer instruction, `tfe` makes another opcode of it and has no `notfe`.
        let is_refused = exceptions.refused.has(modifier)
            || (modifier == Modifier::Tfe && is_neutral && !self.choice.kind.is_image());
        if is_refused || (exceptions.neutral.has(modifier) && !is_neutral) {
            return Err(Fault::Unknown);
        }
        let Some(field) = field else {
            if !exceptions.neutral.has(modifier) && !exceptions.dropped.has(modifier) {
                return Err(Fault::Unknown);
            }
            if !is_neutral && !is_array {
                self.warning = Some(Warning::DroppedModifier(modifier.name()));
            }
            return Ok(());
        };

        if field.bits.len() == 0 {
            // The form has the modifier in its fixed bits: an offset of 0, or something turned on.
            let is_same = (modifier == Modifier::Offset) == is_neutral;
            return if is_same { Ok(()) } else { Err(Fault::Unknown) };
        }
        // Elements for operands that the instruction does not have are ignored.
        if !is_array {
            let Capacity { min, max, max_taken } = self.capacity(modifier, field);
            if !(min.into()..=max.into()).contains(&value) {
                let is_taken = max_taken == i64::MAX || (0..=max_taken).contains(&value);
                if !is_taken {
                    return Err(Fault::Range { min, max });
                }
                self.warning = Some(Warning::TruncatedModifier(modifier.name()));
            }
        }
        field.places.put(&mut self.words, value as u32);
        Ok(())
    }

    #[inline]
    fn capacity(&self, modifier: Modifier, field: &FieldSpec) -> Capacity {
        let values = 1 << field.places.len();
        let is_signed = matches!(field.format, Format::Signed | Format::SignedHex);
        let kind = self.choice.kind;
        let min = if is_signed && kind != Kind::ScalarBuffer { -values / 2 } else { 0 };
        // Where a flat offset has no sign, the bit for one is still there.
        let has_sign_bit = is_signed || (modifier == Modifier::Offset && kind == Kind::Flat);
        let max = if has_sign_bit { values / 2 - 1 } else { values - 1 };
        let max_taken = match modifier {
            Modifier::Offset if kind == Kind::Buffer => u16::MAX.into(),
            Modifier::Dmask
            | Modifier::RowMask
            | Modifier::BankMask
            | Modifier::Fi
            | Modifier::Bitop3 => i64::MAX,
            _ => max.into(),
        };
        Capacity { min, max, max_taken }
    }

    /// The same bits have other names for loads, stores and atomics, and at the system's scope.
    fn check_temporal_hint(&self) -> Result<()> {
        let mut settings = self.statement.settings().iter().zip(0..);
        let Some((setting, index)) = settings.find(|(setting, _)| setting.modifier == Modifier::Th)
        else {
            return Ok(());
        };
        let Some(field) = self.form.modifiers().find(|field| field.modifier == Some(Modifier::Th))
        else {
            return Ok(());
        };
        let TemporalHint { name, bits } = TemporalHint::of(setting);
        let access = field.texts().find_map(|text| text.split('_').nth(1)).unwrap_or_default();
        let is_atomic = access == "ATOMIC";
        let printed = field.text(field.bits.get(&self.words)).as_str();
        let rule = if bits != 0 && name.split('_').nth(1).is_some_and(|named| named != access) {
            &"this hint is for another kind of access: loads, stores and atomics have their own"
        } else if is_atomic && Flag::ATOMIC_RETURN.get(&self.words) != (bits & 1 != 0) {
            &"an atomic has a hint with `RETURN` if it has a destination, and only then"
        } else if !name.is_empty() && name.ends_with("BYPASS") != printed.ends_with("BYPASS") {
            &"this value is `BYPASS` with `scope:SCOPE_SYS`, and `LU` or `WB` with the other scopes"
        } else {
            return Ok(());
        };
        Err(Misfit::Setting { index, fault: Fault::Rule(rule) })
    }
}
