//! Damage that is the same on every run.

use fastrand::Rng;

/// Sizes and offsets that arithmetic tends to get wrong.
const EXTREMES: [u64; 8] = [0, 1, 0xff, 0xffff, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX];

/// `whole` with one fault, chosen by `number`: a cut, a flipped bit, a changed byte, an extreme
/// integer, or a stretch that is lost or repeated.
pub fn damaged(whole: &[u8], number: u64) -> Vec<u8> {
    let (mut random, mut data) = (Rng::with_seed(number), whole.to_vec());
    // Most of a binary is padding, where a change says little.
    let places = std::iter::repeat_with(|| random.usize(..whole.len()));
    let at = places.take(16).find(|&at| whole[at] != 0).unwrap_or(0);
    let stretch = at..whole.len().min(at + random.usize(1..32));
    match number % 8 {
        0 => data.truncate(at),
        1 | 2 => data[at] ^= 1 << random.u8(..8),
        3 => data[at] = random.u8(..),
        4 | 5 => {
            let bytes = EXTREMES[random.usize(..EXTREMES.len())].to_le_bytes();
            let field = data[at & !3..].iter_mut().take(if random.bool() { 4 } else { 8 });
            field.zip(bytes).for_each(|(old, new)| *old = new);
        }
        6 => drop(data.drain(stretch)),
        _ => drop(data.splice(at..at, whole[stretch].to_vec())),
    }
    data
}
