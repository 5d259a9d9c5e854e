//! Writing LEB128, the integers of DWARF: seven bits in each byte, the low ones first.

const BITS: u32 = 7;
const MORE: u8 = 1 << BITS;

pub(crate) fn push_unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= MORE.into() {
        out.push(value as u8 | MORE);
        value >>= BITS;
    }
    out.push(value as u8);
}

#[cfg(feature = "asm")]
pub(crate) fn push_signed(out: &mut Vec<u8>, mut value: i64) {
    // The last byte's highest bit is the sign.
    while !matches!(value >> (BITS - 1), 0 | -1) {
        out.push(value as u8 | MORE);
        value >>= BITS;
    }
    out.push(value as u8 & !MORE);
}
