//! `@FILE` arguments, which stand for the words in that file.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// Files that name each other many times over can grow to any size.
const MAX_ARGUMENTS: usize = 1 << 20;

/// A command line, with each response file replaced by its words.
#[derive(Default)]
pub struct Expanded {
    pub args: Vec<OsString>,
    /// The response files that were read.
    pub files: Vec<PathBuf>,
}

/// Reads the response files in `args`. A name that is no file's is left alone.
pub fn expand(args: Vec<OsString>) -> Result<Expanded> {
    let mut expander = Expander::default();
    expander.add_args(args)?;
    Ok(expander.expanded)
}

#[derive(Default)]
struct Expander {
    expanded: Expanded,
    /// The files that are being expanded, from the outermost in.
    open_files: Vec<PathBuf>,
    args_seen: usize,
}

impl Expander {
    fn add_args(&mut self, args: Vec<OsString>) -> Result<()> {
        self.args_seen += args.len();
        ensure!(self.args_seen <= MAX_ARGUMENTS, "the response files have too many words");
        for arg in args {
            match response_file(&arg) {
                Some(path) => self.add_file(path)?,
                None => self.expanded.args.push(arg),
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) -> Result<()> {
        let name = format!("'{}'", path.display());
        ensure!(!self.open_files.contains(&path), "recursive expansion of: {name}");
        let bytes = fs::read(&path).with_context(|| format!("cannot open file {name}"))?;
        // A byte order mark decides the encoding; Windows tools write UTF-16.
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_damaged, "{name} is neither UTF-8 nor UTF-16 text");
        self.expanded.files.push(path.clone());
        self.open_files.push(path);
        self.add_args(words(&text))?;
        self.open_files.pop();
        Ok(())
    }
}

fn response_file(arg: &OsStr) -> Option<PathBuf> {
    let path = PathBuf::from(arg.to_str()?.strip_prefix('@')?);
    path.exists().then_some(path)
}

/// Splits at white space outside quotes. Unlike in a shell, a backslash escapes in any quotes.
fn words(text: &str) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => {
                // In a Windows path it is a plain character.
                let escaped = chars.next_if(|&next| !cfg!(windows) || next == '"');
                word.push(escaped.unwrap_or(c));
            }
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => word.push(c),
            '"' | '\'' => quote = Some(c),
            _ if c.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from).collect()
}
