//! `llvm-mc` and `launch` against the programs that they stand in for, on the same command lines.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use gfxbin::isa::Processor;
use gfxbin_testkit::{FIXTURES, outline};
use rayon::prelude::*;

use super::generated;
use super::listings::{Compilation, Language, NO_COMPILER, clang, outline_of};
use crate::context::Context;
use crate::tools::{Run, command, ensure_same_text, llvm, remove_any};

/// What debug information names as its maker. LLVM is told to use it too.
const PRODUCER: &str = concat!("gfxbin ", env!("CARGO_PKG_VERSION"));

/// It is also the standard input of every run.
const KERNEL: &str = "\
.macro pause
  s_nop 1
  s_nop 2
.endm
.ifndef COUNT
  COUNT = 1
.endif
_kernel: pause
1: v_mov_b32 v[COUNT], 1.5
.rept COUNT
  s_cbranch_scc0 1b
.endr
  s_add_u32 s0, s0, table@rel32@lo + 4
  s_mov_b32 s1, (2f - _kernel) * 2
2: s_endpgm
.section .text.more,\"ax\"
more: s_endpgm
.rodata
table: .long 1, 2 + 3, table - .
.p2align 6
.macro describe more:vararg
.amdhsa_kernel _kernel
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  \\more
.end_amdhsa_kernel
.endm
.if .amdgcn.gfx_generation_number == 9
  describe .amdhsa_accum_offset 4
.else
  describe
.endif
";

/// Each follows `-triple=amdgcn-amd-amdhsa -o out`.
const LLVM_MC_LINES: &[&str] = &[
    "-mcpu=gfx942 -filetype=obj gemm.s",
    "-mcpu=gfx942 -filetype=obj convolution.s",
    "--mcpu gfx90a --filetype obj -mattr=+xnack,-sramecc -mattr +tgsplit -defsym COUNT=3 sub/k.s",
    "-mcpu=gfx1100 -filetype=obj -mattr=+wavefrontsize64,+cumode --amdhsa-code-object-version=4",
    "-mcpu=gfx1030 -filetype=obj -mattr=+xnack -Isub -I nowhere includes.s",
    "-triple amdgcn--amdhsa -mcpu=gfx1201 -filetype=obj -- -",
    "-mcpu=gfx942 -filetype=obj -g sub/k.s",
    "-mcpu=gfx942 -filetype=obj -g -dwarf-version=5 -fdebug-compilation-dir=/build",
    "-mcpu=gfx942 -filetype=obj -g -dwarf-version=2 gemm.s",
    "-mcpu=gfx942 -filetype=obj -g -dwarf-version=3 debug.s",
    "-mcpu=gfx942 -filetype=obj debug.s",
    "-mcpu=gfx942 -filetype=obj -dwarf-version=5 debug.s",
    "-mcpu=gfx942 -filetype=null sub/k.s",
    "-mcpu=gfx942 sub/k.s",
    "-mcpu=gfx1100 -show-encoding -defsym=COUNT=2",
    "-mcpu=gfx942 -show-encoding gemm.s",
    "-mcpu=gfx942 -show-encoding listing.s",
    "-mcpu=gfx942 debug.s",
    "-mcpu=gfx1100 -filetype=obj gemm.s",
    "-mcpu=gfx942 -filetype=obj includes.s",
    "-mcpu=gfx942 -filetype=obj missing.s",
    "-mcpu=gfx942 -filetype=elf",
    "-mcpu=gfx942 -defsym COUNT",
    "-mcpu=gfx942 -no-such-flag",
];

/// Jobs that `launch` does itself. Two spaces enclose an empty argument.
const CLANG_LINES: &[&str] = &[
    "-x assembler --target=amdgcn-amd-amdhsa  -mcode-object-version=4 -c -mcpu=gfx942 \
     -mwavefrontsize64 gemm.s -o out",
    "-x assembler --target=amdgcn-amd-amdhsa -g -mcode-object-version=5 -c -mcpu=gfx942:xnack- \
     -mwavefrontsize64 gemm.s -o out",
    "-x assembler --target=amdgcn-amd-amdhsa -g -mcode-object-version=5 -c -Xclangas \
     -target-feature -Xclangas +real-true16 -mcpu=gfx1201 -mno-wavefrontsize64 sub/k.s -o out",
    "-x assembler -target amdgcn--amdhsa -mcpu=gfx1030 -mcumode -mwavefrontsize64 \
     -Wa,-defsym,COUNT=0x3 -c - -o out",
    "-target amdgcn-amdhsa -mcpu=gfx90a:xnack+:sramecc- -mtgsplit -I sub -c includes.s -o out",
    "-xassembler -target amdgcn-amd-amdhsa -mcpu=gfx942 -gdwarf-4 -O3 -w -c -o out -",
    "-target amdgcn-amd-amdhsa -mcpu=gfx942 -c debug.s -o out",
];

