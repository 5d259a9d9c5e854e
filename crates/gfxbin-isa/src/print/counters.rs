//! The operands of the instructions that wait: `s_waitcnt`, `s_waitcnt_depctr` and `s_delay_alu`.

use super::buffer::Append;
use super::field::extract;
use crate::Family;
use crate::counters::{self, DELAY_FIELDS, WaitField};

/// Prints the counters that wait, or all of them if none does.
fn print_counters(fields: &[WaitField], bits: u32, out: &mut Vec<u8>) {
    let any_waits = fields.iter().any(|field| field.get(bits) != field.max());
    for field in fields {
        if field.get(bits) != field.max() || !any_waits {
            out.str(field.name).str("(").decimal(field.get(bits)).str(") ");
        }
    }
    out.pop();
}

pub(super) fn wait_counts(bits: u32, family: Family, out: &mut Vec<u8>) {
    print_counters(&counters::wait_counts(family), bits, out);
}

pub(super) fn dependencies(bits: u32, family: Family, out: &mut Vec<u8>) {
    let fields = counters::dependencies(family);
    let sets_reserved_bits = bits & !counters::without_waiting(fields) != 0;
    if sets_reserved_bits {
        out.hex(bits.into());
    } else {
        print_counters(fields, bits, out);
    }
}

pub(super) fn delay(bits: u32, out: &mut Vec<u8>) {
    let mut separator = "";
    for field in &DELAY_FIELDS {
        let value = extract(bits, field.low, field.width) as usize;
        if value == 0 {
            continue;
        }
        let value_name = field.value_names.get(value).unwrap_or(&field.invalid);
        out.str(separator).str(field.name).str("(").str(value_name).str(")");
        separator = " | ";
    }
    if separator.is_empty() {
        out.str("0");
    }
}
