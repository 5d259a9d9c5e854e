//! The errors that a caller gets, each with its place in a file and the expansions that led there.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::problem::{Problem, ProblemDetails, SourceRange};
use super::scanner::is_name_byte;
use super::sources::{Entry, Origin, Sources, Text};
use super::text::legible;
use crate::base::{Error, ErrorKind};

/// The most bytes of a line that an excerpt keeps on each side of its place.
const EXCERPT_CONTEXT: usize = 4096;

/// Of a longer chain of expansions, this many are shown at each end.
const CHAIN_ENDS: usize = 6;

/// Everything that is wrong with a source. It prints one [`Diagnostic`] a line.
///
/// As an [`Error`], it is of the kind [`ErrorKind::InvalidArgument`], and is that error's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyError {
    diagnostics: Vec<Diagnostic>,
}

impl AssemblyError {
    pub(super) fn new(sources: &Sources, problems: Vec<Problem>) -> Self {
        Self { diagnostics: sources.diagnostics(problems) }
    }

    /// The errors in source order, then those of the whole source. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// For a source that was put together: each line that `line_in_part` knows gets its number
    /// there, and any other is said to be in the file `rest`.
    pub(crate) fn renumbered(
        mut self,
        line_in_part: impl Fn(usize) -> Option<usize>,
        rest: &Path,
    ) -> Self {
        for diagnostic in &mut self.diagnostics {
            let notes = diagnostic.notes.iter_mut().map(|note| &mut note.excerpt);
            let excerpts = notes.chain([&mut diagnostic.excerpt]).flatten();
            for excerpt in excerpts.filter(|excerpt| excerpt.file.is_none()) {
                match line_in_part(excerpt.line) {
                    Some(line) => excerpt.line = line,
                    None => excerpt.file = Some(rest.to_owned()),
                }
            }
        }
        self
    }
}

impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for diagnostic in &self.diagnostics {
            write!(f, "{separator}{diagnostic}")?;
            for note in &diagnostic.notes {
                write!(f, "\n  {note}")?;
            }
            separator = "\n";
        }
        Ok(())
    }
}

impl std::error::Error for AssemblyError {}

impl From<AssemblyError> for Error {
    fn from(error: AssemblyError) -> Self {
        Self::from_source(ErrorKind::InvalidArgument, error)
    }
}

/// An error, a warning or a note. It prints as `line:column: message`, after its file if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong. It may quote the source.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// What the line expands to, and the macros, repetitions and files around it, innermost first.
    pub notes: Vec<Diagnostic>,
    excerpt: Option<Excerpt>,
}

impl Diagnostic {
    fn note(message: String, excerpt: Option<Excerpt>) -> Self {
        Self { message, help: None, notes: Vec::new(), excerpt }
    }

    /// The included file that it is in; `None` for the source itself.
    pub fn file(&self) -> Option<&Path> {
        self.excerpt.as_ref()?.file.as_deref()
    }

    /// The line, from 1; `None` for an error of the whole source. For an error in an expansion, it
    /// is the line of the macro's body.
    pub fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line)
    }

    /// The character in that line, from 1.
    pub fn column(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.column)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{}:", file.display())?;
        }
        if let Some(Excerpt { line, column, .. }) = &self.excerpt {
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// The piece of source that is shown with a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    file: Option<PathBuf>,
    /// The line, from 1.
    pub line: usize,
    column: usize,
    /// The text of the line or, of a very long one, the part around the place.
    pub text: String,
    /// The bytes of `text` that are at fault.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// `None` for an error of the whole source.
    pub fn of(diagnostic: &Diagnostic) -> Option<&Self> {
        diagnostic.excerpt.as_ref()
    }
}

/// Some bytes of one line.
struct Mark<'t> {
    text: &'t Text<'t>,
    line_index: usize,
    line: &'t str,
    columns: Range<usize>,
}

impl<'t> Mark<'t> {
    fn new(text: &'t Text, line_index: usize, columns: Range<usize>) -> Self {
        let line = &text.content[text.line(line_index)];
        let start = line.floor_char_boundary(columns.start);
        let end = line.floor_char_boundary(columns.end).max(start);
        Self { text, line_index, line, columns: start..end }
    }

    /// The columns of `written` that the marked ones were expanded from.
    fn columns_in(&self, written: &str) -> Range<usize> {
        let Range { start, end } = self.columns;
        let first = written_at(start, self.line, written);
        first.start..if end > start {
            written_at(end - 1, self.line, written).end
        } else {
            first.start
        }
    }

    fn excerpt(&self) -> Excerpt {
        let Range { start, end } = self.columns;
        let first = self.line.floor_char_boundary(start.saturating_sub(EXCERPT_CONTEXT));
        let last = self.line.floor_char_boundary(start + EXCERPT_CONTEXT);
        let before = legible(&self.line[first..start]);
        let marked = legible(&self.line[start..end.min(last)]);
        let after = legible(&self.line[end.min(last)..last]);
        Excerpt {
            file: match &self.text.entry {
                Some(Entry { origin: Origin::File(path), .. }) => Some(path.to_path_buf()),
                _ => None,
            },
            line: self.line_index + 1,
            column: self.line[..start].chars().count() + 1,
            marked: before.len()..before.len() + marked.len(),
            text: before + &marked + &after,
        }
    }
}

