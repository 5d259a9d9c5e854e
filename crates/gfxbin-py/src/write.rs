//! The functions that make binaries, or take them apart.

use std::num::NonZero;
use std::path::PathBuf;
use std::slice;
use std::sync::Arc;

use gfxbin::bundle::{BundleId, Bundler, Compression};
use gfxbin::edit::slim::{self as slimming, SlimOptions};
use gfxbin::edit::{self, ExtractOptions, Rope};
use gfxbin::{Bundle, Bytes, ImageSet, Monitor, Walk};
use gfxbin_cli::embed::Gathered;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arguments::{self, Destination};
use crate::background::wait;
use crate::error::{Raise, bad_argument, warn};
use crate::objects::object;
use crate::query::Query;
use crate::targets;

#[pyfunction]
pub fn extract(source: &Bound<PyAny>, query: &Query, output: PathBuf) -> PyResult<Py<PyAny>> {
    let written = query.gather(source, move |walk, kernels| {
        let mut extraction = edit::extract(walk, output, ExtractOptions { kernels });
        let mut errors = Vec::new();
        let written =
            extraction.by_ref().filter_map(|image| image.map_err(|e| errors.push(e)).ok());
        Gathered { value: Vec::from_iter(written), errors, survey: extraction.survey().clone() }
    })?;
    object(source.py(), &written)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn slim(
    source: &Bound<PyAny>,
    destination: &Destination,
    keep: Option<&Bound<PyAny>>,
    drop: Option<&Bound<PyAny>>,
    keep_files: bool,
    strip_debug: bool,
    compress: bool,
    level: Option<i32>,
    skip_refused: bool,
    threads: Option<usize>,
) -> PyResult<Py<PyAny>> {
    let py = source.py();
    let input = arguments::input(source)?;
    input.check().or_raise(py)?;
    let Some(mode) = destination.0.clone() else {
        return Err(bad_argument(py, "give exactly one of output, in_place and dry_run"));
    };
    let monitor = Monitor::default();
    let options = SlimOptions {
        keep: targets::filter(keep)?,
        drop: targets::filter(drop)?,
        keep_files,
        strip_debug,
        compress,
        level: arguments::level(py, level)?,
        skip_refused,
        threads: threads.and_then(NonZero::new),
        monitor: monitor.clone(),
    };
    let named = options.keep.patterns().chain(options.drop.patterns());
    targets::check(py, named, slice::from_ref(&input))?;
    let report =
        wait(py, &monitor, move || slimming::slim(input, &mode, &options))?.or_raise(py)?;
    for file in report.files.iter().filter(|file| file.emptied) {
        warn(py, format_args!("{}: none of its GPU code is left", file.file))?;
    }
    object(py, &report)
}

#[pyfunction]
pub fn bundle<'py>(
    entries: &Bound<'py, PyAny>,
    compress: bool,
    level: Option<i32>,
    align: u32,
) -> PyResult<Bound<'py, PyBytes>> {
    let py = entries.py();
    let items = entries.call_method0("items")?.try_iter()?;
    let entries: Vec<_> = items.map(|item| bundle_entry(&item?)).collect::<PyResult<_>>()?;
    let compression = compress.then(|| Compression { level, ..Compression::default() });
    let bundler = Bundler { align, compression, ..Bundler::default() };
    let bundle = wait(py, &Monitor::default(), move || bundler.bundle(&entries))?.or_raise(py)?;
    to_bytes(py, &bundle)
}

/// One item of `bundle`'s mapping. A GPU's name stands for HIP's entry.
fn bundle_entry(item: &Bound<PyAny>) -> PyResult<(BundleId, Bytes)> {
    let (id, code): (String, Bound<PyAny>) = item.extract()?;
    let code = arguments::bytes(&code)?;
    let id = match id.parse() {
        Ok(whole) => whole,
        Err(_) => BundleId::hip(&targets::of_code(item.py(), &id, &code)?),
    };
    Ok((id, code))
}

#[pyfunction]
pub fn unbundle<'py>(source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    let py = source.py();
    let query = Query::default();
    let walk = query.walk(source)?;
    let bundle = wait(py, &query.monitor, move || only_bundle(&walk))?.or_raise(py)?;
    let Some(bundle) = bundle.map(Arc::new) else {
        return Err(bad_argument(py, "expected exactly one bundle; `images` reads anything"));
    };
    let entries = PyDict::new(py);
    for entry in bundle.entries.clone() {
        let id = entry.id().map(str::to_owned);
        let bundle = bundle.clone();
        let contents = wait(py, &query.monitor, move || bundle.contents(&entry))?.or_raise(py)?;
        entries.set_item(id, to_bytes(py, &contents)?)?;
    }
    Ok(entries)
}

/// What the walk finds, if that is one bundle and whatever its entries hold.
fn only_bundle(walk: &Walk) -> gfxbin::Result<Option<Bundle>> {
    let mut only = None;
    for set in walk.image_sets() {
        let set = set?;
        if set.location().is_nested() {
            continue;
        }
        if only.is_some() {
            return Ok(None);
        }
        only = Some(set);
    }
    Ok(if let Some(ImageSet::Bundle(bundle)) = only { Some(bundle) } else { None })
}

fn to_bytes<'py>(py: Python<'py>, contents: &Rope) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, contents.len() as usize, |mut buffer| {
        py.detach(|| Ok(contents.write_to(&mut buffer)?))
    })
}
