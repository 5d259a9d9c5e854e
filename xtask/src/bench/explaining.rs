//! `size`, `diff` and `report`, each against `gfxbin kernels` on the same input.

use std::ffi::OsStr;

use anyhow::Result;

use super::Row;
use crate::context::Context;

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let corpus = &context.corpus;
    let out = context.scratch()?;
    let page = out.join("report.html");
    let small = crate::tools::root().join("examples/libdemo.so");
    let mut rows = Vec::new();
    for (name, path) in [
        ("libdemo", small),
        ("ggml", corpus.ggml()?),
        ("rocSPARSE", corpus.rocsparse()?),
        ("XLA", corpus.xla()?),
    ] {
        let jobs: [(&str, &[&OsStr]); 4] = [
            ("size", &[]),
            ("size --by template", &[]),
            ("diff", &[path.as_ref()]),
            ("report", &["-o".as_ref(), page.as_ref()]),
        ];
        for (job, more) in jobs {
            let mut ours = context.gfxbin(job.split(' '));
            ours.arg(&path).args(more);
            rows.push(
                Row::against_kernels(context, format!("`{job}`, {name}"), ours, &path)
                    .writing_to(&out),
            );
        }
    }
    Ok(rows)
}
