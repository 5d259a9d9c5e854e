//! One source, its output, and LLVM's way to print what is wrong with them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gfxbin::asm::{Diagnostic, Observer, Options};
use gfxbin::edit::Rope;
use gfxbin::plumbing::{Content, Excerpt, Guard};
use gfxbin::{Bytes, Input};

use crate::render::text::printable;

/// The name of standard input and of standard output.
pub const STREAM: &str = "-";

pub struct Job {
    pub input: PathBuf,
    pub output: PathBuf,
    pub options: Options,
}

/// What the assembler says on its way.
pub struct Remarks<'a> {
    job: &'a Job,
    pub warnings: Vec<Diagnostic>,
    /// The lines of `.print`.
    pub printed: String,
    /// Whether the source names its own output as an input.
    pub includes_output: bool,
}

impl Job {
    pub fn reads_stream(&self) -> bool {
        self.input.as_os_str() == STREAM
    }

    pub fn writes_stream(&self) -> bool {
        self.output.as_os_str() == STREAM
    }

    pub fn read_source(&self) -> gfxbin::Result<Bytes> {
        if self.reads_stream() { Bytes::read(io::stdin().lock()) } else { Bytes::open(&self.input) }
    }

    /// The output may replace no library or package, and nothing that the job reads.
    pub fn check_output(&self, response_files: &[PathBuf]) -> gfxbin::Result<()> {
        if self.writes_stream() {
            return Ok(());
        }
        let source = if self.reads_stream() { Input::Stdin } else { (&self.input).into() };
        let guard = Guard::new().reading([source]).reading(response_files);
        guard.check(&self.output, Content::Intermediate)
    }

    pub fn remarks(&self) -> Remarks<'_> {
        Remarks { job: self, warnings: Vec::new(), printed: String::new(), includes_output: false }
    }

    pub fn write(&self, output: Vec<u8>) -> Result<()> {
        if !self.writes_stream() {
            return Ok(Rope::from(output).save(&self.output)?);
        }
        let mut out = io::stdout();
        out.write_all(&output).and_then(|()| out.flush()).context("standard output")
    }

    /// Prints `FILE:LINE:COLUMN: LEVEL: MESSAGE` for each, with its line and its notes.
    pub fn report(&self, level: &str, diagnostics: &[Diagnostic]) {
        let mut out = io::BufWriter::new(io::stderr().lock());
        // Nothing can be done about a closed stderr.
        let _ = diagnostics.iter().try_for_each(|each| self.print(level, each, &mut out));
    }

    fn print(&self, level: &str, diagnostic: &Diagnostic, out: &mut impl Write) -> io::Result<()> {
        let source = if self.reads_stream() { Path::new("<stdin>") } else { &self.input };
        let file = diagnostic.file().unwrap_or(source).to_string_lossy();
        // Tools that read these lines expect a place on each, so an error of the whole source has
        // the first.
        let line = diagnostic.line().unwrap_or(1);
        let column = diagnostic.column().unwrap_or(1);
        let place = format!("{}:{line}:{column}", printable(&file));
        writeln!(out, "{place}: {level}: {}", printable(&diagnostic.message))?;
        if let Some(excerpt) = Excerpt::of(diagnostic) {
            let text = excerpt.text.replace('\t', " ");
            let indent = printable(&text[..excerpt.marked.start]).chars().count();
            writeln!(out, "{}\n{:indent$}^", printable(&text), "")?;
        }
        if let Some(help) = &diagnostic.help {
            writeln!(out, "{place}: note: {}", printable(help))?;
        }
        diagnostic.notes.iter().try_for_each(|note| self.print("note", note, out))
    }
}

impl Observer for Remarks<'_> {
    fn check_include(&mut self, path: &Path) -> gfxbin::Result<()> {
        if self.job.writes_stream() {
            return Ok(());
        }
        let result = Guard::new().reading([path]).check_not_read(&self.job.output);
        self.includes_output |= result.is_err();
        result
    }

    fn print(&mut self, text: &str) {
        self.printed.extend([&printable(text), "\n"]);
    }

    fn warning(&mut self, warning: Diagnostic) {
        self.warnings.push(warning);
    }
}
