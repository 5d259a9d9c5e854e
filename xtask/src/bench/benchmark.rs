//! One piece of work, timed in gfxbin and in a reference.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::tools::command;

/// The first round only warms the page cache.
const MIN_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 200;

/// How many times as long as another build of itself the command may take.
const MAX_SLOWDOWN: f64 = 1.1;

/// A row of the table, before it is measured.
pub struct Benchmark {
    pub name: String,
    /// The job, if it is timed on several inputs.
    pub series: Option<&'static str>,
    ours: Command,
    pub reference: Reference,
    /// The least that the reference's time over ours should be. Below 1, it allows us to be slower.
    pub min_ratio: f64,
    pub max_mib: Option<u64>,
    output_directories: Vec<PathBuf>,
    /// Whether status 1 is an answer too, as when a check finds a fault.
    allows_a_no: bool,
}

/// What gfxbin is held against.
pub struct Reference {
    pub name: &'static str,
    command: Command,
    /// Only if it is gfxbin too. For another tool, status 1 is a failure.
    allows_a_no: bool,
}

/// Median times.
pub struct Times {
    pub ours: Duration,
    pub reference: Duration,
}

impl Reference {
    pub fn new(name: &'static str, command: Command) -> Self {
        Self { name, command, allows_a_no: false }
    }

    pub fn allowing_a_no(self) -> Self {
        Self { allows_a_no: true, ..self }
    }
}

impl Benchmark {
    pub fn new(
        name: impl Into<String>,
        ours: Command,
        reference: Reference,
        min_ratio: f64,
    ) -> Self {
        Self {
            name: name.into(),
            series: None,
            ours,
            reference,
            min_ratio,
            max_mib: None,
            output_directories: Vec::new(),
            allows_a_no: false,
        }
    }

    /// One of the inputs over which the median of `job` is taken.
    pub fn in_series(
        job: &'static str,
        input: &str,
        ours: Command,
        reference: Reference,
        min_ratio: f64,
    ) -> Self {
        Self {
            series: Some(job),
            ..Self::new(format!("{job}, {input}"), ours, reference, min_ratio)
        }
    }

    /// Work that may take three times as long as `gfxbin kernels` on `input`.
    pub fn against_kernels(context: &Context, name: String, ours: Command, input: &Path) -> Self {
        let kernels = context.gfxbin_on("kernels --json", input);
        Self::new(name, ours, Reference::new("`gfxbin kernels --json`", kernels), 1.0 / 3.0)
    }

    /// Takes for its reference what `other` times: the same work in another build of the command.
    pub fn against_build(mut self, other: Self) -> Self {
        self.reference = Reference {
            name: "the other build",
            command: other.ours,
            allows_a_no: other.allows_a_no,
        };
        self.min_ratio = MAX_SLOWDOWN.recip();
        self.output_directories.extend(other.output_directories);
        self
    }

    /// Sets a target for peak resident memory.
    pub fn within_mib(self, mib: u64) -> Self {
        Self { max_mib: Some(mib), ..self }
    }

    pub fn allowing_a_no(self) -> Self {
        Self { allows_a_no: true, ..self }
    }

    /// Names a directory that the commands write to. It is emptied before each run, untimed.
    pub fn writing_to(mut self, directory: impl Into<PathBuf>) -> Self {
        self.output_directories.push(directory.into());
        self
    }

    /// Runs gfxbin and the reference in turn, so that a change in the machine's load hits both.
    pub fn measure(&mut self, budget: Duration) -> Result<Times> {
        let mut ours = Vec::new();
        let mut reference = Vec::new();
        let start = Instant::now();
        while ours.len() < MIN_ROUNDS || (start.elapsed() < budget && ours.len() < MAX_ROUNDS) {
            ours.push(time(&mut self.ours, &self.output_directories, self.allows_a_no)?);
            reference.push(time(
                &mut self.reference.command,
                &self.output_directories,
                self.reference.allows_a_no,
            )?);
        }
        Ok(Times { ours: median(&mut ours[1..]), reference: median(&mut reference[1..]) })
    }

    /// gfxbin's peak resident memory, with the mapped pages of its inputs.
    pub fn peak_mib(&self, context: &Context) -> Result<u64> {
        self.peak_mib_of(&self.ours, context)
    }

    pub fn reference_peak_mib(&self, context: &Context) -> Result<u64> {
        self.peak_mib_of(&self.reference.command, context)
    }

    fn peak_mib_of(&self, measured: &Command, context: &Context) -> Result<u64> {
        let report = context.scratch()?.join("kib");
        let mut gnu_time = command("/usr/bin/time", ["--quiet", "--format=%M", "--output"]);
        gnu_time.arg(&report).arg(measured.get_program()).args(measured.get_args());
        gnu_time.envs(measured.get_envs().filter_map(|(key, value)| Some((key, value?))));
        if let Some(directory) = measured.get_current_dir() {
            gnu_time.current_dir(directory);
        }
        time(&mut gnu_time, &self.output_directories, self.allows_a_no)?;
        let kib: u64 = fs::read_to_string(report)?.trim().parse()?;
        Ok(kib.div_ceil(1024))
    }
}

fn time(
    command: &mut Command,
    output_directories: &[PathBuf],
    allows_a_no: bool,
) -> Result<Duration> {
    for directory in output_directories {
        fs::remove_dir_all(directory)?;
        fs::create_dir(directory)?;
    }
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(
        status.success() || (allows_a_no && status.code() == Some(1)),
        "{command:?} failed ({status})"
    );
    Ok(start.elapsed())
}

fn median(times: &mut [Duration]) -> Duration {
    times.sort();
    times[times.len() / 2]
}
