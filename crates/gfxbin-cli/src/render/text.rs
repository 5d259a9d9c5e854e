//! Small pieces of text for people.

use std::fmt::Display;

use gfxbin::analysis::diff::BaselineError;
pub use gfxbin::plumbing::text::{is_plain_ascii, is_unprintable, printable};

/// `1 image`, `2 images`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}

/// The value, or a dash if there is none.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// A library error's message, naming the command that writes what was expected.
pub fn error_message(error: &gfxbin::Error) -> String {
    match error.detail() {
        Some(BaselineError::BadRow { input, cause }) => {
            format!("{input}: not the rows of `gfxbin kernels`: {cause}")
        }
        Some(BaselineError::OtherText { input }) => format!(
            "{input}: this text is no baseline; a baseline is what `gfxbin baseline` or \
             `gfxbin kernels --json` prints, with nothing before it"
        ),
        _ => error.to_string(),
    }
}

/// `error` with its context, outermost first. The library's errors and the system's already say
/// what their sources say, so the chain ends at one of those.
pub fn with_causes(error: &anyhow::Error) -> String {
    let mut messages = Vec::new();
    for cause in error.chain() {
        messages.push(cause.to_string());
        if cause.is::<gfxbin::Error>() || cause.is::<std::io::Error>() {
            break;
        }
    }
    messages.join(": ")
}

/// The first of `count` files, and how many more there are.
pub fn and_others(first: &str, count: usize) -> String {
    match count - 1 {
        0 => first.to_owned(),
        more => format!("{first} and {}", plural(more, "other file")),
    }
}
