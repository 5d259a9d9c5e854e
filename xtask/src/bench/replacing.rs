//! `replace`.

use std::fs;

use anyhow::{Context as _, Result};

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::{Run, command};

/// More than the padding after a bundle, so that the whole section has to move.
const GROWTH: usize = 64 << 10;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for (name, library) in
        [("ggml", context.corpus.ggml()?), ("rocSPARSE", context.corpus.rocsparse()?)]
    {
        let images = context.rows("ls", &library)?;
        let uri = images[images.len() / 2]["uri"].as_str().context("an image has no URI")?;
        let mut code = context.gfxbin(["extract", uri, "-o", "-"]).bytes()?;
        code.resize(code.len() + GROWTH, 0);
        let new = context.scratch()?.join("new.hsaco");
        fs::write(&new, code)?;

        let out = context.scratch()?;
        let mut ours = context.gfxbin(["replace", uri]);
        ours.arg(&new).arg("-o").arg(out.join("replaced.so"));
        let reference = Reference::new("`cp`", command("cp", [&library, &out]));
        let name = format!("`replace` with a larger image, {name}");
        benchmarks.push(Benchmark::new(name, ours, reference, 1.0 / 1.5).writing_to(&out));
    }
    Ok(benchmarks)
}
