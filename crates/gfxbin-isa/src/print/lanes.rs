//! The modifiers that move data between lanes: `ds_swizzle`'s pattern, and DPP.

use super::buffer::Append;
use super::field::extract;
use crate::lanes::*;
use crate::table::Names;
use crate::{Decoder, Family};

/// The lane that each of `count` lanes reads, in `width` bits each.
fn selects(bits: u32, count: u32, width: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |lane| extract(bits, lane * width, width))
}

pub(super) fn swizzle(bits: u32, family: Family, out: &mut Vec<u8>) {
    match bits {
        SWIZZLE_FFT.. if family > Family::Gfx8 => {
            out.str("swizzle(FFT,").decimal(bits & LANE_MASK).str(")");
        }
        SWIZZLE_ROTATE.. if family > Family::Gfx8 => {
            let direction = extract(bits, 10, 1);
            let distance = extract(bits, 5, LANE_BITS);
            out.str("swizzle(ROTATE,").list([direction, distance], ",").str(")");
        }
        SWIZZLE_RESERVED.. => _ = out.decimal(bits),
        SWIZZLE_QUAD_PERM.. => {
            out.str("swizzle(QUAD_PERM,").list(selects(bits, 4, 2), ",").str(")");
        }
        _ => bit_mask_swizzle(bits, out),
    }
}

/// Each lane reads lane `((own & and) | or) ^ xor`. Some masks have names of their own.
fn bit_mask_swizzle(bits: u32, out: &mut Vec<u8>) {
    let and = extract(bits, 0, LANE_BITS);
    let or = extract(bits, 5, LANE_BITS);
    let xor = extract(bits, 10, LANE_BITS);
    let only_flips = and == LANE_MASK && or == 0;
    let group_size = LANE_MASK + 1 - and;

    out.str("swizzle(");
    if only_flips && xor.is_power_of_two() {
        out.str("SWAP,").decimal(xor);
    } else if only_flips && xor > 0 && (xor + 1).is_power_of_two() {
        out.str("REVERSE,").decimal(xor + 1);
    } else if group_size > 1 && group_size.is_power_of_two() && or < group_size && xor == 0 {
        out.str("BROADCAST,").list([group_size, or], ",");
    } else {
        let from_zeros = or ^ xor;
        let from_ones = (and | or) ^ xor;
        out.str("BITMASK_PERM,\"");
        for bit in (0..LANE_BITS).rev() {
            // The bit of the lane's number is cleared, preserved, inverted or set.
            out.push(match (extract(from_zeros, bit, 1), extract(from_ones, bit, 1)) {
                (0, 0) => b'0',
                (0, _) => b'p',
                (_, 0) => b'i',
                _ => b'1',
            });
        }
        out.str("\"");
    }
    out.str(")");
}

pub(super) fn dpp_control(bits: u32, decoder: &Decoder, out: &mut Vec<u8>) {
    let Some(pattern) = bits.checked_sub(FIRST_NAMED_DPP_CONTROL) else {
        out.str("quad_perm:[").list(selects(bits, 4, 2), ",").str("]");
        return;
    };
    match decoder.isa.name(Names::DppControl, pattern) {
        Some(name) => out.text(name),
        None => out.str("/* Invalid dpp_ctrl value */"),
    };
}

pub(super) fn dpp8(bits: u32, out: &mut Vec<u8>) {
    out.str("[").list(selects(bits, 8, 3), ",").str("]");
}
