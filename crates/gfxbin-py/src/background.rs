//! Work runs on another thread, so that Python can run its own threads and answer Ctrl-C meanwhile.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use gfxbin::Monitor;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::query::Query;

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);
/// How long interrupted work gets to remove its temporary files.
const CLEAN_UP: Duration = Duration::from_secs(1);
const BATCHES_AHEAD: usize = 16;

/// The next message, or `None` once the sender is gone.
fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<Option<T>> {
    loop {
        py.check_signals()?;
        // Letting go of the GIL for a message that is there would only hand it to another thread.
        let (ready, receiver) = (receiver.try_recv(), &mut *receiver);
        match ready.or_else(|_| py.detach(move || receiver.recv_timeout(SIGNAL_CHECKS))) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return Ok(message.ok()),
        }
    }
}

fn crashed() -> PyErr {
    PyRuntimeError::new_err("gfxbin failed internally; this is a bug")
}

/// The result of `job`, which ends early if `monitor` is cancelled.
pub fn wait<T: Send + 'static>(
    py: Python<'_>,
    monitor: &Monitor,
    job: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(job()))?;
    let result = receive(py, &mut receiver);
    if result.is_err() {
        monitor.cancel();
        let _ = py.detach(move || receiver.recv_timeout(CLEAN_UP));
    }
    result?.ok_or_else(crashed)
}

/// Some rows that have not been converted yet.
type Batch = Box<dyn for<'py> FnOnce(Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> + Send>;

/// A lazy iterator of rows. After it has raised an error, it can go on with the next row.
#[pyclass(module = "gfxbin", generic)]
pub struct Rows {
    query: Query,
    /// `None` ends the rows. The mutex only makes this type `Sync`.
    batches: Mutex<Receiver<Option<gfxbin::Result<Batch>>>>,
    ready: VecDeque<Py<PyAny>>,
    is_done: bool,
}

impl Rows {
    /// Starts the iterator that `results` makes. `convert` turns each of its items into rows.
    pub fn start<T: Send + 'static, I: Iterator<Item = gfxbin::Result<T>>>(
        query: Query,
        results: impl FnOnce() -> I + Send + 'static,
        convert: for<'py> fn(Python<'py>, T) -> PyResult<Vec<Bound<'py, PyAny>>>,
    ) -> PyResult<Self> {
        let (sender, receiver) = mpsc::sync_channel(BATCHES_AHEAD);
        thread::Builder::new().spawn(move || {
            let batch = |item| -> Batch { Box::new(move |py| convert(py, item)) };
            let batches = results().map(|result| Some(result.map(batch)));
            batches.chain([None]).try_for_each(|message| sender.send(message)).is_ok()
        })?;
        Ok(Self { query, batches: Mutex::new(receiver), ready: VecDeque::new(), is_done: false })
    }
}

#[pymethods]
impl Rows {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        let batches = self.batches.get_mut().unwrap_or_else(PoisonError::into_inner);
        while self.ready.is_empty() && !self.is_done {
            match receive(py, batches)?.ok_or_else(crashed)? {
                Some(Ok(batch)) => self.ready.extend(batch(py)?.into_iter().map(Bound::unbind)),
                Some(Err(error)) => self.query.handle(py, &error)?,
                None => self.is_done = true,
            }
        }
        Ok(self.ready.pop_front())
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        self.query.monitor.cancel();
    }
}
