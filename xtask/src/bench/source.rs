//! The largest code object of each package, to source and back.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::samples::{LargestObject, largest_objects};
use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::{Run, command, llvm};

const JOB: &str = "`disasm --source` and `asm --shared`";

const OURS: &str =
    r#""$0" disasm --source "$1" >out/new.s && "$0" asm --shared out/new.s -o out/new"#;

/// `llvm-objdump`'s text does not assemble, so `llvm-mc` is given gfxbin's.
const THEIRS: &str = r#"export PATH="$0"; object=$1; shift
    llvm-objdump -d "$@" "$object" >out/new.s &&
    llvm-mc "$@" -filetype=obj old.s -o out/new.o &&
    ld.lld -shared out/new.o -o out/new"#;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for object in largest_objects(context)? {
        match context.gfxbin_on("disasm --source", &object.file).text() {
            Ok(source) => benchmarks.extend(round_trip(context, &object, &source)?),
            Err(error) => eprintln!("{}: left out: {error}", object.name),
        }
    }
    Ok(benchmarks)
}

/// `None` if LLVM cannot do the job.
fn round_trip(
    context: &Context,
    object: &LargestObject,
    source: &str,
) -> Result<Option<Benchmark>> {
    let directory = context.scratch()?;
    let out = directory.join("out");
    fs::create_dir(&out)?;
    fs::write(directory.join("old.s"), for_llvm(source))?;

    let mut ours = command("sh", ["-c", OURS]);
    ours.arg(&context.binary).arg(&object.file).current_dir(&directory);
    let tools = llvm(22, "llvm-mc")?.with_file_name("");
    let mut theirs = command("sh", [Path::new("-c"), Path::new(THEIRS), &tools, &object.file]);
    theirs.args(object.objdump_flags.iter().filter(|flag| *flag != "-d")).current_dir(&directory);
    if !theirs.output()?.status.success() {
        eprintln!("{}: left out, as LLVM 22 does not assemble its code", object.name);
        return Ok(None);
    }
    let reference = Reference::new("`llvm-objdump -d`, `llvm-mc` and `ld.lld`", theirs);
    Ok(Some(Benchmark::in_series(JOB, &object.name, ours, reference, 20.0).writing_to(out)))
}

/// LLVM takes neither gfxbin's own directives, nor a linker's merged constants.
fn for_llvm(source: &str) -> String {
    let source =
        source.replace("\"aMS\",@progbits,0", "\"a\"").replace("\"aM\",@progbits,0", "\"a\"");
    source.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(".gfxbin_")).collect()
}
