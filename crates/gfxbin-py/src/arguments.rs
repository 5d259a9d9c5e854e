//! Python's arguments as the library's values.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use gfxbin::edit::slim::WriteMode;
use gfxbin::{Bytes, Input};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView, PyString};

use crate::error::{Raise, bad_argument};
use crate::triton;

/// What rows and errors call an input that has no name.
const UNNAMED: &str = "<bytes>";
const BASELINE: &str = "<baseline>";
const LEVELS: RangeInclusive<i32> = 1..=22;

/// One source, or an iterable of them.
pub fn inputs(source: &Bound<PyAny>) -> PyResult<Vec<Input>> {
    let error = match input(source) {
        Ok(single) => return Ok(vec![single]),
        Err(error) => error,
    };
    // Python would also iterate over anything that can be subscripted, such as a Triton function.
    if error.is_instance_of::<PyTypeError>(source.py())
        && source.hasattr("__iter__")?
        && let Ok(items) = source.try_iter()
    {
        return items.map(|item| input(&item?)).collect();
    }
    Err(error)
}

pub fn input(source: &Bound<PyAny>) -> PyResult<Input> {
    if source.is_instance_of::<PyString>() {
        let text: OsString = source.extract()?;
        if is_baseline(text.as_encoded_bytes()) {
            return Ok(Input::Memory(BASELINE.into(), text.into_encoded_bytes().into()));
        }
        return Input::parse(text).or_raise(source.py());
    }
    if let Some(compiled) = triton::input(source)? {
        return Ok(compiled);
    }
    if source.hasattr("read")? && PyMemoryView::from(source).is_err() {
        return stream(source);
    }
    if let Ok(data) = bytes(source) {
        return Ok(Input::Memory(UNNAMED.into(), data));
    }
    match source.extract::<PathBuf>() {
        Ok(path) => Ok(Input::Path(path)),
        Err(_) => Err(PyTypeError::new_err(format!(
            "expected a path, a URI, bytes, a binary file or a compiled Triton kernel, not {}",
            source.get_type().name()?
        ))),
    }
}

/// Whether a string is what `baseline` returns, which is lines of JSON, and so names no file.
fn is_baseline(text: &[u8]) -> bool {
    text.starts_with(b"{\"") && text.contains(&b'\n')
}

/// All of an open binary file. Iterating over one would split it at newlines.
fn stream(file: &Bound<PyAny>) -> PyResult<Input> {
    // Not every text file is an `io.TextIOBase`.
    if file.call_method1("read", (0,))?.is_instance_of::<PyString>() {
        return Err(bad_argument(file.py(), "the file is open as text; open it with \"rb\""));
    }
    let name = file.getattr("name").and_then(|name| name.extract::<PathBuf>());
    let name = name.map_or(UNNAMED.into(), |path| path.display().to_string());
    Ok(Input::Memory(name, bytes(&read_whole(file)?)?))
}

/// A file that was just written or read is at its end, where there would seem to be no GPU code.
fn read_whole<'py>(file: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // A pipe cannot be rewound.
    let Ok(position) = rewind(file) else { return file.call_method0("read") };
    let data = file.call_method0("read")?;
    file.call_method1("seek", (position,))?;
    Ok(data)
}

/// Goes to the start of `file`, and returns where it was.
fn rewind<'py>(file: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let position = file.call_method0("tell")?;
    file.call_method1("seek", (0,))?;
    Ok(position)
}

/// `bytes` are shared. Any other buffer is copied, since it could change while it is read.
pub fn bytes(data: &Bound<PyAny>) -> PyResult<Bytes> {
    let data = if data.is_instance_of::<PyBytes>() {
        data.clone()
    } else {
        PyMemoryView::from(data)?.call_method0("tobytes")?
    };
    Ok(Bytes::from_owner(data.extract::<PyBackedBytes>()?))
}

/// Nothing, one string, or an iterable of strings.
pub fn texts(value: Option<&Bound<PyAny>>) -> PyResult<Vec<String>> {
    match value {
        None => Ok(Vec::new()),
        Some(text) if text.is_instance_of::<PyString>() => Ok(vec![text.extract()?]),
        Some(many) => many.try_iter()?.map(|text| text?.extract()).collect(),
    }
}

/// Nothing, one path, or an iterable of paths.
pub fn paths(value: Option<&Bound<PyAny>>) -> PyResult<Vec<PathBuf>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    match value.extract() {
        Ok(path) => Ok(vec![path]),
        Err(_) => value.try_iter()?.map(|path| path?.extract()).collect(),
    }
}

/// The level for a bundle's compression.
pub fn level(py: Python<'_>, level: Option<i32>) -> PyResult<Option<i32>> {
    match level {
        Some(level) if !LEVELS.contains(&level) => {
            let cause = format_args!("`level` is from {} to {}", LEVELS.start(), LEVELS.end());
            Err(bad_argument(py, cause))
        }
        _ => Ok(level),
    }
}

/// Where a changed file goes, if anywhere.
#[pyclass(frozen, module = "gfxbin._native")]
pub struct Destination(pub Option<WriteMode>);

#[pymethods]
impl Destination {
    #[new]
    fn new(py: Python, output: Option<PathBuf>, in_place: bool, dry_run: bool) -> PyResult<Self> {
        Ok(Self(match output {
            Some(_) if in_place => {
                return Err(bad_argument(py, "give at most one of `output` and `in_place`"));
            }
            _ if dry_run => Some(WriteMode::DryRun),
            Some(path) => Some(WriteMode::CopyTo(path)),
            None => in_place.then_some(WriteMode::InPlace),
        }))
    }
}
