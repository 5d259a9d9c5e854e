//! Occupancy against the figure that clang 23 reports.

use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;
use gfxbin::code_object::descriptor::Field;
use gfxbin::isa::{Family, Processor};
use gfxbin_testkit::msgpack;
use rayon::prelude::*;
use serde_json::json;

use crate::context::Context;
use crate::tools::{command, llvm_23};

/// Random kernels for every processor, in both wavefront sizes and both workgroup modes.
pub fn clang(context: &Context) -> Result<String> {
    let modes = modes(|_| true);
    let count = if context.full { 200 } else { 20 };
    modes.par_iter().enumerate().try_for_each(|(seed, mode)| {
        let mut random = Rng::with_seed(seed as u64);
        let kernels: Vec<_> =
            (0..count).map(|index| kernel(mode.gpu, index, &mut random)).collect();
        compare(context, mode, "amdhsa", &kernels)
    })?;
    Ok(format!("{} kernels, for {} processors and modes", modes.len() * count, modes.len()))
}

/// Random compute shaders for one processor of each family, with both layouts of PAL's metadata.
pub fn pal(context: &Context) -> Result<String> {
    // For gfx950, clang's metadata states less LDS than the shader has: 5,120 bytes for 7,831.
    let modes = modes(|gpu| is_first_of_family(gpu) && gpu.family != Family::Cdna4);
    let count = if context.full { 20 } else { 2 };
    modes.par_iter().enumerate().try_for_each(|(seed, mode)| {
        let mut random = Rng::with_seed(seed as u64);
        for version in [2, 3].into_iter().cycle().take(count) {
            compare(context, mode, "amdpal", &[shader(mode, version, &mut random)])?;
        }
        anyhow::Ok(())
    })?;
    Ok(format!("{} shaders, for {} processors and modes", modes.len() * count, modes.len()))
}

fn is_first_of_family(gpu: &Processor) -> bool {
    Processor::all().iter().find(|other| other.family == gpu.family) == Some(gpu)
}

/// A processor, with the flags that choose a wavefront size and a workgroup mode.
struct Mode {
    gpu: &'static Processor,
    flags: &'static [&'static str],
}

const WAVE64: &str = "-mwavefrontsize64";
const CU_MODE: &str = "-mcumode";

/// Each mode of the wanted processors that clang knows.
fn modes(is_wanted: impl Fn(&Processor) -> bool) -> Vec<Mode> {
    let mut modes = Vec::new();
    for gpu in Processor::all() {
        if gpu.family == Family::R600 || gpu.llvm_release.is_none() || !is_wanted(gpu) {
            continue;
        }
        // On GFX13 clang refuses wave64, and its output does not tell the two workgroup modes apart.
        let has_choices = Field::WorkgroupProcessorMode.is_on(gpu) && gpu.family != Family::Gfx13;
        let flag_sets: &[&[&str]] =
            if has_choices { &[&[], &[WAVE64], &[CU_MODE], &[WAVE64, CU_MODE]] } else { &[&[]] };
        modes.extend(flag_sets.iter().map(|flags| Mode { gpu, flags }));
    }
    modes
}

/// Compiles `kernels` as one module. A remark gives the same figure as `; Occupancy:` does.
fn compare(context: &Context, mode: &Mode, os: &str, kernels: &[String]) -> Result<()> {
    let Mode { gpu, flags } = mode;
    let directory = context.scratch()?;
    fs::write(directory.join("k.ll"), kernels.concat())?;
    let output = command(llvm_23()?.join("bin/clang"), ["-c", "-nogpulib", "-w", "k.ll"])
        .args([format!("--target=amdgcn-amd-{os}"), format!("-mcpu={gpu}")])
        .args(*flags)
        .args(["-O1", "-Xclang", "-disable-llvm-passes", "-Rpass-analysis=kernel-resource-usage"])
        .current_dir(&directory)
        .output()?;
    let remarks = String::from_utf8_lossy(&output.stderr);
    let theirs: Vec<u64> = remarks.lines().filter_map(remarked_occupancy).collect();
    let is_complete = output.status.success() && theirs.len() == kernels.len();
    ensure!(is_complete, "clang for {gpu} {flags:?}: {remarks:.600}");
    let rows = context.rows("kernels", &directory.join("k.o"))?;
    ensure!(rows.len() == kernels.len(), "{gpu}: {} rows", rows.len());
    for ((row, waves), kernel) in rows.iter().zip(theirs).zip(kernels) {
        ensure!(row["occupancy"] == waves, "{flags:?}: clang says {waves}: {row}\n{kernel}");
    }
    Ok(())
}

fn remarked_occupancy(line: &str) -> Option<u64> {
    let (_, rest) = line.split_once("Occupancy [waves/SIMD]: ")?;
    rest.split(' ').next()?.parse().ok()
}

/// The driver's compiler states the thread group's size and, in version 3, the wave size.
fn shader(mode: &Mode, version: u64, random: &mut Rng) -> String {
    let size = 64 << random.u8(..5);
    let lds = (random.u32(..32 << 10) >> random.u8(..3)) + 1;
    let is_wave32 = Field::WavefrontSize32.is_on(mode.gpu) && !mode.flags.contains(&WAVE64);
    let mut stage = json!({".threadgroup_dimensions": [size, 1, 1]});
    if version == 3 {
        stage[".wavefront_size"] = json!(if is_wave32 { 32 } else { 64 });
    }
    let metadata = json!({
        "amdpal.version": [version, 0],
        "amdpal.pipelines": [{".hardware_stages": {".cs": stage}}],
    });
    let escaped: String = msgpack(&metadata).iter().map(|byte| format!("\\{byte:02X}")).collect();
    let clobbers = format!("~{{v{}}},~{{s{}}}", random.u32(..60), random.u32(..88));
    format!(
        "@lds = addrspace(3) global [{lds} x i8] undef\n\
         !amdgpu.pal.metadata.msgpack = !{{!0}}\n\
         !0 = !{{!\"{escaped}\"}}\n\
         define amdgpu_cs void @main() \"amdgpu-flat-work-group-size\"=\"{size},{size}\" {{\n\
         call void asm sideeffect \"\", \"{clobbers}\"()\n\
         store volatile i8 0, ptr addrspace(3) @lds\nret void\n}}\n"
    )
}

/// A workgroup's size is either fixed or starts at 1: metadata cannot state another minimum.
fn kernel(gpu: &Processor, index: usize, random: &mut Rng) -> String {
    let size = if random.bool() { 64 << random.u8(..5) } else { random.u32(1..=1024) };
    let smallest = if random.bool() { size } else { 1 };
    let mut clobbers =
        format!("~{{v{}}},~{{s{}}}", random.u32(..120) >> random.u8(..3), random.u32(..88));
    if size <= 256 && random.bool() {
        clobbers += &format!(",~{{v{}}}", random.u32(..250));
    }
    if (Family::Cdna1..=Family::Cdna4).contains(&gpu.family) && random.bool() {
        clobbers += &format!(",~{{a{}}}", random.u32(..100));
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
