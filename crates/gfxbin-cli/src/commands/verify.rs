//! `gfxbin verify`

use std::io::Write;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use gfxbin::analysis::verify::{self, Finding, Severity, VerifyQuery};

use crate::args::{Inputs, RowFormat};
use crate::render::rows::Rows;
use crate::render::style::{self, paint};
use crate::render::text::{plural, printable};
use crate::render::{self, screen};
use crate::run::{self, Run, Status};

/// In a pipe. A terminal gets fewer, as each takes several of its rows.
const FIRST_CODE_ERRORS: usize = 6;

#[derive(clap::Args)]
#[command(after_help = "\
Errors give status 1, and so does an input with nothing to check. Notes are harmless oddities, which real toolchains leave.

Examples:
  gfxbin verify dist/*.whl
  gfxbin verify kernel.hsaco --strict
  gfxbin verify kernel.hsaco --code
  gfxbin verify libfoo.so --json")]
pub struct Args {
    /// Check the instructions too: waits, wait states, registers and branches
    #[arg(long)]
    code: bool,

    /// Give status 1 for notes too
    #[arg(long)]
    strict: bool,

    /// Print every finding, and not only the first notes and the first faults in instructions
    #[arg(short, long)]
    all: bool,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let query = VerifyQuery { filter: selection.kernels(), code: self.code };
        let mut results = verify::verify(&self.inputs.walk()?, query);
        let mut run = Run::default();
        let mut errors = 0;
        let mut notes = 0;
        let mut findings =
            run.report_errors(&mut results).inspect(|finding| match finding.severity {
                Severity::Error => errors += finding.count,
                Severity::Note => notes += finding.count,
            });
        let rows = Rows::new(self.format);
        let is_for_people = rows.is_none();
        let mut printed = match rows {
            Some(rows) => rows.write_all(&mut findings).map(drop),
            None => self.print(&mut findings),
        };
        // The verdict is for all of the input, even if the reader has left.
        findings.for_each(drop);

        let survey = results.survey();
        if is_for_people && printed.is_ok() && survey.kept + errors > 0 {
            let summary = format!(
                "checked {} and {}: {}, {}",
                plural(survey.kept, "image"),
                plural(results.kernels(), "kernel"),
                plural(errors, "error"),
                plural(notes, "note"),
            );
            printed = writeln!(std::io::stdout(), "{summary}").map_err(Into::into);
        }
        let status = run.finish(survey, selection, results.kernels() > 0)?;
        let fails = errors > 0 || (self.strict && notes > 0);
        run::settle(printed, if fails { status.max(Status::No) } else { status })
    }

    /// Errors as they come, then each kind of note once. Of many errors in instructions, only the
    /// first few are printed, and then the first of each other kind.
    fn print(&self, findings: impl Iterator<Item = Finding>) -> Result<()> {
        let mut out = render::stdout();
        let mut notes: Vec<Finding> = Vec::new();
        let mut kinds = HashMap::default();
        let mut code_kinds = HashSet::default();
        let mut code_errors = 0;
        let mut left_out = 0;
        // The rest of the screen is for errors of other kinds, and for the notes.
        let mut room = screen::terminal_lines().map_or(usize::MAX, |lines| lines / 2);
        for finding in findings {
            if !self.all && finding.severity == Severity::Error && finding.address.is_some() {
                code_errors += 1;
                let is_new_kind = code_kinds.insert((finding.check, finding.kind));
                let is_first = code_errors <= FIRST_CODE_ERRORS;
                if is_first {
                    room = room.saturating_sub(screen::height_of(finding.to_string().as_bytes()));
                }
                if !(is_first && room > 0 || is_new_kind) {
                    left_out += finding.count;
                    continue;
                }
            }
            if self.all || finding.severity == Severity::Error {
                write_finding(&mut out, &finding)?;
                continue;
            }
            let index = *kinds.entry((finding.check, finding.kind)).or_insert(notes.len());
            match notes.get_mut(index) {
                Some(first) => first.count += finding.count,
                None => notes.push(finding),
            }
        }
        notes.iter().try_for_each(|note| write_finding(&mut out, note))?;
        if left_out > 0 {
            let more = plural(left_out, "more error");
            let line = format!("{more} of the same kinds; --all shows them");
            writeln!(out, "{}", paint(style::DIM, line))?;
        }
        Ok(out.flush()?)
    }
}

fn write_finding(out: &mut impl Write, finding: &Finding) -> std::io::Result<()> {
    let label = match finding.severity {
        Severity::Error => paint(style::BAD, "error:"),
        Severity::Note => paint(style::DIM, "note:"),
    };
    write!(out, "{label} {}", printable(&finding.to_string()))?;
    match finding.count - 1 {
        0 => writeln!(out),
        more => writeln!(out, " (and {more} more like it)"),
    }
}
