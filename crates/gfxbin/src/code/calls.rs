//! Whether a function calls another, without decoding all of it.

use gfxbin_isa::Flow;

use super::Function;

/// The top four bits of the SOP1 and SOPK encodings, which the calls and the jumps have.
const SCALAR_ENCODING: u32 = 0b1011;
/// The top nine bits of SOP1, whose opcode is its second byte. SOPK has its own in those bits.
const SOP1_PREFIX: u32 = 0b1_0111_1101;

impl Function<'_> {
    /// Whether any word is a call or a jump, or the code cannot be decoded.
    ///
    /// One word of each opcode is decoded, wherever it is, so a literal may pass for a call.
    pub(crate) fn may_call(&self) -> bool {
        let Some(decoder) = self.decoder() else { return true };
        let mut is_harmless = [false; 512];
        let (words, _) = self.bytes.as_chunks();
        for (index, word) in words.iter().map(|word| u32::from_le_bytes(*word)).enumerate() {
            let opcode = match word >> 23 {
                SOP1_PREFIX => word >> 8 & 0xff,
                prefix if word >> 28 == SCALAR_ENCODING => prefix,
                _ => continue,
            };
            if !is_harmless[opcode as usize]
                && let Some(instruction) = decoder.decode(words[index..].as_flattened())
            {
                if matches!(instruction.flow(), Flow::Call | Flow::Jump) {
                    return true;
                }
                is_harmless[opcode as usize] = true;
            }
        }
        false
    }
}
