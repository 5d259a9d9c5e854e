//! `gfxbin disasm`

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use gfxbin::disasm::{self, Content, Line, Listing, Options, Piece};
use gfxbin::{Format, Image, Results, TargetId};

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
  gfxbin disasm libfoo.so --kernel gemm --target gfx942 --source > gemm.s
  diff <(gfxbin disasm old.so -k gemm --labels) <(gfxbin disasm new.so -k gemm --labels)")]
pub struct Args {
    /// Give branches labels and leave out addresses and encodings, for diffing
    #[arg(long)]
    labels: bool,

    /// Show source lines, where the code has debug information
    #[arg(short, long)]
    lines: bool,

    /// Print one whole code object as a source that `asm` turns back into it
    #[arg(long, conflicts_with_all = ["labels", "lines", "live", "json", "csv"])]
    source: bool,

    /// Show the registers that are live before each instruction, in the place of its encoding
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.source {
            return super::source::print(&self.inputs);
        }
        let mut pieces = self.disassemble()?;
        let mut run = Run::default();
        let mut out = render::stdout();
        let mut csv = Rows::new(self.format).filter(|_| self.format.csv);
        let mut notes_given = HashSet::new();
        let mut kept_any = false;
        for piece in run.report_errors(&mut pieces) {
            let note = match piece {
                Piece::Text(text) => {
                    match &mut csv {
                        Some(rows) => rows.write_json_lines(&text)?,
                        None => out.write_all(&text)?,
                    }
                    continue;
                }
                Piece::Listing(listing) => {
                    kept_any = true;
                    self.note_on_listing(&listing)
                }
                Piece::Skipped(image) => note_on_skipped(&image),
            };
            if let Some(note) = note
                && notes_given.insert(note.clone())
            {
                out.flush()?;
                run::note(note);
            }
        }
        out.flush()?;
        if let Some(rows) = csv {
            rows.finish()?;
        }
        run.finish_noting(pieces.survey(), &self.inputs.selection, kept_any, |images| {
            format!("no instructions in {images}")
        })
    }

    /// Each way of rendering has a call of its own, so that it is inlined in the inner loop.
    fn disassemble(&self) -> Result<Results<Piece>> {
        let walk = self.inputs.walk()?;
        let kernels = self.inputs.selection.kernels();
        let options = Options { labels: self.labels, lines: self.lines, live: self.live };
        Ok(if self.format.json || self.format.csv {
            disasm::stream(&walk, kernels, options, render_json)
        } else if style::stdout_has_colour() {
            disasm::stream(&walk, kernels, options, render::assembly::coloured)
        } else {
            disasm::stream(&walk, kernels, options, Listing::print)
        })
    }

    /// Why a listing does not show what was asked for.
    fn note_on_listing(&self, listing: &Listing) -> Option<String> {
        if !listing.is_decoded() {
            let gpu = listing.target().map_or("an unknown GPU", TargetId::processor_name);
            Some(format!("instructions for {gpu} are not decoded, and are shown as data"))
        } else if self.lines && !listing.has_sources() {
            let file = listing.file();
            Some(format!("{file}: some code has no source lines; compile it with -g"))
        } else {
            None
        }
    }
}

fn note_on_skipped(image: &Image) -> Option<String> {
    let format = Format::of(&image.data().ok()?).name();
    let file = image.location().file();
    let target = or_dash(image.target());
    Some(format!("{file}: the image for {target} is not machine code (its format is {format})"))
}

#[derive(serde::Serialize)]
struct InstructionRow<'a> {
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
    #[serde(flatten)]
    live: Option<LiveColumns>,
}

/// The keys that `--live` adds. They are null for padding.
#[derive(Default, serde::Serialize)]
struct LiveColumns {
    live: Option<String>,
    live_vgprs: Option<u16>,
    live_agprs: Option<u16>,
    live_sgprs: Option<u16>,
}

impl LiveColumns {
    fn of(line: &Line<'_>) -> Self {
        let Some(live) = line.live else { return Self::default() };
        let pressure = live.pressure();
        Self {
            live: Some(live.to_string()),
            live_vgprs: Some(pressure.vgprs),
            live_agprs: Some(pressure.agprs),
            live_sgprs: Some(pressure.sgprs),
        }
    }
}

impl<'a> InstructionRow<'a> {
    /// The row of words that are no instruction.
    fn of_words(listing: &'a Listing, line: &Line<'a>, words: &'a [u32], text: &'a str) -> Self {
        let source = listing.source_of(line);
        Self {
            file: listing.file(),
            target: listing.target(),
            function: line.function,
            address: line.address,
            size: size_of_val(words),
            words,
            mnemonic: ".long",
            text,
            class: None,
            branch_target: None,
            source_file: source.map(|source| source.file),
            source_line: source.map(|source| source.line),
            live: listing.options().live.then(|| LiveColumns::of(line)),
        }
    }
}

/// Appends a row for an instruction or a word of data, and nothing for any other line.
fn render_json(listing: &Listing, line: &Line<'_>, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = match line.content {
        Content::Instruction { instruction, text, .. } => {
            let text = String::from_utf8_lossy(text);
            let row = InstructionRow {
                mnemonic: instruction.mnemonic(),
                class: Some(instruction.class().name()),
                branch_target: instruction.branch_target(line.address),
                ..InstructionRow::of_words(listing, line, instruction.words(), &text)
            };
            write_json_line(out, &row)
        }
        Content::Data(bytes) => {
            let Some(word) = bytes.first_chunk() else { return };
            let word = u32::from_le_bytes(*word);
            let text = format!(".long {word:#010x}");
            write_json_line(out, &InstructionRow::of_words(listing, line, &[word], &text))
        }
        _ => return,
    };
}
