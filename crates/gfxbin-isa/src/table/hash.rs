//! The hash of a mnemonic. `build/` compiles this file too, to lay out the table that it indexes.

/// The table has room for twice as many mnemonics as there are, or more.
const INDEX_BITS: u32 = 13;

/// The length of the table.
pub const BUCKETS: usize = 1 << INDEX_BITS;

/// Where the search for `name` starts.
#[inline]
pub fn bucket(name: &[u8]) -> usize {
    let (chunks, _) = name.as_chunks();
    // The last chunk overlaps the one before it, which spares a loop over single bytes.
    let last = match name.last_chunk() {
        Some(&last) => u64::from_le_bytes(last),
        None => name.iter().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    };
    let mut hash = mix(name.len() as u64, last);
    for &chunk in chunks {
        hash = mix(hash, u64::from_le_bytes(chunk));
    }
    (hash >> (u64::BITS - INDEX_BITS)) as usize
}

#[inline]
fn mix(hash: u64, bytes: u64) -> u64 {
    (hash.rotate_left(29) ^ bytes).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
