//! `bundler`, on a small file and on a large one.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use gfxbin::Walk;

use super::Row;
use crate::context::Context;
use crate::tools::{Run, command, llvm, root};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let (inputs, out) = (context.scratch()?, context.scratch()?);
    context.gfxbin(["link-tools"]).arg(&inputs).bytes()?;
    let tools = [inputs.join("clang-offload-bundler"), llvm(22, "clang-offload-bundler")?];
    let run = |tool: &Path, args: &str| {
        let mut command = command(tool, args.split_whitespace());
        command.current_dir(&inputs);
        command
    };
    let row = |job: &str, args: String, ratio| {
        let reference = ("`clang-offload-bundler`", run(&tools[1], &args));
        Row::new(format!("`bundler`, {job}"), run(&tools[0], &args), reference, ratio)
            .writing_to(&out)
    };

    let small = Job::new("small", &root().join("examples/libdemo.so"), &inputs, &out)?;
    let cub = Job::new("cub", &context.corpus.cub()?, &inputs, &out)?;
    for (tool, args) in [
        (1, format!("{} -output=small", small.bundle)),
        (1, format!("{} -output=cub", cub.bundle)),
        (0, format!("{} -compress -output=ours", cub.bundle)),
        (1, format!("{} -compress -output=theirs", cub.bundle)),
    ] {
        run(&tools[tool], &args).bytes()?;
    }
    let size = |name| fs::metadata(inputs.join(name)).map(|metadata| metadata.len() as f64);
    let growth = 100.0 * (size("ours")? / size("theirs")? - 1.0);
    ensure!(growth <= 2.0, "the compressed bundle is {growth:.1}% larger than LLVM's");

    let bundle =
        |job: &Job, flag| format!("{} {flag} -output={}/bundle", job.bundle, out.display());
    let unbundle = |job: &Job, input| format!("{} -input={input}", job.unbundle);
    let list = |input| format!("-type=o -list -input={input}");
    Ok(vec![
        row("bundle, small", bundle(&small, ""), 10.0),
        row("`-compress`, small", bundle(&small, "-compress"), 10.0),
        row("unbundle, small", unbundle(&small, "small"), 10.0),
        row("`-list`, small", list("small"), 10.0),
        row("bundle, cub", bundle(&cub, ""), 2.5).within_mib(64),
        row("unbundle, cub", unbundle(&cub, "cub"), 2.5).within_mib(64),
        row(&format!("`-compress`, cub (size {growth:+.1}%)"), bundle(&cub, "-compress"), 1.5),
        row("`-list`, cub compressed", list("theirs"), 50.0),
        row("unbundle and check, cub as LLVM compressed it", unbundle(&cub, "theirs"), 1.2),
        row("unbundle and check, cub as gfxbin compressed it", unbundle(&cub, "ours"), 2.0),
    ])
}

/// The arguments that bundle and unbundle the entries of a library's first bundle.
struct Job {
    bundle: String,
    unbundle: String,
}

impl Job {
    fn new(name: &str, library: &Path, inputs: &Path, out: &Path) -> Result<Self> {
        let found =
            Walk::new([library]).search_data(false).found().next().context("no bundle")??;
        let ids: Vec<_> = found.entries().iter().filter_map(|entry| entry.id()).collect();
        let mut bundle = format!("-type=o -bundle-align=4096 -targets={}", ids.join(","));
        let mut unbundle = format!("{bundle} -unbundle");
        for (index, entry) in found.entries().iter().enumerate() {
            fs::write(inputs.join(format!("{name}{index}")), entry.data()?)?;
            bundle += &format!(" -input={name}{index}");
            unbundle += &format!(" -output={}/{index}", out.display());
        }
        Ok(Self { bundle, unbundle })
    }
}
