//! The reasons to refuse a whole result.

use std::collections::{BTreeSet, HashSet};

use super::{FileReport, SlimOptions};
use crate::analysis::need::Choice;
use crate::base::{Error, ErrorKind, Result};
use crate::rewrite::ChangedFile;
use crate::runtime::{Inventory, SupportQuery, overriding_gpus};
use crate::target::{TargetFilter, TargetId};
use crate::walk::{Input, Walk};

/// Someone who names their own GPU would lose, for good, the code that it really loads.
pub(super) fn check_override(options: &SlimOptions) -> Result<()> {
    if options.keep.is_empty() {
        return Ok(());
    }
    let patterns = Vec::from_iter(options.keep.patterns().chain(options.drop.patterns()));
    let processors = TargetFilter::new(patterns.iter().filter_map(|name| name.split(':').next()))?;
    match overriding_gpus().iter().find(|gpu| !processors.matches(Some(gpu))) {
        Some(gpu) => Err(Error::invalid(format_args!(
            "HSA_OVERRIDE_GFX_VERSION makes this machine load the code for {gpu}; \
             name that among the GPUs to keep, or to drop"
        ))),
        None => Ok(()),
    }
}

/// Refuses an outcome in which the input's GPU code is of no use to a GPU that was asked for.
pub(super) fn check_code_is_left(choice: &Choice, files: &[FileReport]) -> Result<()> {
    let held: BTreeSet<_> = files.iter().flat_map(|file| file.kept.union(&file.removed)).collect();
    if held.is_empty() {
        // With no code to show that a name is right, a slip of the finger would cost every file.
        return match choice.unknown_name().filter(|_| files.iter().any(|file| file.deleted)) {
            Some(name) => Err(Error::new(ErrorKind::NoMatch, format_args!("no code for {name}"))),
            None => Ok(()),
        };
    }
    let mut missing = Vec::new();
    for (gpu, name) in choice.kept_names().enumerate() {
        if !files.iter().any(|file| file.served.contains(&gpu)) {
            missing.push(name);
        }
    }
    let fault = match &missing[..] {
        [] if files.iter().any(|file| !file.kept.is_empty()) => return Ok(()),
        [] => "no GPU code would be left".to_owned(),
        _ if !choice.drops_any() => format!("no code for {}", missing.join(" or ")),
        _ => format!("no code for {} would be left", missing.join(" or ")),
    };
    let held: Vec<_> = held.into_iter().map(TargetId::as_str).collect();
    let cause = format_args!("{fault}; the input has {}", held.join(", "));
    Err(Error::new(ErrorKind::NoMatch, cause))
}

/// Refuses a result in which any library runs less well on a kept GPU than it does in `input`.
pub(super) fn check_answers(
    choice: &Choice,
    options: &SlimOptions,
    input: &Input,
    changes: Vec<ChangedFile>,
) -> Result<()> {
    let query = SupportQuery { gpus: choice.gpus_that_lose_nothing(), ..SupportQuery::default() };
    if query.gpus.is_empty() {
        return Ok(());
    }
    let mut touched = HashSet::new();
    let mut written = Vec::new();
    for ChangedFile { path, contents } in changes {
        match (contents, path.to_str()) {
            (Some(contents), Some(name)) => written.push(Input::Memory(name.to_owned(), contents)),
            // Under another name it would count as another library's. It has had its own check.
            (Some(_), None) => continue,
            (None, _) => {}
        }
        touched.insert(path);
    }

    let walk = Walk::new(input.clone()).threads(options.threads).monitor(options.monitor.clone());
    let before = Inventory::take(&walk, &query);
    let replacements = Inventory::take(&walk.over(written), &query);
    options.monitor.check()?;
    let after = before.edited(|path| touched.contains(path), replacements).support();
    let before = before.support();
    let is_worse = |gpu: &&TargetId| after.verdict_for(gpu) > before.verdict_for(gpu);
    let fault = match (after.lost_since(&before).first(), query.gpus.iter().find(is_worse)) {
        (Some(lost), _) => format!("{} would lose code that {} loads", lost.library, lost.gpu),
        (None, Some(gpu)) => format!("it would lose a file that {gpu} looks for"),
        (None, None) => return Ok(()),
    };
    let cause = format_args!("the result failed its check, so it is not used: {fault}");
    Err(Error::new(ErrorKind::Unsupported, cause))
}
