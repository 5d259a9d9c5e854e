//! Running work on several threads, and on fewer if the system has none to give.

mod meter;
mod tree;

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

pub(crate) use meter::Meter;
pub(crate) use tree::{Ordered, Work, read_scoped};

/// Going through fewer bytes than this is quicker than starting a thread.
pub(crate) const WORTH_A_THREAD: u64 = 1 << 20;

/// The number of threads to use: `wanted`, or else one for each core.
pub(crate) fn thread_count(wanted: Option<NonZero<usize>>) -> usize {
    // Asking reads several files of the control group.
    static CORES: LazyLock<Option<NonZero<usize>>> =
        LazyLock::new(|| thread::available_parallelism().ok());
    wanted.or_else(|| *CORES).map_or(1, NonZero::get)
}

/// Runs two jobs that each go through about `bytes` bytes: at once, if that is worth a thread
/// and the system has one to give.
pub(crate) fn join<A, B: Send>(
    bytes: u64,
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let first = Handover::new(first);
    let second = Handover::new(second);
    if bytes >= WORTH_A_THREAD
        && let Some(both) = try_join(|| first.take()(), || second.take()())
    {
        return both;
    }
    (first.take()(), second.take()())
}

/// Runs two jobs at once, so that each may wait for the other. Without a thread, it runs neither.
pub(crate) fn try_join<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> Option<(A, B)> {
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, second).ok()?;
        let first = first();
        Some((first, helper.join().unwrap_or_else(|panic| resume_unwind(panic))))
    })
}

/// Starts `job` on a thread of its own. If the system has none to give, as under a container's
/// limit on processes, the job comes back for the caller to run.
pub fn try_spawn<T, F>(job: F) -> Result<JoinHandle<T>, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let job = Arc::new(Handover::new(job));
    let shared = job.clone();
    thread::Builder::new().spawn(move || shared.take()()).map_err(|_| job.take())
}

/// A job on its way to a thread. A thread that fails to start drops what it was given, so it is
/// given only a reference to this.
struct Handover<F>(Mutex<Option<F>>);

impl<F> Handover<F> {
    fn new(job: F) -> Self {
        Self(Mutex::new(Some(job)))
    }

    fn take(&self) -> F {
        let job = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        job.expect("either the thread starts or the caller takes the job back, never both")
    }
}
