//! The compiler output of the corpus has no finding, but for those that were traced.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::code_findings;
use crate::context::Context;

const HAND_WRITTEN: &str = "amd-aiter";
/// The folder of that package which has a compiler's output.
const TRITON_KERNELS: &str = "aiter/ops/triton";
/// Between them, these have every family that is covered.
const SAMPLE: [&str; 4] =
    ["jax-rocm7-plugin", "libhsa-runtime64-1", "hip-quant-win", "dfttest2-hip"];

/// A fault that is really there.
struct Traced {
    /// A part of the file's name.
    file: &'static str,
    /// A part of the message.
    message: &'static str,
}

const TRACED: &[Traced] = &[
    // The runtime's image kernels are built for GPUs that have no image instructions.
    Traced { file: "dfttest2", message: "function __llvm_amdgcn_image_" },
    // The product that reads the cosine is inline assembly, and LLVM puts no `s_nop` before that.
    Traced { file: "_mojolearn_", message: "too soon after `v_cos_f32" },
    // LLVM does not see the rules for an instruction that is inline assembly, as this one is.
    Traced { file: "libggml-hip", message: "too soon after `v_dot2_f32_f16" },
    // A branch skips the code that LLVM has counted as the wait states: its search for the MFMA
    // visits each block once, and may come to it by the longer path first.
    Traced { file: "libggml-hip", message: "too soon after `v_mfma_f32_16x16x16" },
];

impl Traced {
    fn explains(&self, finding: &Value) -> bool {
        let has = |key: &str, part| finding[key].as_str().is_some_and(|text| text.contains(part));
        has("file", self.file) && has("message", self.message)
    }
}

pub fn check(context: &Context) -> Result<String> {
    let corpus = &context.corpus;
    let mut packages = 0;
    let mut images = 0;
    let mut traced = 0;
    for package in corpus.packages.iter().chain(&corpus.incomplete) {
        if !(context.full || SAMPLE.contains(&&*package.name)) {
            continue;
        }
        let mut folder = package.folder();
        if package.name == HAND_WRITTEN {
            folder.push(TRITON_KERNELS);
            images += context.rows("ls", &folder)?.len();
        } else {
            images += package.images;
        }
        let mut verify = context.gfxbin_on("verify --code --json", &folder);
        for finding in code_findings(&mut verify)? {
            ensure!(TRACED.iter().any(|known| known.explains(&finding)), "{finding}");
            traced += 1;
        }
        packages += 1;
    }
    Ok(format!("{images} images of {packages} packages have no finding but {traced} traced ones"))
}
