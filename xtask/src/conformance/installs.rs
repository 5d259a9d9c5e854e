//! `runs-on` on real packages: the verdicts that their contents call for, and what they link to.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use gfxbin::Walk;
use gfxbin::runtime::{parse_gpu, runs_on};

use super::Check;
use crate::context::Context;
use crate::tools::{Run, command, llvm};

pub(super) const CHECKS: &[Check] =
    &[Check::new("installs/verdicts", verdicts), Check::new("installs/needed", needed)];

/// A package, a GPU, the verdict, and words that the output must have.
type Case = [&'static str; 4];

const CASES: &[Case] = &[
    ["dfttest2-hip", "gfx1100", "no", "missing: ../.kpack/fft_lib_gfx1100.kpack"],
    ["dfttest2-hip-win", "gfx1100", "no", "missing: ../.kpack/fft_lib_gfx1100.kpack"],
    ["amd-aiter", "gfx950", "yes", "113 libraries"],
    // Its assembly kernels are for both GPUs, and its Triton kernels only for gfx950.
    ["amd-aiter", "gfx942", "partly", "112 of 113 libraries"],
    ["hipengine", "gfx1151", "yes", "1632 images"],
    ["hipengine", "gfx942", "no", "such as attn_fwd"],
    ["libhsa-runtime64-1", "gfx90a", "cannot tell", "the runtime knows gfx90a"],
    ["librocrand1", "gfx1031", "no", "HSA_OVERRIDE_GFX_VERSION=10.3.0"],
    ["hip-quant-win", "gfx1201", "yes", "amdhip64_7.dll"],
];

const SLOW_CASES: &[Case] = &[
    ["cyllama-rocm", "gfx1100", "yes", "140 bundles"],
    ["cupy-rocm-7-0", "gfx942", "yes", ""],
    ["jax-rocm7-pjrt", "gfx950", "yes", "45 bundles"],
    ["jax-rocm7-plugin", "gfx1100", "yes", ""],
    ["librocsparse0", "gfx90a", "yes", "111 bundles"],
    ["mojolearn-amd", "gfx942", "yes", ""],
    ["mojolearn-amd", "gfx90a", "no", "there is code for gfx942"],
];

/// A package gives the same verdict packed and unpacked, in a few lines.
fn verdicts(context: &Context) -> Result<String> {
    /// Off a terminal, up to eight libraries have their own four lines.
    const MOST_LINES: usize = 8 * 4 + 4;
    let cases = [CASES, if context.full { SLOW_CASES } else { &[] }].concat();
    for [name, gpu, verdict, words] in &cases {
        let package = context.corpus.package(name)?;
        for input in [package.archive()?, package.folder()] {
            let output = context.gfxbin(["runs-on", gpu]).arg(&input).output()?;
            let text = String::from_utf8(output.stdout)?;
            let is_right = output.status.code() == Some(i32::from(*verdict != "yes"))
                && text.lines().last().is_some_and(|last| last.starts_with(&format!("{verdict}:")))
                && text.contains(words)
                && text.lines().count() <= MOST_LINES;
            ensure!(
                is_right,
                "{} on {gpu}: expected {verdict}, {words:?}:\n{text}",
                input.display()
            );
        }
    }
    Ok(format!("{} verdicts, each packed and unpacked", cases.len()))
}

/// Of what LLVM says a file needs, `runs-on` names ROCm's libraries and no others.
fn needed(context: &Context) -> Result<String> {
    const ROCM_STARTS: [&str; 5] = ["amd", "hip", "hsa", "roc", "miopen"];
    let is_rocm = |name: &&str| {
        let name = name.trim_start_matches("lib").to_lowercase();
        ROCM_STARTS.iter().any(|start| name.starts_with(start)) && !name.contains("sysdeps")
    };
    let mut count = 0;
    let files = [
        ["cyllama-rocm", "libggml-hip"],
        ["dfttest2-hip", "libdfttest2_hip"],
        ["dfttest2-hip", "libamdhip64"],
        ["dfttest2-hip-win", "dfttest2_hip.dll"],
        ["dfttest2-hip-win", "rocfft.dll"],
        ["hip-quant-win", "hip_quantize.dll"],
        ["libhsa-runtime64-1", "libhsa-runtime64.so"],
    ];
    for [package, prefix] in files {
        let file = context.corpus.file(package, prefix)?;
        let listing =
            command(llvm(22, "llvm-readobj")?, [Path::new("--needed-libs"), &file]).text()?;
        let names = listing.lines().filter_map(|line| line.strip_prefix("  "));
        let theirs: BTreeSet<_> = names.filter(is_rocm).collect();
        let ours = runs_on(&Walk::new(&file), parse_gpu("gfx1100")?).needed;
        ensure!(!ours.is_empty() && ours.iter().eq(&theirs), "{prefix}: {ours:?}, not {theirs:?}");
        count += ours.len();
    }
    Ok(format!("{count} ROCm libraries that {} ELF and PE files need", files.len()))
}
