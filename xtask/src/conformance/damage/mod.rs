//! Damaged files, files past a limit, and things that go wrong while the command works.

pub mod bundles;
pub mod commands;
pub mod faults;
pub mod limits;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Result, ensure};

use super::Check;
use crate::context::Context;
use crate::tools::{command, remove_any};

pub(super) const CHECKS: &[Check] = &[
    Check::new("damage/bundles", bundles::against_llvm),
    Check::new("damage/commands", commands::processes),
    Check::new("damage/every-byte", commands::every_byte),
    Check::new("damage/slimming", commands::slimming),
    Check::new("damage/limits", limits::refusals),
    Check::new("damage/huge-bundle", limits::huge_bundle),
    Check::new("damage/failed-writes", faults::failed_writes),
    Check::new("damage/signals", faults::signals),
    Check::new("damage/changing-input", faults::changing_input),
];

/// Every command that reads a binary, on the file `in`. Those that write, write `out`.
pub const COMMANDS: &[&str] = &[
    "ls -l in",
    "extract in -o out",
    "kernels in",
    "show in --kernel k",
    "metadata in",
    "descriptor in",
    "verify --code in",
    "runs-on gfx1100 in",
    "disasm --lines in",
    "disasm --source in",
    "explain in",
    "size --by template in",
    "diff in in",
    "slim in --keep gfx1100 --strip-debug -o out",
    "report in -o out",
    "baseline in -o out",
    "bundler -type=o -list -input=in",
    "bundler -type=o -unbundle -targets=hipv4-amdgcn-amd-amdhsa--gfx1100 -input=in -output=out",
    "roc-obj-ls in",
    "readobj --offloading --notes --file-header in",
    "readelf --notes --file-header in",
];

/// What a run on a small file may take: 1 GiB of address space and 10 s of CPU time.
const CAPS: &str = "--as=1073741824 --cpu=10";

/// A directory to run one program in.
struct Folder {
    path: PathBuf,
    program: PathBuf,
}

impl Folder {
    fn new(context: &Context) -> Result<Self> {
        Ok(Self { path: context.scratch()?, program: context.binary.clone() })
    }

    fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.join(name), contents)?)
    }

    /// The program under `prlimit`'s `caps`, with arguments that are separated by spaces.
    fn command(&self, caps: &str, args: &str) -> Command {
        // SIGALRM survives `exec` and ends a hang, and the process keeps its ID for other signals.
        let mut command = command("perl", ["-e", "alarm 300; exec @ARGV", "prlimit", "--core=0"]);
        command.args(caps.split_whitespace()).arg(&self.program).args(args.split_whitespace());
        command.current_dir(&self.path).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// Runs to an orderly end: no signal, no panic, no silent failure and no temporary file.
    fn run(&self, caps: &str, args: &str) -> Result<Ending> {
        let ending = Ending::from(self.command(caps, args).output()?);
        ensure!(matches!(ending.status, Some(0..=2)), "`{args}` crashed: {ending}");
        let is_silent_error = ending.status == Some(2) && ending.message.is_empty();
        ensure!(!is_silent_error, "`{args}` failed without a word");
        ensure!(!self.has_temporary_file(), "`{args}` left a temporary file");
        Ok(ending)
    }

    fn has_temporary_file(&self) -> bool {
        let files = [children(&self.path), children(&self.join("out"))].concat();
        files.iter().any(|path| is_temporary(path))
    }

    fn remove(&self, name: &str) {
        remove_any(&self.join(name));
    }
}

fn is_temporary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
}

/// None, if there is no such directory.
fn children(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(directory) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// How a process ended.
struct Ending {
    /// `None` after a signal.
    status: Option<i32>,
    /// Its standard error.
    message: String,
}

impl Ending {
    /// Whether it failed, and did not crash.
    fn is_failure(&self) -> bool {
        matches!(self.status, Some(1 | 2))
    }
}

impl From<Output> for Ending {
    fn from(output: Output) -> Self {
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { status: output.status.code(), message }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "status {status}, {:.2000}", self.message),
            None => write!(f, "a signal, {:.2000}", self.message),
        }
    }
}

/// Fails with all the errors among `outcomes`; if there is none, counts them.
fn count_passes(outcomes: Vec<Result<()>>) -> Result<usize> {
    let mut errors = Vec::new();
    for outcome in &outcomes {
        if let Err(error) = outcome {
            errors.push(format!("{error:#}"));
        }
    }
    ensure!(errors.is_empty(), "{} faults:\n{}", errors.len(), errors.join("\n"));
    Ok(outcomes.len())
}
