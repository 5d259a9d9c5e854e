//! The functions that answer questions.

use std::num::NonZero;

use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::analysis::{self, ImageRow, KernelQuery, Launch, SizeKey, SizeQuery};
use gfxbin::disasm::{self, Listing};
use gfxbin::runtime::{self, SupportQuery};
use gfxbin::{Bytes, ErrorKind, Image, KernelFilter, Walk};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pythonize::pythonize;
use serde::Serialize;

use crate::background::{Rows, wait};
use crate::dicts::{Dicts, dicts, similar_dicts};
use crate::error::{Raise, bad_argument};
use crate::query::{Options, Query, texts};
use crate::unseen::{self, Surveyed};

/// A row for each device image. With `data=True` each has the image's bytes under "data".
#[pyfunction]
#[pyo3(signature = (source, *, data = false, **options))]
pub fn images(source: &Bound<PyAny>, data: bool, options: Option<&Options>) -> PyResult<Rows> {
    if !data {
        return Rows::start(source, options, analysis::images, dicts);
    }
    let read =
        |walk: &Walk, filter| walk.stream_images(move |image| ImageWithData::read(image, &filter));
    Rows::start(source, options, read, |py, image| {
        image.into_iter().map(|image| image.into_dict(py)).collect()
    })
}

struct ImageWithData {
    row: ImageRow,
    data: Bytes,
}

impl ImageWithData {
    /// `None` if the image has no kernel that `filter` keeps.
    fn read(image: &Image, filter: &KernelFilter) -> gfxbin::Result<Option<Self>> {
        if !filter.matches_image(image)? {
            return Ok(None);
        }
        let data = image.data()?;
        Ok(Some(Self { row: ImageRow::with_data(image, &data), data }))
    }

    fn into_dict(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let dict = pythonize(py, &self.row)?;
        dict.set_item("data", PyBytes::new(py, &self.data))?;
        Ok(dict)
    }
}

/// A row for each kernel of each image: registers, spills, memory, code size and occupancy.
///
/// `launch_lds` and `workgroup_size` give the launch that the occupancy is for.
#[pyfunction]
#[pyo3(signature = (source, *, launch_lds = None, workgroup_size = None, **options))]
pub fn kernels(
    source: &Bound<PyAny>,
    launch_lds: Option<u32>,
    workgroup_size: Option<NonZero<u32>>,
    options: Option<&Options>,
) -> PyResult<Rows> {
    let launch = Launch { lds: launch_lds, workgroup_size: workgroup_size.map(NonZero::get) };
    let read = move |walk: &Walk, filter| analysis::kernels(walk, KernelQuery { filter, launch });
    Rows::start(source, options, read, similar_dicts)
}

/// A dict for each code object, with its header and every AMD note, decoded.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn metadata(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, analysis::metadata, dicts)
}

/// A row for each kernel descriptor, with its decoded fields and its bytes.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn descriptors(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, analysis::descriptors, dicts)
}

/// A row for each code object, with its instructions under "text" as llvm-objdump prints them.
///
/// `labels` gives branch labels and no addresses; `lines` adds source lines from debug information;
/// `live` shows the live registers in the place of the encodings.
#[pyfunction]
#[pyo3(signature = (source, *, labels = false, lines = false, live = false, **options))]
pub fn disassemble(
    source: &Bound<PyAny>,
    labels: bool,
    lines: bool,
    live: bool,
    options: Option<&Options>,
) -> PyResult<Rows> {
    let style = disasm::Options { labels, lines, live };
    let read = move |walk: &Walk, filter| {
        walk.stream_images(move |image| DisassemblyRow::read(image, &filter, style))
    };
    Rows::start(source, options, read, dicts)
}

#[derive(Serialize)]
struct DisassemblyRow {
    #[serde(flatten)]
    image: ImageRow,
    text: String,
}

impl DisassemblyRow {
    /// `None` if the image has no code that `filter` keeps.
    fn read(
        image: &Image,
        filter: &KernelFilter,
        options: disasm::Options,
    ) -> gfxbin::Result<Option<Self>> {
        let Some(listing) = Listing::new(image, filter, options)? else { return Ok(None) };
        if listing.is_empty() {
            return Ok(None);
        }
        let image = ImageRow::with_data(image, &image.data()?);
        Ok(Some(Self { image, text: listing.to_string() }))
    }
}

/// A row for each finding of every integrity and consistency check. See its "severity".
///
/// With `code`, the instructions are checked too: waits, wait states, registers and branches.
#[pyfunction]
#[pyo3(signature = (source, *, code=false, **options))]
pub fn verify(source: &Bound<PyAny>, code: bool, options: Option<&Options>) -> PyResult<Rows> {
    let check = move |walk: &Walk, filter| {
        analysis::verify::verify(walk, analysis::verify::VerifyQuery { filter, code })
    };
    let rows = Rows::start(source, options, check, |py, row| dicts(py, [row]))?;
    Ok(rows.into_gate())
}

