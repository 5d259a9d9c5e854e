//! Instructions, in text that gives the same bits again.

use std::ops::Range;

use gfxbin_isa::Context;

use super::Printer;
use crate::source::code::Codec;
use crate::source::expression::Referent;
use crate::source::known::Known;
use crate::source::regions::{Region, Step};

/// Where the text already has the line of an instruction. Each new line must be assembled to see
/// that it is exact, which takes far longer than a copy.
pub type Spellings = Known<Spelling>;

/// Packed, so that an entry with it takes 16 bytes.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(2))]
pub struct Spelling {
    start: u32,
    length: u16,
}

impl Printer<'_, '_> {
    /// Prints the first step at `offsets`, and all others that end within them. Returns their end.
    pub(super) fn instructions(&mut self, region: &Region, offsets: Range<u64>) -> u64 {
        let section = self.section(region.start).bytes;
        let codec = self.codec;
        let mut offset = offsets.start;
        let mut size = region.size_of_step(offset);
        loop {
            let code = &section[offset as usize..];
            let bytes = &code[..size as usize];
            match (region.step_at(offset), &codec, bytes.first_chunk()) {
                (Some(Step::Instruction(_)), Some(codec), _) => {
                    self.instruction(code, bytes, codec)
                }
                (_, _, Some(&word)) => self.out.list(".long", [u32::from_le_bytes(word)], 8),
                _ => self.out.numbers(bytes),
            }
            offset += size;
            if offset >= offsets.end {
                return offset;
            }
            size = region.size_of_step(offset);
            if offset + size > offsets.end {
                return offset;
            }
        }
    }

    /// The instruction of `bytes`, with which `code` starts.
    #[inline]
    fn instruction(&mut self, code: &[u8], bytes: &[u8], codec: &Codec) {
        if let Some((size, line)) = self.spellings.get(code, codec.wavefront_size)
            && usize::from(size) == bytes.len()
        {
            let start = line.start as usize;
            return self.out.0.extend_from_within(start..start + usize::from(line.length));
        }
        let Some(instruction) = codec.decoder.decode(bytes) else { return self.out.numbers(bytes) };
        let start = self.out.len();
        self.out.str("\t");
        codec.encoder.print_exactly(&instruction, Context::default(), &mut self.out.0);
        self.out.line("");
        if let (Ok(length), Ok(start)) = ((self.out.len() - start).try_into(), start.try_into()) {
            self.spellings.add(
                &instruction,
                code,
                codec.wavefront_size,
                Spelling { start, length },
            );
        }
    }

    pub(super) fn branch(&mut self, bytes: &[u8], target: Referent) {
        let branch = self.codec.and_then(|codec| codec.decoder.decode(bytes));
        let branch = branch.expect("the scan has decoded it");
        // The label is the last operand of every branch.
        self.out.str("\t");
        branch.print(Context { label: Some(b""), ..Context::default() }, &mut self.out.0);
        self.referent(target);
        self.out.line("");
    }
}
