//! `cargo xtask bench`: gfxbin and a reference, timed in turn on the same input.

mod assembling;
mod benchmark;
mod bundler;
mod disasm;
mod explaining;
mod finding;
mod flow;
mod installs;
mod notes;
mod packages;
mod python;
mod replacing;
mod slim;
mod source;
mod stores;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use self::benchmark::{Benchmark, Reference, Times};
use crate::context::Context;
use crate::tools::Run;

/// Benchmarks that share their inputs.
struct Area {
    name: &'static str,
    prepare: fn(&Context) -> Result<Vec<Benchmark>>,
}

/// It times a package that is built from this checkout, and not the command.
const PYTHON_AREA: &str = "python";

const AREAS: &[Area] = &[
    Area { name: "finding", prepare: finding::benchmarks },
    Area { name: "stores", prepare: stores::benchmarks },
    Area { name: "installs", prepare: installs::benchmarks },
    Area { name: "packages", prepare: packages::benchmarks },
    Area { name: "notes", prepare: notes::benchmarks },
    Area { name: "assembling", prepare: assembling::benchmarks },
    Area { name: "slim", prepare: slim::benchmarks },
    Area { name: "replacing", prepare: replacing::benchmarks },
    Area { name: "explaining", prepare: explaining::benchmarks },
    Area { name: PYTHON_AREA, prepare: python::benchmarks },
    Area { name: "bundler", prepare: bundler::benchmarks },
    Area { name: "source", prepare: source::benchmarks },
    Area { name: "disasm", prepare: disasm::benchmarks },
    Area { name: "explain", prepare: flow::benchmarks },
];

/// Time gfxbin against LLVM, and print the table of docs/performance.md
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

    println!("| job | gfxbin | peak memory | reference | its time | ratio | target | |");
    println!("|---|--:|--:|---|--:|--:|---|---|");
    for area in AREAS.iter().filter(|area| crate::is_chosen(area.name, &args.names)) {
        match &other_build {
            None => compare_with_references(area, &context, budget)?,
            Some(_) if area.name == PYTHON_AREA => {
                eprintln!(
                    "{PYTHON_AREA}: left out, as a build of the command has no Python package"
                );
            }
            Some(other_build) => compare_builds(area, &context, other_build, budget)?,
        }
    }
    Ok(())
}

fn compare_with_references(area: &Area, context: &Context, budget: Duration) -> Result<()> {
    for mut benchmark in (area.prepare)(context)? {
        let times = benchmark.measure(budget)?;
        print_row(&benchmark, &times, benchmark.peak_mib(context)?, benchmark.reference.name);
    }
    Ok(())
}

/// Each build prepares the area for itself, as some rows reach the command through links.
fn compare_builds(area: &Area, context: &Context, other: &Context, budget: Duration) -> Result<()> {
    let our_benchmarks = (area.prepare)(context)?;
    let their_benchmarks = (area.prepare)(other)?;
    for (ours, theirs) in our_benchmarks.into_iter().zip(their_benchmarks) {
        let mut benchmark = ours.against_build(theirs);
        let times = benchmark.measure(budget)?;
        let their_mib = benchmark.reference_peak_mib(context)?;
        let reference = format!("{}, {their_mib} MiB", benchmark.reference.name);
        print_row(&benchmark, &times, benchmark.peak_mib(context)?, &reference);
    }
    Ok(())
}

fn print_row(benchmark: &Benchmark, times: &Times, peak_mib: u64, reference: &str) {
    let ratio = times.reference.div_duration_f64(times.ours);
    let mut target = describe_ratio(benchmark.min_ratio);
    let mut is_met = ratio >= benchmark.min_ratio;
    if let Some(max_mib) = benchmark.max_mib {
        target += &format!(", {max_mib} MiB");
        is_met &= peak_mib <= max_mib;
    }
    println!(
        "| {} | {:.1?} | {peak_mib} MiB | {reference} | {:.1?} | {} | {target} | {} |",
        benchmark.name,
        times.ours,
        times.reference,
        describe_ratio(ratio),
        if is_met { "met" } else { "**missed**" },
    );
}

fn describe_ratio(ratio: f64) -> String {
    if ratio < 1.0 {
        format!("{}x as long", rounded(ratio.recip()))
    } else {
        format!("{}x faster", rounded(ratio))
    }
}

/// To two decimals below ten, and to none above.
fn rounded(factor: f64) -> f64 {
    if factor < 10.0 { (factor * 100.0).round() / 100.0 } else { factor.round() }
}

/// CuPy's code object for `processor`, in a file of its own.
fn cub_code_object(context: &Context, processor: &str) -> Result<PathBuf> {
    let extract = format!("extract --target {processor} -o -");
    let code_object = context.gfxbin_on(&extract, &context.corpus.cub()?).bytes()?;
    let path = context.scratch()?.join(format!("{processor}.hsaco"));
    std::fs::write(&path, code_object)?;
    Ok(path)
}
