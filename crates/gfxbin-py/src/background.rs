//! Work runs on another thread, so that Python can run its own threads and answer Ctrl-C meanwhile.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SendError};
use std::time::Duration;

use gfxbin::Monitor;
use gfxbin::plumbing::try_spawn;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long interrupted work gets to remove its temporary files.
const CLEAN_UP_TIME: Duration = Duration::from_secs(1);
const ITEMS_AHEAD: usize = 16;

/// The next message, or `None` once the sender is gone.
fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<Option<T>> {
    loop {
        py.check_signals()?;
        // Letting go of the GIL for a message that is there would only hand it to another thread.
        if let Ok(message) = receiver.try_recv() {
            return Ok(Some(message));
        }
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_CHECK_INTERVAL)) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return Ok(message.ok()),
        }
    }
}

fn crashed() -> PyErr {
    PyRuntimeError::new_err("gfxbin failed internally; this is a bug")
}

/// The result of `work`, which ends early if `monitor` is cancelled.
pub fn wait<T: Send + 'static>(
    py: Python<'_>,
    monitor: &Monitor,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    // If the system has no thread to give, the work is done on this one.
    if let Err(unstarted) = try_spawn(move || sender.send(work()).is_ok()) {
        py.detach(unstarted);
    }
    let result = receive(py, &mut receiver);
    if result.is_err() {
        monitor.cancel();
        let _ = py.detach(move || receiver.recv_timeout(CLEAN_UP_TIME));
    }
    result?.ok_or_else(crashed)
}

pub type Items<T> = Box<dyn Iterator<Item = T> + Send>;

/// The items of an iterator, made a few ahead of their use.
pub enum Ahead<T> {
    /// A thread makes them. `None` ends them.
    Thread(Receiver<Option<T>>),
    /// The caller's own thread does, as the system had no other to give.
    Caller(Items<T>),
}

impl<T: Send + 'static> Ahead<T> {
    pub fn start(items: Items<T>) -> Self {
        // The items are handed over once the thread runs, so that they are not lost if it cannot.
        let (give, take) = mpsc::channel::<Items<T>>();
        let (sender, receiver) = mpsc::sync_channel(ITEMS_AHEAD);
        let thread = try_spawn(move || {
            let Ok(items) = take.recv() else { return };
            for message in items.map(Some).chain([None]) {
                if sender.send(message).is_err() {
                    return;
                }
            }
        });
        if thread.is_err() {
            return Self::Caller(items);
        }
        match give.send(items) {
            Ok(()) => Self::Thread(receiver),
            Err(SendError(items)) => Self::Caller(items),
        }
    }

    /// It must not be called again once it has given `None`.
    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<T>> {
        match self {
            Self::Thread(receiver) => receive(py, receiver)?.ok_or_else(crashed),
            Self::Caller(items) => {
                py.check_signals()?;
                Ok(py.detach(|| items.next()))
            }
        }
    }
}
