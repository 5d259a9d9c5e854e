//! Where the bits of a modifier's value go.
//!
//! A field lists its bits in ascending order, which is not always that of the number or the array
//! in the text. The text of each single bit tells which one it is.

use crate::syntax::{BitRun, runs_expression};

/// The lowest bit of `Bits::NOWHERE` in `src/table/bits.rs`.
const NOWHERE: usize = 192;

/// The field of `th` starts with the two bits of the scope, on which its text depends.
const SCOPE_BITS: usize = 2;

/// The `Bits` expression for the value of the modifier `name`, the least significant bit first.
pub fn value_places(name: &str, runs: &[BitRun], texts: &[&str]) -> String {
    let positions: Vec<usize> = runs.iter().flat_map(|run| run.low..run.low + run.len).collect();
    let mut places = Vec::new();
    for (index, &position) in positions.iter().enumerate() {
        let place = match texts.get(1 << index) {
            _ if name == "th" && index < SCOPE_BITS => continue,
            _ if name == "th" => position - positions[0] - SCOPE_BITS,
            Some(text) if name != "omod" => value_bit(text).unwrap_or(index),
            _ => index,
        };
        places.resize(places.len().max(place + 1), None);
        places[place] = Some(position);
    }

    let mut runs = Vec::<BitRun>::new();
    for (index, place) in places.into_iter().enumerate() {
        let position = place.unwrap_or(NOWHERE + index);
        match runs.last_mut() {
            Some(run) if run.low + run.len == position => run.len += 1,
            _ => runs.push(BitRun { low: position, len: 1 }),
        }
    }
    runs_expression(runs)
}

/// The bit that is set in a text such as `op_sel:[0,1,0]` or `bitop3:0x10`.
fn value_bit(text: &str) -> Option<usize> {
    let (_, value) = text.split_once(':')?;
    let number: u32 = match value {
        "MATRIX_FMT_BF8" => 1,
        "MATRIX_FMT_FP6" => 2,
        "MATRIX_FMT_FP4" => 4,
        _ if value.starts_with('[') => {
            return value.trim_matches(['[', ']']).split(',').position(|element| element == "1");
        }
        _ => match value.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => value.parse().ok()?,
        },
    };
    number.checked_ilog2().map(|bit| bit as usize)
}
