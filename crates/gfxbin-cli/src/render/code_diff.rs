//! How the instructions of a function differ between two builds.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::AnsiColor;
use gfxbin::Variant;
use gfxbin::plumbing::CodePair;
use similar::TextDiff;

use super::names;
use super::style::{self, paint};
use super::text::{or_dash, printable};

/// Past this the diff is still right, only not the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// A unified diff of one function's instructions.
pub fn write_code_diff(out: &mut impl Write, pair: &CodePair) -> io::Result<()> {
    let name = names::with_variant(&pair.name, pair.variant.as_ref().map(Variant::key));
    let title = format!("{name} on {}", or_dash(pair.target.as_ref()));
    let verdict = if pair.old == pair.new { ": the same" } else { "" };
    writeln!(out, "{}{verdict}", paint(style::HEADING, printable(&title)))?;
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(&pair.old, &pair.new);
    for line in diff.unified_diff().to_string().lines() {
        let style = match line.as_bytes().first() {
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'@') => style::DIM,
            _ => style::PLAIN,
        };
        writeln!(out, "{}", paint(style, line))?;
    }
    Ok(())
}
