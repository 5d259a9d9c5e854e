//! Targets, and telling a slip of the keyboard from a GPU that is newer than this release.

use std::iter;

use gfxbin::runtime::parse_gpu;
use gfxbin::{Bytes, Input, Monitor, Survey, TargetFilter, TargetId, Walk};
use gfxbin_cli::embed::suggest_processor;
use pyo3::prelude::*;

use crate::arguments::texts;
use crate::background::wait;
use crate::error::{Raise, bad_argument};

/// The one target that is no processor.
const SPIRV: &str = "amdgcnspirv";

pub fn filter(value: Option<&Bound<PyAny>>) -> PyResult<TargetFilter> {
    let Some(value) = value else { return Ok(TargetFilter::default()) };
    TargetFilter::new(texts(Some(value))?).or_raise(value.py())
}

/// Raises for a name that is no known GPU, unless `inputs` have code for it.
pub fn check(py: Python, names: impl Iterator<Item = String>, inputs: &[Input]) -> PyResult<()> {
    for name in names.filter(|name| !is_known(name)) {
        let monitor = Monitor::default();
        let walk =
            Walk::new(Vec::from_iter(inputs.iter().filter(|it| can_be_read_twice(it)).cloned()));
        let walk = walk.targets(name.parse().or_raise(py)?).monitor(monitor.clone());
        let survey = wait(py, &monitor, move || {
            let mut images = walk.images();
            (!images.any(|image| image.is_ok())).then(|| images.survey().clone())
        })?;
        if let Some(survey) = survey {
            return Err(bad_argument(py, complaint(&name, &survey)));
        }
    }
    Ok(())
}

/// The target that `code` is said to be for.
pub fn of_code(py: Python<'_>, name: &str, code: &Bytes) -> PyResult<TargetId> {
    check(py, iter::once(name.to_owned()), &[Input::Memory(name.into(), code.clone())])?;
    if name == SPIRV { name.parse() } else { parse_gpu(name) }.or_raise(py)
}

fn is_known(name: &str) -> bool {
    let is_processor = parse_gpu(name).is_ok_and(|gpu| gpu.processor().is_some());
    is_processor || name == SPIRV || TargetFilter::is_glob(name)
}

fn can_be_read_twice(input: &Input) -> bool {
    match input {
        Input::Stdin => false,
        Input::Path(path) => path.is_file() || path.is_dir() || !path.exists(),
        _ => true,
    }
}

fn complaint(name: &str, survey: &Survey) -> String {
    match (suggest_processor(name, survey), parse_gpu(name)) {
        (None, Err(error)) => error.to_string(),
        (None, Ok(_)) => format!("`{name}` is no known GPU, and the input has no code for it"),
        (Some(hint), _) => format!("`{name}` is no known GPU; {hint}"),
    }
}
