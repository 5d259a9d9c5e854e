//! `readobj --offloading`, `extract`, and `kernels` where LLVM cannot list them.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Benchmark, Reference, extracting_script, shell};
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let rocsparse = context.corpus.rocsparse()?;
    let xla = context.corpus.xla()?;
    let offloading = "readobj --offloading";

    let mut benchmarks = vec![
        against_readobj(context, offloading, "rocSPARSE", &rocsparse, 30.0)?.within_mib(32),
        against_readobj(context, offloading, "XLA", &xla, 100.0)?.within_mib(32),
    ];
    benchmarks.extend(against_extracting(context)?);
    let kernels =
        against_readobj(context, "kernels --json", "XLA, hashes checked", &xla, 1.0 / 1.5)?;
    benchmarks.push(kernels.within_mib(512));
    Ok(benchmarks)
}

/// `gfxbin WORDS PATH` against LLVM's listing of the same file.
fn against_readobj(
    context: &Context,
    words: &str,
    input_name: &str,
    path: &Path,
    min_ratio: f64,
) -> Result<Benchmark> {
    let readobj = command(llvm(22, "llvm-readobj")?, [Path::new("--offloading"), path]);
    let reference = Reference::new("`llvm-readobj --offloading`", readobj);
    let name = format!("`{words}`, {input_name}");
    Ok(Benchmark::new(name, context.gfxbin_on(words, path), reference, min_ratio))
}

/// The benchmarks whose references write all of ggml's code to files.
fn against_extracting(context: &Context) -> Result<[Benchmark; 2]> {
    let ggml = context.corpus.ggml()?;
    let out = context.scratch()?;

    let extracting =
        Reference::new("`llvm-objdump --offloading`", shell(&extracting_script()?, &ggml, &out));
    let copying = Reference::new("`cp`", command("cp", [&ggml, &out]));
    let benchmarks = [
        Benchmark::new("`extract`, ggml", extract(context, &ggml, &out), extracting, 3.0),
        Benchmark::new("`extract`, ggml", extract(context, &ggml, &out), copying, 1.0 / 1.25),
    ];
    Ok(benchmarks.map(|benchmark| benchmark.writing_to(&out)))
}

fn extract(context: &Context, input: &Path, out: &Path) -> Command {
    let mut extract = context.gfxbin_on("extract", input);
    extract.arg("-o").arg(out);
    extract
}
