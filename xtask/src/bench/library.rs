//! The library by itself, through its example `count`, against the command.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Benchmark, Reference, cub_code_object};
use crate::context::{Context, install};
use crate::tools::{Run, build_example, command, root};

/// The library does the command's work but for the printing, so it may be slower only by noise.
const MIN_RATIO: f64 = 1.0 / 1.1;

const JOB: &str = "the library";

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let count = install(&build_example("count", &context.profile)?, &context.scratch()?)?;
    let libdemo = root().join("examples/libdemo.so");
    let ggml = context.corpus.ggml()?;
    let cub = cub_code_object(context, "gfx942")?;
    let mut benchmarks = Vec::new();
    for (things, words) in [
        ("images", "ls --json"),
        ("kernels", "kernels --json"),
        ("loops", "explain --json"),
        ("lines", "disasm"),
        ("findings", "verify --code"),
    ] {
        for (input, path) in [("libdemo", &libdemo), ("cub/gfx942", &cub), ("ggml", &ggml)] {
            let ours = command(&count, [Path::new(things), path]);
            let reference =
                Reference::new("the command", context.gfxbin_on(words, path)).allowing_a_no();
            let name = format!("{things} of {input}");
            benchmarks.push(Benchmark::in_series(JOB, &name, ours, reference, MIN_RATIO));
        }
    }

    let source = context.scratch()?.join("cub.s");
    fs::write(&source, context.gfxbin_on("disasm --source", &cub).bytes()?)?;
    let ours = command(&count, [Path::new("assembled"), &source]);
    let reference = Reference::new("the command", context.gfxbin_on("asm -o -", &source));
    benchmarks.push(Benchmark::in_series(JOB, "assembling cub/gfx942", ours, reference, MIN_RATIO));
    Ok(benchmarks)
}
