//! Views of the library's values: rows for programs, and tables for people.

pub mod names;
pub mod rows;
pub mod style;
pub mod table;
pub mod text;

use std::io::{self, BufWriter, StdoutLock};

/// Standard output, in large writes. Flush it, or an error goes unseen.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(128 << 10, io::stdout().lock())
}
