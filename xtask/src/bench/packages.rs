//! `ls` on compressed packages, against tools that only inflate them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::{Run, command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for name in ["librocrand1", "librocsparse0"] {
        let package = context.corpus.package(name)?.archive()?;
        let inflating = command("dpkg-deb", [Path::new("--fsys-tarfile"), &package]);
        let reference = Reference::new("`dpkg-deb --fsys-tarfile`", inflating);
        let ours = context.gfxbin_on("ls", &package);
        benchmarks.push(Benchmark::new(
            format!("`ls`, {name}'s `.deb`"),
            ours,
            reference,
            1.0 / 1.3,
        ));
    }
    let archive = many_files(context)?;
    let reference = Reference::new("`zstd -t`", command("zstd", [Path::new("-t"), &archive]));
    let mut ours = context.gfxbin_on("ls", &archive);
    // No member with GPU code is too large for memory, so any temporary file fails the run.
    ours.env("TMPDIR", context.scratch()?.join("missing"));
    benchmarks.push(Benchmark::new(
        "`ls`, a tar.zst of many files, with no TMPDIR",
        ours,
        reference,
        1.0 / 1.5,
    ));
    Ok(benchmarks)
}

/// What aiter's wheel unpacks to, and LLVM's headers.
fn many_files(context: &Context) -> Result<PathBuf> {
    let archive = context.scratch()?.join("many.tar.zst");
    let mut tar = command("tar", ["--create", "--zstd", "--file"]);
    tar.arg(&archive)
        .arg(context.corpus.package("amd-aiter")?.folder())
        .arg(llvm(22, "../include/llvm/.")?);
    tar.bytes()?;
    Ok(archive)
}
