//! `gfxbin disasm`

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use gfxbin::disasm::{self, Listing, Options, Piece};
use gfxbin::{Format, Image, Results, TargetId};

use crate::args::{Inputs, Length, RowFormat};
use crate::render::rows::Rows;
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
    length: Length,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.source {
            return super::source::print(&self.inputs, self.length);
        }
        let mut pieces = self.disassemble()?;
        let mut run = Run::default();
        let mut out = self.length.for_format(self.format).listing();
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
            disasm::stream(&walk, kernels, options, render::instruction_rows::append)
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
