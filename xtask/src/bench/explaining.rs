//! `explain` and `verify --code`, on all the code for one GPU in the largest file of each package.

use std::fs;
use std::process::Command;

use anyhow::Result;
use gfxbin::{Image, Walk};

use super::samples::{largest_files, llvm_processor};
use super::{Benchmark, Reference};
use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::tools::{command, llvm};

/// The job, our words and the target.
const JOBS: [(&str, &str, f64); 2] =
    [("`explain --json`", "explain --json", 10.0), ("`verify --code`", "verify --code", 5.0)];

/// With less it is a small file, and with more LLVM takes minutes.
const CODE_SIZES: std::ops::Range<u64> = 1_000_000..64_000_000;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for input in largest_files(context)? {
        let mut images: Vec<Image> = Walk::new(&input.file).images().collect::<Result<_, _>>()?;
        let first = images.iter().find(|image| llvm_processor(image).is_some());
        let Some(target) = first.and_then(Image::target).cloned() else { continue };
        images
            .retain(|image| image.target().is_some_and(|it| it.processor() == target.processor()));
        if !CODE_SIZES.contains(&images.iter().map(Image::size).sum()) {
            continue;
        }
        let gpu = target.processor_name();
        let objdump = objdump(context, &images)?;
        for (job, words, min_ratio) in JOBS {
            let ours = context.gfxbin_on(&format!("{words} --target {gpu}"), &input.file);
            let theirs = command(objdump.get_program(), objdump.get_args());
            let reference = Reference::new("`llvm-objdump -d`", theirs);
            let name = format!("{}/{gpu}", input.name);
            let benchmark = Benchmark::in_series(job, &name, ours, reference, min_ratio);
            benchmarks.push(benchmark.allowing_a_no());
        }
    }
    Ok(benchmarks)
}

/// LLVM is given the code objects, while gfxbin has to find them.
fn objdump(context: &Context, images: &[Image]) -> Result<Command> {
    let gpu = llvm_processor(&images[0]).expect("they were chosen by it");
    let mut objdump = command(llvm(22, "llvm-objdump")?, objdump_flags(gpu, &images[0])?);
    let folder = context.scratch()?;
    for (number, image) in images.iter().enumerate() {
        let file = folder.join(number.to_string());
        fs::write(&file, image.data()?)?;
        objdump.arg(file);
    }
    Ok(objdump)
}
