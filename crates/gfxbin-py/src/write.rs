//! The functions that make binaries.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use gfxbin::bundle::{BundleId, Bundler, Compression};
use gfxbin::edit::Rope;
use gfxbin::edit::slim::{self as slimming, SlimOptions, WriteMode};
use gfxbin::{Bundle, Bytes, ImageSet, Monitor, Walk};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pythonize::pythonize;

use crate::background::wait;
use crate::error::{Raise, bad_argument};
use crate::query::{self, Query, target_filter};

/// Writes a smaller copy of `source` that still loads, and returns what was done to each file.
///
/// Give exactly one of `output`, `in_place` and `dry_run`. The files that only other GPUs use are
/// removed, unless `keep_files` is true.
#[pyfunction]
#[pyo3(signature = (
    source, output = None, *, keep = None, drop = None, keep_files = false, strip_debug = false,
    compress = false, in_place = false, dry_run = false, threads = None
))]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn slim<'py>(
    source: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    keep: Option<&Bound<PyAny>>,
    drop: Option<&Bound<PyAny>>,
    keep_files: bool,
    strip_debug: bool,
    compress: bool,
    in_place: bool,
    dry_run: bool,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    let input = query::input(source)?;
    let mode = match (output, in_place, dry_run) {
        (Some(path), false, false) => WriteMode::CopyTo(path),
        (None, true, false) => WriteMode::InPlace,
        (None, false, true) => WriteMode::DryRun,
        _ => return Err(bad_argument(py, "give exactly one of output, in_place and dry_run")),
    };
    let monitor = Monitor::default();
    let options = SlimOptions {
        keep: target_filter(keep)?,
        drop: target_filter(drop)?,
        keep_files,
        strip_debug,
        compress,
        threads: threads.and_then(NonZero::new),
        monitor: monitor.clone(),
        ..SlimOptions::default()
    };
    let report =
        wait(py, &monitor, move || slimming::slim(input, &mode, &options))?.or_raise(py)?;
    for file in report.files.iter().filter(|file| file.emptied) {
        let message = format!("{}: none of its GPU code is left", file.file);
        py.import("warnings")?.call_method1("warn", (message,))?;
    }
    Ok(pythonize(py, &report)?)
}

/// An offload bundle of `entries`, which maps each target ID or whole entry ID to its code.
#[pyfunction]
#[pyo3(signature = (entries, *, compress = false, level = None, align = 4096))]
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

/// One item of `bundle`'s mapping. A bare target ID stands for HIP's entry.
fn bundle_entry(item: &Bound<PyAny>) -> PyResult<(BundleId, Bytes)> {
    let (id, code): (String, Bound<PyAny>) = item.extract()?;
    let id = id.parse().or_else(|_| id.parse().map(|target| BundleId::hip(&target)));
    Ok((id.or_raise(item.py())?, query::bytes(&code)?))
}

/// The inverse of `bundle`: each entry ID of the one bundle in `source`, with its code. The
/// host's entry of an object bundle is the object without the bundle's sections.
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
