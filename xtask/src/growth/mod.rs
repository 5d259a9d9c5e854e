//! `cargo xtask growth`: does ten times the input cost any command more than ten times as much?

mod functions;
mod shapes;

use std::fmt;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use self::shapes::{SHAPES, Shape};
use crate::tools::{build_gfxbin, command, remove_any};

/// Ten times the input may cost this many times more: caches hold less of it, and timing is noisy.
const WORST_RATIO: f64 = 20.0;
/// The CPU time that is too short to measure, in seconds.
const TICK: f64 = 0.05;

/// Time every command on many bundles, entries, members, sections and kernels, and on ten times more
#[derive(clap::Args)]
pub struct Args {
    /// Use only the inputs whose names contain one of these
    names: Vec<String>,
}

/// What one run takes.
struct Cost {
    user_seconds: f64,
    peak_kib: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} s and {} KiB", self.user_seconds, self.peak_kib)
    }
}

pub fn run(args: Args) -> Result<()> {
    let program = build_gfxbin("quick")?;
    let folder = tempfile::tempdir()?;
    let mut failed = 0;
    for shape in SHAPES.iter().filter(|shape| crate::is_chosen(shape.name, &args.names)) {
        failed += count_failures(&program, shape, folder.path())?;
    }
    ensure!(failed == 0, "{failed} commands grow faster than their input");
    Ok(())
}

/// Prints how the commands grow on one shape, and counts those that grow too fast.
fn count_failures(program: &Path, shape: &Shape, folder: &Path) -> Result<usize> {
    let Shape { name, count, commands, .. } = shape;
    let small_costs = costs(program, shape, *count, folder)?;
    let large_costs = costs(program, shape, 10 * count, folder)?;

    let mut failed = 0;
    let mut worst_time = 0.0_f64;
    let mut worst_memory = 0.0_f64;
    let mut longest = 0.0_f64;
    for ((words, small), large) in commands.iter().zip(small_costs).zip(large_costs) {
        let time_ratio = large.user_seconds / small.user_seconds.max(TICK);
        let memory_ratio = large.peak_kib / small.peak_kib;
        if time_ratio.max(memory_ratio) > WORST_RATIO {
            failed += 1;
            println!("FAILED  {name}, `{words}`: {small} to {large}");
        }
        worst_time = worst_time.max(time_ratio);
        worst_memory = worst_memory.max(memory_ratio);
        longest = longest.max(large.user_seconds);
    }
    println!(
        "{count} to {count}0 {name}: at worst {worst_time:.0}x the time and \
         {worst_memory:.0}x the memory, {longest:.2} s"
    );
    Ok(failed)
}

/// The cost of each of a shape's commands, on an input with `count` items.
fn costs(program: &Path, shape: &Shape, count: usize, folder: &Path) -> Result<Vec<Cost>> {
    fs::write(folder.join("in"), (shape.make)(count))?;
    shape.commands.iter().map(|words| cost(program, words, folder)).collect()
}

/// A run is stopped after 20 s.
fn cost(program: &Path, words: &str, folder: &Path) -> Result<Cost> {
    command("/usr/bin/time", ["-qo", "cost", "-f", "%U %M", "prlimit", "--cpu=20"])
        .arg(program)
        .args(words.split(' '))
        .current_dir(folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .context("GNU time is needed")?;
    remove_any(&folder.join("out"));

    let text = fs::read_to_string(folder.join("cost"))?;
    let (seconds, kib) = text.trim().split_once(' ').context("GNU time printed no figures")?;
    Ok(Cost { user_seconds: seconds.parse()?, peak_kib: kib.parse()? })
}
