//! The table of the files that change or go.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gfxbin::TargetId;
use gfxbin::edit::slim::FileReport;

use crate::render::table::{Cell, Column, Table};
use crate::render::text::{plural, size};
use crate::render::{self, screen, style};

/// Up to this many files are listed one by one.
const MOST_FILES: usize = 30;
/// More are listed by folder, and all but this many folders share the last row.
const MOST_FOLDERS: usize = 8;

/// Files that share a row.
struct Row<'a> {
    /// `None` for one file, and for the rest.
    folder: Option<&'a str>,
    files: Vec<&'a FileReport>,
}

/// Prints the table in at most `lines`. `input` is what the names of the `files` start with.
pub(super) fn print(input: &str, files: &[FileReport], lines: Option<usize>) -> io::Result<()> {
    let changed: Vec<_> =
        files.iter().filter(|file| file.deleted || file.size_after != file.size_before).collect();
    let count = changed.len();
    let mut out = render::stdout();
    // The heading and the saving take a line each.
    if lines.is_some_and(|lines| count > MOST_FILES.min(lines - 2)) {
        table(by_folder(input, changed)).write(&mut out)?;
        screen::say_left_out(&mut out, &format!("--all lists each of the {count} files."))?;
    } else {
        let rows = changed.into_iter().map(|file| Row { folder: None, files: vec![file] });
        table(rows.collect()).write(&mut out)?;
    }
    out.flush()
}

fn table(rows: Vec<Row>) -> Table {
    let mut table = Table::new([
        Column::Number("BEFORE"),
        Column::Number("AFTER"),
        Column::Name("KEPT"),
        Column::Name("FILE"),
    ]);
    for row in rows {
        let is_gone = row.files.iter().all(|file| file.deleted);
        let kept: BTreeSet<_> = row.files.iter().flat_map(|file| &file.kept).collect();
        let kept: Vec<_> = kept.into_iter().map(TargetId::as_str).collect();
        table.row([
            Cell::new(size(row.size_before())),
            Cell::new(if is_gone { "removed".to_owned() } else { size(row.size_after()) }),
            Cell::new(kept.join(" ")).styled(style::TARGET),
            Cell::new(row.label()),
        ]);
    }
    table
}

/// The folders that save the most, and then the rest.
fn by_folder<'a>(input: &str, files: Vec<&'a FileReport>) -> Vec<Row<'a>> {
    let mut folders: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for file in files {
        folders.entry(folder_of(input, &file.file)).or_default().push(file);
    }
    let rows = folders.into_iter().map(|(folder, files)| Row { folder: Some(folder), files });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_cached_key(|row| Reverse(row.size_before().saturating_sub(row.size_after())));
    if rows.len() > MOST_FOLDERS + 1 {
        let files = rows.drain(MOST_FOLDERS..).flat_map(|row| row.files).collect();
        rows.push(Row { folder: None, files });
    }
    rows
}

/// The folder of `file`, with its separator. One that is named after a GPU stands for all below it.
fn folder_of<'a>(input: &str, file: &'a str) -> &'a str {
    let is_separator = |letter| letter == '!' || std::path::is_separator(letter);
    let folder = &file[..file.rfind(is_separator).map_or(0, |last| last + 1)];
    let Some(inside) = folder.strip_prefix(input) else { return folder };
    let Some(gpu) = inside.find("gfx") else { return folder };
    let end = inside[gpu..].find(is_separator).map_or(inside.len(), |length| gpu + length + 1);
    &folder[..input.len() + end]
}

impl Row<'_> {
    fn size_before(&self) -> u64 {
        self.files.iter().map(|file| file.size_before).sum()
    }

    fn size_after(&self) -> u64 {
        self.files.iter().map(|file| file.size_after).sum()
    }

    fn label(&self) -> String {
        match (&self.files[..], self.folder) {
            ([only], _) => only.file.clone(),
            (files, Some(folder)) => format!("{folder} ({})", plural(files.len(), "file")),
            (files, None) => plural(files.len(), "other file"),
        }
    }
}
