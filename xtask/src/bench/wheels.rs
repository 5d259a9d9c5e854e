//! Reading each wheel of the corpus, against only inflating it.

use std::path::Path;

use anyhow::Result;

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::command;

const JOBS: [(&str, &str); 3] = [
    ("`ls` on a wheel", "ls"),
    // Every path has a dot, so no gap fails the run.
    ("`runs-on` on a wheel", "runs-on gfx942 --allow ."),
    ("`kernels --json` on a wheel", "kernels --json"),
];

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for package in &context.corpus.packages {
        let wheel = package.archive()?;
        if wheel.extension().is_none_or(|extension| extension != "whl") {
            continue;
        }
        for (job, words) in JOBS {
            let unzip = Reference::new("`unzip -t`", command("unzip", [Path::new("-tq"), &wheel]));
            let ours = context.gfxbin_on(words, &wheel);
            benchmarks.push(Benchmark::in_series(job, &package.name, ours, unzip, 3.0));
        }
    }
    Ok(benchmarks)
}
