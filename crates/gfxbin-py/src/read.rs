//! The functions that say what is in a file.

use gfxbin::analysis::{self, ImageRow, SizeKey, SizeQuery};
use gfxbin::{Bytes, Image, KernelFilter};
use gfxbin_cli::embed::{self, Gathered};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::{Serialize, Serializer};

use crate::error::bad_argument;
use crate::messages::streamed;
use crate::objects::object;
use crate::query::Query;
use crate::rows::Rows;

#[pyfunction]
pub fn images(source: &Bound<PyAny>, query: &Query, data: bool) -> PyResult<Rows> {
    Rows::start("ImageRow", source, query, move |walk, filter| {
        if data {
            return streamed(walk.stream_images(move |image| ImageWithData::read(image, &filter)));
        }
        streamed(analysis::images(walk, filter))
    })
}

#[derive(Serialize)]
struct ImageWithData {
    #[serde(flatten)]
    row: ImageRow,
    #[serde(serialize_with = "as_bytes")]
    data: Bytes,
}

impl ImageWithData {
    /// Nothing if the image has no kernel that `filter` keeps.
    fn read(image: &Image, filter: &KernelFilter) -> gfxbin::Result<Vec<Self>> {
        if !filter.matches_image(image)? {
            return Ok(Vec::new());
        }
        let data = image.data()?;
        Ok(vec![Self { row: ImageRow::with_data(image, &data), data }])
    }
}

fn as_bytes<S: Serializer>(data: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(data)
}

#[pyfunction]
pub fn metadata(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("MetadataRow", source, query, |walk, filter| {
        streamed(analysis::metadata(walk, filter))
    })
}

#[pyfunction]
pub fn metadata_text(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    query.gather(source, embed::metadata)
}

#[pyfunction]
pub fn descriptors(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("DescriptorRow", source, query, |walk, filter| {
        streamed(analysis::descriptors(walk, filter))
    })
}

#[pyfunction]
pub fn descriptor_text(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    query.gather(source, |walk, filter| {
        let sources = gfxbin::plumbing::descriptor_sources(walk, filter);
        // Each is freed as it is appended, so only the whole takes fresh memory.
        let join = |whole: String, source: String| whole + "\n" + &source;
        Gathered::of(sources, |sources| sources.reduce(join).unwrap_or_default())
    })
}

/// The rows, and the totals.
#[pyfunction]
pub fn size<'py>(
    source: &Bound<'py, PyAny>,
    query: &Query,
    by: &str,
    top: Option<usize>,
) -> PyResult<(Py<PyAny>, Bound<'py, PyDict>)> {
    let py = source.py();
    let by = match by {
        "target" => SizeKey::Target,
        "file" => SizeKey::File,
        "section" => SizeKey::Section,
        "kernel" => SizeKey::Kernel,
        "template" => SizeKey::Template,
        _ => return Err(bad_argument(py, "`by` is target, file, section, kernel or template")),
    };
    let report = query.gather(source, move |walk, filter| {
        let mut report = analysis::size(walk, SizeQuery { filter, by });
        report.fold_after(top.unwrap_or(0));
        Gathered { errors: report.errors.clone(), survey: report.survey.clone(), value: report }
    })?;
    let totals = PyDict::new(py);
    totals.set_item("images", report.images)?;
    totals.set_item("bytes", report.bytes)?;
    totals.set_item("stored", report.stored)?;
    totals.set_item("data_files", report.data_files)?;
    totals.set_item("data_bytes", report.data_bytes)?;
    totals.set_item("duplicate_images", report.duplicate_images)?;
    totals.set_item("duplicate_bytes", report.duplicate_bytes)?;
    totals.set_item("debug_bytes", report.debug_bytes)?;
    totals.set_item("savings", object(py, &report.savings)?)?;
    Ok((object(py, &report.rows)?, totals))
}

#[pyfunction]
pub fn demangle(name: &str) -> String {
    gfxbin::demangle(name)
}

#[pyfunction]
pub fn short_names(column: Vec<(String, Option<String>)>, width: usize) -> Vec<String> {
    embed::short_names(&column, width)
}
