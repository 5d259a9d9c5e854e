//! One run of the engine, and the plan that it makes for each file.

use super::package::{is_stored_by_digest, part_of_image};
use super::plan::Plan;
use super::source::Source;
use super::{Policy, RewriteOptions, WriteMode};
use crate::base::parallel::{self, Work};
use crate::base::{Error, ErrorKind, Monitor, Result};
use crate::format::Format;
use crate::io::Bytes;
use crate::io::spool::SPOOL_IN_MEMORY;
use crate::walk::FileFormat;

/// A task holds a file's old contents and its new ones. Larger ones are mapped from the disk.
pub(super) const LARGEST_TASK: u64 = 2 * SPOOL_IN_MEMORY;

pub(super) struct Engine<'a, P> {
    pub policy: &'a P,
    pub options: &'a RewriteOptions,
    pub mode: &'a WriteMode,
    pub threads: usize,
    /// Whether it is a dry run that only looks for refusals, so that the sizes may be wrong.
    pub is_trial: bool,
}

impl<'a, P: Policy> Engine<'a, P> {
    pub fn new(policy: &'a P, options: &'a RewriteOptions, mode: &'a WriteMode) -> Self {
        let threads = parallel::thread_count(options.threads);
        Self { policy, options, mode, threads, is_trial: false }
    }

    /// False in a dry run, which checks nothing either.
    pub fn writes(&self) -> bool {
        *self.mode != WriteMode::DryRun
    }

    pub fn plan(&self, source: &Source) -> Result<Plan<P::Report>> {
        if !self.policy.looks_into(&source.node.location) {
            return Ok(Plan::unchanged(Vec::new()));
        }
        let format = FileFormat::of(source.data());
        let error = match self.try_plan(source, format) {
            Ok(plan) if plan.fate.is_drop() && !source.is_removable => {
                source.locate(unsupported("nothing would be left of the file"))
            }
            Ok(plan) if !plan.fate.is_keep() && is_stored_by_digest(source) => {
                source.locate(part_of_image())
            }
            Ok(plan) => return Ok(plan),
            Err(error) => source.locate(error),
        };
        // A fault of the machine is no reason to skip one file.
        if matches!(error.kind(), ErrorKind::Io(_) | ErrorKind::Cancelled) {
            return Err(error);
        }
        let never_changes = format.is_solid()
            || format == FileFormat::Image(Format::Unknown)
            || is_stored_by_digest(source);
        match self.policy.skip(&source.node, &error, never_changes && !source.is_input) {
            Some(report) => Ok(Plan::unchanged(vec![report])),
            None => Err(error),
        }
    }

    /// Like [`Engine::plan`], with the new contents made and checked.
    pub fn plan_member(&self, member: &Source) -> Result<Plan<P::Report, Bytes>> {
        self.plan(member)?.try_map(|change| {
            if self.is_trial {
                return Ok(Bytes::empty());
            }
            let contents = change.contents.spool()?;
            if self.writes() {
                change.expected.check(member, contents.clone())?;
            }
            Ok(contents)
        })
    }

    fn try_plan(&self, source: &Source, format: FileFormat) -> Result<Plan<P::Report>> {
        let source = &Source { node: source.node.clone().deeper()?, state: None, ..*source };
        if let Some(plan) = self.plan_package(source, format)? {
            return Ok(plan);
        }
        match format {
            FileFormat::Ar => self.plan_ar(source),
            FileFormat::Zip => self.plan_zip(source),
            _ => self.plan_code_file(source, format),
        }
    }

    /// Runs `task` on each of `items`, in parallel and in order, and stops at the first error.
    /// `memory` says what the task for an item holds.
    pub fn try_map<I: Send, T: Send>(
        &self,
        level: Level,
        items: impl IntoIterator<Item = I>,
        memory: impl Fn(&I) -> u64,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let monitor = &self.options.monitor;
        let task = &task;
        let work = items.into_iter().map(|item| {
            Work::task(memory(&item), move || {
                vec![Work::done(monitor.check().and_then(|()| task(item)))]
            })
        });
        let progress = if level.shows_progress { monitor.clone() } else { Monitor::default() };
        let results = parallel::read_scoped(level.threads, work.collect(), progress, |results| {
            results.collect()
        });
        // A cancelled list just ends early.
        monitor.check()?;
        results
    }
}

/// How the parts of one directory, archive or file are worked on.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub threads: usize,
    /// Only the outermost level does.
    pub shows_progress: bool,
}

impl Level {
    pub fn inside(source: &Source) -> Self {
        Self { threads: source.threads, shows_progress: source.is_input }
    }
}

pub(super) fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}
