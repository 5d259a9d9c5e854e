//! The report page.

use std::path::PathBuf;

use gfxbin::edit::Rope;
use gfxbin::plumbing::Content;
use gfxbin::report::{Report, ReportQuery};
use gfxbin_cli::embed::{self, Gathered};
use pyo3::prelude::*;

use crate::background::wait;
use crate::error::{Raise, no_match, warn};
use crate::query::Query;
use crate::support::named_gpus;

#[pyfunction]
pub fn report(
    source: &Bound<PyAny>,
    query: &Query,
    baseline: Option<&Bound<PyAny>>,
    runs_on: Option<&Bound<PyAny>>,
    output: Option<PathBuf>,
) -> PyResult<String> {
    let py = source.py();
    let (walk, baseline) = match baseline {
        Some(old) => query.walks([source, old]).map(|[new, old]| (new, Some(old)))?,
        None => (query.walk(source)?, None),
    };
    let gpus = runs_on.map(|names| named_gpus(names, None, &walk)).transpose()?.unwrap_or_default();
    let report_query = ReportQuery { filter: query.kernels.clone(), baseline, gpus };
    if let Some(output) = &output {
        report_query.guard(&walk).check(output, Content::Page).or_raise(py)?;
    }
    let report = query.finish(py, move || {
        let report = Report::read(&walk, report_query);
        Gathered { errors: report.errors.clone(), survey: report.survey.clone(), value: report }
    })?;
    if report.is_empty() && !(query.targets.is_empty() && query.kernels.texts().is_empty()) {
        return Err(no_match(py, "the filter matches no GPU code"));
    }
    report.diff.iter().flat_map(|diff| &diff.gaps).try_for_each(|gap| warn(py, gap))?;
    wait(py, &query.monitor, move || write(&report, output))?.or_raise(py)
}

fn write(report: &Report, output: Option<PathBuf>) -> gfxbin::Result<String> {
    let mut html = Vec::new();
    report.write_html(&mut html)?;
    if let Some(output) = output {
        Rope::from(html.clone()).save(&output)?;
    }
    Ok(embed::into_text(html))
}
