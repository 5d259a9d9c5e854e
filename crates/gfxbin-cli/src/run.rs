//! What every command does around its own work: report errors, go on, and settle the exit status.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use gfxbin::{ErrorKind, Survey};

use crate::args::Selection;
use crate::render::style::{self, paint};
use crate::render::text::{plural, printable};
use crate::render::{hints, progress};

/// The exit status. When there are several outcomes, the greatest stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Done = 0,
    /// A filter matched nothing, or a check failed.
    No = 1,
    Error = 2,
}

/// Prints an error.
pub fn report(error: &dyn Display) -> Status {
    say(paint(style::BAD, "error:"), error);
    Status::Error
}

/// Prints a remark that is no part of the output.
pub fn note(message: impl Display) {
    say(paint(style::DIM, "note:"), message);
}

fn say(label: impl Display, message: impl Display) {
    // Nothing can be done about a closed stderr.
    progress::suspend(|| {
        let _ = writeln!(anstream::stderr(), "gfxbin: {label} {}", printable(&message.to_string()));
    });
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let closed = io::ErrorKind::BrokenPipe;
    if let Some(error) = error.downcast_ref::<gfxbin::Error>() {
        return error.kind() == ErrorKind::Io(closed);
    }
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == closed)
}

/// The status of a command whose verdict stands even if its reader left early, as `head` does.
pub fn settle(printed: Result<()>, verdict: Status) -> Result<Status> {
    match printed {
        Err(error) if !is_closed_pipe(&error) => Err(error),
        _ => Ok(verdict),
    }
}

/// The state of one command's pass over its inputs.
#[derive(Default)]
pub struct Run {
    status: Status,
}

impl Run {
    /// The good results. The others are reported, so that one damaged part does not end the run.
    pub fn report_errors<T>(
        &mut self,
        results: impl Iterator<Item = gfxbin::Result<T>>,
    ) -> impl Iterator<Item = T> {
        results.filter_map(|result| result.map_err(|error| self.fail(&error)).ok())
    }

    /// Reports an error that does not end the run.
    pub fn fail(&mut self, error: &dyn Display) {
        self.status = report(error);
    }

    pub fn has_failed(&self) -> bool {
        self.status == Status::Error
    }

    /// [`Run::finish`], and if there were images but no output, what `why_empty` says of them.
    pub fn finish_noting(
        self,
        survey: &Survey,
        selection: &Selection,
        kept_any: bool,
        why_empty: fn(&str) -> String,
    ) -> Result<Status> {
        let status = self.finish(survey, selection, kept_any)?;
        if status == Status::Done && !kept_any && survey.kept > 0 {
            note(why_empty(&plural(survey.kept, "image")));
        }
        Ok(status)
    }

    /// Says what was empty, moved or not matched, and returns the status. `kept_any` is whether
    /// anything passed the kernel filter.
    pub fn finish(self, survey: &Survey, selection: &Selection, kept_any: bool) -> Result<Status> {
        note_unseen_code(survey);
        let targets = selection.targets()?;
        let kernels = selection.kernels();
        if !targets.is_empty() && survey.kept == 0 {
            note(hints::no_such_target(&targets, survey));
        } else if !kernels.texts().is_empty() && !kept_any {
            note(hints::no_such_kernel(&kernels, survey));
        } else {
            return Ok(self.status);
        }
        Ok(self.status.max(Status::No))
    }
}

/// Names the inputs that gave no image, and the files whose code is elsewhere.
fn note_unseen_code(survey: &Survey) {
    for input in &survey.empty_inputs {
        note(format_args!("{input}: no GPU code"));
    }
    for moved in &survey.moved {
        note(format_args!(
            "{}: its GPU code was moved to kpack archives, as {}: {}",
            moved.location.file(),
            moved.key,
            moved.archives.join(", "),
        ));
    }
}
