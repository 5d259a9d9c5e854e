//! The flags that commands share.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use gfxbin::analysis::{Condition, KernelQuery, KernelRow, Launch};
use gfxbin::edit::OutputIsInput;
use gfxbin::edit::slim::WriteMode;
use gfxbin::{Input, KernelFilter, TargetFilter, Walk};

use crate::render::{self, progress, screen};

// What to read, and which part of it to keep.
#[derive(clap::Args)]
pub struct Inputs {
    /// Files, packages, members (pkg.whl!lib.so), directories, code object URIs, or `-` for standard input
    #[arg(value_name = "PATH", required = true, value_hint = clap::ValueHint::AnyPath)]
    pub paths: Vec<OsString>,

    #[command(flatten)]
    pub selection: Selection,
}

impl Inputs {
    pub fn walk(&self) -> Result<Walk> {
        self.selection.walk(&self.paths)
    }
}

// Which GPUs and kernels to keep.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Keep only these GPUs: a processor (gfx90a), a target ID (gfx90a:xnack+) or a glob ('gfx11*')
    #[arg(short, long = "target", value_name = "GPU")]
    targets: Vec<String>,

    /// Keep only kernels whose mangled or demangled name contains this text, or matches it as a glob ('gemm*')
    #[arg(short, long = "kernel", value_name = "TEXT", allow_hyphen_values = true)]
    kernels: Vec<String>,

    /// Use at most this many threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<usize>,

    /// One for the whole run, since it remembers the names that it has seen.
    #[arg(skip)]
    kernel_filter: OnceLock<KernelFilter>,
}

impl Selection {
    pub fn walk(&self, paths: &[OsString]) -> Result<Walk> {
        let inputs: Vec<Input> = paths.iter().map(Input::parse).collect::<Result<_, _>>()?;
        let walk = Walk::new(inputs).targets(self.targets()?).monitor(progress::monitor());
        Ok(walk.threads(self.threads()))
    }

    pub fn threads(&self) -> Option<NonZero<usize>> {
        self.threads.and_then(NonZero::new)
    }

    /// A walk over one side of a comparison.
    pub fn walk_one(&self, path: &OsString) -> Result<Walk> {
        self.walk(std::slice::from_ref(path))
    }

    pub fn targets(&self) -> Result<TargetFilter> {
        Ok(TargetFilter::new(&self.targets)?)
    }

    pub fn keeps_all(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    pub fn kernels(&self) -> KernelFilter {
        self.kernel_filter.get_or_init(|| KernelFilter::new(&self.kernels)).clone()
    }
}

// Which kernels to keep, by their figures.
#[derive(clap::Args)]
pub struct Conditions {
    /// Keep only kernels that pass a test of their JSON keys, such as 'vgpr_spills > 0 or lds >= 32K'
    #[arg(short = 'w', long = "where", value_name = "TEST")]
    pub all_of: Vec<Condition>,
}

impl Conditions {
    pub fn hold_for(&self, row: &KernelRow) -> bool {
        self.all_of.iter().all(|condition| condition.matches(row))
    }
}

// How much of a long answer to print.
#[derive(clap::Args, Clone, Copy)]
pub struct Length {
    /// Print all of a long answer, and not only what fits the screen
    #[arg(short, long)]
    pub all: bool,
}

impl Length {
    /// Rows for programs are never cut.
    pub fn for_format(self, format: RowFormat) -> Self {
        Self { all: self.all || format.json || format.csv }
    }

    /// The lines that a list may take. A pipe gets all of it.
    pub fn on_terminal(self) -> Option<usize> {
        screen::terminal_lines().filter(|_| !self.all)
    }

    /// The lines that a summary may take, also in a pipe.
    pub fn anywhere(self) -> Option<usize> {
        (!self.all).then(|| screen::terminal_lines().unwrap_or(screen::PIPED_LINES))
    }

    /// Standard output, for text that cannot be added up.
    pub fn listing(self) -> impl Write {
        render::stdout_within(self.on_terminal())
    }
}

// The launch that occupancy is computed for.
#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Launch")]
pub struct LaunchArgs {
    /// The LDS that the launch adds for each workgroup [default: from Triton's JSON]
    #[arg(long, value_name = "BYTES")]
    launch_lds: Option<u32>,

    /// The work-items in a workgroup [default: from Triton's JSON, or the best that is allowed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    workgroup_size: Option<u32>,
}

impl LaunchArgs {
    pub fn query(self, selection: &Selection) -> KernelQuery {
        let launch = Launch { lds: self.launch_lds, workgroup_size: self.workgroup_size };
        KernelQuery { filter: selection.kernels(), launch }
    }
}

// Where a changed file goes.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Destination {
    /// The file or the directory to write to
    #[arg(short, long, value_name = "OUT", value_parser = output_path(), value_hint = clap::ValueHint::AnyPath)]
    output: Option<PathBuf>,

    /// Replace the input
    #[arg(long, conflicts_with = "output")]
    in_place: bool,

    /// Write nothing, and say what would change
    #[arg(short = 'n', long)]
    pub dry_run: bool,
}

impl Destination {
    pub fn write_mode(&self) -> Result<WriteMode> {
        Ok(match &self.output {
            _ if self.dry_run => WriteMode::DryRun,
            Some(path) if path == Path::new("-") => {
                bail!("the result is read back and checked, so `-o` needs a file")
            }
            Some(path) => WriteMode::CopyTo(path.clone()),
            None => WriteMode::InPlace,
        })
    }
}

/// The value of `-o`. A new file with a member's name would hide that member from then on.
pub fn output_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match Input::from(&path).is_member() {
        true => Err("it names a member of a package, and only a whole file can be written"),
        false => Ok(path),
    })
}

/// The error of an edit, with the flag that a [`Destination`] has for it.
pub fn explain_output_error(error: gfxbin::Error) -> anyhow::Error {
    match error.detail::<OutputIsInput>() {
        Some(_) => anyhow!("{error}; that is done only with --in-place"),
        None => error.into(),
    }
}

// Output for programs instead of people.
#[derive(clap::Args, Clone, Copy)]
#[group(multiple = false)]
#[command(next_help_heading = "Output")]
pub struct RowFormat {
    /// Write JSON Lines: one object for each row, as it is found
    #[arg(long)]
    pub json: bool,

    /// Write the same rows as CSV
    #[arg(long)]
    pub csv: bool,
}
