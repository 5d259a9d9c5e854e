//! `disasm`, on CDNA and on RDNA code.

use std::fs;

use anyhow::{Context as _, Result};
use gfxbin::Walk;
use gfxbin::isa::Processor;

use super::{Benchmark, Reference};
use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for gpu in ["gfx942", "gfx1201"] {
        let processor = Processor::named(gpu).context("an unknown processor")?;
        let mut images = Walk::new([context.corpus.cub()?]).targets(gpu.parse()?).images();
        let image = images.next().with_context(|| format!("cub has no code for {gpu}"))??;
        let file = context.scratch()?.join(gpu);
        fs::write(&file, image.data()?)?;

        for (threads, label, min_ratio) in [(1, "one thread", 45.0), (2, "two threads", 80.0)] {
            let ours = context.gfxbin_on(&format!("disasm --threads {threads}"), &file);
            let mut objdump = command(llvm(22, "llvm-objdump")?, objdump_flags(processor, &image)?);
            objdump.arg(&file);
            let reference = Reference::new("`llvm-objdump -d`", objdump);
            let name = format!("`disasm`, cub/{gpu}, {label}");
            benchmarks.push(Benchmark::new(name, ours, reference, min_ratio));
        }
        let json = context.gfxbin_on("disasm --json", &file);
        let text = Reference::new("`gfxbin disasm`", context.gfxbin_on("disasm", &file));
        let name = format!("`disasm --json`, cub/{gpu}");
        benchmarks.push(Benchmark::new(name, json, text, 1.0 / 3.0));
    }
    Ok(benchmarks)
}
