//! `gfxbin disasm`

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use gfxbin::disasm::{self, Content, Line, Listing, Options, Piece};
use gfxbin::isa::Class;
use gfxbin::{Format, TargetId};

use crate::args::{Inputs, RowFormat};
use crate::render::rows::{Rows, write_json_line};
use crate::render::text::or_dash;
use crate::render::{self, style};
use crate::run::{self, Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin disasm libggml-hip.so --kernel flash_attn --target gfx942
  gfxbin disasm kernel.hsaco --lines
  diff <(gfxbin disasm old.so -k gemm --labels) <(gfxbin disasm new.so -k gemm --labels)")]
pub struct Args {
    /// Give branches labels and leave out addresses and encodings, for diffing
    #[arg(long)]
    labels: bool,

    /// Show source lines, where the code was linked with debug information
    #[arg(short, long)]
    lines: bool,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let (walk, kernels) = (self.inputs.walk()?, selection.kernels());
        let options = Options { labels: self.labels, lines: self.lines };
        let mut pieces = match (self.format.json || self.format.csv, style::stdout_has_colour()) {
            (true, _) => disasm::stream(&walk, kernels, options, json),
            (false, true) => disasm::stream(&walk, kernels, options, render::assembly::coloured),
            (false, false) => disasm::stream(&walk, kernels, options, Listing::print),
        };

        let (mut run, mut out) = (Run::default(), render::stdout());
        let (mut notes, mut kept_any) = (HashSet::new(), false);
        let mut csv = Rows::new(self.format).filter(|_| self.format.csv);
        for piece in run.each(&mut pieces) {
            kept_any |= matches!(piece, Piece::Listing(_));
            if let Piece::Text(text) = &piece {
                match &mut csv {
                    Some(rows) => rows.write_json_lines(text)?,
                    None => out.write_all(text)?,
                }
            } else if let Some(note) = self.note(&piece).filter(|note| notes.insert(note.clone())) {
                out.flush()?;
                run::note(note);
            }
        }
        out.flush()?;
        csv.map_or(Ok(()), Rows::finish)?;
        run.finish_noting(pieces.survey(), selection, kept_any, |images| {
            format!("no instructions in {images}")
        })
    }

    /// Why an image does not show what was asked for.
    fn note(&self, piece: &Piece) -> Option<String> {
        Some(match piece {
            Piece::Listing(listing) if !listing.is_decoded() => {
                let gpu = listing.target().map_or("an unknown GPU", TargetId::processor_name);
                format!("instructions for {gpu} are not decoded, and are shown as data")
            }
            Piece::Listing(listing) if self.lines && !listing.has_sources() => {
                let file = listing.file();
                format!("{file}: some code has no source lines; compile it with -g, and link it")
            }
            Piece::Skipped(image) => {
                let format = Format::of(&image.data().ok()?).name();
                let (file, target) = (image.location().file(), or_dash(image.target()));
                format!(
                    "{file}: the image for {target} is not machine code (its format is {format})"
                )
            }
            _ => return None,
        })
    }
}

#[derive(serde::Serialize)]
struct Row<'a> {
    file: &'a str,
    target: Option<&'a TargetId>,
    function: &'a str,
    address: u64,
    size: usize,
    words: &'a [u32],
    mnemonic: &'a str,
    text: &'a str,
    class: Option<&'static str>,
    branch_target: Option<u64>,
    source_file: Option<&'a str>,
    source_line: Option<u32>,
}

fn json(listing: &Listing, line: &Line<'_>, out: &mut Vec<u8>) {
    let (instruction, words, text) = match line.content {
        Content::Instruction { instruction, text, .. } => {
            (Some(instruction), instruction.words(), String::from_utf8_lossy(text))
        }
        Content::Data(&[a, b, c, d]) => {
            let word = u32::from_le_bytes([a, b, c, d]);
            (None, &[word][..], format!(".long {word:#010x}").into())
        }
        _ => return,
    };
    let source = listing.source_at(line.address);
    let row = Row {
        file: listing.file(),
        target: listing.target(),
        function: line.function,
        address: line.address,
        size: size_of_val(words),
        words,
        mnemonic: instruction.map_or(".long", |instruction| instruction.mnemonic()),
        text: &text,
        class: instruction.map(|instruction| instruction.class()).map(Class::name),
        branch_target: instruction.and_then(|instruction| instruction.branch_target(line.address)),
        source_file: source.map(|source| source.file),
        source_line: source.map(|source| source.line),
    };
    // Writing to a vector cannot fail.
    let _ = write_json_line(out, &row);
}
