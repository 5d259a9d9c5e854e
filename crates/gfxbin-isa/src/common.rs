//! The commonest operands, spelled out at compile time.
//!
//! Most operands are a plain register or a small integer. These mean the same on every
//! processor, so one look-up both proves them valid and gives their text.

/// The text of a source after `, `, padded, then its length with the comma. Zero is no entry.
pub(crate) type Spelling = [u8; 16];

/// The widths from 1 that have a row. Row 0 is empty, for slots that need more than a look-up.
pub(crate) const WIDTHS: usize = 4;

pub(crate) static SPELLINGS: [[Spelling; 512]; WIDTHS + 1] = {
    let mut table = [[[0; 16]; 512]; WIDTHS + 1];
    let mut index = 512;
    while index < 512 * table.len() {
        let (count, code) = (index / 512, index % 512);
        table[count][code] = spell(code, count);
        index += 1;
    }
    table
};

const fn spell(code: usize, count: usize) -> Spelling {
    let comma = push(push([0; 16], b','), b' ');
    let (text, first) = match code {
        0..=101 if code.is_multiple_of(count.next_power_of_two()) && code + count <= 102 => {
            (push(comma, b's'), code)
        }
        128..=192 => return decimal(comma, code - 128),
        256.. => (push(comma, b'v'), code - 256),
        _ => return [0; 16],
    };
    if count == 1 {
        return decimal(text, first);
    }
    let text = push(decimal(push(text, b'['), first), b':');
    push(decimal(text, first + count - 1), b']')
}

const fn push(mut text: Spelling, byte: u8) -> Spelling {
    text[text[15] as usize] = byte;
    text[15] += 1;
    text
}

const fn decimal(text: Spelling, value: usize) -> Spelling {
    push(if value < 10 { text } else { decimal(text, value / 10) }, b'0' + (value % 10) as u8)
}
