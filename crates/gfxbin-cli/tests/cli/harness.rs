//! Running `gfxbin` in a directory of its own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A directory with only `libdemo.so` in it.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::copy(gfxbin_testkit::DEMO, sandbox.path("libdemo.so")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Adds a file, and the directories that it needs.
    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The sorted names in a directory, hidden ones too.
    pub fn names(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `gfxbin` with arguments that are separated by spaces, for a test to add to.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gfxbin"));
        command.args(args.split_whitespace()).current_dir(self.0.path());
        command.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE");
        command.env_remove("HSA_OVERRIDE_GFX_VERSION").env_remove("HSA_XNACK");
        command
    }

    pub fn run(&self, args: &str) -> Output {
        Output::of(&mut self.command(args), b"")
    }
}

impl Output {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command that fails early closes its end.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        let output = child.wait_with_output().unwrap();
        Self {
            status: output.status.code().expect("gfxbin was killed by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            bytes: output.stdout,
        }
    }

    /// Asserts status 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.says(0, "")
    }

    /// Asserts the status, and that standard error contains `words`.
    #[track_caller]
    pub fn says(self, status: i32, words: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            self.status == status && stderr.contains(words),
            "expected status {status} and {words:?}, but got {}\n{stdout}\n{stderr}",
            self.status
        );
        self
    }

    /// Standard output as JSON Lines.
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One key of every row, as text.
    pub fn column(&self, key: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.rows().iter().map(|row| text(row.get(key).expect("the row has the key"))).collect()
    }
}
