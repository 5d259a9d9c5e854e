//! Lines as text, in the layout of `llvm-objdump -d`.

use std::fmt;
use std::io::Write;

use super::{Content, Line, Listing};
use crate::base::text::escaped_name;
use crate::code::LiveRegisters;

/// The column, counting the tab as one, at which the comment starts.
const COMMENT_COLUMN: usize = 60;

impl Listing {
    /// Appends a line and its line end. The result is UTF-8 with no other control than tabs.
    #[inline(always)]
    pub fn print(&self, line: &Line<'_>, out: &mut Vec<u8>) {
        let Content::Instruction { instruction, text, target } = line.content else {
            // Writing to a vector cannot fail.
            let _ = self.print_other(line, out);
            return;
        };
        let start = out.len();
        if line.live.is_some() || self.options.labels {
            out.push(b'\t');
            out.extend_from_slice(text);
            if let Some(live) = line.live {
                let _ = self.print_live(start, line.address, live, out);
            }
        } else {
            print_with_encoding(text, line.address, instruction.words(), out);
            if let Some(target) = target {
                out.extend_from_slice(b" <");
                target.print(out);
                out.push(b'>');
            }
        }
        out.push(b'\n');
    }

    /// Appends the counts and the names of the live registers to the line that began at `start`.
    #[cold]
    fn print_live(
        &self,
        start: usize,
        address: u64,
        live: &LiveRegisters,
        out: &mut Vec<u8>,
    ) -> std::io::Result<()> {
        if self.options.labels {
            out.resize(out.len().max(start + COMMENT_COLUMN), b' ');
            out.extend_from_slice(b"//");
        } else {
            open_comment(start, address, out);
        }
        let pressure = live.pressure();
        write!(out, " {:3}v", pressure.vgprs)?;
        if live.has_agprs() {
            write!(out, " {:3}a", pressure.agprs)?;
        }
        write!(out, " {:3}s", pressure.sgprs)?;
        if live.iter().next().is_some() {
            write!(out, "  {live}")?;
        }
        Ok(())
    }

    #[cold]
    fn print_other(&self, line: &Line<'_>, out: &mut Vec<u8>) -> std::io::Result<()> {
        let has_labels = self.options.labels;
        match line.content {
            Content::Heading => self.print_heading(out),
            Content::Section(_) if has_labels => Ok(()),
            Content::Section(name) => writeln!(out, "\nDisassembly of section {name}:"),
            Content::Symbol(name) if has_labels && name == line.function => {
                writeln!(out, "\n{name}:")
            }
            Content::Symbol(name) | Content::Label(name) if has_labels => writeln!(out, "{name}:"),
            Content::Symbol(name) | Content::Label(name) => {
                writeln!(out, "\n{:016x} <{name}>:", line.address)
            }
            Content::Source(source) => writeln!(out, "; {}:{}", source.file, source.line),
            Content::Zeros(_) => writeln!(out, "\t\t..."),
            Content::KernelHeader => writeln!(out, "; amd_kernel_code_t, 256 bytes"),
            Content::Data(bytes) => self.print_data(bytes, line.address, out),
            Content::Instruction { .. } => Ok(()),
        }
    }

    fn print_heading(&self, out: &mut Vec<u8>) -> std::io::Result<()> {
        let target = self.target().map_or("an unknown GPU", |target| target.as_str());
        let target = escaped_name(target.as_bytes());
        let location = self.image.location();
        let place = escaped_name(location.to_string().as_bytes());
        if self.options.labels {
            // Two builds have different paths, which a diff should not show.
            writeln!(out, "\n; {target}")?;
        } else if self.image.id().is_some() || location.steps().is_empty() {
            writeln!(out, "\n{place}:\tfile format elf64-amdgpu")?;
        } else {
            writeln!(out, "\n{place}, {target}:\tfile format elf64-amdgpu")?;
        }
        if !self.is_decoded() {
            writeln!(out, "; instructions for {target} are not decoded, and are shown as data")?;
        }
        Ok(())
    }

