//! `cargo xtask bench`: gfxbin and a reference, timed in turn on the same input.

mod assembling;
mod benchmark;
mod bundler;
mod disasm;
mod explaining;
mod finding;
mod installs;
mod library;
mod listing;
mod notes;
mod packages;
mod python;
mod replacing;
mod samples;
mod slim;
mod small;
mod source;
mod stores;
mod summaries;
mod table;
mod wheels;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use self::benchmark::{Benchmark, Reference};
use self::table::Table;
use crate::context::Context;
use crate::tools::{Run, command, llvm};

/// Benchmarks that share their inputs.
struct Area {
    name: &'static str,
    prepare: fn(&Context) -> Result<Vec<Benchmark>>,
}

/// They time what is built from this checkout, and not the command.
const OTHER_INTERFACES: [&str; 2] = ["library", "python"];

/// The target for any command on a small file.
const SMALL_FILE_RATIO: f64 = 12.0;

const AREAS: &[Area] = &[
    Area { name: "finding", prepare: finding::benchmarks },
    Area { name: "listing", prepare: listing::benchmarks },
    Area { name: "small", prepare: small::benchmarks },
    Area { name: "wheels", prepare: wheels::benchmarks },
    Area { name: "stores", prepare: stores::benchmarks },
    Area { name: "installs", prepare: installs::benchmarks },
    Area { name: "packages", prepare: packages::benchmarks },
    Area { name: "notes", prepare: notes::benchmarks },
    Area { name: "assembling", prepare: assembling::benchmarks },
    Area { name: "slim", prepare: slim::benchmarks },
    Area { name: "replacing", prepare: replacing::benchmarks },
    Area { name: "summaries", prepare: summaries::benchmarks },
    Area { name: "library", prepare: library::benchmarks },
    Area { name: "python", prepare: python::benchmarks },
    Area { name: "bundler", prepare: bundler::benchmarks },
    Area { name: "source", prepare: source::benchmarks },
    Area { name: "disasm", prepare: disasm::benchmarks },
    Area { name: "explaining", prepare: explaining::benchmarks },
];

/// Time gfxbin against LLVM, and print each row with its target
#[derive(clap::Args)]
pub struct Args {
    /// Run only the areas whose names contain one of these
    names: Vec<String>,

    /// The Cargo profile to build gfxbin with
    #[arg(long, default_value = "release")]
    profile: String,

    /// The seconds to spend on each row, beyond its first three rounds
    #[arg(long, default_value_t = 3.0)]
    seconds: f64,

    /// Time this build of the command, instead of making one
    #[arg(long, value_name = "PATH")]
    gfxbin: Option<PathBuf>,

    /// Time this other build of the command in place of each row's reference
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let context = Context::new(args.gfxbin.as_deref(), &args.profile, false)?;
    let other_build = match &args.against {
        Some(binary) => Some(Context::new(Some(binary), &args.profile, false)?),
        None => None,
    };
    let budget = Duration::from_secs_f64(args.seconds);

    let mut table = Table::start();
    for area in AREAS.iter().filter(|area| crate::is_chosen(area.name, &args.names)) {
        match &other_build {
            None => compare_with_references(area, &context, budget, &mut table)?,
            Some(_) if OTHER_INTERFACES.contains(&area.name) => {
                eprintln!("{}: left out, as it is no part of a build of the command", area.name);
            }
            Some(other) => compare_builds(area, [&context, other], budget, &mut table)?,
        }
        table.sum_up_series();
    }
    Ok(())
}

fn compare_with_references(
    area: &Area,
    context: &Context,
    budget: Duration,
    table: &mut Table,
) -> Result<()> {
    for mut benchmark in (area.prepare)(context)? {
        let times = benchmark.measure(budget)?;
        table.add(&benchmark, &times, benchmark.peak_mib(context)?, benchmark.reference.name);
    }
    Ok(())
}

/// Each build prepares the area for itself, as some rows reach the command through links.
fn compare_builds(
    area: &Area,
    [context, other]: [&Context; 2],
    budget: Duration,
    table: &mut Table,
) -> Result<()> {
    let our_benchmarks = (area.prepare)(context)?;
    let their_benchmarks = (area.prepare)(other)?;
    for (ours, theirs) in our_benchmarks.into_iter().zip(their_benchmarks) {
        let mut benchmark = ours.against_build(theirs);
        let times = benchmark.measure(budget)?;
        let their_mib = benchmark.reference_peak_mib(context)?;
        let reference = format!("{}, {their_mib} MiB", benchmark.reference.name);
        table.add(&benchmark, &times, benchmark.peak_mib(context)?, &reference);
    }
    Ok(())
}

/// `script` in `directory`, with `input` as `$1`.
fn shell(script: &str, input: &Path, directory: &Path) -> Command {
    let mut shell = command("sh", ["-ec", script, "sh"]);
    shell.arg(input).current_dir(directory);
    shell
}

/// Has LLVM write each image of `$1` to `lib.so.*`. It writes beside its input, hence the link.
fn extracting_script() -> Result<String> {
    Ok(format!("ln -s \"$1\" lib.so; {} --offloading lib.so", llvm(22, "llvm-objdump")?.display()))
}

/// CuPy's code object for `processor`, in a file of its own.
fn cub_code_object(context: &Context, processor: &str) -> Result<PathBuf> {
    let extract = format!("extract --target {processor} -o -");
    let code_object = context.gfxbin_on(&extract, &context.corpus.cub()?).bytes()?;
    let path = context.scratch()?.join(format!("{processor}.hsaco"));
    std::fs::write(&path, code_object)?;
    Ok(path)
}
