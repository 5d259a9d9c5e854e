//! `gfxbin diff`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use gfxbin::analysis::diff::{Diff, Gap, Inventory, Policy, Side};

use crate::args::{Length, RowFormat, Selection};
use crate::render;
use crate::render::changes::Changes;
use crate::render::code_diff::write_code_diff;
use crate::render::rows::Rows;
use crate::render::text::error_message;
use crate::run::{self, Run, Status};

/// Markdown is not read on this screen.
const MARKDOWN_ROWS: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin diff old.whl new.whl
  gfxbin baseline build/ -o baseline.jsonl
  gfxbin diff baseline.jsonl build/ --check --ignore-file known.txt
  gfxbin diff baseline.jsonl build/ --check --max-spills 0 --min-occupancy 2
  gfxbin diff old.so new.so --code --kernel flash_attn --target gfx942")]
pub struct Args {
    /// Any input, or a baseline: what `gfxbin baseline`, or `kernels --json` or `--csv`, has saved
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    old: OsString,

    /// The same
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    new: OsString,

    /// Show only N rows, the worst first; 0 shows all [default: what fits a screen]
    #[arg(long, value_name = "N", conflicts_with = "all")]
    top: Option<usize>,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    gate: Gate,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    format: RowFormat,

    /// Write Markdown, for a pull request
    #[arg(long, conflicts_with = "RowFormat")]
    markdown: bool,

    /// Show how the instructions differ, for the kernels that --kernel names
    #[arg(long, requires = "kernels", conflicts_with_all = [
        "RowFormat", "markdown", "check", "max_spills", "max_scratch", "min_occupancy",
    ])]
    code: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Regressions")]
struct Gate {
    /// Exit with status 1 on new spills, scratch or dynamic stack, lower occupancy or a lost GPU,
    /// and with 2 if there is too little to tell
    #[arg(long)]
    check: bool,

    /// Allow a kernel this many more spills of each kind
    #[arg(long, value_name = "N", default_value_t = 0)]
    allow_spills: u32,

    /// Allow a kernel this many more bytes of scratch
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    allow_scratch: u32,

    /// Allow a kernel this many fewer waves
    #[arg(long, value_name = "WAVES", default_value_t = 0)]
    allow_occupancy_drop: u32,

    /// Fail if any kernel of NEW has more spills than this, both kinds together; implies --check
    #[arg(long, value_name = "N")]
    max_spills: Option<u32>,

    /// Fail if any kernel of NEW has more scratch than this, or a dynamic stack; implies --check
    #[arg(long, value_name = "BYTES")]
    max_scratch: Option<u32>,

    /// Fail if any kernel of NEW has fewer waves than this; implies --check
    #[arg(long, value_name = "WAVES")]
    min_occupancy: Option<u32>,

    /// Allow anything of kernels whose name contains this text, or of the GPU that it names
    #[arg(long, value_name = "TEXT")]
    ignore: Vec<String>,

    /// The same for each line of a file; `#` starts a comment
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
}

impl Gate {
    fn policy(&self) -> Result<Policy> {
        let mut policy = Policy {
            spills: self.allow_spills,
            scratch: self.allow_scratch,
            occupancy: self.allow_occupancy_drop,
            max_spills: self.max_spills,
            max_scratch: self.max_scratch,
            min_occupancy: self.min_occupancy,
            ignore: self.ignore.clone(),
        };
        for path in &self.ignore_file {
            policy.ignore_file(path)?;
        }
        Ok(policy)
    }

    /// Whether the comparison decides the exit status.
    fn is_on(&self) -> bool {
        let limits = [self.max_spills, self.max_scratch, self.min_occupancy];
        self.check || limits.iter().any(Option::is_some)
    }
}

/// The gate's status, given that of reading and filtering.
fn verdict(diff: &Diff, reading: Status) -> Status {
    if diff.passed() {
        reading
    } else if diff.gaps.contains(&Gap::NoKernels(Side::Old)) {
        Status::Error
    } else if diff.has_regressions() || reading == Status::No {
        reading.max(Status::No)
    } else {
        Status::Error
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.old == "-" && self.new == "-" {
            bail!("standard input can be only one of the two sides");
        }
        if self.code {
            return self.compare_code();
        }
        let policy = self.gate.policy()?;
        let mut run = Run::default();
        let old = self.read_side(&self.old, &mut run)?;
        let new = self.read_side(&self.new, &mut run)?;
        if run.has_failed() && (old.is_empty() || new.is_empty()) {
            return Ok(Status::Error);
        }

        let diff = Diff::between(&old, &new, &self.selection.kernels(), &policy);
        let mut survey = old.survey;
        survey += new.survey;
        let kept_any = diff.compared > 0 || !diff.kernels.is_empty();
        let status = run.finish(&survey, &self.selection, kept_any)?;
        for rule in &diff.unmatched_rules {
            run::note(format_args!("the ignore rule `{rule}` matches no kernel and no GPU"));
        }
        if self.gate.is_on() {
            return self.conclude_check(&diff, verdict(&diff, status));
        }
        diff.gaps.iter().for_each(run::note);
        run::settle(self.print(&diff), status)
    }

    fn read_side(&self, path: &OsString, run: &mut Run) -> Result<Inventory> {
        let inventory = Inventory::read(&self.selection.walk_one(path)?);
        for error in &inventory.errors {
            run.fail(&error_message(error));
        }
        Ok(inventory)
    }

    fn conclude_check(&self, diff: &Diff, verdict: Status) -> Result<Status> {
        for gap in &diff.gaps {
            if verdict == Status::Error {
                run::report(gap);
            } else {
                run::note(gap);
            }
        }
        if diff.gaps.contains(&Gap::NoKernels(Side::Old)) {
            run::note("a baseline is the output of `gfxbin baseline` or `gfxbin kernels --json`");
            return Ok(verdict);
        }
        match self.print(diff) {
            Err(error) if verdict == Status::Done && run::is_closed_pipe(&error) => {
                Ok(run::report(&"standard output was closed before the result was written"))
            }
            printed => run::settle(printed, verdict),
        }
    }

    fn compare_code(&self) -> Result<Status> {
        let old = self.selection.walk_one(&self.old)?;
        let new = self.selection.walk_one(&self.new)?;
        let pairs = gfxbin::plumbing::code_pairs(&old, &new, &self.selection.kernels())?;
        if pairs.iter().all(|pair| pair.old.is_empty()) {
            note_no_code(&self.old);
        }
        if pairs.iter().all(|pair| pair.new.is_empty()) {
            note_no_code(&self.new);
        }
        let mut out = self.length.listing();
        for pair in &pairs {
            write_code_diff(&mut out, pair)?;
        }
        out.flush()?;
        Ok(if pairs.is_empty() { Status::No } else { Status::Done })
    }

    fn print(&self, diff: &Diff) -> Result<()> {
        if let Some(rows) = Rows::new(self.format) {
            return rows.write_all(&diff.kernels).map(drop);
        }
        let changes = match (self.top, self.length.anywhere()) {
            (None, Some(_)) if self.markdown => Changes::new(diff, MARKDOWN_ROWS),
            (None, Some(lines)) => Changes::within(diff, lines)?,
            (top, _) => Changes::new(diff, top.unwrap_or(0)),
        };
        let mut out = render::stdout();
        if self.markdown {
            changes.write_markdown(&mut out)?
        } else {
            changes.write_text(&mut out)?
        }
        Ok(out.flush()?)
    }
}

fn note_no_code(path: &OsString) {
    run::note(format_args!("{}: it has no code for a kernel of that name", path.display()));
}
