//! What the conformance checks and the benchmark work with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use serde_json::Value;
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::tools::{self, Run};

pub struct Context {
    /// The `gfxbin` command.
    pub binary: PathBuf,
    /// The Cargo profile of whatever is built from this checkout.
    pub profile: String,
    pub corpus: Corpus,
    /// Whether to check everything, instead of a sample that suits CI.
    pub full: bool,
    scratch: TempDir,
}

impl Context {
    /// Uses the `prebuilt` command, or else builds one with `profile`.
    pub fn new(prebuilt: Option<&Path>, profile: &str, full: bool) -> Result<Self> {
        let built = match prebuilt {
            Some(path) => path.to_owned(),
            None => tools::build_gfxbin(profile)?,
        };
        let scratch = tempfile::tempdir()?;
        let binary = install(&built, scratch.path())?;
        Ok(Self { binary, profile: profile.to_owned(), corpus: Corpus::fetch()?, full, scratch })
    }

    /// `gfxbin` with its first arguments.
    pub fn gfxbin(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        tools::command(&self.binary, args)
    }

    /// `gfxbin WORDS PATH`, where spaces separate the words.
    pub fn gfxbin_on(&self, words: &str, path: &Path) -> Command {
        let mut gfxbin = self.gfxbin(words.split(' '));
        gfxbin.arg(path);
        gfxbin
    }

    /// The rows of `gfxbin COMMAND --json PATH`.
    pub fn rows(&self, command: &str, path: &Path) -> Result<Vec<Value>> {
        json_lines(&self.gfxbin_on(&format!("{command} --json"), path).text()?)
    }

    /// A new, empty directory that lasts as long as the run.
    pub fn scratch(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }
}

/// Copies `program` into `directory`, as an installer does. Linux caches the linker's own output in
/// smaller pages, so that would start more slowly than what users run.
pub fn install(program: &Path, directory: &Path) -> Result<PathBuf> {
    let copy = directory.join(program.file_name().context("the program has no name")?);
    std::fs::copy(program, &copy).with_context(|| format!("copying {}", program.display()))?;
    Ok(copy)
}

/// The rows of what a command prints with `--json`.
pub fn json_lines(text: &str) -> Result<Vec<Value>> {
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}
