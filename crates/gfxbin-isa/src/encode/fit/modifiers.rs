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

impl Draft<'_> {
    pub(super) fn put_modifiers(&mut self) -> Result<()> {
        // The position in the form of the latest modifier so far.
        let mut latest: Option<(usize, Modifier)> = None;
        for (setting, index) in self.statement.settings().iter().zip(0..) {
            let modifier = setting.modifier;
            let mut fields = self.form.modifiers().enumerate();
            let field = fields.find(|(_, field)| field.modifier == Some(modifier));
            if let Some((position, _)) = field {
                match latest {
                    Some((later, before)) if later > position => {
                        if !(modifier.is_cache_policy() && before.is_cache_policy()) {
                            return Err(Misfit::Setting { index, fault: Fault::After(before) });
                        }
                    }
                    _ => latest = Some((position, modifier)),
                }
            }
            let outcome = self.put_setting(setting, field.map(|(_, field)| field));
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
        if exceptions.refused.has(modifier) || (exceptions.neutral.has(modifier) && !is_neutral) {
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
            Modifier::Dmask | Modifier::RowMask | Modifier::BankMask | Modifier::Fi => i64::MAX,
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
