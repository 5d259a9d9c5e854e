//! Real HIP builds, with `clang -B` and without.

use std::fs;

use anyhow::{Result, ensure};
use gfxbin::Walk;

use super::Workshop;
use crate::context::Context;
use crate::tools::llvm;

const KERNEL: &str = r#"
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, decltype(sizeof 0), void *);
    __attribute__((device)) float factor();
    #ifndef APART
    __attribute__((device)) float factor() { return 2; }
    #endif
    __attribute__((global)) void scale(float *x) { x[__builtin_amdgcn_workitem_id_x()] *= factor(); }
"#;
const LIBRARY: &str = "__attribute__((device)) float factor() { return 3; }";

const GPUS: &str = "--offload-arch=gfx90a:xnack+ --offload-arch=gfx1100 -nogpulib -O1";
const LINK: &str = "--hip-link -no-hip-rt -fgpu-rdc -shared -nostdlib -fuse-ld=lld";

/// Each build's steps, of which the last makes `out`. `$HIP` compiles; `ar` is the archiver.
const BUILDS: [(&str, &[&str]); 8] = [
    ("default", &["$HIP -c kernel.hip -o out"]),
    (
        "--offload-compress",
        &["$HIP --offload-compress --offload-compression-level=9 -c kernel.hip -o out"],
    ),
    (
        "-fgpu-rdc with a static library",
        &[
            "$HIP -fgpu-rdc -fPIC -DAPART -c kernel.hip -o kernel.o",
            "$HIP -fgpu-rdc -fPIC -cuid=library -c library.hip -o library.o",
            "ar rc libfactor.a library.o",
            "$LINK kernel.o -L. -lfactor -o out",
        ],
    ),
    ("-E", &["$HIP -E kernel.hip -o kernel.hipi", "$GPUS -cuid=unit -c kernel.hipi -o out"]),
    ("-save-temps", &["$HIP -save-temps -c kernel.hip -o out"]),
    ("device only", &["$HIP --cuda-device-only --gpu-bundle-output -S kernel.hip -o out"]),
    ("Windows", &["$HIP --target=x86_64-pc-windows-msvc -c kernel.hip -o out"]),
    (
        "Windows, -fgpu-rdc",
        &["$HIP --target=x86_64-pc-windows-msvc -fgpu-rdc -c kernel.hip -o out"],
    ),
];

/// Builds that use gfxbin as their bundler give the device code that LLVM's gives.
pub fn clang(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    let mut images = 0;
    for (name, steps) in BUILDS {
        let theirs = build(&shop, steps, false)?;
        ensure!(theirs.len() == 2, "{name}: {} images, not one for each GPU", theirs.len());
        ensure!(build(&shop, steps, true)? == theirs, "{name}: the device code differs");
        images += theirs.len();
    }
    Ok(format!("{} builds give the same {images} device images", BUILDS.len()))
}

/// The ID and the bytes of each device image that the steps make.
fn build(shop: &Workshop, steps: &[&str], uses_ours: bool) -> Result<Vec<(String, Vec<u8>)>> {
    fs::remove_dir_all(&shop.directory)?;
    fs::create_dir(&shop.directory)?;
    shop.write("kernel.hip", KERNEL)?;
    shop.write("library.hip", LIBRARY)?;
    for step in steps {
        if let Some(args) = step.strip_prefix("ar ") {
            shop.llvm("llvm-ar", args)?;
            continue;
        }
        let step = step.replace("$HIP", "$GPUS -x hip -nogpuinc -cuid=unit");
        let step = step.replace("$LINK", &format!("$GPUS {LINK}")).replace("$GPUS", GPUS);
        let mut clang = shop.command(llvm(22, "clang")?, &step);
        if uses_ours {
            clang.arg("-B").arg(&shop.tools);
        }
        let output = clang.arg("-v").output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{step} failed:\n{log}");
        let calls = |tool: &str| log.matches(tool).count();
        let expected = if uses_ours { calls("clang-offload-bundler") } else { 0 };
        ensure!(calls(&shop.ours.to_string_lossy()) == expected, "{step} ran the wrong bundler");
        ensure!(calls("clang-offload-bundler") > 0, "{step} ran no bundler");
    }
    let images = Walk::new([shop.directory.join("out")]).map_images(|image| {
        Ok((image.id().unwrap_or_default().to_owned(), image.data()?.to_vec()))
    });
    Ok(images.collect::<Result<_, _>>()?)
}
