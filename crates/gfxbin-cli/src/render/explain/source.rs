//! The text of source lines, where the files are still there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// The bytes that are read of all files together. A binary can name any number, and one many times.
const MAX_TOTAL_SIZE: u64 = 128 << 20;
/// A longer line is cut.
const MAX_LINE_LENGTH: usize = 100;

/// Each file that has been asked for; an empty one if it cannot be read.
#[derive(Default)]
pub struct SourceFiles {
    files: HashMap<String, SourceFile>,
    bytes_read: u64,
}

impl SourceFiles {
    /// The text of a line, counted from 1, without its indentation.
    pub fn text(&mut self, file: &str, line: u32) -> String {
        let file = self.files.entry(file.to_owned()).or_insert_with(|| {
            let room = MAX_TOTAL_SIZE.saturating_sub(self.bytes_read);
            let bytes = read(file.as_ref(), room).unwrap_or_default();
            self.bytes_read += bytes.len() as u64;
            SourceFile::new(bytes)
        });
        let text = String::from_utf8_lossy(file.line(line).unwrap_or_default());
        shortened(text.trim_start_matches('\u{feff}'))
    }
}

struct SourceFile {
    bytes: Vec<u8>,
    line_starts: Vec<u32>,
}

impl SourceFile {
    fn new(bytes: Vec<u8>) -> Self {
        let breaks = bytes.iter().zip(1..).filter(|&(&byte, _)| byte == b'\n');
        let line_starts = std::iter::once(0).chain(breaks.map(|(_, next)| next)).collect();
        Self { bytes, line_starts }
    }

    fn line(&self, number: u32) -> Option<&[u8]> {
        let start = *self.line_starts.get(number.checked_sub(1)? as usize)?;
        self.bytes[start as usize..].split(|&byte| byte == b'\n').next()
    }
}

/// `None` for a file of more than `room` bytes.
fn read(path: &Path, room: u64) -> Option<Vec<u8>> {
    // The path comes from the binary, and may be that of a pipe or a device. Those of /proc have no size.
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || !(1..=room).contains(&metadata.len()) {
        return None;
    }
    fs::read(path).ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_count_from_one() {
        let file = SourceFile::new(b"a\n\nb".to_vec());
        let expected: [Option<&[u8]>; 5] = [None, Some(b"a"), Some(b""), Some(b"b"), None];
        assert_eq!([0, 1, 2, 3, 4].map(|number| file.line(number)), expected);
    }

    #[test]
    fn all_files_share_one_limit() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        let bytes_read = MAX_TOTAL_SIZE - fs::metadata(path).unwrap().len();
        let mut sources = SourceFiles { bytes_read, ..SourceFiles::default() };
        assert_eq!(sources.text(path, 1), "[package]");
        assert_eq!(sources.text(concat!(env!("CARGO_MANIFEST_DIR"), "/./Cargo.toml"), 1), "");
    }
}
