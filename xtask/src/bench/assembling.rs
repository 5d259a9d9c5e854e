//! `descriptor` and `asm`.

use std::fmt::Write;
use std::fs;

use anyhow::{Context as _, Result};
use gfxbin::Walk;

use super::Row;
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let (inputs, out) = (context.scratch()?, context.scratch()?);
    let walk = Walk::new([context.corpus.cub()?]).targets("gfx942".parse()?);
    let object = inputs.join("cub.hsaco");
    fs::write(&object, &*walk.images().next().context("cub has no gfx942")??.data()?)?;
    let mut ours = context.gfxbin(["descriptor"]);
    let mut objdump = command(llvm(22, "llvm-objdump")?, ["-D", "-j", ".rodata"]);
    ours.arg(&object);
    objdump.arg(&object);
    let reference = ("`llvm-objdump -D -j .rodata`", objdump);
    let mut rows = vec![Row::new("`descriptor`, cub/gfx942", ours, reference, 5.0)];

    for (kernels, job, ratio) in
        [(1, "`asm`, one kernel", 10.0), (10_000, "`asm`, 10,000 kernels", 3.0)]
    {
        let path = inputs.join(format!("{kernels}.s"));
        fs::write(&path, source(kernels)?)?;
        let mut ours = context.gfxbin(["asm", "--target", "gfx942"]);
        let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"];
        let mut theirs = command(llvm(22, "llvm-mc")?, flags);
        for assembler in [&mut ours, &mut theirs] {
            assembler.arg(&path).arg("-o").arg(out.join("k.o"));
        }
        rows.push(Row::new(job, ours, ("`llvm-mc`", theirs), ratio).writing_to(&out));
    }
    Ok(rows)
}

/// Kernels as a generator would write them: code as data, a descriptor, and metadata.
fn source(kernels: usize) -> Result<String> {
    let mut text = String::new();
    let mut metadata = String::from(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n");
    for index in 0..kernels {
        let name = format!("kernel_{index}");
        writeln!(text, ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:")?;
        text += &"  .long 0x7e000280, 0x7e0202aa, 0xbf8cc07f, 0xbf810000\n".repeat(4);
        write!(
            text,
            "\
.size {name}, . - {name}
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_kernarg_size 16
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 32
.end_amdhsa_kernel
"
        )?;
        write!(
            metadata,
            "  - .name: {name}
    .symbol: {name}.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 22
    .vgpr_count: 32
    .max_flat_workgroup_size: 256
    .args:
      - .size: 8
        .offset: 0
        .value_kind: global_buffer
        .address_space: global
      - .size: 8
        .offset: 8
        .value_kind: by_value
"
        )?;
    }
    Ok(text + &metadata + ".end_amdgpu_metadata\n")
}
