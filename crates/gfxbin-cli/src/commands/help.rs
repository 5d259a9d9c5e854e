//! The overview that `gfxbin --help` prints: the commands, grouped by job.

use std::fmt::Write;

use clap::Subcommand;
use clap::builder::{Resettable, StyledStr};

use super::Command;
use crate::render::screen;

/// The first command of each group. The others follow it in [`Command`].
const GROUPS: [(&str, &str); 7] = [
    ("ls", "Find GPU code"),
    ("kernels", "Study kernels"),
    ("verify", "Check and compare builds"),
    ("size", "Make a package smaller"),
    ("asm", "Write and change code"),
    ("bundler", "Stand in for other tools"),
    ("link-tools", "Set up"),
];
const NAME_WIDTH: usize = 16;

/// The layout of the help. A run that names a command has no use for it, and does not make it.
pub fn template() -> Resettable<StyledStr> {
    let first = std::env::args_os().nth(1);
    if first.is_some_and(|word| word != "help" && !word.as_encoded_bytes().starts_with(b"-")) {
        return Resettable::Reset;
    }
    let cli = Command::augment_subcommands(clap::Command::new("gfxbin"));
    let header = cli.get_styles().get_header();
    let literal = cli.get_styles().get_literal();
    let mut text = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    // Writing to a string cannot fail.
    for command in cli.get_subcommands() {
        let name = command.get_name();
        if let Some((_, job)) = GROUPS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(text, "\n{header}{job}:{header:#}");
        }
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let about = screen::hang(&about, NAME_WIDTH + 3);
        let _ = writeln!(text, "  {literal}{name:NAME_WIDTH$}{literal:#} {about}");
    }
    let _ = write!(text, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    Resettable::Value(text.into())
}
