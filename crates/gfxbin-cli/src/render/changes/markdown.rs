//! A comparison as Markdown, for a pull request.

use std::io::{self, Write};

use super::{Changes, name_of, plain};
use crate::render::names::fit_apart;
use crate::render::table::NEIGHBOURS;
use crate::render::text::printable;

const NAME_WIDTH: usize = 120;

impl Changes<'_> {
    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "### GPU kernels\n\n{}\n", self.summary())?;
        for gap in &self.diff.gaps {
            writeln!(out, "- {}", code_span(&format!("Not known: {gap}.")))?;
        }
        for line in &self.targets {
            writeln!(out, "- {}", line.describe(code_span))?;
        }
        if self.lines.is_empty() { Ok(()) } else { self.write_markdown_table(out) }
    }

    fn write_markdown_table(&self, out: &mut impl Write) -> io::Result<()> {
        let columns = self.columns();
        let has_notes = self.has_notes();
        let titles = cells(columns.iter().map(|it| it.title).chain(has_notes.then_some("note")));
        let rules = "--:|".repeat(columns.len()) + if has_notes { "---|" } else { "" };
        writeln!(out, "\n| | GPU |{titles} kernel |\n|---|---|{rules}---|")?;

        for lines in self.lines.chunks(NEIGHBOURS) {
            let names = Vec::from_iter(lines.iter().map(|line| plain(&name_of(line.kernel))));
            let names = fit_apart(&Vec::from_iter(names.iter().map(String::as_str)), NAME_WIDTH);
            for (line, name) in lines.iter().zip(names) {
                let bold = if line.is_worse() { "**" } else { "" };
                let mut row =
                    vec![format!("{bold}{}{bold}", line.change()), code_span(&line.target())];
                row.extend(columns.iter().map(|column| line.figure(column)));
                row.extend(has_notes.then(|| line.note()));
                row.push(code_span(&name));
                writeln!(out, "|{}", cells(row))?;
            }
        }
        Ok(())
    }
}

fn cells(texts: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    texts.into_iter().map(|text| format!(" {text} |")).collect()
}

/// Inside a code span only a backtick, and in a table a bar, can end the text.
fn code_span(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'").replace('\\', "∖").replace('|', "\\|"))
}
