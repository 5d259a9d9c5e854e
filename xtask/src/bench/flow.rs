//! `explain`, on all of a library's code for one GPU.

use std::fs;

use anyhow::{Context as _, Result};
use gfxbin::Walk;
use gfxbin::isa::Processor;

use super::{Benchmark, Reference};
use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let corpus = &context.corpus;
    let mut benchmarks = Vec::new();
    for (input, library, gpu) in
        [("cub", corpus.cub()?, "gfx942"), ("ggml", corpus.ggml()?, "gfx1100")]
    {
        let processor = Processor::named(gpu).context("an unknown processor")?;
        // LLVM is given the code objects, while gfxbin has to find them.
        let folder = context.scratch()?;
        let mut files = Vec::new();
        let mut flags = Vec::new();
        for image in Walk::new([&library]).targets(gpu.parse()?).images() {
            let image = image?;
            let file = folder.join(files.len().to_string());
            fs::write(&file, image.data()?)?;
            flags = objdump_flags(processor, &image)?;
            files.push(file);
        }
        anyhow::ensure!(!files.is_empty(), "{input} has no code for {gpu}");
        let mut objdump = command(llvm(22, "llvm-objdump")?, flags);
        objdump.args(files);
        let ours = context.gfxbin_on(&format!("explain --json --target {gpu}"), &library);
        let reference = Reference::new("`llvm-objdump -d`", objdump);
        benchmarks.push(Benchmark::new(
            format!("`explain --json`, {input}/{gpu}"),
            ours,
            reference,
            10.0,
        ));
    }
    Ok(benchmarks)
}
