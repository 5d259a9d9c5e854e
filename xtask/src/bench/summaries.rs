//! `size`, `diff` and `report`, each against `gfxbin kernels` on the same input.

use std::ffi::OsStr;

use anyhow::Result;

use super::Benchmark;
use crate::context::Context;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let corpus = &context.corpus;
    let out = context.scratch()?;
    let page = out.join("report.html");
    let mut benchmarks = Vec::new();
    for (input, path) in [
        ("libdemo", crate::tools::root().join("examples/libdemo.so")),
        ("ggml", corpus.ggml()?),
        ("rocSPARSE", corpus.rocsparse()?),
        ("XLA", corpus.xla()?),
    ] {
        let commands: [(&str, &[&OsStr]); 4] = [
            ("size", &[]),
            ("size --by template", &[]),
            ("diff", &[path.as_ref()]),
            ("report", &["-o".as_ref(), page.as_ref()]),
        ];
        for (command, last_arguments) in commands {
            let mut ours = context.gfxbin_on(command, &path);
            ours.args(last_arguments);
            let name = format!("`{command}`, {input}");
            benchmarks
                .push(Benchmark::against_kernels(context, name, ours, &path).writing_to(&out));
        }
    }
    Ok(benchmarks)
}
