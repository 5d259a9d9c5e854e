//! Immediates and modifiers with too many values to list in a table.

use super::buffer::Append;
use super::{counters, lanes};
use crate::keywords::{EventField, FIRST_VERSION_FLAG, INDEX_MODES, PARAMETERS, VERSION_FLAGS};
use crate::table::{Format, Names};
use crate::{Decoder, Family, Field};

#[inline]
pub(super) fn print(field: Field, decoder: &Decoder, out: &mut Vec<u8>) {
    let bits = field.bits;
    match field.spec.format {
        Format::Listed => _ = out.text(field.spec.text(bits)),
        Format::Unsigned | Format::Branch => _ = out.decimal(bits),
        Format::Signed => _ = out.signed(field.value()),
        Format::Hex | Format::SignedHex => {
            let magnitude = out.sign(field.value());
            out.hex(magnitude.into());
        }
        Format::Small => small(bits, out),
        Format::WaitCounts => counters::wait_counts(bits, decoder.family, out),
        Format::Dependencies => counters::dependencies(bits, decoder.family, out),
        Format::Delay => counters::delay(bits, out),
        Format::HardwareRegister => hardware_register(bits, decoder, out),
        Format::Message => message(bits, decoder, out),
        Format::Version => version(bits, decoder, out),
        Format::Event => event(bits, decoder.family, out),
        Format::IndexMode => index_mode(bits, out),
        Format::Parameter => match PARAMETERS.get(bits as usize) {
            Some(name) => _ = out.str(name),
            None => _ = out.str("invalid_param_").decimal(bits),
        },
        Format::Swizzle => lanes::swizzle(bits, decoder.family, out),
        Format::DppControl => lanes::dpp_control(bits, decoder, out),
        Format::Dpp8 => lanes::dpp8(bits, out),
    }
}

/// The `width` bits from bit `low`.
pub(super) fn extract(bits: u32, low: u32, width: u32) -> u32 {
    bits >> low & ((1 << width) - 1)
}

/// The names of the set bits, given those of all bits from the lowest.
fn set_flags(bits: u32, names: &[&'static str]) -> Vec<&'static str> {
    let numbered = names.iter().zip(0..);
    numbered.filter(|&(_, bit)| extract(bits, bit, 1) == 1).map(|(name, _)| *name).collect()
}

fn small(bits: u32, out: &mut Vec<u8>) {
    if bits <= 64 {
        out.decimal(bits);
    } else {
        out.hex(bits.into());
    }
}

fn name_or_number(table: Names, value: u32, decoder: &Decoder, out: &mut Vec<u8>) {
    match decoder.isa.name(table, value) {
        Some(name) => out.text(name),
        None => out.decimal(value),
    };
}

/// The operand of `s_getreg` and `s_setreg`.
fn hardware_register(bits: u32, decoder: &Decoder, out: &mut Vec<u8>) {
    let id = extract(bits, 0, 6);
    let offset = extract(bits, 6, 5);
    let width = extract(bits, 11, 5) + 1;
    out.str("hwreg(");
    name_or_number(Names::HardwareRegister, id, decoder, out);
    if offset != 0 || width != u32::BITS {
        out.str(", ").list([offset, width], ", ");
    }
    out.str(")");
}

/// The operand of `s_sendmsg`.
fn message(bits: u32, decoder: &Decoder, out: &mut Vec<u8>) {
    // From gfx11 on, there is only an ID.
    let [id, operation, stream] = if decoder.family < Family::Rdna3 {
        [extract(bits, 0, 4), extract(bits, 4, 3), extract(bits, 8, 2)]
    } else {
        [extract(bits, 0, 8), 0, 0]
    };
    let known_bits = id | operation << 4 | stream << 8;
    match decoder.isa.name(Names::Message, known_bits) {
        Some(name) => out.str("sendmsg(").text(name).str(")"),
        None if known_bits == bits => {
            out.str("sendmsg(").list([id, operation, stream], ", ").str(")")
        }
        None => out.decimal(bits),
    };
}

/// The operand of `s_version`, as in `(UC_VERSION_GFX11|UC_VERSION_W64_BIT)|UC_VERSION_MDP_BIT`.
fn version(bits: u32, decoder: &Decoder, out: &mut Vec<u8>) {
    let reserved = extract(bits, 8, 5);
    if reserved != 0 {
        return small(bits, out);
    }
    let flags = set_flags(bits >> FIRST_VERSION_FLAG, &VERSION_FLAGS);
    out.str(&"(".repeat(flags.len().saturating_sub(1)));
    name_or_number(Names::Version, extract(bits, 0, 8), decoder, out);
    for (index, flag) in flags.iter().enumerate() {
        out.str(if index > 0 { ")|" } else { "|" }).str(flag);
    }
}

/// The operand of `s_wait_event`.
fn event(bits: u32, family: Family, out: &mut Vec<u8>) {
    let EventField { name, bit } = EventField::of(family);
    if bits & !(1 << bit) == 0 {
        out.str("{ ").str(name).str(": ").decimal(bits >> bit).str(" }");
    } else {
        out.hex(bits.into());
    }
}

/// The operand of `s_set_gpr_idx_on` and `s_set_gpr_idx_mode`.
fn index_mode(bits: u32, out: &mut Vec<u8>) {
    if bits >> INDEX_MODES.len() == 0 {
        out.str("gpr_idx(").str(&set_flags(bits, &INDEX_MODES).join(",")).str(")");
    } else {
        out.hex(bits.into());
    }
}
