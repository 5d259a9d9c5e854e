//! The engine that changes the GPU code in files, archives and directories, as a [`Policy`] decides.
//!
//! The walk's layer opens each file and reads it into image sets. The policy says `Keep`, `Drop` or
//! `Replace` for each image, and which files go. The engine then plans the new file as a
//! [`Rope`](crate::io::Rope) of slices of the old one, writes it beside its destination, reads it
//! back and checks it, keeps any `RECORD` true, and only then renames it.

mod archive;
mod bundle;
mod check;
mod content;
mod disk;
mod engine;
mod file;
mod guard;
mod listing;
mod outcome;
mod package;
mod place;
mod plan;
mod policy;
mod source;
mod stores;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::path::{Path, PathBuf};

pub(crate) use bundle::check_no_overlap;
pub(crate) use check::new_faults;
pub use content::Content;
pub use guard::Guard;
pub use outcome::Caveat;
pub(crate) use outcome::{ChangedFile, FileOutcome, Outcome, SetOutcome};
pub(crate) use place::{Obstacle, Place};
pub(crate) use policy::{Aim, Decision, Policy, Proposal, SetDecision, Standing, WholeFile};

use self::engine::Engine;
use self::plan::Fate;
use self::source::Source;
use crate::base::{Error, Location, Monitor, Result};
use crate::io::Bytes;
use crate::walk::{Container, Input};

/// Where the result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// To this path, unless that would lose an input or other GPU code. A file goes into a
    /// directory, which is made if the path ends in `/`, under its own name; a directory needs a new
    /// or empty one.
    CopyTo(PathBuf),
    /// Over the input, and flushed to the disk. Files that do not change are not touched, but the
    /// `RECORD` of an installed Python package is kept true.
    InPlace,
    /// Nowhere: only the report is made.
    DryRun,
}

/// How the engine works, whatever the policy.
#[derive(Clone, Debug, Default)]
pub(crate) struct RewriteOptions {
    /// Whether plain binary bundles are compressed.
    pub compress: bool,
    /// The level for every bundle that is compressed; `None` is the compiler's default.
    pub level: Option<i32>,
    pub threads: Option<NonZero<usize>>,
    pub monitor: Monitor,
}

/// Rewrites `input` as `policy` decides. After an error, nothing has been written or replaced.
pub(crate) fn rewrite<P: Policy>(
    input: &Input,
    mode: &WriteMode,
    policy: &P,
    options: &RewriteOptions,
) -> Result<Outcome<P::Report>> {
    run(&Engine::new(policy, options, mode), input)
}

/// Fails if [`rewrite`] would refuse `input`, or could not put a result where `mode` says. Nothing
/// is written, and no package is compressed.
pub(crate) fn try_out(input: &Path, mode: &WriteMode, policy: &impl Policy) -> Result<()> {
    let options = RewriteOptions::default();
    Engine::new(policy, &options, mode).check_destination(input)?;
    let trial = Engine { is_trial: true, ..Engine::new(policy, &options, &WriteMode::DryRun) };
    run(&trial, &input.into()).map(drop)
}

fn run<P: Policy>(engine: &Engine<P>, input: &Input) -> Result<Outcome<P::Report>> {
    match input {
        Input::Path(path) if path.is_dir() => match Container::in_folder(path)? {
            Some(image) => engine.rewrite_image_folder(path, &image),
            None => engine.rewrite_directory(path),
        },
        Input::Path(path)
            if *engine.mode == WriteMode::InPlace && input.member_path().is_some() =>
        {
            let cause = "a member cannot be changed in place by itself; give its whole package";
            Err(Error::invalid(cause).within(&Location::of_file(path, 0)))
        }
        _ => engine.rewrite_file(input),
    }
}

/// The bytes of `input`, which is no directory, rewritten as `policy` decides and checked.
pub(crate) fn rewrite_to_memory<P: Policy>(
    input: &Input,
    policy: &P,
    options: &RewriteOptions,
) -> Result<Bytes> {
    // Any mode but a dry run has the result checked.
    let engine = Engine::new(policy, options, &WriteMode::InPlace);
    let source = Source::of_input(input, engine.threads)?;
    let plan = engine.plan_member(&source)?;
    policy.approve(&plan.reports).map_err(|error| source.locate(error))?;
    Ok(if let Fate::Replace(contents) = plan.fate { contents } else { source.node.data })
}
