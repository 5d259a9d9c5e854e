//! The lazy iterators.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, iter};

use gfxbin::{ErrorKind, Input, KernelFilter, Monitor, Result, Walk};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::background::{Ahead, Items};
use crate::error::{Caller, exception, warn_of_unread_code};
use crate::messages::{Batch, Message};
use crate::objects::Converter;
use crate::query::{OnError, Query};

/// A lazy iterator of rows. Printing it, or asking if it has any, uses none of them up.
///
/// After it has raised an error, it can go on with the next row.
#[pyclass(module = "gfxbin", generic, subclass)]
pub struct Rows {
    /// The name of their type in `gfxbin.rows`.
    row_type: &'static str,
    /// The mutex only makes this type `Sync`.
    source: Mutex<RowSource>,
    /// What has been looked at, and not yet given out.
    peeked: VecDeque<Result<Py<PyAny>>>,
    has_given_any: bool,
    on_error: OnError,
    monitor: Monitor,
}

struct RowSource {
    /// `None` once they have ended.
    messages: Option<Ahead<Message>>,
    batch: Option<Box<dyn Batch>>,
    converter: Converter,
    has_failed: bool,
}

impl RowSource {
    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Result<Py<PyAny>>>> {
        loop {
            let converter = &mut self.converter;
            if let Some(row) = self.batch.as_mut().and_then(|batch| batch.next_row(py, converter)) {
                return Ok(Some(Ok(row?)));
            }
            self.batch = None;
            let Some(messages) = &mut self.messages else { return Ok(None) };
            match messages.next(py)? {
                Some(Message::Rows(batch)) => self.batch = Some(batch),
                Some(Message::Error(error)) => {
                    self.has_failed = true;
                    return Ok(Some(Err(error)));
                }
                Some(Message::Survey(survey)) => {
                    warn_of_unread_code(py, &survey, Caller::OfIterator)?;
                }
                None => self.messages = None,
            }
        }
    }
}

impl Rows {
    /// Starts `analysis` on `source`.
    pub fn start(
        row_type: &'static str,
        source: &Bound<PyAny>,
        query: &Query,
        analysis: impl FnOnce(&Walk, KernelFilter) -> Items<Message> + Send + 'static,
    ) -> PyResult<Self> {
        let walk = query.walk(source)?;
        let filter = query.kernels.clone();
        let starts_in_package =
            matches!(walk.inputs().first(), Some(Input::Path(path)) if !path.exists());
        // Even starting a walk reads directories, so that too is left to the other thread.
        let messages = iter::once_with(move || analysis(&walk, filter)).flatten();
        let mut rows = Self {
            row_type,
            source: Mutex::new(RowSource {
                messages: Some(Ahead::start(Box::new(messages))),
                batch: None,
                converter: Converter::default(),
                has_failed: false,
            }),
            peeked: VecDeque::new(),
            has_given_any: false,
            on_error: query.on_error.clone_ref(source.py()),
            monitor: query.monitor.clone(),
        };
        if starts_in_package && query.on_error.raises() {
            rows.find_member(source.py())?;
        }
        Ok(rows)
    }

    /// Raises if a package lacks the member that is asked for, which only reading it can tell.
    fn find_member(&mut self, py: Python<'_>) -> PyResult<()> {
        self.peek(py, 1)?;
        match self.peeked.front() {
            Some(Err(error)) if error.kind() == ErrorKind::Io(io::ErrorKind::NotFound) => {
                Err(exception(py, error))
            }
            _ => Ok(()),
        }
    }

    fn source(&mut self) -> &mut RowSource {
        self.source.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at up to `count` of the rows and errors that are to come.
    fn peek(&mut self, py: Python<'_>, count: usize) -> PyResult<()> {
        while self.peeked.len() < count
            && let Some(next) = self.source().next(py)?
        {
            self.peeked.push_back(next);
        }
        Ok(())
    }

    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        loop {
            let next = match self.peeked.pop_front() {
                None => self.source().next(py)?,
                peeked => peeked,
            };
            match next.transpose() {
                Ok(row) => return Ok(row),
                Err(error) => self.on_error.handle(py, &error)?,
            }
        }
    }
}

#[pymethods]
impl Rows {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        let row = self.next(py)?;
        self.has_given_any |= row.is_some();
        Ok(row)
    }

    fn __bool__(&mut self, py: Python<'_>) -> PyResult<bool> {
        let Some(row) = self.next(py)? else { return Ok(false) };
        self.peeked.push_front(Ok(row));
        Ok(true)
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        let py = this.py();
        let preview = py.import("gfxbin._preview")?;
        let count = preview.getattr("MOST_ROWS")?.extract::<usize>()? + 1;
        let mut rows = this.try_borrow_mut()?;
        rows.peek(py, count)?;
        let peeked = rows.peeked.iter().take(count).map(Result::as_ref);
        let good = Vec::from_iter(peeked.clone().flatten());
        let errors = Vec::from_iter(peeked.filter_map(Result::err).map(ToString::to_string));
        let arguments = (this.get_type().name()?, rows.row_type, good, errors, rows.has_given_any);
        preview.call_method1("stream", arguments)?.extract()
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}

/// The rows of `verify`. They have no truth value: gate on `passed`.
#[pyclass(module = "gfxbin", extends = Rows)]
pub struct Findings {
    /// Is set by the thread that reads, when it passes a finding that fails the gate.
    pub has_fault: Arc<AtomicBool>,
}

#[pymethods]
impl Findings {
    /// Whether all of the input was checked, and nothing in it fails. It uses up no rows.
    #[getter]
    fn passed(mut this: PyRefMut<Self>, py: Python<'_>) -> PyResult<bool> {
        this.as_super().peek(py, usize::MAX)?;
        let is_whole = !this.as_super().source().has_failed;
        Ok(is_whole && !this.has_fault.load(Ordering::Relaxed))
    }

    /// Either answer would mislead: `assert verify(path)` must not pass because there are findings.
    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("findings have no truth value; read `passed`"))
    }
}
