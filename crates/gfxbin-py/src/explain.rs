//! The functions that follow control flow. With `kernel`, each also has the rows of the callees.

use gfxbin::analysis::explain;
use pyo3::prelude::*;

use crate::background::Rows;
use crate::dicts::dicts;
use crate::query::Options;

/// A row for each kernel and device function: its loops, spills and peak of live registers.
#[pyfunction]
#[pyo3(name = "explain", signature = (source, **options))]
pub fn functions(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, explain::functions, dicts)
}

/// A row for each loop, with its depth, its instruction mix, its spills and its source line.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn loops(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, explain::loops, dicts)
}

/// A row for each basic block, with its successors, its loop and its spills.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn blocks(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, explain::blocks, dicts)
}

/// A row for each instruction, with the registers that it reads and writes and those that are live.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn instructions(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<Rows> {
    Rows::start(source, options, explain::instructions, dicts)
}
