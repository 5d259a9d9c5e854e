//! Jobs on the example library, where starting is most of the work.

use std::fs;

use anyhow::Result;

use super::{Benchmark, Reference, SMALL_FILE_RATIO};
use crate::context::Context;
use crate::tools::{Run, command, llvm, root};

/// Our words, and LLVM's tool with its words. They are run beside `lib.so` and its code object `k`.
#[rustfmt::skip]
const JOBS: [(&str, &str, &str); 7] = [
    ("ls lib.so", "llvm-readobj", "--offloading lib.so"),
    ("extract lib.so -o out", "llvm-objdump", "--offloading lib.so"),
    ("kernels k", "llvm-readelf", "--notes k"),
    ("metadata k", "llvm-readelf", "--notes k"),
    ("descriptor k", "llvm-objdump", "-D -j .rodata k"),
    ("disasm k", "llvm-objdump", "-d k"),
    ("explain k", "llvm-objdump", "-d k"),
];

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let directory = context.scratch()?;
    let library = directory.join("lib.so");
    fs::copy(root().join("examples/libdemo.so"), &library)?;
    let object = context.gfxbin_on("extract --target gfx942 -o -", &library).bytes()?;
    fs::write(directory.join("k"), object)?;
    fs::create_dir(directory.join("out"))?;

    let mut benchmarks = Vec::new();
    for (words, tool, tool_words) in JOBS {
        let mut ours = context.gfxbin(words.split(' '));
        let mut theirs = command(llvm(22, tool)?, tool_words.split(' '));
        ours.current_dir(&directory);
        theirs.current_dir(&directory);
        let reference = Reference::new("LLVM's tool for that job", theirs);
        let name = format!("`{words}`");
        let job = "a command on a small file";
        let benchmark = Benchmark::in_series(job, &name, ours, reference, SMALL_FILE_RATIO);
        benchmarks.push(benchmark.writing_to(directory.join("out")));
    }
    Ok(benchmarks)
}
