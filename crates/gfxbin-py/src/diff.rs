//! The functions that compare two builds.

use std::path::PathBuf;

use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::edit::Rope;
use gfxbin::plumbing::{CodePair, Content, code_pairs};
use gfxbin::{TargetId, Variant};
use gfxbin_cli::embed::{self, Gathered};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::arguments::{paths, texts};
use crate::background::wait;
use crate::error::{Raise, no_match};
use crate::objects::object;
use crate::query::Query;

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn diff(
    old: &Bound<PyAny>,
    new: &Bound<PyAny>,
    query: &Query,
    allow_spills: u32,
    allow_scratch: u32,
    allow_occupancy_drop: u32,
    max_spills: Option<u32>,
    max_scratch: Option<u32>,
    min_occupancy: Option<u32>,
    ignore: Option<&Bound<PyAny>>,
    ignore_file: Option<&Bound<PyAny>>,
) -> PyResult<Comparison> {
    let py = old.py();
    let mut policy = Policy {
        spills: allow_spills,
        scratch: allow_scratch,
        occupancy: allow_occupancy_drop,
        max_spills,
        max_scratch,
        min_occupancy,
        ignore: texts(ignore)?,
    };
    paths(ignore_file)?.iter().try_for_each(|path| policy.ignore_file(path)).or_raise(py)?;

    let walks = query.walks([old, new])?;
    let filter = query.kernels.clone();
    let diff = query.finish(py, move || {
        let [old, new] = walks.each_ref().map(Inventory::read);
        let value = Diff::between(&old, &new, &filter, &policy);
        let mut survey = old.survey;
        survey += new.survey;
        Gathered { value, errors: [old.errors, new.errors].concat(), survey }
    })?;

    let comparison = Comparison(diff);
    // An empty list would say that nothing has changed.
    if comparison.0.compared == 0 && comparison.0.kernels.is_empty() {
        let gaps = comparison.gaps().join("; ");
        return Err(no_match(py, format_args!("no kernels were compared: {gaps}")));
    }
    Ok(comparison)
}

/// What `gfxbin.Changes` is made from.
#[pyclass(frozen, module = "gfxbin._native")]
pub struct Comparison(Diff);

impl Comparison {
    fn gaps(&self) -> Vec<String> {
        self.0.gaps.iter().map(ToString::to_string).collect()
    }
}

#[pymethods]
impl Comparison {
    fn rows(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        object(py, &self.0.kernels)
    }

    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let facts = PyDict::new(py);
        facts.set_item("passed", self.0.passed())?;
        facts.set_item("compared", self.0.compared)?;
        facts.set_item("unchanged", self.0.unchanged)?;
        facts.set_item("targets", object(py, &self.0.targets)?)?;
        facts.set_item("gaps", self.gaps())?;
        facts.set_item("unmatched_rules", &self.0.unmatched_rules)?;
        Ok(facts)
    }

    fn markdown(&self, py: Python<'_>, top: usize) -> String {
        py.detach(|| embed::markdown(&self.0, top))
    }
}

#[pyfunction]
pub fn diff_code(old: &Bound<PyAny>, new: &Bound<PyAny>, query: &Query) -> PyResult<Py<PyAny>> {
    let py = old.py();
    let [old, new] = query.walks([old, new])?;
    let filter = query.kernels.clone();
    let rows = wait(py, &query.monitor, move || {
        let pairs = code_pairs(&old, &new, &filter);
        pairs.map(|pairs| Vec::from_iter(pairs.into_iter().map(CodeChangeRow::from)))
    })?;
    match rows.or_raise(py)? {
        rows if rows.is_empty() => Err(no_match(py, "neither build has code of such a kernel")),
        rows => object(py, &rows),
    }
}

#[derive(Serialize)]
struct CodeChangeRow {
    target: Option<TargetId>,
    name: String,
    variant: Option<Variant>,
    old: String,
    new: String,
    diff: String,
}

impl From<CodePair> for CodeChangeRow {
    fn from(pair: CodePair) -> Self {
        let diff = embed::code_diff(&pair);
        let CodePair { target, name, variant, old, new, .. } = pair;
        Self { target, name, variant, old, new, diff }
    }
}

#[pyfunction]
pub fn baseline(source: &Bound<PyAny>, query: &Query, output: Option<PathBuf>) -> PyResult<String> {
    let py = source.py();
    let walk = query.walk(source)?;
    if let Some(output) = &output {
        embed::baseline_guard(&walk).check(output, Content::Text).or_raise(py)?;
    }
    let filter = query.kernels.clone();
    let text = query.finish(py, move || {
        let inventory = Inventory::read(&walk);
        let value = inventory.to_baseline(&filter);
        Gathered { value, errors: inventory.errors, survey: inventory.survey }
    })?;
    let text = text.or_raise(py)?;
    if let Some(output) = output {
        py.detach(|| Rope::from(text.clone().into_bytes()).save(&output)).or_raise(py)?;
    }
    Ok(text)
}
