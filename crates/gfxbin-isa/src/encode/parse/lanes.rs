//! The modifiers that move data between lanes: `ds_swizzle`'s pattern, and DPP.

use std::ops::RangeInclusive;

use super::{Parser, Result, error};
use crate::Family;
use crate::encode::{Problem, explain};
use crate::lanes::*;
use crate::table::{Format, Names};

const SWIZZLE_MODES: [&str; 7] =
    ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];

/// How many of them gfx8 has.
const GFX8_SWIZZLE_MODES: usize = 5;

const GROUP_SIZE: u32 = 1 << LANE_BITS;

/// Each lane reads lane `((own & and) | or) ^ xor`.
fn bit_masks(and: u32, or: u32, xor: u32) -> u32 {
    and | or << LANE_BITS | xor << (2 * LANE_BITS)
}

impl Parser<'_> {
    /// What follows `offset:swizzle(`, which starts at `start`.
    pub(super) fn swizzle(&mut self, start: usize) -> Result<u32> {
        let mut fields = self.statement.choices()[0].opcode().form().modifiers();
        if !fields.any(|field| field.format == Format::Swizzle) {
            return Err(self.breaks(start, "only `ds_swizzle_b32` takes a pattern"));
        }
        let is_gfx8 = self.encoder.family() == Family::Gfx8;
        let modes = if is_gfx8 { &SWIZZLE_MODES[..GFX8_SWIZZLE_MODES] } else { &SWIZZLE_MODES };
        let bits = match modes[self.one_of("a mode of this GPU", modes.iter().copied())?] {
            "QUAD_PERM" => {
                self.expect(b',')?;
                SWIZZLE_QUAD_PERM | self.lanes(4, 2)?
            }
            "BITMASK_PERM" => self.bit_mask_pattern()?,
            "BROADCAST" => {
                let size = self.group_size(2..=GROUP_SIZE)?;
                bit_masks(GROUP_SIZE - size, self.next_number(0..=size - 1)?, 0)
            }
            "SWAP" => bit_masks(LANE_MASK, 0, self.group_size(1..=GROUP_SIZE / 2)?),
            "REVERSE" => bit_masks(LANE_MASK, 0, self.group_size(2..=GROUP_SIZE)? - 1),
            "FFT" => SWIZZLE_FFT | self.next_number(0..=LANE_MASK)?,
            _ => {
                let direction = self.next_number(0..=1)?;
                SWIZZLE_ROTATE | bit_masks(0, self.next_number(0..=LANE_MASK)?, direction)
            }
        };
        self.expect(b')')?;
        Ok(bits)
    }

    fn next_number(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        self.expect(b',')?;
        self.integer_in(range)
    }

    fn group_size(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let start = self.after_spaces(self.position + 1);
        let size = self.next_number(range)?;
        if size.is_power_of_two() {
            Ok(size)
        } else {
            Err(self.breaks(start, "the size of a group is a power of two"))
        }
    }

    /// `,"01pi0"`: each bit of a lane's number is cleared, set, preserved or inverted.
    fn bit_mask_pattern(&mut self) -> Result<u32> {
        const EXPECTED: &str = "five of `0`, `1`, `p` and `i` in quotes";
        self.expect(b',')?;
        let Some(quoted @ [b'"', pattern @ .., b'"']) = self.rest().first_chunk::<7>() else {
            return Err(self.expected(EXPECTED));
        };
        let mut bits = 0;
        for letter in pattern {
            bits = bits << 1
                | match letter {
                    b'0' => 0,
                    b'1' => bit_masks(0, 1, 0),
                    b'p' => bit_masks(1, 0, 0),
                    b'i' => bit_masks(1, 0, 1),
                    _ => return Err(self.expected(EXPECTED)),
                };
        }
        self.take(quoted);
        Ok(bits)
    }

    /// `[0,1,2,3]`: the lane that each of `count` lanes reads, in `width` bits each.
    pub(super) fn lane_selects(&mut self, count: u32, width: u32) -> Result<u32> {
        self.expect(b'[')?;
        let bits = self.lanes(count, width)?;
        self.expect(b']')?;
        Ok(bits)
    }

    fn lanes(&mut self, count: u32, width: u32) -> Result<u32> {
        let max = (1 << width) - 1;
        let mut bits = self.integer_in(0..=max)?;
        for lane in 1..count {
            bits |= self.next_number(0..=max)? << (lane * width);
        }
        Ok(bits)
    }

    /// What follows `name`, and the `:` if it has a value. The modifier starts at `start`.
    pub(super) fn dpp_control(&mut self, name: &[u8], start: usize) -> Result<u32> {
        if name == b"quad_perm" {
            return self.lane_selects(4, 2);
        }
        let value = if name.ends_with(b"mirror") { None } else { Some(self.integer()?) };
        let names = self.encoder.decoder.isa.names(Names::DppControl);
        let index = names.clone().position(|text| {
            text.as_bytes().starts_with(name)
                && match text[name.len()..].strip_prefix(':') {
                    Some(digits) => digits.parse().ok() == value,
                    None => text.len() == name.len(),
                }
        });
        index.map(|index| FIRST_NAMED_DPP_CONTROL + index as u32).ok_or_else(|| {
            let span = self.since(start);
            let choices = explain::likeliest(&self.text[span.range()], names);
            error(span, Problem::UnknownName { what: "a DPP pattern of this GPU", choices })
        })
    }
}
