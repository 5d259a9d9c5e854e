//! `readobj --offloading`, `ls`, `extract` and `kernels`.

use std::path::Path;

use anyhow::Result;

use super::Row;
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let corpus = &context.corpus;
    let (rocsparse, xla, ggml) = (corpus.rocsparse()?, corpus.xla()?, corpus.ggml()?);
    let ours = |args: &[&str], path: &Path| {
        let mut gfxbin = context.gfxbin(args);
        gfxbin.arg(path);
        gfxbin
    };
    let readobj = llvm(22, "llvm-readobj")?;
    let listing = |path: &Path| {
        ("`llvm-readobj --offloading`", command(&readobj, [Path::new("--offloading"), path]))
    };

    // llvm-objdump writes beside its input, so it is given a link in the output directory.
    let out = context.scratch()?;
    let shell = |script: String| {
        let mut shell = command("sh", ["-ec", &script, "sh"]);
        shell.arg(&ggml).current_dir(&out);
        shell
    };
    let (objdump, readelf) = (llvm(22, "llvm-objdump")?, llvm(22, "llvm-readelf")?);
    let extract = format!("ln -s \"$1\" lib.so; {} --offloading lib.so", objdump.display());
    let notes = format!("{extract}; {} --notes lib.so.*gfx*", readelf.display());
    let our_extract =
        || command(&context.binary, [Path::new("extract"), &ggml, "-o".as_ref(), &out]);

    let cub = corpus.cub()?;
    let offloading = ["readobj", "--offloading"];
    Ok(vec![
        Row::new(
            "`readobj --offloading`, rocSPARSE",
            ours(&offloading, &rocsparse),
            listing(&rocsparse),
            30.0,
        )
        .within_mib(32),
        Row::new("`readobj --offloading`, XLA", ours(&offloading, &xla), listing(&xla), 100.0)
            .within_mib(32),
        Row::new("`ls`, rocSPARSE", ours(&["ls"], &rocsparse), listing(&rocsparse), 10.0)
            .within_mib(128),
        Row::new("`ls`, XLA", ours(&["ls"], &xla), listing(&xla), 10.0).within_mib(128),
        Row::new("`ls`, cub", ours(&["ls"], &cub), listing(&cub), 10.0).within_mib(128),
        Row::new(
            "`extract`, ggml",
            our_extract(),
            ("`llvm-objdump --offloading`", shell(extract)),
            3.0,
        )
        .writing_to(&out),
        Row::new(
            "`extract`, ggml",
            our_extract(),
            ("`cp`", command("cp", [&ggml, &out])),
            1.0 / 1.25,
        )
        .writing_to(&out),
        Row::new(
            "`kernels --json`, ggml",
            ours(&["kernels", "--json"], &ggml),
            ("extracting, then `llvm-readelf --notes`", shell(notes)),
            20.0,
        )
        .writing_to(&out),
        Row::new(
            "`kernels --json`, XLA, hashes checked",
            ours(&["kernels", "--json"], &xla),
            listing(&xla),
            1.0 / 1.5,
        )
        .within_mib(512),
    ])
}
