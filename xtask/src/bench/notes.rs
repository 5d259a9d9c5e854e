//! `readelf --notes` and `verify`.

use std::path::Path;

use anyhow::Result;

use super::Row;
use crate::context::Context;
use crate::tools::{Run, command, llvm};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let corpus = &context.corpus;
    let ours = |args: &[&str], path: &Path| {
        let mut gfxbin = context.gfxbin(args);
        gfxbin.arg(path);
        gfxbin
    };
    let object = context.scratch()?.join("gfx942.hsaco");
    std::fs::write(
        &object,
        ours(&["extract", "-t", "gfx942", "-o", "-"], &corpus.cub()?).bytes()?,
    )?;
    let readelf = command(llvm(22, "llvm-readelf")?, [Path::new("--notes"), &object]);
    let notes = ours(&["readelf", "--notes"], &object);
    let mut rows = vec![Row::new(
        "`readelf --notes`, cub/gfx942",
        notes,
        ("`llvm-readelf --notes`", readelf),
        5.0,
    )];
    for (job, path) in [
        ("`verify`, ggml", corpus.ggml()?),
        ("`verify`, rocSPARSE", corpus.rocsparse()?),
        ("`verify`, XLA", corpus.xla()?),
    ] {
        let kernels = ("`gfxbin kernels --json`", ours(&["kernels", "--json"], &path));
        rows.push(Row::new(job, ours(&["verify"], &path), kernels, 1.0 / 3.0));
    }
    Ok(rows)
}
