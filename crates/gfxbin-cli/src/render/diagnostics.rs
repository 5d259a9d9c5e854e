//! The assembler's errors and warnings, each with its line of source.

use std::io::Write;
use std::path::Path;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet, Title};
use gfxbin::asm::{AssemblyError, Diagnostic};
use gfxbin::plumbing::Excerpt;

use super::text::printable;

pub fn show_errors(error: &AssemblyError, source_name: &str) {
    for diagnostic in error.diagnostics() {
        show(Level::ERROR, diagnostic, source_name);
    }
}

pub fn show_warning(warning: &Diagnostic, source_name: &str) {
    show(Level::WARNING, warning, source_name);
}

fn show(level: Level, diagnostic: &Diagnostic, source_name: &str) {
    let mut groups =
        vec![group(level.primary_title(printable(&diagnostic.message)), diagnostic, source_name)];
    for note in &diagnostic.notes {
        groups.push(group(
            Level::NOTE.secondary_title(printable(&note.message)),
            note,
            source_name,
        ));
    }
    let _ = writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&groups));
}

fn group<'a>(title: Title<'a>, diagnostic: &'a Diagnostic, source_name: &str) -> Group<'a> {
    let mut group = Group::with_title(title);
    if let Some(excerpt) = Excerpt::of(diagnostic) {
        let file = diagnostic.file().map_or(source_name.into(), Path::to_string_lossy);
        group = group.element(snippet(excerpt).path(printable(&file).into_owned()));
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(printable(help)));
    }
    group
}

fn snippet<'a>(excerpt: &Excerpt) -> Snippet<'a, Annotation<'a>> {
    // Escapes are longer than what they stand for, so each part is escaped by itself.
    let text = excerpt.text.replace('\t', " ");
    let before = printable(&text[..excerpt.marked.start]);
    let marked = printable(&text[excerpt.marked.clone()]);
    let after = printable(&text[excerpt.marked.end..]);
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    Snippet::source(format!("{before}{marked}{after}")).line_start(excerpt.line).annotation(mark)
}
