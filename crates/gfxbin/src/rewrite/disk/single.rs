//! Rewriting an input that is one file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::removal::Removal;
use super::stage::{Pending, Written};
use super::{earlier, invalid_output, io_error_at};
use crate::base::{Error, Result, Uri};
use crate::io::Bytes;
use crate::io::directory;
use crate::io::output::is_stream;
use crate::rewrite::engine::Engine;
use crate::rewrite::package::part_of_image;
use crate::rewrite::plan::{Change, Fate};
use crate::rewrite::source::Source;
use crate::rewrite::{ChangedFile, Content, Guard, Outcome, Policy, WriteMode};
use crate::walk::{Container, Input};

/// A plan that the policy has approved.
struct Approved<Report> {
    change: Option<Change>,
    outcome: Outcome<Report>,
}

impl<P: Policy> Engine<'_, P> {
    pub fn rewrite_file(&self, input: &Input) -> Result<Outcome<P::Report>> {
        let source = Source::of_input(input, self.threads)?;
        match self.mode {
            WriteMode::DryRun => Ok(self.approved_plan(&source)?.outcome),
            WriteMode::InPlace => self.replace_file(&source, input),
            WriteMode::CopyTo(output) => self.copy_file(&source, input, output),
        }
    }

    fn approved_plan(&self, source: &Source) -> Result<Approved<P::Report>> {
        let plan = self.plan(source)?;
        self.policy.approve(&plan.reports).map_err(|error| source.locate(error))?;
        let size = source.node.size();
        let size_after = plan.size_after(size, |change| change.contents.len());
        let change = if let Fate::Replace(change) = plan.fate { Some(change) } else { None };
        Ok(Approved { change, outcome: Outcome::new(size, size_after, plan.reports) })
    }

    /// Writes the result beside `path`, and has the policy confirm what was written.
    fn stage_result(
        &self,
        source: &Source,
        plan: &Approved<P::Report>,
        path: &Path,
    ) -> Result<Written> {
        let written = self.stage(source, plan.change.as_ref(), path)?;
        if plan.change.is_some() {
            let changed = ChangedFile {
                path: source.node.location.path().to_owned(),
                contents: Some(Bytes::open(written.file.current_path())?),
            };
            let confirmed =
                self.policy.confirm(&source.as_input(), &plan.outcome.reports, vec![changed]);
            confirmed.map_err(|error| source.locate(error))?;
        }
        Ok(written)
    }

    fn replace_file(&self, source: &Source, input: &Input) -> Result<Outcome<P::Report>> {
        // A URI names a part of a file, which must not replace the whole.
        let Input::Path(path) = input else {
            return Err(Error::invalid("only a file can be replaced"));
        };
        check_regular(path)?;
        if Container::folder_around(path)?.is_some() {
            return Err(source.locate(part_of_image()));
        }
        let mut plan = self.approved_plan(source)?;
        if plan.change.is_some() {
            let written = self.stage_result(source, &plan, path)?;
            let file = Pending { names: vec![path.clone()], written };
            let nothing = Removal::default();
            self.replace_in_place(vec![file], &nothing, BTreeSet::new(), &mut plan.outcome)?;
        }
        Ok(plan.outcome)
    }

    fn copy_file(
        &self,
        source: &Source,
        input: &Input,
        output: &Path,
    ) -> Result<Outcome<P::Report>> {
        let output = self.checked_output(source, input, output)?;
        let plan = self.approved_plan(source)?;
        let directory = output.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(directory).map_err(io_error_at(directory))?;
        self.stage_result(source, &plan, &output)?.file.commit()?;
        Ok(plan.outcome)
    }

    /// The file that `output` stands for, unless writing it would lose something.
    pub(super) fn checked_output(
        &self,
        source: &Source,
        input: &Input,
        output: &Path,
    ) -> Result<PathBuf> {
        let output = output_file(input, output);
        check_regular(&output)?;
        Guard::new().reading([input.clone()]).check(&output, Content::of(source.data()))?;
        earlier::check_replaceable(self.policy, source, &output)?;
        Ok(output)
    }
}

/// In a directory, the output takes the input's name.
fn output_file(input: &Input, output: &Path) -> PathBuf {
    match input {
        Input::Path(path) | Input::Uri(Uri::File { path, .. }) if names_directory(output) => {
            output.join(path.file_name().unwrap_or_default())
        }
        // After `> FILE`, `/dev/stdout` leads to a file that can be read back, and has nothing to lose.
        _ if is_stream(output, None) && output.metadata().is_ok_and(is_empty_file) => {
            directory::canonical_or_given(output)
        }
        _ => output.to_owned(),
    }
}

fn is_empty_file(metadata: fs::Metadata) -> bool {
    metadata.is_file() && metadata.len() == 0
}

fn check_regular(output: &Path) -> Result<()> {
    if names_directory(output) || is_stream(output, output.metadata().ok().as_ref()) {
        let cause = "the output must be a regular file, since it is read back and checked";
        return Err(invalid_output(output, cause));
    }
    Ok(())
}

fn names_directory(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}
