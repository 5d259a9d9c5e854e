//! What the thread that reads tells the one that makes Python's objects.

use std::{iter, vec};

use gfxbin::analysis::verify::Findings;
use gfxbin::{Error, Result, Results, Survey};
use gfxbin_cli::embed::Gathered;
use pyo3::prelude::*;
use serde::Serialize;

use crate::background::Items;
use crate::objects::Converter;

pub enum Message {
    Rows(Box<dyn Batch>),
    Error(Error),
    /// What the walk has passed. It comes last.
    Survey(Survey),
}

/// Some rows. Each becomes an object only when it is asked for, and so is used while it is cached.
pub trait Batch: Send {
    fn next_row(&mut self, py: Python, converter: &mut Converter) -> Option<PyResult<Py<PyAny>>>;
}

impl<T: Serialize + Send> Batch for vec::IntoIter<T> {
    fn next_row(&mut self, py: Python, converter: &mut Converter) -> Option<PyResult<Py<PyAny>>> {
        self.next().map(|row| converter.convert(py, &row))
    }
}

pub fn batch<T: Serialize + Send + 'static>(rows: Vec<T>) -> Option<Box<dyn Batch>> {
    if rows.is_empty() { None } else { Some(Box::new(rows.into_iter())) }
}

/// The results of a walk, which know what it has passed.
pub trait Surveyed<T>: Iterator<Item = Result<T>> + Send + 'static {
    fn survey(&self) -> &Survey;
}

impl<T: Send + 'static> Surveyed<T> for Results<T> {
    fn survey(&self) -> &Survey {
        self.survey()
    }
}

impl Surveyed<gfxbin::analysis::verify::Finding> for Findings {
    fn survey(&self) -> &Survey {
        self.survey()
    }
}

/// The rows of `results`, as they are found.
pub fn streamed<T: Serialize + Send + 'static>(results: Results<Vec<T>>) -> Items<Message> {
    streamed_as(results, batch)
}

/// The same, with `to_batch` choosing the rows of each result.
pub fn streamed_as<T>(
    results: impl Surveyed<T>,
    mut to_batch: impl FnMut(T) -> Option<Box<dyn Batch>> + Send + 'static,
) -> Items<Message> {
    let mut unfinished = Some(results);
    Box::new(iter::from_fn(move || {
        let message = unfinished.as_mut()?.find_map(|result| match result {
            Ok(item) => to_batch(item).map(Message::Rows),
            Err(error) => Some(Message::Error(error)),
        });
        message.or_else(|| Some(Message::Survey(unfinished.take()?.survey().clone())))
    }))
}

/// Rows that took the whole input to make. The errors come first, as they cast doubt on them all.
pub fn whole<T: Serialize + Send + 'static>(gathered: Gathered<Vec<T>>) -> Items<Message> {
    let errors = gathered.errors.into_iter().map(Message::Error);
    let rows = batch(gathered.value).map(Message::Rows);
    Box::new(errors.chain(rows).chain([Message::Survey(gathered.survey)]))
}
