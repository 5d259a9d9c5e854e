//! Which release of LLVM the bits are from that instructions ignore.
//!
//! Any choice is exact. The right one spares most VOP3 instructions their `bits`.

use gfxbin_isa::{Context, Dialect, Family, Processor};

use super::code::Codec;
use super::sections::Sections;

/// Compiled code tells long before it has this many bytes.
const SAMPLE_SIZE: usize = 64 << 10;

/// That of the first instruction which only one of them gives.
pub fn of_code(sections: &Sections, gpu: &Processor, wavefront_size: u32) -> Dialect {
    let usual = Dialect::of(gpu);
    if gpu.family < Family::Rdna1 || usual == Dialect::Llvm23 {
        return usual;
    }
    let codecs = [usual, Dialect::Llvm23].map(|dialect| Codec::new(gpu, wavefront_size, dialect));
    let [Some(earlier), Some(later)] = codecs else { return usual };
    let section = sections.list.iter().find(|section| section.is_code() && section.size() > 0);
    let code = section.map_or(&[][..], |section| section.bytes);
    let mut rest = &code[..code.len().min(SAMPLE_SIZE)];
    let mut text = Vec::new();
    while let Some(instruction) = earlier.decoder.decode(rest) {
        rest = &rest[instruction.size()..];
        if !instruction.encoding().starts_with("vop3") {
            continue;
        }
        let is_exact = [earlier, later]
            .map(|codec| codec.encoder.print_exactly(&instruction, Context::default(), &mut text));
        match is_exact {
            [true, false] => break,
            [false, true] => return Dialect::Llvm23,
            _ => {}
        }
    }
    usual
}
