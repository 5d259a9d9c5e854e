//! Kernels that spill for different causes: `show` names each, and its advice removes the spills.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::context::Context;
use crate::tools::{self, Run};

/// The macros of `spills.hip`.
#[derive(Clone, Copy, Debug)]
struct Build {
    gpu: &'static str,
    values: u64,
    workgroup: u64,
    waves: u64,
    is_called: bool,
}

const fn capped(gpu: &'static str, values: u64, workgroup: u64, waves: u64) -> Build {
    Build { gpu, values, workgroup, waves, is_called: false }
}

const fn called(gpu: &'static str, values: u64) -> Build {
    Build { is_called: true, ..capped(gpu, values, 1024, 0) }
}

/// Each with its cause. The first few are the sample.
const CASES: [(Build, &str); 17] = [
    (capped("gfx942", 130, 1024, 0), "workgroup_size"),
    (capped("gfx906", 70, 256, 4), "waves_per_eu"),
    (called("gfx1030", 140), "workgroup_size"),
    (capped("gfx1100", 270, 256, 0), "hardware"),
    (capped("gfx803", 80, 1024, 0), "workgroup_size"),
    (capped("gfx906", 140, 512, 0), "workgroup_size"),
    (capped("gfx908", 100, 1024, 0), "workgroup_size"),
    (capped("gfx90a", 160, 1024, 0), "workgroup_size"),
    (capped("gfx950", 160, 1024, 0), "workgroup_size"),
    (capped("gfx1100", 200, 1024, 0), "workgroup_size"),
    (capped("gfx1201", 200, 1024, 0), "workgroup_size"),
    (capped("gfx942", 100, 256, 8), "waves_per_eu"),
    (capped("gfx90a", 150, 1024, 8), "waves_per_eu"),
    (capped("gfx1030", 100, 256, 16), "waves_per_eu"),
    (capped("gfx1201", 150, 128, 12), "waves_per_eu"),
    (called("gfx942", 160), "workgroup_size"),
    (called("gfx906", 100), "workgroup_size"),
];
const SAMPLE_SIZE: usize = 4;

pub fn check(context: &Context) -> Result<String> {
    let cases = if context.full { &CASES[..] } else { &CASES[..SAMPLE_SIZE] };
    cases.par_iter().try_for_each(|&(build, cause)| {
        follow(context, build, cause).with_context(|| format!("{build:?}"))
    })?;
    let curable = cases.iter().filter(|(_, cause)| *cause != "hardware").count();
    Ok(format!(
        "{} causes are named, and the advice removes every spill of the {curable} that have a cure",
        cases.len()
    ))
}

fn follow(context: &Context, build: Build, expected: &str) -> Result<()> {
    let shown = show(context, build)?;
    let spilling = &shown["spilling"];
    let cause = &spilling["cause"];
    ensure!(cause["capped_by"] == expected, "the cause is {cause}");
    ensure!(shown["next_step"]["vgprs"].as_u64().unwrap_or(0) == 0, "it is told to save VGPRs");
    let spiller = if build.is_called { &spilling["callees"][0] } else { &spilling["own"] };
    ensure!(
        spiller["in_loops"]["scratch_loads"].as_u64() > Some(0),
        "no spill in the loop: {spilling}"
    );
    if expected == "hardware" {
        ensure!(cause["workgroup_size"].is_null() && cause["waves_per_eu"].is_null(), "{cause}");
        return Ok(());
    }

    let advised = Build {
        workgroup: cause["workgroup_size"].as_u64().unwrap_or(build.workgroup),
        waves: cause["waves_per_eu"].as_u64().unwrap_or(build.waves),
        is_called: false,
        ..build
    };
    let after = show(context, advised)?;
    ensure!(
        after["vgpr_spills"] == 0 && after["scratch"] == 0,
        "{advised:?} has {}",
        after["spilling"]
    );
    Ok(())
}

fn show(context: &Context, build: Build) -> Result<Value> {
    let Build { gpu, values, workgroup, waves, is_called } = build;
    let object = context.scratch()?.join("k.co");
    let flags = format!(
        "-x hip -nogpulib -nogpuinc -O2 --cuda-device-only --no-gpu-bundle-output --offload-arch={gpu} \
         -DVALUES={values} -DWORKGROUP={workgroup} -DWAVES={waves} -DCALLED={}",
        u8::from(is_called)
    );
    let mut clang = tools::command(tools::llvm(22, "clang")?, flags.split(' '));
    clang
        .arg(tools::root().join("xtask/src/conformance/flow/spills.hip"))
        .arg("-o")
        .arg(&object)
        .bytes()?;
    context.rows("show", &object)?.pop().context("no kernel")
}
