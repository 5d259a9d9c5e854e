//! Whether code would load, and whether it is sound.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gfxbin::analysis::verify::{self as verifying, Severity, VerifyQuery};
use gfxbin::runtime::{self, SupportQuery};
use gfxbin::{Survey, TargetId, Walk};
use gfxbin_cli::embed::Gathered;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::texts;
use crate::error::{Raise, bad_argument, warn};
use crate::messages::{batch, streamed_as};
use crate::objects::object;
use crate::query::Query;
use crate::rows::{Findings, Rows};
use crate::targets;

#[pyfunction]
pub fn runs_on<'py>(
    gpu: &Bound<'py, PyAny>,
    source: &Bound<'py, PyAny>,
    query: &Query,
    rocm: Option<&str>,
    allow: Option<&Bound<PyAny>>,
    topology: Option<PathBuf>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = source.py();
    let allowed = texts(allow)?;
    if allowed.iter().any(String::is_empty) {
        return Err(bad_argument(py, "an empty text in `allow` would accept every gap"));
    }
    let release = rocm.map(str::parse).transpose().or_raise(py)?.unwrap_or_default();
    let walk = query.walk(source)?;
    let gpus = named_gpus(gpu, topology, &walk)?;
    let support_query = SupportQuery { gpus: gpus.clone(), release, filter: query.kernels.clone() };
    let mut support = query.finish(py, move || {
        let support = runtime::runs_on(&walk, support_query);
        // The answers tell of the code that is not where a walk finds it.
        Gathered { errors: support.errors.clone(), survey: Survey::default(), value: support }
    })?;
    for text in allowed.iter().filter(|text| !support.allow(text)) {
        warn(py, format_args!("no library with a gap has `{text}` in its path"))?;
    }

    let overrides = PyDict::new(py);
    for gpu in &gpus {
        if let Some(other) = support.override_for(gpu) {
            overrides.set_item(gpu.as_str(), other.to_string())?;
        }
    }
    let facts = PyDict::new(py);
    facts.set_item("runs", support.runs())?;
    facts.set_item("verdict", object(py, &support.verdict())?)?;
    facts.set_item("libraries", object(py, &support.libraries)?)?;
    facts.set_item("bundles", object(py, &Vec::from_iter(support.listed()))?)?;
    facts.set_item("needed", &support.needed)?;
    facts.set_item("overrides", overrides)?;
    Ok(facts)
}

/// The GPUs that `walk` is asked about.
pub fn named_gpus(
    names: &Bound<PyAny>,
    topology: Option<PathBuf>,
    walk: &Walk,
) -> PyResult<Vec<TargetId>> {
    let py = names.py();
    let list = texts(Some(names))?.join(",");
    let topology = topology.unwrap_or_else(|| runtime::TOPOLOGY.into());
    let gpus = runtime::named_gpus(&list, &topology).or_raise(py)?;
    // What the driver names is no slip, however new it is.
    let typed = list.to_lowercase();
    let typed_gpus = gpus.iter().filter(|gpu| typed.contains(gpu.processor_name()));
    targets::check(py, typed_gpus.map(ToString::to_string), walk.inputs())?;
    Ok(gpus)
}

#[pyfunction]
pub fn verify<'py>(
    source: &Bound<'py, PyAny>,
    query: &Query,
    code: bool,
    strict: bool,
) -> PyResult<Bound<'py, Findings>> {
    let has_fault = Arc::new(AtomicBool::new(false));
    let findings = Findings { has_fault: has_fault.clone() };
    let rows = Rows::start("FindingRow", source, query, move |walk, filter| {
        streamed_as(verifying::verify(walk, VerifyQuery { filter, code }), move |finding| {
            has_fault.fetch_or(strict || finding.severity == Severity::Error, Ordering::Relaxed);
            batch(vec![finding])
        })
    })?;
    Bound::new(source.py(), PyClassInitializer::from(rows).add_subclass(findings))
}
