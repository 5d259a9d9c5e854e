//! A kernel's arguments: as a table or, if they are many, as a sentence.

use std::io::{self, Write};

use gfxbin::plumbing::{ArgumentRow, KernelDetails};

use super::names::fit;
use super::screen;
use super::style::{self, paint};
use super::table::{Cell, Column, Table};
use super::text::{plural, printable};

const TYPE_WIDTH: usize = 40;
/// How many runs of one type the sentence names, if there is room.
const MOST_RUNS: usize = 16;

fn heading(kernel: &KernelDetails) -> String {
    let size = kernel.kernarg_size.map(|size| format!(", {size} bytes")).unwrap_or_default();
    if kernel.row.resources.descriptor_only {
        return format!("arguments not described{size}");
    }
    plural(explicit(kernel).count(), "argument") + &size
}

pub fn explicit(kernel: &KernelDetails) -> impl Iterator<Item = &ArgumentRow> {
    kernel.arguments.iter().filter(|argument| !argument.hidden)
}

pub fn write_table(out: &mut impl Write, kernel: &KernelDetails) -> io::Result<()> {
    writeln!(out, "\n{}", paint(style::HEADING, heading(kernel)))?;
    let is_typed = explicit(kernel).any(|argument| argument.type_name.is_some());
    let mut table = Table::new([
        Column::Number("OFFSET"),
        Column::Number("SIZE"),
        Column::Text("KIND"),
        Column::Name(if is_typed { "TYPE" } else { "" }),
    ]);
    for argument in explicit(kernel) {
        let notes = [&argument.type_name, &argument.name, &argument.access];
        let notes: Vec<&str> = notes.into_iter().filter_map(Option::as_deref).collect();
        table.row([
            Cell::new(argument.offset),
            Cell::new(argument.size),
            Cell::new(&argument.kind),
            Cell::new(notes.join(" ")),
        ]);
    }
    // There can be twenty of them, and the caller passes none.
    let hidden = Vec::from_iter(kernel.arguments.iter().filter(|argument| argument.hidden));
    if let (Some(first), Some(last)) = (hidden.first(), hidden.last()) {
        let size = last.offset.saturating_add(last.size).saturating_sub(first.offset);
        let text = format!("{}, filled in by the runtime", plural(hidden.len(), "argument"));
        let cells = [first.offset.to_string(), size.to_string(), "hidden".to_owned(), text];
        table.row(cells.map(|text| Cell::new(text).styled(style::DIM)));
    }
    table.write(out)
}

/// `37 arguments, 464 bytes: 5 × char const*, int const*, …` after a blank line, with as many types
/// as fit in `lines`.
pub fn sentence(kernel: &KernelDetails, lines: usize) -> String {
    let types = Vec::from_iter(explicit(kernel).map(type_of));
    let runs = Vec::from_iter(types.chunk_by(|a, b| a == b));
    let naming = |count: usize| {
        let (named, others) = runs.split_at(count.min(runs.len()));
        let mut parts = Vec::from_iter(named.iter().map(|run| match run {
            [only] => only.clone(),
            _ => format!("{} × {}", run.len(), run[0]),
        }));
        if let more @ 1.. = others.concat().len() {
            parts.push(format!("and {more} more"));
        }
        let sentence = format!("{}: {}. --all lists each.", heading(kernel), parts.join(", "));
        format!("\n{}\n", screen::hang(&printable(&sentence), 0))
    };
    let mut sentences = (2..=MOST_RUNS).rev().map(naming);
    sentences.find(|text| screen::height_of(text.as_bytes()) <= lines).unwrap_or_else(|| naming(1))
}

fn type_of(argument: &ArgumentRow) -> String {
    match (&argument.type_name, &*argument.kind) {
        (Some(name), _) => fit(name, TYPE_WIDTH),
        (None, "global_buffer") => "pointer".to_owned(),
        (None, "by_value") => format!("{}-byte value", argument.size),
        (None, kind) => kind.to_owned(),
    }
}
