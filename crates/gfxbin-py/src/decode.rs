//! A row for each instruction of a listing.
//!
//! A listing's threads hand on bytes, so the rows travel to Python's thread packed.

use std::borrow::Cow;

use gfxbin::TargetId;
use gfxbin::disasm::{self, Content, Line, Listing, Options, Piece, Text};
use gfxbin::isa::Instruction;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::messages::{Batch, streamed_as};
use crate::objects::Converter;
use crate::query::Query;
use crate::rows::Rows;

#[pyfunction]
pub fn decode(
    source: &Bound<PyAny>,
    query: &Query,
    labels: bool,
    lines: bool,
    live: bool,
) -> PyResult<Rows> {
    let options = Options { labels, lines, live };
    Rows::start("DecodedRow", source, query, move |walk, filter| {
        streamed_as(disasm::stream(walk, filter, options, pack), |piece| match piece {
            Piece::Text(bytes) => Some(Box::new(Packed { bytes, position: 0 })),
            Piece::Listing(_) | Piece::Skipped(_) => None,
        })
    })
}

/// An instruction, or a word that is none.
#[derive(Serialize, Deserialize)]
struct DecodedRow<'a> {
    file: &'a str,
    target: Option<&'a str>,
    function: &'a str,
    address: u64,
    size: usize,
    words: Cow<'a, [u32]>,
    mnemonic: &'a str,
    text: &'a str,
    class: Option<&'a str>,
    branch_target: Option<u64>,
    source_file: Option<&'a str>,
    source_line: Option<u32>,
}

/// The keys that `live` adds. They are `None` for padding.
#[derive(Serialize, Deserialize)]
struct LiveColumns {
    live: Option<String>,
    live_vgprs: Option<u16>,
    live_agprs: Option<u16>,
    live_sgprs: Option<u16>,
}

#[derive(Serialize)]
struct WithLive<'a> {
    #[serde(flatten)]
    row: DecodedRow<'a>,
    #[serde(flatten)]
    live: Option<LiveColumns>,
}

/// Appends a row for an instruction or a word of data, and nothing for any other line.
fn pack(listing: &Listing, line: &Line<'_>, out: &mut Vec<u8>) {
    let mut append = |instruction: Option<&Instruction>, words: &[u32], text: &str| {
        let source = listing.source_of(line);
        let row = DecodedRow {
            file: listing.file(),
            target: listing.target().map(TargetId::as_str),
            function: line.function,
            address: line.address,
            size: size_of_val(words),
            words: words.into(),
            mnemonic: instruction.map_or(".long", Instruction::mnemonic),
            text,
            class: instruction.map(|instruction| instruction.class().name()),
            branch_target: instruction.and_then(|own| own.branch_target(line.address)),
            source_file: source.map(|source| source.file),
            source_line: source.map(|source| source.line),
        };
        let live = listing.options().live.then(|| LiveColumns::of(line));
        // Writing to a vector cannot fail.
        let _ = postcard::to_io(&(row, live), &mut *out);
    };
    match line.content {
        Content::Instruction { instruction, text, .. } => {
            append(Some(instruction), instruction.words(), &String::from_utf8_lossy(text));
        }
        Content::Data(&[a, b, c, d, ..]) => {
            let word = u32::from_le_bytes([a, b, c, d]);
            append(None, &[word], &format!(".long {word:#010x}"));
        }
        _ => {}
    }
}

impl LiveColumns {
    fn of(line: &Line<'_>) -> Self {
        let pressure = line.live.map(|live| live.pressure());
        Self {
            live: line.live.map(ToString::to_string),
            live_vgprs: pressure.map(|pressure| pressure.vgprs),
            live_agprs: pressure.map(|pressure| pressure.agprs),
            live_sgprs: pressure.map(|pressure| pressure.sgprs),
        }
    }
}

struct Packed {
    bytes: Text,
    position: usize,
}

impl Batch for Packed {
    fn next_row(&mut self, py: Python, converter: &mut Converter) -> Option<PyResult<Py<PyAny>>> {
        let unread = self.bytes.get(self.position..).filter(|unread| !unread.is_empty())?;
        Some(match postcard::take_from_bytes(unread) {
            Ok(((row, live), rest)) => {
                self.position = self.bytes.len() - rest.len();
                converter.convert(py, &WithLive { row, live })
            }
            Err(error) => Err(PyRuntimeError::new_err(error.to_string())),
        })
    }
}
