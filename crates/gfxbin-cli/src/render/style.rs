//! Colours. They are used on a terminal only, and never if `NO_COLOR` is set.

use std::fmt::{self, Display};
use std::io;
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const TARGET: Style = AnsiColor::Cyan.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Whether standard output gets colours.
pub fn stdout_has_colour() -> bool {
    // Making the stream has a Windows console take escape sequences, if it can.
    static CHOICE: LazyLock<ColorChoice> =
        LazyLock::new(|| AutoStream::auto(io::stdout()).current_choice());
    *CHOICE == ColorChoice::AlwaysAnsi
}

/// `text` in `style`, if standard output gets colours.
pub fn paint(style: Style, text: impl Display) -> impl Display {
    let style = if stdout_has_colour() { style } else { PLAIN };
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}