/// The bytes of a body's line that gave one byte of its expansion: the same byte, or a parameter.
fn written_at(column: usize, expanded: &str, written: &str) -> Range<usize> {
    let expanded = expanded.as_bytes();
    let written = written.as_bytes();
    let mut from = 0;
    let mut to = 0;
    while from < written.len() {
        if expanded.get(to) == Some(&written[from]) {
            if to == column {
                return from..from + 1;
            }
            from += 1;
            to += 1;
            continue;
        }
        let parameter = from..from + parameters_length(&written[from..]);
        // Its value ends where the text after it is found again.
        let after = &written[parameter.end..];
        let text = after.split(|&byte| byte == b'\\').next().unwrap_or_default();
        match memchr::memmem::find(&expanded[to..], text) {
            Some(length) if !text.is_empty() && to + length <= column => to += length,
            _ => return parameter,
        }
        from = parameter.end;
    }
    from..from
}

/// The length of the parameter that `written` starts with, and of those that touch it.
fn parameters_length(written: &[u8]) -> usize {
    let mut length = 0;
    while length == 0 || written.get(length) == Some(&b'\\') {
        length += 1 + match &written[length + 1..] {
            [b'(', b')', ..] => 2,
            [b'@' | b'+', ..] => 1,
            name => name.iter().take_while(|&&byte| is_name_byte(byte)).count(),
        };
    }
    length
}

impl Sources<'_> {
    /// The problems in the order in which their lines were read.
    pub(super) fn diagnostics(&self, mut problems: Vec<Problem>) -> Vec<Diagnostic> {
        problems.sort_by_cached_key(|problem| match &problem.0.span {
            Some(span) => self.path_to(span.start),
            None => vec![usize::MAX],
        });
        problems.into_iter().map(|problem| self.diagnostic(*problem.0)).collect()
    }

    /// The statements that led to an address, from the innermost on.
    fn chain(&self, address: usize) -> impl Iterator<Item = &Entry> {
        let entry_of = |address| self.text_at(address)?.entry.as_ref();
        std::iter::successors(entry_of(address), move |entry| entry_of(entry.statement.start))
    }

    /// Addresses that sort as their lines were read.
    fn path_to(&self, address: usize) -> Vec<usize> {
        let mut path = vec![address];
        path.extend(self.chain(address).map(|entry| entry.statement.start));
        path.reverse();
        path
    }

    fn diagnostic(&self, ProblemDetails { span, message, help }: ProblemDetails) -> Diagnostic {
        let mut diagnostic = Diagnostic { help, ..Diagnostic::note(legible(&message), None) };
        let Some(span) = span else { return diagnostic };
        let Some(read) = self.mark(&span) else { return diagnostic };
        let expanded = read.excerpt().text;
        let written = self.as_written(read).excerpt();
        if expanded != written.text {
            let message = format!("the line expands to `{}`", expanded.trim());
            diagnostic.notes.push(Diagnostic::note(message, None));
        }
        diagnostic.excerpt = Some(written);
        diagnostic.notes.extend(self.chain_notes(span.start));
        diagnostic
    }

    fn chain_notes(&self, address: usize) -> Vec<Diagnostic> {
        let chain: Vec<&Entry> = self.chain(address).collect();
        let left_out = chain.len().saturating_sub(2 * CHAIN_ENDS);
        if left_out <= 1 {
            return chain.iter().map(|entry| self.entry_note(entry)).collect();
        }
        let ends = chain[..CHAIN_ENDS].iter().chain(&chain[CHAIN_ENDS + left_out..]);
        let mut notes: Vec<_> = ends.map(|entry| self.entry_note(entry)).collect();
        notes.insert(CHAIN_ENDS, Diagnostic::note(format!("in {left_out} more levels"), None));
        notes
    }

    fn entry_note(&self, entry: &Entry) -> Diagnostic {
        let message = match &entry.origin {
            Origin::File(_) => "in the file that is included here".to_owned(),
            Origin::Macro { name, .. } => format!("in the macro `{name}`, called here"),
            Origin::Repetition { index, .. } => format!("in round {} of this block", index + 1),
        };
        let mark = self.mark(&entry.statement);
        Diagnostic::note(message, mark.map(|mark| self.as_written(mark).excerpt()))
    }

    fn mark(&self, span: &SourceRange) -> Option<Mark<'_>> {
        let text = self.text_at(span.start)?;
        let line_index = text.line_of(span.start);
        let line_start = text.start + text.line(line_index).start;
        let columns = span.start - line_start..span.end.saturating_sub(line_start);
        Some(Mark::new(text, line_index, columns))
    }

    /// Follows a mark in an expansion back to the file in which its body stands.
    fn as_written<'t>(&'t self, mut mark: Mark<'t>) -> Mark<'t> {
        while let Some(entry) = &mark.text.entry
            && let Origin::Macro { body, .. } | Origin::Repetition { body, .. } = entry.origin
            && let Some(text) = self.text_at(body)
        {
            let line_index = text.line_of(body) + mark.line_index;
            let columns = mark.columns_in(&text.content[text.line(line_index)]);
            mark = Mark::new(text, line_index, columns);
        }
        mark
    }
}
