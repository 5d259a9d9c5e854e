//! Finding and running the programs that gfxbin is compared with. A missing one is an error.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gfxbin::TargetId;

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// A program of one LLVM release, as Debian's packages lay them out.
pub fn llvm(release: u32, name: &str) -> Result<PathBuf> {
    let variable = format!("LLVM_{release}_BIN");
    let directory = match std::env::var_os(&variable) {
        Some(directory) => PathBuf::from(directory),
        None => PathBuf::from(format!("/usr/lib/llvm-{release}/bin")),
    };
    let path = directory.join(name);
    ensure!(
        path.exists(),
        "{} is missing; install LLVM {release} or set {variable}",
        path.display()
    );
    Ok(path)
}

/// The prefix of LLVM 23, which knows the newest processors: it has `bin/clang` and `lib/libLLVM-23.so`.
pub fn llvm_23() -> Result<PathBuf> {
    conda_package("clang", "23.1.3")
}

/// The prefix of a conda-forge package, which the first use installs into `.cache/conda`.
pub fn conda_package(name: &str, version: &str) -> Result<PathBuf> {
    let prefix = root().join(format!(".cache/conda/{name}-{version}"));
    // A prefix cannot be renamed into place, since its path is written into its files.
    let marker = prefix.join("installed");
    if !marker.exists() {
        eprintln!("installing {name} {version}");
        let mut create = command("micromamba", ["create", "--yes", "--channel", "conda-forge"]);
        create.arg("--prefix").arg(&prefix).arg(format!("{name}={version}")).bytes()?;
        std::fs::write(marker, "")?;
    }
    Ok(prefix)
}

/// The features of `target` as `-mattr` takes them: `xnack+` is `+xnack` to LLVM.
pub fn llvm_features(target: &TargetId) -> String {
    let mut features = Vec::new();
    for feature in target.features() {
        let (name, sign) = feature.split_at(feature.len() - 1);
        features.push(format!("{sign}{name}"));
    }
    features.join(",")
}

/// Builds the `gfxbin` command with a Cargo profile, and returns its path.
pub fn build_gfxbin(profile: &str) -> Result<PathBuf> {
    Ok(build(&[], profile)?.join("gfxbin"))
}

/// The same for one of the library's examples.
pub fn build_example(name: &str, profile: &str) -> Result<PathBuf> {
    Ok(build(&["--example", name], profile)?.join("examples").join(name))
}

/// Returns the folder of what is built with `profile`.
fn build(flags: &[&str], profile: &str) -> Result<PathBuf> {
    let mut cargo = command(env!("CARGO"), ["build", "--quiet", "--profile", profile]);
    ensure!(cargo.args(flags).current_dir(root()).status()?.success(), "gfxbin does not build");
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(root().join(target).join(profile))
}

/// A command with its first arguments.
pub fn command(
    program: impl AsRef<OsStr>,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// Running a command that must succeed.
pub trait Run {
    /// Its standard output.
    fn bytes(&mut self) -> Result<Vec<u8>>;

    /// Its standard output, as text.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8(self.bytes()?)?)
    }
}

impl Run for Command {
    fn bytes(&mut self) -> Result<Vec<u8>> {
        let output = self.output().with_context(|| format!("cannot start {self:?}"))?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{self:?} failed ({}):\n{stderr}", output.status);
        Ok(output.stdout)
    }
}

/// Fails with the first line in which two outputs differ.
pub fn ensure_same_text(what: impl std::fmt::Display, ours: &str, theirs: &str) -> Result<()> {
    let mut our_lines = ours.split('\n');
    let mut their_lines = theirs.split('\n');
    for number in 1.. {
        let our = our_lines.next();
        let their = their_lines.next();
        ensure!(
            our == their,
            "{what}, line {number}:\n     gfxbin: {our:?}\n  reference: {their:?}"
        );
        if our.is_none() {
            break;
        }
    }
    Ok(())
}

/// Removes a file or a directory, if there is one.
pub fn remove_any(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}
