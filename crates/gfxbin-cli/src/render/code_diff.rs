//! How the instructions of a function differ between two builds.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use gfxbin::Variant;
use gfxbin::plumbing::CodePair;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, DiffOp, group_diff_ops};

use super::names;
use super::style::{self, paint};
use super::text::{or_dash, printable};

/// Past this the diff is still right, only not the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 3;

/// A unified diff of one function's instructions.
pub fn write_code_diff(out: &mut impl Write, pair: &CodePair) -> io::Result<()> {
    let name = names::with_variant(&pair.name, pair.variant.as_ref().map(Variant::key));
    let title = format!("{name} on {}", or_dash(pair.target.as_ref()));
    let verdict = if pair.old == pair.new { ": the same" } else { "" };
    writeln!(out, "{}{verdict}", paint(style::HEADING, printable(&title)))?;
    let [old, new] = [&pair.old, &pair.new].map(|text| Vec::from_iter(text.lines()));
    for hunk in group_diff_ops(edits(&old, &new), CONTEXT_LINES) {
        writeln!(out, "{}", paint(style::DIM, UnifiedHunkHeader::new(&hunk)))?;
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let style = match change.tag() {
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
                ChangeTag::Equal => style::PLAIN,
            };
            writeln!(out, "{}", paint(style, format_args!("{}{}", change.tag(), change.value())))?;
        }
    }
    Ok(())
}

/// This names its algorithm, as `TextDiff` would bring a megabyte of others into the program.
fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let Ok(()) = myers::diff_deadline(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}
