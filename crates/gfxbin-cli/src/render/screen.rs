//! How much room an answer has, and what is said if it needs more.
//!
//! A pipe gets every row of a list, since a program may be reading it. Only summaries, which add
//! their rows up or say how many they leave out, are as short there as on a terminal.

use std::io::{self, IsTerminal, Write};

use terminal_size::{Height, Width, terminal_size_of};
use unicode_width::UnicodeWidthStr;

use super::style::{self, paint};
use crate::run;

/// The size of a terminal that does not tell its own.
const USUAL_SIZE: (Width, Height) = (Width(80), Height(24));
/// An answer is never cut to less, as it would then say nothing.
const FEWEST_LINES: usize = 16;
/// What counts as a screen in a pipe or a file.
pub const PIPED_LINES: usize = 40;
/// A listing of up to this many lines is easier to scroll through than to ask for again.
const SCROLLED_LINES: usize = 500;

fn terminal() -> Option<(Width, Height)> {
    io::stdout().is_terminal().then(|| terminal_size_of(io::stdout()).unwrap_or(USUAL_SIZE))
}

/// `COLUMNS`, or the terminal's width. A pipe or a file gets every name whole.
pub fn width() -> usize {
    if let Ok(columns) = std::env::var("COLUMNS")
        && let Ok(width @ 1..) = columns.parse::<usize>()
    {
        return width;
    }
    terminal().map_or(usize::MAX, |(Width(width), _)| width.into())
}

/// The lines between the command and the next prompt; `None` if there is no terminal.
pub fn terminal_lines() -> Option<usize> {
    terminal().map(|(_, Height(height))| usize::from(height).saturating_sub(2).max(FEWEST_LINES))
}

/// `text` in lines of at most `width` columns. A longer word, such as a path, is left whole.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in text.split(' ') {
        used += 1 + word.width();
        match lines.last_mut() {
            Some(line) if used <= width => line.extend([" ", word]),
            _ => {
                lines.push(word.to_owned());
                used = word.width();
            }
        }
    }
    lines
}

/// `text` for a place that starts `indent` columns in, with its later lines indented as far.
pub fn hang(text: &str, indent: usize) -> String {
    wrap(text, width().saturating_sub(indent)).join(&format!("\n{:indent$}", ""))
}

/// The lines that `text` takes on the screen.
pub fn height_of(text: &[u8]) -> usize {
    let screen = width();
    let text = String::from_utf8_lossy(text);
    let widths = text.lines().map(|line| anstream::adapter::strip_str(line).to_string().width());
    widths.map(|width| width.div_ceil(screen).max(1)).sum()
}

/// Says what an answer leaves out, and how to get it. A program that reads the answer does not get
/// this as one more row, and the person who runs it still sees it.
pub fn say_left_out(out: &mut impl Write, sentences: &str) -> io::Result<()> {
    if io::stdout().is_terminal() {
        return writeln!(out, "{}", paint(style::DIM, hang(sentences, 0)));
    }
    out.flush()?;
    run::note(sentences);
    Ok(())
}

/// Holds a listing back until it is known whether it is too long for a terminal.
///
/// It takes the rest of a long one too, so that errors and the status are the same as in a pipe.
pub(super) struct Excerpt {
    screen_lines: usize,
    held: Vec<u8>,
    lines: usize,
}

impl Excerpt {
    pub fn new(screen_lines: usize) -> Self {
        Self { screen_lines, held: Vec::new(), lines: 0 }
    }

    fn is_too_long(&self) -> bool {
        self.lines > SCROLLED_LINES.max(self.screen_lines)
    }

    /// Returns whether `data` is what made the listing too long.
    pub fn take(&mut self, data: &[u8]) -> bool {
        if self.is_too_long() {
            return false;
        }
        self.held.extend(data);
        self.lines += data.iter().filter(|&&byte| byte == b'\n').count();
        self.is_too_long()
    }

    /// Writes what is held, or only its start.
    pub fn release(&mut self, out: &mut impl Write) -> io::Result<()> {
        let held = std::mem::take(&mut self.held);
        if held.is_empty() || !self.is_too_long() {
            return out.write_all(&held);
        }
        let mut used = 2;
        for line in held.split_inclusive(|&byte| byte == b'\n') {
            used += height_of(line);
            if used > self.screen_lines {
                break;
            }
            out.write_all(line)?;
        }
        say_left_out(
            out,
            "This is only the start of a long listing. --all prints the rest, and so does a pipe \
             (`| less`); --kernel and --target choose a part.",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn lines_break_between_words() {
        assert_eq!(wrap("a bb ccc /a/long/path d", 6), ["a bb", "ccc", "/a/long/path", "d"]);
        assert_eq!(wrap("", 6), [""]);
    }
}
