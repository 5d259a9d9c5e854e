//! `cargo xtask fuzz`: gives the properties in `fuzz/` to libFuzzer, through `cargo fuzz`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gfxbin_fuzz::{PROPERTIES, Property};
use rayon::prelude::*;

use crate::tools::{Run, command, root};

/// Fuzz every parser. Needs `cargo install --locked cargo-fuzz`
#[derive(clap::Args)]
pub struct Args {
    /// Run only the properties whose names contain one of these
    names: Vec<String>,

    /// How many inputs each property is given
    #[arg(long, default_value_t = 1_000_000)]
    inputs: u64,

    /// The most time that each property has for them
    #[arg(long, default_value_t = 1200)]
    seconds: u32,

    /// How many run at once
    #[arg(long, default_value_t = 2)]
    jobs: usize,

    /// Do not learn from the values that the code compares. That finds fewer magic numbers, and
    /// runs two to three times as many inputs
    #[arg(long)]
    no_trace_compares: bool,
}

pub fn run(args: Args) -> Result<()> {
    let fuzzer = build(&args)?;
    let chosen = PROPERTIES.iter().filter(|property| crate::is_chosen(property.name, &args.names));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.jobs).build()?;
    let passed: Vec<bool> = pool.install(|| {
        chosen.par_bridge().map(|property| fuzz_and_print(&fuzzer, property, &args)).collect()
    });
    ensure!(!passed.is_empty() && !passed.contains(&false), "the fuzzing did not pass");
    Ok(())
}

/// Returns whether the property held.
fn fuzz_and_print(fuzzer: &Path, property: &Property, args: &Args) -> bool {
    let outcome = fuzz(fuzzer, property, args);
    match &outcome {
        Ok(summary) => println!("ok      {}: {summary}", property.name),
        Err(error) => println!("FAILED  {}: {error:#}", property.name),
    }
    outcome.is_ok()
}

/// Builds with overflow checks. Safe Rust needs no sanitizer, so the stable compiler will do.
fn build(args: &Args) -> Result<PathBuf> {
    let flags = "fuzz build property --sanitizer none --debug-assertions --codegen-units 64 \
                 --features libfuzzer --target-dir target/fuzz";
    command("cargo", flags.split_whitespace())
        .args(args.no_trace_compares.then_some("--no-trace-compares"))
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2")
        .env("CARGO_PROFILE_RELEASE_INCREMENTAL", "true")
        .current_dir(root())
        .bytes()?;
    let host = command("rustc", ["--print", "host-tuple"]).text()?;
    Ok(root().join("target/fuzz").join(host.trim()).join("release/property"))
}

/// The inputs that reached new code stay in `.cache/fuzz`, so each run goes on from the last.
fn fuzz(fuzzer: &Path, property: &Property, args: &Args) -> Result<String> {
    let folder = root().join(".cache/fuzz").join(property.name);
    fs::create_dir_all(folder.join("corpus"))?;
    for (number, seed) in (property.seeds)().iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{number}")), seed)?;
    }
    let log = folder.join("log");
    let status = command(fuzzer, ["corpus", "-timeout=60", "-print_final_stats=1"])
        // A short source may ask for an object of 2 GiB, and a property holds two of them.
        .arg("-rss_limit_mb=8192")
        .arg(format!("-runs={}", args.inputs))
        .arg(format!("-max_total_time={}", args.seconds))
        .env("GFXBIN_PROPERTY", property.name)
        .current_dir(&folder)
        .stderr(fs::File::create(&log)?)
        .status()?;
    ensure!(status.success(), "see {}; the input is beside it", log.display());
    let text = fs::read_to_string(&log)?;
    let inputs = last_figure(&text, "number_of_executed_units:")?;
    let seconds = last_figure(&text, " runs in ")?;
    let edges = last_figure(&text, " cov: ")?;
    Ok(format!("{inputs} inputs in {seconds} s, {edges} edges"))
}

/// The word after the last `label` in libFuzzer's log.
fn last_figure<'a>(log: &'a str, label: &str) -> Result<&'a str> {
    let figure = log.rsplit_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
    figure.context("libFuzzer printed no figures")
}
