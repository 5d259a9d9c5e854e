//! What the probe says of one file. `probe.c` describes the lines.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use gfxbin::TargetId;

const SIGABRT: i32 = 6;
const SIGBUS: i32 = 7;
const SIGSEGV: i32 = 11;
const SIGALRM: i32 = 14;

/// What the runtime did with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It loaded, and each kernel was found.
    Loaded(Loaded),
    /// `hipModuleLoad` gave this error.
    Refused(String),
    /// The first kernel that was not found, and the error.
    KernelMissing(String),
    /// The runtime ended the process with this signal.
    Crashed(&'static str),
    /// The runtime does not start on this processor.
    UnknownGpu,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loaded {
    /// The code objects that the loader holds.
    code: Vec<Hashes>,
    /// What the host code's `host_check` returned.
    pub host_check: Option<i32>,
}

/// A code object in the loader's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Hashes {
    whole: String,
    /// Of the loadable segments, which stripping must not change.
    segments: String,
}

/// How much two code objects must have in common.
#[derive(Clone, Copy)]
pub enum Sameness {
    EveryByte,
    /// What the GPU gets. What is not loaded, such as DWARF, may differ.
    Segments,
}

impl Loaded {
    pub fn is_same(&self, other: &Self, sameness: Sameness) -> bool {
        match sameness {
            Sameness::EveryByte => self == other,
            Sameness::Segments => {
                self.segments().eq(other.segments()) && self.host_check == other.host_check
            }
        }
    }

    /// Whether each code object of `other` is among these.
    pub fn holds(&self, other: &Self) -> bool {
        other.code.iter().all(|code| self.code.contains(code))
    }

    fn segments(&self) -> impl Iterator<Item = &String> {
        self.code.iter().map(|hashes| &hashes.segments)
    }
}

impl Outcome {
    /// Anything but an answer of the runtime's, such as a time-out, is an error.
    pub fn parse(output: &Output, gpu: &TargetId) -> Result<Self> {
        let report = str::from_utf8(&output.stdout)?;
        let crash = output.status.signal().map(crash_name).transpose()?;
        let has_ended = output.status.success() && report.ends_with("end\n");
        ensure!(has_ended || crash.is_some(), "the probe failed ({})", output.status);
        if has_line(report, "no-device") {
            return Ok(Self::UnknownGpu);
        }

        let device =
            report.lines().find_map(|line| line.strip_prefix("device amdgcn-amd-amdhsa--"));
        let device = device.context("the runtime did not start")?;
        ensure!(device == gpu.as_str(), "the runtime takes the GPU for {device}");
        if let Some(signal) = crash {
            ensure!(!has_line(report, "found"), "{signal}, after the runtime had answered");
            return Ok(Self::Crashed(signal));
        }

        let mut loaded = Loaded::default();
        for line in report.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["refused", error] => return Ok(Self::Refused(error.into())),
                ["missing", kernel, error] => {
                    return Ok(Self::KernelMissing(format!("{kernel}, {error}")));
                }
                ["code", whole, segments] => {
                    loaded.code.push(Hashes { whole: whole.into(), segments: segments.into() });
                }
                ["host", result] => loaded.host_check = Some(result.parse()?),
                // The runtime prints some of its own messages here.
                _ => {}
            }
        }
        ensure!(has_line(report, "found"), "the report has no answer");
        ensure!(!loaded.code.is_empty(), "the loader holds no code");
        Ok(Self::Loaded(loaded))
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self, Self::Loaded(_))
    }

    /// For a file that must load.
    pub fn loaded(self) -> Result<Loaded> {
        match self {
            Self::Loaded(loaded) => Ok(loaded),
            other => bail!("HIP: {other}"),
        }
    }
}

fn has_line(report: &str, wanted: &str) -> bool {
    report.lines().any(|line| line == wanted)
}

/// Only a signal that a process brings on itself can be the runtime's answer.
fn crash_name(signal: i32) -> Result<&'static str> {
    match signal {
        SIGABRT => Ok("SIGABRT"),
        SIGBUS => Ok("SIGBUS"),
        SIGSEGV => Ok("SIGSEGV"),
        SIGALRM => bail!("the probe ran out of time"),
        _ => bail!("the probe was ended by signal {signal}"),
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Loaded(_) => write!(f, "loads"),
            Self::Refused(error) => write!(f, "load error ({error})"),
            Self::KernelMissing(which) => write!(f, "kernel not found ({which})"),
            Self::Crashed(signal) => write!(f, "crash ({signal})"),
            Self::UnknownGpu => write!(f, "does not start on this GPU"),
        }
    }
}
