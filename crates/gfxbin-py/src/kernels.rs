//! The functions that say what kernels cost.

use std::num::NonZero;

use gfxbin::KernelFilter;
use gfxbin::analysis::{self, Condition, KernelQuery, KernelRow, Launch, SortKey, Sortable};
use gfxbin::plumbing::kernel_details;
use gfxbin_cli::embed::{self, Gathered};
use pyo3::prelude::*;

use crate::arguments::texts;
use crate::error::Raise;
use crate::messages::{batch, streamed_as, whole};
use crate::query::Query;
use crate::rows::Rows;

/// The launch that the figures are for, and the figures that a kernel must have to be kept.
#[pyclass(frozen, from_py_object, module = "gfxbin._native")]
#[derive(Clone)]
pub struct Choice {
    conditions: Vec<Condition>,
    needs_spills: bool,
    launch: Launch,
}

#[pymethods]
impl Choice {
    #[new]
    fn new(
        py: Python<'_>,
        conditions: Option<&Bound<PyAny>>,
        spills: bool,
        launch_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
    ) -> PyResult<Self> {
        let conditions = texts(conditions)?.into_iter().map(|text| text.parse());
        Ok(Self {
            conditions: conditions.collect::<gfxbin::Result<_>>().or_raise(py)?,
            needs_spills: spills,
            launch: Launch { lds: launch_lds, workgroup_size: workgroup_size.map(NonZero::get) },
        })
    }
}

impl Choice {
    fn query(&self, filter: KernelFilter) -> KernelQuery {
        KernelQuery { filter, launch: self.launch }
    }

    fn keeps(&self, row: &KernelRow) -> bool {
        (!self.needs_spills || row.resources.spills())
            && self.conditions.iter().all(|condition| condition.matches(row))
    }
}

#[pyfunction]
pub fn kernels(
    source: &Bound<PyAny>,
    query: &Query,
    choice: Choice,
    sort: Option<&str>,
    top: Option<usize>,
) -> PyResult<Rows> {
    let sort: Option<SortKey> = sort.map(str::parse).transpose().or_raise(source.py())?;
    Rows::start("KernelRow", source, query, move |walk, filter| {
        let results = analysis::kernels(walk, choice.query(filter));
        if sort.is_none() && top.is_none() {
            return streamed_as(results, move |mut rows| {
                rows.retain(|row| choice.keeps(row));
                batch(rows)
            });
        }
        whole(Gathered::of(results, |rows| first(rows.filter(|row| choice.keeps(row)), sort, top)))
    })
}

#[pyfunction]
pub fn templates(
    source: &Bound<PyAny>,
    query: &Query,
    choice: Choice,
    sort: Option<&str>,
    top: Option<usize>,
) -> PyResult<Rows> {
    let sort: Option<SortKey> = sort.map(str::parse).transpose().or_raise(source.py())?;
    Rows::start("TemplateRow", source, query, move |walk, filter| {
        whole(Gathered::of(analysis::kernels(walk, choice.query(filter)), |rows| {
            let templates = analysis::by_template(rows.filter(|row| choice.keeps(row)));
            first(templates.into_iter(), sort, top)
        }))
    })
}

fn first<T: Sortable>(
    rows: impl Iterator<Item = T>,
    sort: Option<SortKey>,
    top: Option<usize>,
) -> Vec<T> {
    let top = top.unwrap_or(usize::MAX);
    match sort {
        Some(key) => key.first(top, rows),
        None => rows.take(top).collect(),
    }
}

#[pyfunction]
pub fn show(source: &Bound<PyAny>, query: &Query, choice: Choice) -> PyResult<Rows> {
    Rows::start("DetailsRow", source, query, move |walk, filter| {
        streamed_as(kernel_details(walk, choice.query(filter)), move |mut kernels| {
            kernels.retain(|kernel| choice.keeps(&kernel.row));
            batch(kernels)
        })
    })
}

#[pyfunction]
pub fn show_text(source: &Bound<PyAny>, query: &Query, choice: Choice) -> PyResult<String> {
    query.gather(source, move |walk, filter| {
        Gathered::of(kernel_details(walk, choice.query(filter)), |kernels| {
            let kept = kernels.filter(|kernel| choice.keeps(&kernel.row));
            Vec::from_iter(kept.map(|kernel| embed::kernel_page(&kernel))).join("\n")
        })
    })
}
