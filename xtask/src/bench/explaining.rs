//! `explain` and `verify --code`, on all of a library's code for one GPU.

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
        for (job, target) in [("explain --json", 10.0), ("verify --code", 5.0)] {
            let mut objdump = command(llvm(22, "llvm-objdump")?, &flags);
            objdump.args(&files);
            let ours = context.gfxbin_on(&format!("{job} --target {gpu}"), &library);
            let reference = Reference::new("`llvm-objdump -d`", objdump);
            let name = format!("`{job}`, {input}/{gpu}");
            benchmarks.push(Benchmark::new(name, ours, reference, target));
        }
    }
    Ok(benchmarks)
}
