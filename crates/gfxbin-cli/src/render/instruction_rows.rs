//! A listing as JSON Lines.
//!
//! There are millions of rows, and most of each is the same long names. So those are escaped once
//! for each function, and the keys never.

use std::cell::RefCell;
use std::io;

use gfxbin::TargetId;
use gfxbin::disasm::{Content, Line, Listing};
use gfxbin::isa::Instruction;

use super::rows::write_json;

/// Appends `,"KEY":VALUE` for a value whose text is from a binary.
macro_rules! name {
    ($out:ident, $key:literal, $value:expr) => {{
        $out.extend_from_slice(concat!(",\"", $key, "\":").as_bytes());
        write_json($out, &$value)?;
    }};
}

/// The same for numbers and our own words, which have nothing that a terminal would obey.
macro_rules! figure {
    ($out:ident, $key:literal, $value:expr) => {{
        $out.extend_from_slice(concat!(",\"", $key, "\":").as_bytes());
        serde_json::to_writer(&mut *$out, &$value)?;
    }};
}

/// An instruction, or a word that is none.
struct Row<'a> {
    instruction: Option<&'a Instruction>,
    words: &'a [u32],
    text: &'a [u8],
}

/// The start that all rows of one function share.
#[derive(Default)]
struct Opening {
    file: String,
    target: Option<TargetId>,
    function: String,
    json: Vec<u8>,
}

/// Appends a row for an instruction or a word of data, and nothing for any other line.
pub fn append(listing: &Listing, line: &Line<'_>, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = match line.content {
        Content::Instruction { instruction, text, .. } => {
            let row = Row { instruction: Some(instruction), words: instruction.words(), text };
            row.write(listing, line, out)
        }
        Content::Data(bytes) => {
            let Some(word) = bytes.first_chunk() else { return };
            let word = u32::from_le_bytes(*word);
            let text = format!(".long {word:#010x}");
            Row { instruction: None, words: &[word], text: text.as_bytes() }
                .write(listing, line, out)
        }
        _ => return,
    };
}

impl Row<'_> {
    #[inline]
    fn write(&self, listing: &Listing, line: &Line<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        thread_local!(static OPENING: RefCell<Opening> = RefCell::default());
        OPENING.with_borrow_mut(|opening| opening.write(listing, line.function, out))?;

        let Self { instruction, words, text } = *self;
        out.extend_from_slice(b",\"address\":");
        append_number(line.address, out);
        out.extend_from_slice(b",\"size\":");
        append_number(size_of_val(words), out);
        out.extend_from_slice(b",\"words\":[");
        for &word in words {
            append_number(word, out);
            out.push(b',');
        }
        out.pop();
        out.extend_from_slice(b"],\"mnemonic\":");
        append_quoted(instruction.map_or(".long", Instruction::mnemonic).as_bytes(), out);
        out.extend_from_slice(b",\"text\":");
        // With no early end, the test is made on many bytes at once.
        if text.iter().fold(true, |all, &byte| all & needs_no_escape(byte)) {
            append_quoted(text, out);
        } else {
            write_json(out, &String::from_utf8_lossy(text))?;
        }
        out.extend_from_slice(b",\"class\":");
        match instruction {
            Some(instruction) => append_quoted(instruction.class().name().as_bytes(), out),
            None => out.extend_from_slice(b"null"),
        }
        figure!(out, "branch_target", instruction.and_then(|own| own.branch_target(line.address)));
        let source = listing.source_of(line);
        name!(out, "source_file", source.map(|source| source.file));
        figure!(out, "source_line", source.map(|source| source.line));
        if listing.options().live {
            write_live(line, out)?;
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

#[inline]
fn append_number(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends a string that needs no escapes.
#[inline]
fn append_quoted(word: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(word);
    out.push(b'"');
}

/// Whether a byte stands for itself in a string.
#[inline]
fn needs_no_escape(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')
}

/// The keys that `--live` adds. They are null for padding.
fn write_live(line: &Line<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let pressure = line.live.map(|live| live.pressure());
    figure!(out, "live", line.live.map(ToString::to_string));
    figure!(out, "live_vgprs", pressure.map(|pressure| pressure.vgprs));
    figure!(out, "live_agprs", pressure.map(|pressure| pressure.agprs));
    figure!(out, "live_sgprs", pressure.map(|pressure| pressure.sgprs));
    Ok(())
}

impl Opening {
    #[inline]
    fn write(&mut self, listing: &Listing, function: &str, out: &mut Vec<u8>) -> io::Result<()> {
        let is_current = !self.json.is_empty()
            && self.function == function
            && self.file == listing.file()
            && self.target.as_ref() == listing.target();
        if !is_current {
            *self = Self::new(listing, function)?;
        }
        out.extend_from_slice(&self.json);
        Ok(())
    }

    #[cold]
    fn new(listing: &Listing, function: &str) -> io::Result<Self> {
        let mut json = b"{\"file\":".to_vec();
        let out = &mut json;
        write_json(out, &listing.file())?;
        name!(out, "target", listing.target());
        name!(out, "function", function);
        Ok(Self {
            file: listing.file().to_owned(),
            target: listing.target().cloned(),
            function: function.to_owned(),
            json,
        })
    }
}
