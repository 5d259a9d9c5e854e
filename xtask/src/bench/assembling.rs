//! `descriptor`, `asm` and `launch`.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{Benchmark, Reference, SMALL_FILE_RATIO, cub_code_object};
use crate::conformance::kernels::generated::{self, GPU};
use crate::context::Context;
use crate::tools::{Run, command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    Ok(vec![
        descriptor(context)?,
        asm(context, "`asm`, one kernel", &generated::library(1)?, SMALL_FILE_RATIO)?,
        asm(context, "`asm`, 10,000 kernels", &generated::library(10_000)?, 5.0)?,
        asm(context, "`asm`, a million instructions", &plain_instructions(context)?, 20.0)?
            .within_mib(128),
        asm(context, "`asm`, a source of macros", &generated::convolution(500)?, 10.0)?,
        launch(context)?,
    ])
}

fn descriptor(context: &Context) -> Result<Benchmark> {
    let object = cub_code_object(context, "gfx942")?;
    let ours = context.gfxbin_on("descriptor", &object);
    let mut objdump = command(llvm(22, "llvm-objdump")?, ["-D", "-j", ".rodata"]);
    objdump.arg(&object);
    let reference = Reference::new("`llvm-objdump -D -j .rodata`", objdump);
    Ok(Benchmark::new("`descriptor`, cub/gfx942", ours, reference, 5.0))
}

fn asm(context: &Context, name: &str, source: &str, min_ratio: f64) -> Result<Benchmark> {
    let input = context.scratch()?.join("kernels.s");
    fs::write(&input, source)?;
    let out = context.scratch()?;

    let mut ours = context.gfxbin(["asm", "--target", GPU]);
    let flags = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", GPU];
    let mut llvm_mc = command(llvm(22, "llvm-mc")?, flags);
    for assembler in [&mut ours, &mut llvm_mc] {
        assembler.arg(&input).arg("-o").arg(out.join("k.o"));
    }
    Ok(Benchmark::new(name, ours, Reference::new("`llvm-mc`", llvm_mc), min_ratio).writing_to(out))
}

/// A million lines of real code, with no labels and no comments.
fn plain_instructions(context: &Context) -> Result<String> {
    let listing = context.gfxbin_on("disasm", &cub_code_object(context, GPU)?).text()?;
    // The zeros between functions are listed as an instruction that no assembler takes.
    let is_code = |line: &&str| line.starts_with('\t') && !line.ends_with(": 00000000");
    let commented = listing.lines().filter(is_code);
    let instructions = commented.filter_map(|line| Some(line.split_once("//")?.0.trim_end()));
    Ok(instructions.cycle().take(1_000_000).flat_map(|line| [line, "\n"]).collect())
}

/// Tensile's command line.
fn launch(context: &Context) -> Result<Benchmark> {
    let input = context.scratch()?.join("gemm.s");
    fs::write(&input, generated::gemm(5000)?)?;
    let out = context.scratch()?;

    let compiler = llvm(22, "clang++")?;
    let mut ours = context.gfxbin_on("launch", &compiler);
    let mut clang = Command::new(compiler);
    for assembler in [&mut ours, &mut clang] {
        assembler.args(["-x", "assembler", "--target=amdgcn-amd-amdhsa", ""]);
        assembler.args(["-mcode-object-version=4", "-c", &format!("-mcpu={GPU}")]);
        assembler.arg("-mwavefrontsize64").arg(&input).arg("-o").arg(out.join("k.o"));
    }
    let reference = Reference::new("`clang -x assembler -c`", clang);
    Ok(Benchmark::new("`launch`, a GEMM of 5,000 lines", ours, reference, 10.0).writing_to(out))
}