fn write_sources(directory: &Path) -> Result<()> {
    fs::create_dir(directory.join("sub"))?;
    for (name, text) in [
        ("sub/k.s", KERNEL),
        ("includes.s", ".include \"k.s\"\n"),
        ("debug.s", &fs::read_to_string(format!("{FIXTURES}/asm/debug.s"))?),
        ("gemm.s", &generated::gemm(200)?),
        ("convolution.s", &generated::convolution(4)?),
    ] {
        fs::write(directory.join(name), text)?;
    }
    Ok(())
}

/// The status of a run, and its output as text.
fn outcome(command: &mut Command, directory: &Path) -> Result<String> {
    command.stdin(File::open(directory.join("sub/k.s"))?).current_dir(directory);
    let output = command.output()?;
    let written = fs::read(directory.join("out")).ok();
    remove_any(&directory.join("out"));
    let text = match written {
        Some(object) if object.starts_with(b"\x7fELF") => outline(&object),
        Some(text) => instructions_and_labels(str::from_utf8(&text)?),
        None => String::new(),
    };
    Ok(format!("{}, silent: {}\n{text}", output.status, output.stderr.is_empty()))
}

/// The lines of a listing that are LLVM's to the letter.
fn instructions_and_labels(listing: &str) -> String {
    let is_code = |line: &&str| {
        let is_label = line.ends_with(':') && !line.starts_with([' ', 'a']);
        is_label
            || line.contains("fixup A")
            || line.starts_with('\t') && !line.trim().starts_with('.')
    };
    listing.lines().filter(is_code).flat_map(|line| [line, "\n"]).collect()
}

pub fn llvm_mc(context: &Context) -> Result<String> {
    LLVM_MC_LINES.par_iter().try_for_each(|line| {
        let directory = context.scratch()?;
        write_sources(&directory)?;
        if line.contains("listing.s") {
            let gpu = Processor::named(generated::GPU).context("no such processor")?;
            let compilation = Compilation { release: 22, language: Language::Hip, flags: "-O2 -g" };
            compilation.print(gpu, &directory)?;
        }
        let args: Vec<&str> =
            ["-triple=amdgcn-amd-amdhsa", "-o", "out"].into_iter().chain(line.split(' ')).collect();
        let ours = outcome(context.gfxbin(["llvm-mc"]).args(&args), &directory)?;
        let mut reference = command(llvm(22, "llvm-mc")?, &args);
        let theirs = outcome(reference.env("DEBUG_PRODUCER", PRODUCER), &directory)?;
        ensure_same_text(line, &ours, &theirs)
    })?;
    for source in ["sub/k.s", "debug.s", "convolution.s"] {
        ensure_text_assembles_alike(context, source)?;
    }
    Ok(format!("{} command lines", LLVM_MC_LINES.len()))
}

/// LLVM makes the same object of our text output as of the source.
fn ensure_text_assembles_alike(context: &Context, source: &str) -> Result<()> {
    let directory = context.scratch()?;
    write_sources(&directory)?;
    let target = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942"];
    let mut print = context.gfxbin(["llvm-mc", source, "-o", "printed.s"]);
    print.args(target).current_dir(&directory).bytes()?;
    let mut outlines = Vec::new();
    for input in ["printed.s", source] {
        let mut reference = command(llvm(22, "llvm-mc")?, target);
        reference.args(["-filetype=obj", input]);
        outlines.push(outline_of(reference, &directory, "llvm.o")?);
    }
    ensure_same_text(format_args!("{source}, printed"), &outlines[0], &outlines[1])
}

pub fn launch(context: &Context) -> Result<String> {
    CLANG_LINES.par_iter().try_for_each(|line| {
        let directory = context.scratch()?;
        write_sources(&directory)?;
        let mut launch = context.gfxbin(["launch", NO_COMPILER]);
        let ours = outcome(launch.args(line.split(' ')), &directory)?;
        let mut reference = command(clang(22)?, line.split(' '));
        reference.args(["-Xclangas", "-dwarf-debug-producer", "-Xclangas", PRODUCER]);
        let theirs = outcome(&mut reference, &directory)?;
        ensure!(theirs.contains(".text"), "clang writes no object for: {line}");
        ensure_same_text(line, &ours, &theirs)
    })?;
    Ok(format!("{} command lines", CLANG_LINES.len()))
}
