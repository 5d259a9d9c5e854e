//! `cargo xtask bench`: gfxbin and a reference, timed in turn on the same input.

mod assembling;
mod bundler;
mod disasm;
mod explaining;
mod finding;
mod notes;
mod python;
mod slim;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::tools::command;

/// An area prepares its inputs, and returns its rows.
type Area = fn(&Context) -> Result<Vec<Row>>;

const AREAS: &[(&str, Area)] = &[
    // Keep one area on each line.
    ("finding", finding::rows),
    ("notes", notes::rows),
    ("assembling", assembling::rows),
    ("slim", slim::rows),
    ("explaining", explaining::rows),
    ("python", python::rows),
    ("bundler", bundler::rows),
    ("disasm", disasm::rows),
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
}

/// One job, done by gfxbin and by a reference.
pub struct Row {
    job: String,
    ours: Command,
    reference_name: &'static str,
    reference: Command,
    /// The least that the reference's time over ours should be. Below 1, it allows us to be slower.
    min_ratio: f64,
    max_mib: Option<u64>,
    outputs: Vec<PathBuf>,
}

impl Row {
    pub fn new(
        job: impl Into<String>,
        ours: Command,
        (reference_name, reference): (&'static str, Command),
        min_ratio: f64,
    ) -> Self {
        let job = job.into();
        Self { job, ours, reference_name, reference, min_ratio, max_mib: None, outputs: Vec::new() }
    }

    /// A job that may take three times as long as `gfxbin kernels` on `input`.
    pub fn against_kernels(context: &Context, job: String, ours: Command, input: &Path) -> Self {
        let mut kernels = context.gfxbin(["kernels", "--json"]);
        kernels.arg(input);
        Self::new(job, ours, ("`gfxbin kernels --json`", kernels), 1.0 / 3.0)
    }

    /// The same job and ratio, with another reference.
    pub fn against(self, (reference_name, reference): (&'static str, Command)) -> Self {
        Self { reference_name, reference, ..self }
    }

    /// Sets a target for peak resident memory.
    pub fn within_mib(self, mib: u64) -> Self {
        Self { max_mib: Some(mib), ..self }
    }

    /// Names a directory that the commands write to. It is emptied before each run, untimed.
    pub fn writing_to(mut self, directory: impl Into<PathBuf>) -> Self {
        self.outputs.push(directory.into());
        self
    }

    /// The median times of gfxbin and the reference, after a round that warms the page cache.
    fn measure(&mut self, budget: Duration) -> Result<[Duration; 2]> {
        let mut times = [Vec::new(), Vec::new()];
        let start = Instant::now();
        while times[0].len() < 4 || (start.elapsed() < budget && times[0].len() < 200) {
            times[0].push(time(&mut self.ours, &self.outputs)?);
            times[1].push(time(&mut self.reference, &self.outputs)?);
        }
        Ok(times.map(|mut times| {
            times.remove(0);
            times.sort();
            times[times.len() / 2]
        }))
    }

    /// gfxbin's peak resident memory, with the mapped pages of its inputs.
    fn peak_mib(&self, context: &Context) -> Result<u64> {
        let report = context.scratch()?.join("kib");
        let mut timed = command("/usr/bin/time", ["--format=%M", "--output"]);
        timed.arg(&report).arg(self.ours.get_program()).args(self.ours.get_args());
        timed.envs(self.ours.get_envs().filter_map(|(key, value)| Some((key, value?))));
        timed.current_dir(self.ours.get_current_dir().unwrap_or(".".as_ref()));
        time(&mut timed, &self.outputs)?;
        Ok(fs::read_to_string(report)?.trim().parse::<u64>()?.div_ceil(1024))
    }
}

fn time(command: &mut Command, outputs: &[PathBuf]) -> Result<Duration> {
    for directory in outputs {
        fs::remove_dir_all(directory)?;
        fs::create_dir(directory)?;
    }
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(start.elapsed())
}

pub fn run(args: Args) -> Result<()> {
    let context = Context::new(&args.profile, false)?;
    println!("| job | gfxbin | peak memory | reference | its time | ratio | target | |");
    println!("|---|--:|--:|---|--:|--:|---|---|");
    for (_, area) in AREAS.iter().filter(|(name, _)| crate::is_chosen(name, &args.names)) {
        for mut row in area(&context)? {
            let [ours, theirs] = row.measure(Duration::from_secs_f64(args.seconds))?;
            let (ratio, mib) = (theirs.div_duration_f64(ours), row.peak_mib(&context)?);
            let is_met = ratio >= row.min_ratio && row.max_mib.is_none_or(|max| mib <= max);
            let memory_target = row.max_mib.map_or(String::new(), |max| format!(", {max} MiB"));
            println!(
                "| {} | {ours:.1?} | {mib} MiB | {} | {theirs:.1?} | {} | {}{memory_target} | {} |",
                row.job,
                row.reference_name,
                describe(ratio),
                describe(row.min_ratio),
                if is_met { "met" } else { "**missed**" },
            );
        }
    }
    Ok(())
}

fn describe(ratio: f64) -> String {
    let rounded =
        |factor: f64| if factor < 10.0 { (factor * 100.0).round() / 100.0 } else { factor.round() };
    match ratio < 1.0 {
        true => format!("{}x as long", rounded(ratio.recip())),
        false => format!("{}x faster", rounded(ratio)),
    }
}
