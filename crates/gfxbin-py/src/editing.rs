//! The functions that change the code in a binary.

use std::slice;

use gfxbin::analysis::KernelRow;
use gfxbin::edit::kernel::KernelEdit;
use gfxbin::edit::replace::{
    self as replacing, ReplaceOptions, ReplaceReport, WriteMode, image_to_replace,
    replace_in_memory,
};
use gfxbin::plumbing::Guard;
use gfxbin::{Bytes, Image, Input, Result, Walk};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;

use crate::arguments::{self, Destination};
use crate::background::wait;
use crate::error::{Raise, bad_argument, warn};
use crate::objects::object;
use crate::query::Query;

#[pyfunction]
pub fn replace(
    source: &Bound<PyAny>,
    new: &Bound<PyAny>,
    destination: &Destination,
    force: bool,
    level: Option<i32>,
) -> PyResult<Py<PyAny>> {
    let py = source.py();
    let query = Query::default();
    let input = arguments::input(source)?;
    let walk = walk_one(py, &query, &input)?;
    let new = arguments::input(new)?;
    if let Some(WriteMode::CopyTo(output)) = &destination.0 {
        Guard::new().reading([new.clone()]).check_not_read(output).or_raise(py)?;
    }
    let level = arguments::level(py, level)?;
    let options = ReplaceOptions { force, level, monitor: query.monitor, ..Default::default() };
    put_back(py, input, destination, options, move || {
        let code = new.read()?;
        Ok(Replacement { old: image_to_replace(&walk, &code)?, code, figures: None })
    })
}

#[pyfunction]
pub fn kernel_text(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    let py = source.py();
    let walk = walk_one(py, query, &arguments::input(source)?)?;
    let filter = query.kernels.clone();
    let edit = wait(py, &query.monitor, move || KernelEdit::find(&walk, &filter))?.or_raise(py)?;
    edit.caveats().iter().try_for_each(|caveat| warn(py, caveat))?;
    Ok(edit.text())
}

#[pyfunction]
pub fn edit_kernel(
    source: &Bound<PyAny>,
    query: &Query,
    text: String,
    destination: &Destination,
    force: bool,
    strip_debug: bool,
) -> PyResult<Py<PyAny>> {
    let py = source.py();
    let input = arguments::input(source)?;
    let walk = walk_one(py, query, &input)?;
    let guarded_mode = destination.0.clone().filter(|_| !strip_debug);
    let filter = query.kernels.clone();
    let options = ReplaceOptions {
        force,
        check_code: true,
        threads: query.threads,
        monitor: query.monitor.clone(),
        ..ReplaceOptions::default()
    };
    put_back(py, input, destination, options, move || {
        let edit = KernelEdit::find(&walk, &filter)?;
        if let Some(mode) = &guarded_mode {
            edit.check_debug_is_kept(mode)?;
        }
        let edited = edit.apply(text.as_bytes())?;
        let figures = Some(Figures { before: edited.before, after: edited.after });
        Ok(Replacement { old: edit.image().clone(), code: edited.code, figures })
    })
}

fn walk_one(py: Python<'_>, query: &Query, input: &Input) -> PyResult<Walk> {
    query.check(py, slice::from_ref(input))?;
    Ok(query.walk_over(vec![input.clone()]))
}

/// An image, and the code that is to take its place.
struct Replacement {
    old: Image,
    code: Bytes,
    figures: Option<Figures>,
}

#[derive(Serialize)]
struct Figures {
    before: KernelRow,
    after: KernelRow,
}

#[derive(Serialize)]
struct ReplacedRow {
    #[serde(flatten)]
    report: ReplaceReport,
    #[serde(flatten)]
    figures: Option<Figures>,
}

/// The last step of either edit. It gives a row or, if there is no destination, the new bytes.
fn put_back(
    py: Python<'_>,
    input: Input,
    destination: &Destination,
    options: ReplaceOptions,
    prepare: impl FnOnce() -> Result<Replacement> + Send + 'static,
) -> PyResult<Py<PyAny>> {
    let monitor = options.monitor.clone();
    let is_in_memory = matches!(input, Input::Memory(..) | Input::WithSidecar { .. });
    let Some(mode) = destination.0.clone() else {
        let job = move || {
            let Replacement { old, code, .. } = prepare()?;
            let file =
                if is_in_memory { input.read()? } else { Bytes::open(old.location().path())? };
            replace_in_memory(file, &old, code, &options)
        };
        let bytes = wait(py, &monitor, job)?.or_raise(py)?;
        return Ok(PyBytes::new(py, &bytes).into_any().unbind());
    };
    if is_in_memory {
        let advice = "without them, the new bytes are returned";
        let cause =
            format_args!("`output`, `in_place` and `dry_run` need a path as the source; {advice}");
        return Err(bad_argument(py, cause));
    }
    let job = move || -> Result<_> {
        let Replacement { old, code, figures } = prepare()?;
        Ok(ReplacedRow { report: replacing::replace(&old, code, &mode, &options)?, figures })
    };
    object(py, &wait(py, &monitor, job)?.or_raise(py)?)
}
