//! Views of the library's values: rows for programs, and tables for people.

pub mod advice;
pub mod arguments;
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
pub mod screen;
pub mod style;
pub mod table;
pub mod text;

use std::hash::Hash;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use foldhash::HashMap;

use self::screen::Excerpt;

const STDOUT_BUFFER: usize = 128 << 10;

/// Standard output, in large writes. Flush it, or an error goes unseen.
pub fn stdout() -> BufWriter<Stdout> {
    stdout_within(None)
}

/// Like [`stdout`], but of a listing that is far longer than `lines` only that many are written.
pub fn stdout_within(lines: Option<usize>) -> BufWriter<Stdout> {
    let lock = io::stdout().lock();
    let out = Stdout { is_terminal: lock.is_terminal(), lock, excerpt: lines.map(Excerpt::new) };
    BufWriter::with_capacity(STDOUT_BUFFER, out)
}

/// Standard output, which takes the screen over from the progress bar.
pub struct Stdout {
    lock: StdoutLock<'static>,
    is_terminal: bool,
    excerpt: Option<Excerpt>,
}

impl Write for Stdout {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if let Some(excerpt) = &mut self.excerpt {
            if excerpt.take(data) {
                // The rest may take long to read, and the start need not wait for it.
                progress::suspend(|| excerpt.release(&mut self.lock))?;
            }
            return Ok(data.len());
        }
        if self.is_terminal {
            progress::finish();
        }
        self.lock.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(excerpt) = &mut self.excerpt {
            progress::finish();
            excerpt.release(&mut self.lock)?;
        }
        self.lock.flush()
    }
}

/// Groups in the order of their first items.
pub fn group_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut indices = HashMap::default();
    for item in items {
        let index = *indices.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
