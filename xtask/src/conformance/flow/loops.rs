//! Each loop's header and depth, against the comments in clang's assembly.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use gfxbin::code_object::CodeObject;
use rayon::prelude::*;
use serde_json::Value;

use super::programs;
use crate::context::Context;
use crate::tools::{self, Run};

/// A processor of each family, and its flags. Narrow branches make clang write long jumps.
const BUILDS: [(&str, &str); 18] = [
    ("gfx803", "-O2"),
    ("gfx906", "-O3"),
    ("gfx906", "-O0"),
    ("gfx908", "-O2"),
    ("gfx90a", "-O2 -mllvm -amdgpu-s-branch-bits=6"),
    ("gfx942", "-O3"),
    ("gfx950", "-O1"),
    ("gfx1010", "-O2"),
    ("gfx1030", "-O2 -mwavefrontsize64"),
    ("gfx1100", "-O3"),
    ("gfx1100", "-O2 -mllvm -amdgpu-s-branch-bits=6"),
    ("gfx1151", "-Os"),
    ("gfx1201", "-O2"),
    ("gfx1201", "-O2 -mllvm -amdgpu-s-branch-bits=6"),
    ("gfx1250", "-O2"),
    ("gfx1250", "-O2 -mllvm -amdgpu-s-branch-bits=6"),
    ("gfx1170", "-O2"),
    ("gfx1310", "-O2"),
];
const ONLY_IN_LLVM_23: [&str; 2] = ["gfx1170", "gfx1310"];

/// What starts the symbol that is put at each header. The depth and a number follow.
const MARK: &str = "header.";

/// The depth of the loop at each header's address.
type Depths = BTreeSet<(u64, u64)>;

#[derive(Default)]
struct Counts {
    functions: usize,
    loops: usize,
    calls: u64,
    /// Loops whose header has no instruction, and so starts where the next one does.
    merged: usize,
}

pub fn check(context: &Context) -> Result<String> {
    let size = if context.full { 80 } else { 4 };
    let builds = BUILDS.par_iter().enumerate().with_max_len(1).map(|(seed, (gpu, flags))| {
        let source = programs::source(seed as u64, size);
        compare(context, gpu, flags, &source).with_context(|| format!("{gpu} {flags}"))
    });
    let all: Vec<Counts> = builds.collect::<Result<_>>()?;
    let sum = |count: fn(&Counts) -> usize| all.iter().map(count).sum::<usize>();
    Ok(format!(
        "{} loops in {} functions of {} builds have clang's headers and depths, and {} calls lead \
         to their callees; {} more loops have an empty header, and are one with the loop inside",
        sum(|counts| counts.loops),
        sum(|counts| counts.functions),
        BUILDS.len(),
        sum(|counts| counts.calls as usize),
        sum(|counts| counts.merged),
    ))
}

fn compare(context: &Context, gpu: &str, flags: &str, source: &str) -> Result<Counts> {
    let folder = context.scratch()?;
    let clang = clang_for(gpu)?;
    let run = |arguments: &str| {
        let mut command =
            tools::command(&clang, ["--target=amdgcn-amd-amdhsa", &format!("-mcpu={gpu}")]);
        command.args(flags.split(' ').chain(arguments.split(' '))).current_dir(&folder).text()
    };
    fs::write(folder.join("k.cl"), source)?;
    let assembly = run("-nogpulib -cl-no-stdinc -S k.cl -o -")?;
    fs::write(folder.join("k.s"), with_marks(&assembly))?;
    run("-c k.s -o k.o")?;

    let marks = marks_in(&fs::read(folder.join("k.o"))?)?;
    let merged = marks.values().map(|depths| depths.len() - 1).sum();
    let mut counts = Counts { merged, ..Counts::default() };
    let mut ours = Depths::new();
    for row in context.rows("explain", &folder.join("k.o"))? {
        ensure!(
            row["unresolved"] == Value::Array(Vec::new()),
            "{}: {}",
            row["name"],
            row["unresolved"]
        );
        counts.functions += 1;
        counts.calls +=
            elements(&row["callees"]).filter_map(|callee| callee["calls"].as_u64()).sum::<u64>();
        ours.extend(
            elements(&row["loops"])
                .filter_map(|each| each["header"].as_u64().zip(each["depth"].as_u64())),
        );
    }
    let theirs = without_merged(&marks);
    let differences = Vec::from_iter(ours.symmetric_difference(&theirs));
    ensure!(differences.is_empty(), "only one side has these headers and depths: {differences:x?}");
    let calls = assembly.matches("\ts_swap").count() as u64;
    ensure!(counts.calls >= calls, "{} of {calls} calls have a callee", counts.calls);
    counts.loops = ours.len();
    Ok(counts)
}

fn clang_for(gpu: &str) -> Result<PathBuf> {
    if ONLY_IN_LLVM_23.contains(&gpu) {
        Ok(tools::llvm_23()?.join("bin/clang"))
    } else {
        tools::llvm(22, "clang")
    }
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Puts a symbol after each comment such as `=>This Inner Loop Header: Depth=2`.
fn with_marks(assembly: &str) -> String {
    let mut marked = String::new();
    for (number, line) in assembly.lines().enumerate() {
        // For gfx1310, clang 23 writes this and then refuses it.
        if line.starts_with("\ts_wait_bvhcnt") {
            continue;
        }
        marked.extend([line, "\n"]);
        if let Some((_, depth)) = line.split_once("Loop Header: Depth=") {
            marked += &format!("{MARK}{depth}.{number}:\n");
        }
    }
    marked
}

/// The depths that clang states at each address.
fn marks_in(object: &[u8]) -> Result<BTreeMap<u64, Vec<u64>>> {
    let mut marks = BTreeMap::<u64, Vec<u64>>::new();
    for symbol in CodeObject::parse(object)?.symbols()? {
        let name = String::from_utf8_lossy(symbol.name());
        if let Some((depth, _)) = name.strip_prefix(MARK).and_then(|rest| rest.split_once('.')) {
            marks.entry(symbol.value).or_default().push(depth.parse()?);
        }
    }
    Ok(marks)
}

/// Two loops with one address cannot be told apart in a binary.
fn without_merged(marks: &BTreeMap<u64, Vec<u64>>) -> Depths {
    let outermost =
        marks.iter().filter_map(|(&address, depths)| Some((address, *depths.iter().min()?)));
    outermost.collect()
}
