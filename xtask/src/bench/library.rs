//! The library by itself, through its example `count`, against the command.

use std::path::Path;

use anyhow::Result;

use super::{Benchmark, Reference, cub_code_object};
use crate::context::{Context, install};
use crate::tools::{build_example, command, root};

/// The library does the command's work but for the printing, so it may be slower only by noise.
const MIN_RATIO: f64 = 1.0 / 1.1;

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
    ] {
        for (input, path) in [("libdemo", &libdemo), ("cub/gfx942", &cub), ("ggml", &ggml)] {
            let ours = command(&count, [Path::new(things), path]);
            let reference = Reference::new("the command", context.gfxbin_on(words, path));
            let name = format!("{things} of {input}");
            benchmarks.push(Benchmark::in_series("the library", &name, ours, reference, MIN_RATIO));
        }
    }
    Ok(benchmarks)
}