    fn print_data(&self, bytes: &[u8], address: u64, out: &mut Vec<u8>) -> std::io::Result<()> {
        let start = out.len();
        let encoding = match bytes.first_chunk().map(|word| u32::from_le_bytes(*word)) {
            Some(word) => {
                write!(out, "\t.long {word:#010x}")?;
                format!(" {word:08X}")
            }
            None => {
                let list = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x}")));
                write!(out, "\t.byte {}", list.join(", "))?;
                bytes.iter().map(|byte| format!(" {byte:02X}")).collect()
            }
        };
        if !self.options.labels {
            open_comment(start, address, out);
            out.extend_from_slice(encoding.as_bytes());
        }
        writeln!(out)
    }
}

/// Appends the text, the address and the words of an instruction.
#[inline(always)]
fn print_with_encoding(text: &[u8], address: u64, words: &[u32], out: &mut Vec<u8>) {
    /// Filling in a copy of this and cutting it back is quicker than appending each part.
    const BLANK: &[u8; 96] = b"\t                                                           \
        // 0000........: ........ ........  ";
    const ADDRESS: usize = COMMENT_COLUMN + "// 0000".len();
    const WORDS: usize = ADDRESS + "........: ".len();
    const WORD_WIDTH: usize = "........ ".len();

    let start = out.len();
    let fits = text.len() < COMMENT_COLUMN && words.len() <= 2 && address <= u32::MAX.into();
    let (true, Some(&first), Some(&last)) = (fits, words.first(), words.last()) else {
        return print_with_long_encoding(text, address, words, out);
    };
    out.extend_from_slice(BLANK);
    let line = &mut out[start..][..BLANK.len()];
    line[ADDRESS..][..8].copy_from_slice(&hex_digits(address as u32));
    line[WORDS..][..8].copy_from_slice(&hex_digits(first));
    line[WORDS + WORD_WIDTH..][..8].copy_from_slice(&hex_digits(last));
    line[1..][..text.len()].copy_from_slice(text);
    out.truncate(start + WORDS + WORD_WIDTH * words.len() - 1);
}

/// The same for a line of any length.
#[inline(never)]
fn print_with_long_encoding(text: &[u8], address: u64, words: &[u32], out: &mut Vec<u8>) {
    let start = out.len();
    out.push(b'\t');
    out.extend_from_slice(text);
    open_comment(start, address, out);
    for &word in words {
        out.push(b' ');
        out.extend_from_slice(&hex_digits(word));
    }
}

/// Pads the line that began at `start`, and opens its comment with the address.
#[inline(always)]
fn open_comment(start: usize, address: u64, out: &mut Vec<u8>) {
    out.resize(out.len().max(start + COMMENT_COLUMN), b' ');
    match u32::try_from(address) {
        Ok(address) => {
            out.extend_from_slice(b"// 0000");
            out.extend_from_slice(&hex_digits(address));
            out.push(b':');
        }
        Err(_) => _ = write!(out, "// {address:012X}:"),
    }
}

/// Eight upper-case digits, all worked out at once in the bytes of one integer.
#[inline]
fn hex_digits(word: u32) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    // Spread the word out until each byte has one digit's value.
    let halves = (u64::from(word) << 16 | u64::from(word)) & 0x0000_ffff_0000_ffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let digits = (bytes << 4 | bytes) & (15 * ONES);
    // Adding 6 carries into a byte's upper half from 10 on, where the letters start.
    let letters = ((digits + 6 * ONES) >> 4) & ONES;
    (digits + u64::from(b'0') * ONES + u64::from(b'A' - b'9' - 1) * letters).to_be_bytes()
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.for_each_line(|line| self.print(line, &mut text));
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hex_agrees_with_the_standard_library() {
        for word in [0, 0x0123_4567, 0x89ab_cdef, 0x9a9a_a9a9, u32::MAX] {
            assert_eq!(super::hex_digits(word), format!("{word:08X}").as_bytes());
        }
    }
}
