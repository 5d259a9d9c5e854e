//! `ls` and `kernels`, on the largest file of each package in which LLVM finds all the code.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::samples::{LargestFile, largest_files};
use super::{Benchmark, Reference, extracting_script, shell};
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for input in largest_files(context)? {
        benchmarks.extend(images(context, &input)?);
        benchmarks.extend(kernels(context, &input)?);
    }
    Ok(benchmarks)
}

fn images(context: &Context, input: &LargestFile) -> Result<Option<Benchmark>> {
    let mut readobj = command(llvm(22, "llvm-readobj")?, [Path::new("--offloading"), &input.file]);
    if !finds_all(&mut readobj, "-amdhsa-", input.images, &input.name)? {
        return Ok(None);
    }
    let ours = context.gfxbin_on("ls", &input.file);
    let reference = Reference::new("`llvm-readobj --offloading`", readobj);
    Ok(Some(Benchmark::in_series("`ls`", &input.name, ours, reference, 10.0).within_mib(128)))
}

fn kernels(context: &Context, input: &LargestFile) -> Result<Option<Benchmark>> {
    let out = context.scratch()?;
    let readelf = llvm(22, "llvm-readelf")?;
    let script = format!("{}; {} --notes lib.so.*gfx*", extracting_script()?, readelf.display());
    let mut notes = shell(&script, &input.file, &out);
    let count = context.rows("kernels", &input.file)?.len();
    if !finds_all(&mut notes, ".symbol:", count, &input.name)? {
        return Ok(None);
    }
    let ours = context.gfxbin_on("kernels --json", &input.file);
    let reference = Reference::new("extracting, then `llvm-readelf --notes`", notes);
    let benchmark = Benchmark::in_series("`kernels --json`", &input.name, ours, reference, 40.0);
    Ok(Some(benchmark.writing_to(out)))
}

/// Whether `reference` does the same job, as it prints `mark` for each of `expected` things.
fn finds_all(reference: &mut Command, mark: &str, expected: usize, input: &str) -> Result<bool> {
    let output = reference.output()?;
    let found = String::from_utf8_lossy(&output.stdout).matches(mark).count();
    let is_whole = output.status.success() && found >= expected;
    if !is_whole {
        eprintln!("{input}: left out, as LLVM prints `{mark}` {found} times of {expected}");
    }
    Ok(is_whole)
}
