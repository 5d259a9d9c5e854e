//! A code object to source and back.

use std::fs;

use anyhow::{Context as _, Result};
use gfxbin::Walk;

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::{Run, command, llvm};

const OURS: &str =
    r#""$0" disasm --source old >out/new.s && "$0" asm --shared out/new.s -o out/new"#;

/// `llvm-objdump`'s text does not assemble, so `llvm-mc` is given gfxbin's.
const THEIRS: &str = r#""$0" -d old >out/new.s &&
    "$1" -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj old.s -o out/new.o &&
    "$2" -shared out/new.o -o out/new"#;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for (name, library) in [("cub", context.corpus.cub()?), ("ggml", context.corpus.ggml()?)] {
        let images = Walk::new([library]).targets("gfx942".parse()?).images();
        let images: Vec<_> = images.collect::<Result<_, _>>()?;
        let largest =
            images.iter().max_by_key(|image| image.size()).context("no code for gfx942")?;
        let directory = context.scratch()?;
        let old = directory.join("old");
        let out = directory.join("out");
        fs::create_dir(&out)?;
        fs::write(&old, largest.data()?)?;
        let source = context.gfxbin_on("disasm --source", &old).text()?;
        // LLVM takes neither two symbols of one name, nor a linker's merged constants.
        let source =
            source.replace("\"aMS\",@progbits,0", "\"a\"").replace("\"aM\",@progbits,0", "\"a\"");
        let for_llvm =
            source.split_inclusive('\n').filter(|line| !line.starts_with(".gfxbin_name"));
        fs::write(directory.join("old.s"), String::from_iter(for_llvm))?;

        let mut ours = command("sh", ["-c", OURS]);
        ours.arg(&context.binary).current_dir(&directory);
        let mut theirs = command("sh", ["-c", THEIRS]);
        theirs.args([llvm(22, "llvm-objdump")?, llvm(22, "llvm-mc")?, llvm(22, "ld.lld")?]);
        theirs.current_dir(&directory);
        let reference = Reference::new("`llvm-objdump -d`, `llvm-mc` and `ld.lld`", theirs);
        let name = format!("`disasm --source` and `asm --shared`, {name}/gfx942");
        benchmarks.push(Benchmark::new(name, ours, reference, 20.0).writing_to(out));
    }
    Ok(benchmarks)
}
