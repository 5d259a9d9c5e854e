//! Data and padding.

use std::ops::Range;

use object::elf;

use super::text::{Text, put};
use crate::source::code::S_NOP;
use crate::source::sections::KeptSection;

const WORD: usize = 4;
const LINE: usize = 8 * WORD;

impl Text {
    pub fn data(&mut self, section: &KeptSection, offsets: Range<u64>) {
        let Some(bytes) = section.bytes.get(offsets.start as usize..offsets.end as usize) else {
            return self.zeros(offsets.end - offsets.start);
        };
        // A linker also gives this flag to a section of which only a part is strings.
        if section.header.flags.contains(elf::SHF_STRINGS) && section.header.entry_size == 1 {
            self.strings(bytes);
        } else {
            self.numbers(bytes);
        }
    }

    fn zeros(&mut self, count: u64) {
        self.str("\t.zero ").decimal(count).line("");
    }

    fn strings(&mut self, bytes: &[u8]) {
        for string in bytes.split_inclusive(|&byte| byte == 0) {
            match string.strip_suffix(b"\0") {
                Some(text) => self.str("\t.asciz ").string(text).line(""),
                None => self.str("\t.ascii ").string(string).line(""),
            }
        }
    }

    pub fn numbers(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            let mut size = if zeros == bytes.len() { zeros } else { zeros - zeros % LINE };
            if size > 0 {
                self.zeros(size as u64);
            } else if bytes.len() < WORD {
                size = bytes.len();
                self.list(".byte", bytes.iter().map(|&byte| byte.into()), 2);
            } else {
                let (words, _) = bytes[..bytes.len().min(LINE)].as_chunks::<WORD>();
                size = size_of_val(words);
                self.list(".long", words.iter().map(|&word| u32::from_le_bytes(word)), 8);
            }
            bytes = &bytes[size..];
        }
    }

    pub fn list(&mut self, directive: &str, numbers: impl IntoIterator<Item = u32>, digits: u32) {
        self.str("\t").str(directive);
        let mut before = " 0x";
        for number in numbers {
            self.str(before).hex(number.into(), digits);
            before = ", 0x";
        }
        self.line("");
    }

    /// Words of code that fill up to a multiple of `align`. As many as it can give are left to it.
    pub fn padding(&mut self, bytes: &[u8], align: u64) {
        let (words, _) = bytes.as_chunks::<WORD>();
        let last = words.last().map_or(S_NOP, |&word| u32::from_le_bytes(word));
        let most = (align as usize / WORD).saturating_sub(1);
        let aligned = words.iter().rev().take(most).take_while(|&&word| word == last.to_le_bytes());
        for run in words[..words.len() - aligned.count()].chunk_by(|one, next| one == next) {
            put!(self, "\t.fill {}, 4, {:#010x}\n", run.len(), u32::from_le_bytes(run[0]));
        }
        if align > WORD as u64 {
            put!(self, ".p2alignl {}, {last:#010x}\n", align.ilog2());
        }
    }
}
