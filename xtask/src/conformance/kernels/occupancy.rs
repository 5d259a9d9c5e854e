//! Occupancy against the figure that `llc` reports.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;
use gfxbin::code_object::descriptor::Field;
use gfxbin::isa::{Family, Processor};
use rayon::prelude::*;

use super::processors;
use crate::context::Context;
use crate::tools::{command, llvm};

/// Random kernels for every processor, in both wavefront sizes and both workgroup modes.
pub fn llc(context: &Context) -> Result<String> {
    let mut cases = Vec::new();
    for gpu in processors() {
        let modes = ["", "+wavefrontsize64", "+cumode", "+wavefrontsize64,+cumode"];
        let count = if Field::WorkgroupProcessorMode.is_on(gpu) { 4 } else { 1 };
        cases.extend(modes[..count].iter().map(|&features| (gpu, features)));
    }
    let count = if context.full { 200 } else { 20 };
    cases.par_iter().enumerate().try_for_each(|(seed, &(gpu, features))| {
        let (directory, mut random) = (context.scratch()?, Rng::with_seed(seed as u64));
        let kernels: Vec<String> = (0..count).map(|n| kernel(gpu, n, &mut random)).collect();
        fs::write(directory.join("k.ll"), kernels.concat())?;
        let output =
            command(llvm(22, "llc")?, ["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "k.ll"])
                .args([format!("-mcpu={gpu}"), format!("-mattr={features}")])
                .arg("-pass-remarks-analysis=kernel-resource-usage")
                .current_dir(&directory)
                .output()?;
        let remarks = String::from_utf8_lossy(&output.stderr);
        let figure =
            |line: &str| line.split_once("Occupancy [waves/SIMD]: ")?.1.parse::<u64>().ok();
        let theirs: Vec<u64> = remarks.lines().filter_map(figure).collect();
        ensure!(output.status.success() && theirs.len() == count, "llc for {gpu}: {remarks:.600}");
        let rows = context.rows("kernels", &directory.join("k.o"))?;
        ensure!(rows.len() == count, "{gpu}: {} rows", rows.len());
        for ((row, waves), kernel) in rows.iter().zip(theirs).zip(&kernels) {
            ensure!(row["occupancy"] == waves, "{features}: llc says {waves}: {row}\n{kernel}");
        }
        Ok(())
    })?;
    Ok(format!("{} kernels, for {} processors and modes", cases.len() * count, cases.len()))
}

/// A workgroup's size is either fixed or starts at 1: metadata cannot state another minimum.
fn kernel(gpu: &Processor, index: usize, random: &mut Rng) -> String {
    let size = if random.bool() { 64 << random.u8(..5) } else { random.u32(1..=1024) };
    let smallest = if random.bool() { size } else { 1 };
    let mut clobbers =
        format!("~{{v{}}},~{{s{}}}", random.u32(..120) >> random.u8(..3), random.u32(..88));
    if size <= 256 && random.bool() {
        let _ = write!(clobbers, ",~{{v{}}}", random.u32(..250));
    }
    if (Family::Cdna1..=Family::Cdna4).contains(&gpu.family) && random.bool() {
        let _ = write!(clobbers, ",~{{a{}}}", random.u32(..100));
    }
    let lds = (random.u32(..gpu.lds_size()) >> random.u8(..8)) + 1;
    let store = format!("store volatile i8 0, ptr addrspace(3) @lds{index}");
    let store = if random.u8(..3) > 0 { &store } else { "" };
    let most_waves = format!("\"amdgpu-waves-per-eu\"=\"1,{}\"", random.u32(1..=gpu.max_waves()));
    let most_waves = if size <= 64 && random.bool() { &most_waves } else { "" };
    let fixed =
        if smallest == size { format!("!reqd_work_group_size !{index}") } else { String::new() };
    format!(
        "@lds{index} = addrspace(3) global [{lds} x i8] undef\n\
         !{index} = !{{i32 {size}, i32 1, i32 1}}\n\
         define amdgpu_kernel void @k{index}() \
         \"amdgpu-flat-work-group-size\"=\"{smallest},{size}\" {most_waves} {fixed} {{\n\
         call void asm sideeffect \"\", \"{clobbers}\"()\n{store}\nret void\n}}\n"
    )
}
