//! AOTriton's archives, against only inflating them.

use anyhow::Result;

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::command;

/// An archive's xz stream follows a header of 16 bytes.
const INFLATE_EACH: &str = r#"find "$1" -name '*.aks2' -exec tail -qc +17 {} + | xz -t"#;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let folder = context.corpus.package("hipengine")?.folder();
    let benchmarks = [("ls", 10.0), ("kernels --json", 1.0)].map(|(words, min_ratio)| {
        let mut inflate = command("sh", ["-ec", INFLATE_EACH, "sh"]);
        inflate.arg(&folder);
        let reference = Reference::new("`xz -t`", inflate);
        let name = format!("`{words}`, hipengine's AOTriton archives");
        Benchmark::new(name, context.gfxbin_on(words, &folder), reference, min_ratio)
    });
    Ok(benchmarks.into())
}
