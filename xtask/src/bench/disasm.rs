//! `disasm`, on the largest code object of each package.

use anyhow::Result;

use super::samples::largest_objects;
use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for object in largest_objects(context)? {
        for (job, threads, min_ratio) in
            [("`disasm`, one thread", 1, 45.0), ("`disasm`, two threads", 2, 80.0)]
        {
            let ours = context.gfxbin_on(&format!("disasm --threads {threads}"), &object.file);
            let mut objdump = command(llvm(22, "llvm-objdump")?, &object.objdump_flags);
            objdump.arg(&object.file);
            let reference = Reference::new("`llvm-objdump -d`", objdump);
            benchmarks.push(Benchmark::in_series(job, &object.name, ours, reference, min_ratio));
        }
        let json = context.gfxbin_on("disasm --json", &object.file);
        let text = Reference::new("`gfxbin disasm`", context.gfxbin_on("disasm", &object.file));
        benchmarks.push(Benchmark::in_series(
            "`disasm --json`",
            &object.name,
            json,
            text,
            1.0 / 3.0,
        ));
    }
    Ok(benchmarks)
}
