//! The functions that change the code in a binary.

use std::path::PathBuf;

use gfxbin::edit::kernel::KernelEdit;
use gfxbin::edit::replace::{
    self as replacing, ReplaceOptions, WriteMode, image_to_replace, replace_in_memory,
};
use gfxbin::{Bytes, Image, Input, KernelFilter, Monitor, Walk};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pythonize::pythonize;

use crate::background::wait;
use crate::error::{Raise, bad_argument};
use crate::query::{self, target_filter};

/// Puts the code object `new` in the place of an image of `source`.
///
/// `source` is that image's URI, or anything with only one image that has the target and the
/// kernels of `new`. With `output` or `in_place` the result is written, and a report is returned.
/// With neither, the result is returned as bytes. `force` goes on although `new` has another
/// target, lacks a kernel, changes its arguments or has a fault.
#[pyfunction]
#[pyo3(signature = (source, new, output = None, *, in_place = false, force = false))]
pub fn replace<'py>(
    source: &Bound<'py, PyAny>,
    new: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    in_place: bool,
    force: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    let input = query::input(source)?;
    let walk = Walk::new(input.clone());
    let new = query::bytes(new)?;
    let options = ReplaceOptions { force, ..ReplaceOptions::default() };
    let job = PutBack { input, mode: write_mode(py, output, in_place)?, options };
    job.run(py, move || Ok((image_to_replace(&walk, &new)?, new)))
}

/// The instructions and the descriptor of the one kernel of `source` that `kernel` and `target`
/// choose, as text for `edit_kernel`.
#[pyfunction]
#[pyo3(signature = (source, kernel, *, target = None))]
pub fn kernel_text(
    source: &Bound<PyAny>,
    kernel: String,
    target: Option<&Bound<PyAny>>,
) -> PyResult<String> {
    let py = source.py();
    let walk = Walk::new(query::input(source)?).targets(target_filter(target)?);
    let find = move || KernelEdit::find(&walk, &KernelFilter::new([kernel]));
    Ok(wait(py, &Monitor::default(), find)?.or_raise(py)?.text())
}

/// Assembles `text` in the place of what `kernel_text` gives, checks it and puts it back.
///
/// If the code now uses more registers, its descriptor and metadata follow. The result is written or
/// returned as by `replace`.
#[pyfunction]
#[pyo3(signature = (
    source, kernel, text, output = None, *, target = None, in_place = false, force = false
))]
pub fn edit_kernel<'py>(
    source: &Bound<'py, PyAny>,
    kernel: String,
    text: String,
    output: Option<PathBuf>,
    target: Option<&Bound<PyAny>>,
    in_place: bool,
    force: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    let input = query::input(source)?;
    let walk = Walk::new(input.clone()).targets(target_filter(target)?);
    let options = ReplaceOptions { force, check_code: true, ..ReplaceOptions::default() };
    let job = PutBack { input, mode: write_mode(py, output, in_place)?, options };
    job.run(py, move || {
        let edit = KernelEdit::find(&walk, &KernelFilter::new([kernel]))?;
        Ok((edit.image().clone(), edit.apply(text.as_bytes())?.code))
    })
}

/// The last step of either edit.
struct PutBack {
    input: Input,
    /// `None` asks for bytes.
    mode: Option<WriteMode>,
    options: ReplaceOptions,
}

impl PutBack {
    /// `prepare` gives the old image and its new code.
    fn run(
        self,
        py: Python<'_>,
        prepare: impl FnOnce() -> gfxbin::Result<(Image, Bytes)> + Send + 'static,
    ) -> PyResult<Bound<'_, PyAny>> {
        let Self { input, mode, options } = self;
        let monitor = options.monitor.clone();
        let Some(mode) = mode else {
            let job = move || {
                let (old, new) = prepare()?;
                let file = match input {
                    Input::Memory(_, data) => data,
                    _ => Bytes::open(old.location().path())?,
                };
                replace_in_memory(file, &old, new, &options)
            };
            return Ok(PyBytes::new(py, &wait(py, &monitor, job)?.or_raise(py)?).into_any());
        };
        let job = move || {
            let (old, new) = prepare()?;
            replacing::replace(&old, new, &mode, &options)
        };
        Ok(pythonize(py, &wait(py, &monitor, job)?.or_raise(py)?)?)
    }
}

fn write_mode(py: Python, output: Option<PathBuf>, in_place: bool) -> PyResult<Option<WriteMode>> {
    match (output, in_place) {
        (Some(_), true) => Err(bad_argument(py, "give at most one of output and in_place")),
        (Some(path), false) => Ok(Some(WriteMode::CopyTo(path))),
        (None, _) => Ok(in_place.then_some(WriteMode::InPlace)),
    }
}