/// Whether all that is required would load on `gpu`: a target ID, a product, "auto", or several.
///
/// The result is true only if it would. It has "runs" and "verdict"; for each GPU a row under
/// "libraries" for each library, and under "bundles" for each bundle or store; the ROCm libraries
/// that are "needed" and not there; and the "overrides" of the GPU's version that would find code.
/// `rocm` is a release, such as "6.3". A gap in a library whose path contains a text in `allow` is
/// accepted.
#[pyfunction]
#[pyo3(signature = (gpu, source, *, rocm = None, allow = None, **options))]
pub fn runs_on<'py>(
    gpu: &Bound<'py, PyAny>,
    source: &Bound<'py, PyAny>,
    rocm: Option<&str>,
    allow: Option<&Bound<PyAny>>,
    options: Option<&Options>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    let query = Query::new(options)?;
    let allowed = texts(allow)?;
    let gpus = runtime::named_gpus(&texts(Some(gpu))?.join(","), runtime::TOPOLOGY.as_ref())
        .or_raise(py)?;
    let release = rocm.map(str::parse).transpose().or_raise(py)?.unwrap_or_default();
    let walk = query.walk(source)?;
    let support_query = SupportQuery { gpus: gpus.clone(), release, filter: query.kernels.clone() };
    let mut support = wait(py, &query.monitor, move || runtime::runs_on(&walk, support_query))?;
    query.handle_all(py, &support.errors)?;
    for text in &allowed {
        support.allow(text);
    }
    let overrides = PyDict::new(py);
    for gpu in &gpus {
        if let Some(other) = support.override_for(gpu) {
            overrides.set_item(gpu.as_str(), other.to_string())?;
        }
    }

    let answer = py.import("gfxbin.results")?.call_method0("Support")?;
    answer.set_item("runs", support.runs())?;
    answer.set_item("verdict", pythonize(py, &support.verdict())?)?;
    answer.set_item("libraries", dicts(py, &support.libraries)?)?;
    answer.set_item("bundles", dicts(py, support.listed())?)?;
    answer.set_item("needed", &support.needed)?;
    answer.set_item("overrides", overrides)?;
    Ok(answer)
}

/// Rows of "label" and "bytes", largest first, by target, file, section, kernel or template.
#[pyfunction]
#[pyo3(signature = (source, *, by = "target", **options))]
pub fn size<'py>(source: &Bound<'py, PyAny>, by: &str, options: Option<&Options>) -> Dicts<'py> {
    let py = source.py();
    let query = Query::new(options)?;
    let by = match by {
        "target" => SizeKey::Target,
        "file" => SizeKey::File,
        "section" => SizeKey::Section,
        "kernel" => SizeKey::Kernel,
        "template" => SizeKey::Template,
        _ => return Err(bad_argument(py, "`by` is target, file, section, kernel or template")),
    };
    let walk = query.walk(source)?;
    let size_query = SizeQuery { filter: query.kernels.clone(), by };
    let report = wait(py, &query.monitor, move || analysis::size(&walk, size_query))?;
    query.handle_all(py, &report.errors)?;
    unseen::warn(py, &report.survey.unseen())?;
    dicts(py, report.rows)
}

/// A row for each kernel that was added, removed or changed, worst first.
///
/// Either side may be a saved `gfxbin kernels --json` file. A row's "regressions" lists what is
/// worse by more than is allowed or breaks a limit, unless its name contains a text in `ignore`.
/// Gate on the result's `passed`.
#[pyfunction]
#[pyo3(signature = (
    old, new, *, allow_spills = 0, allow_scratch = 0, allow_occupancy_drop = 0,
    max_spills = None, max_scratch = None, min_occupancy = None, ignore = None, **options
))]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn diff<'py>(
    old: &Bound<'py, PyAny>,
    new: &Bound<'py, PyAny>,
    allow_spills: u32,
    allow_scratch: u32,
    allow_occupancy_drop: u32,
    max_spills: Option<u32>,
    max_scratch: Option<u32>,
    min_occupancy: Option<u32>,
    ignore: Option<&Bound<PyAny>>,
    options: Option<&Options>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = old.py();
    let query = Query::new(options)?;
    let policy = Policy {
        spills: allow_spills,
        scratch: allow_scratch,
        occupancy: allow_occupancy_drop,
        max_spills,
        max_scratch,
        min_occupancy,
        ignore: texts(ignore)?,
    };

    let walks = [query.walk(old)?, query.walk(new)?];
    let filter = query.kernels.clone();
    let (diff, errors) = wait(py, &query.monitor, move || {
        let [old, new] = walks.each_ref().map(Inventory::read);
        let diff = Diff::between(&old, &new, &filter, &policy);
        (diff, [old.errors, new.errors].concat())
    })?;
    query.handle_all(py, &errors)?;

    let gaps: Vec<String> = diff.gaps.iter().map(ToString::to_string).collect();
    // An empty list would say that nothing has changed.
    if diff.compared == 0 && diff.kernels.is_empty() {
        let cause = format!("no kernels were compared: {}", gaps.join("; "));
        return Err(gfxbin::Error::new(ErrorKind::NoMatch, cause)).or_raise(py);
    }
    let changes = py.import("gfxbin.results")?;
    let changes = changes.call_method1("Changes", (dicts(py, &diff.kernels)?,))?;
    changes.setattr("passed", diff.passed())?;
    changes.setattr("targets", dicts(py, &diff.targets)?)?;
    changes.setattr("gaps", gaps)?;
    changes.setattr("unmatched_rules", diff.unmatched_rules)?;
    Ok(changes)
}

/// The C++ spelling of a mangled name. Any other name is returned as it is.
#[pyfunction]
pub fn demangle(name: &str) -> String {
    gfxbin::demangle(name)
}
