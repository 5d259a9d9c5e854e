//! The text of source lines, where the files are still there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// A larger file is not read.
const MAX_FILE_SIZE: u64 = 64 << 20;
/// A longer line is cut.
const MAX_LINE_LENGTH: usize = 100;

/// The lines of each file that has been asked for; none if it cannot be read.
#[derive(Default)]
pub struct SourceFiles(HashMap<String, Vec<String>>);

impl SourceFiles {
    /// The text of a line, counted from 1, without its indentation.
    pub fn text(&mut self, file: &str, line: u32) -> &str {
        let lines = self
            .0
            .entry(file.to_owned())
            .or_insert_with(|| read_lines(file.as_ref()).unwrap_or_default());
        lines.get((line as usize).wrapping_sub(1)).map_or("", String::as_str)
    }
}

fn read_lines(path: &Path) -> Option<Vec<String>> {
    // The path comes from the binary, and may be that of a pipe or a device. Those of /proc have no size.
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || !(1..=MAX_FILE_SIZE).contains(&metadata.len()) {
        return None;
    }
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').lines().map(shortened).collect())
}

fn shortened(line: &str) -> String {
    let line = line.trim().replace('\t', " ");
    match line.char_indices().nth(MAX_LINE_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// `gemm.hip:42`. The directories are the same for most lines, and JSON has them.
pub fn place(file: &str, line: u32) -> String {
    format!("{}:{line}", file.rsplit(['/', '\\']).next().unwrap_or(file))
}
