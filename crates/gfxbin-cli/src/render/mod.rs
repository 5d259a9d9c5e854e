//! Views of the library's values: rows for programs, and tables for people.

pub mod advice;
pub mod assembly;
pub mod caveats;
pub mod changes;
pub mod code_diff;
pub mod details;
pub mod diagnostics;
pub mod explain;
pub mod hints;
pub mod instruction_rows;
pub mod kernels;
pub mod names;
pub mod progress;
pub mod rows;
pub mod style;
pub mod table;
pub mod text;

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

const STDOUT_BUFFER: usize = 128 << 10;

/// Standard output, in large writes. Flush it, or an error goes unseen.
pub fn stdout() -> BufWriter<Stdout> {
    let lock = io::stdout().lock();
    BufWriter::with_capacity(STDOUT_BUFFER, Stdout { is_terminal: lock.is_terminal(), lock })
}

/// Standard output, which takes the screen over from the progress bar.
pub struct Stdout {
    lock: StdoutLock<'static>,
    is_terminal: bool,
}

impl Write for Stdout {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if self.is_terminal {
            progress::finish();
        }
        self.lock.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock.flush()
    }
}
