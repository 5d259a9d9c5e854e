//! What the conformance checks and the benchmark work with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::tools::{self, Run};

pub struct Context {
    /// The `gfxbin` command, freshly built.
    pub binary: PathBuf,
    pub corpus: Corpus,
    /// Whether to check everything, instead of a sample that suits CI.
    pub full: bool,
    scratch: TempDir,
}

impl Context {
    pub fn new(profile: &str, full: bool) -> Result<Self> {
        let (binary, corpus) = (tools::build_gfxbin(profile)?, Corpus::fetch()?);
        Ok(Self { binary, corpus, full, scratch: tempfile::tempdir()? })
    }

    /// `gfxbin` with its first arguments.
    pub fn gfxbin(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        tools::command(&self.binary, args)
    }

    /// The rows of `gfxbin COMMAND --json PATH`.
    pub fn rows(&self, command: &str, path: &Path) -> Result<Vec<Value>> {
        let text = self.gfxbin(command.split(' ')).arg("--json").arg(path).text()?;
        Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    /// A new, empty directory that lasts as long as the run.
    pub fn scratch(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }
}
