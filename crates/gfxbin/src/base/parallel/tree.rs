//! A tree of tasks, run on several threads, whose results come out lazily and in order.
//!
//! The unfinished tree is kept flat, as a list of slots in output order. A task that ends is
//! replaced by what it returned. Threads always take the earliest waiting task, so the children of
//! one inflated buffer finish, and free it, before the next buffer is made.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use super::{Meter, try_spawn};
use crate::base::Monitor;

/// How many slots each thread may run ahead of the reader, which bounds the results that wait.
const LOOKAHEAD_PER_THREAD: usize = 96;
/// The bytes that running tasks may hold for each thread. A larger task runs alone.
const BUDGET_PER_THREAD: u64 = 160 << 20;
/// In the progress, a task counts for its size and for this many bytes more.
const BASE_WEIGHT: f64 = 4096.0;

/// A result, or a task that leads to more work. The task may borrow for `'a`.
pub(crate) struct Work<'a, T>(Slot<'a, T>);

enum Slot<'a, T> {
    Done(T),
    Waiting(Task<'a, T>),
    Running { ticket: u64 },
    Panicked(Box<dyn Any + Send>),
}

struct Task<'a, T> {
    memory: u64,
    /// The bytes that it goes through.
    size: u64,
    waits_for_reader: bool,
    /// Its part of the whole, with everything that it leads to.
    fraction: f64,
    run: Job<'a, T>,
}

type Job<'a, T> = Box<dyn FnOnce(&mut Meter) -> Vec<Work<'a, T>> + Send + 'a>;

impl<'a, T> Work<'a, T> {
    pub fn done(value: T) -> Self {
        Self(Slot::Done(value))
    }

    /// A task that holds about `memory` bytes while it runs.
    pub fn task(memory: u64, run: impl FnOnce() -> Vec<Self> + Send + 'a) -> Self {
        Self::metered(memory, |_| run())
    }

    /// A task that tells of its own progress. What it leaves of the meter goes to its children.
    pub fn metered(memory: u64, run: impl FnOnce(&mut Meter) -> Vec<Self> + Send + 'a) -> Self {
        let run = Box::new(run);
        Self(Slot::Waiting(Task {
            memory,
            size: memory,
            waits_for_reader: false,
            fraction: 0.0,
            run,
        }))
    }

    /// Makes a task count for `size` bytes in the progress, in place of its memory.
    pub fn weighing(mut self, size: u64) -> Self {
        if let Slot::Waiting(task) = &mut self.0 {
            task.size = size;
        }
        self
    }

    /// Holds a task back, and all after it, until every earlier result has been read.
    pub fn after_earlier_results(mut self) -> Self {
        if let Slot::Waiting(task) = &mut self.0 {
            task.waits_for_reader = true;
        }
        self
    }
}

impl<'a, T> Slot<'a, T> {
    fn waiting_task(&self) -> Option<&Task<'a, T>> {
        if let Self::Waiting(task) = self { Some(task) } else { None }
    }

    fn has_ticket(&self, wanted: u64) -> bool {
        matches!(self, Self::Running { ticket } if *ticket == wanted)
    }
}

impl<T> Task<'_, T> {
    fn weight(&self) -> f64 {
        self.size as f64 + BASE_WEIGHT
    }
}

/// Divides `fraction` of the whole among the tasks in `work`. With no task to take it, that much
/// is done, and it is returned.
fn divide_progress<T>(fraction: f64, work: &mut [Work<'_, T>]) -> f64 {
    let total: f64 = work.iter().filter_map(|work| work.0.waiting_task()).map(Task::weight).sum();
    if total == 0.0 {
        return fraction;
    }
    for Work(slot) in work {
        if let Slot::Waiting(task) = slot {
            task.fraction = fraction * task.weight() / total;
        }
    }
    0.0
}

/// The results of some [`Work`], in depth-first order. The reading thread runs tasks too.
pub(crate) struct Ordered<T> {
    tree: Arc<Tree<'static, T>>,
    workers: Vec<JoinHandle<()>>,
    unstarted_workers: usize,
}

impl<T: Send + 'static> Ordered<T> {
    /// Once `monitor` is cancelled, no further task starts and the results end early.
    pub fn new(threads: usize, work: Vec<Work<'static, T>>, monitor: Monitor) -> Self {
        Self {
            tree: Arc::new(Tree::new(threads, work, monitor)),
            workers: Vec::new(),
            unstarted_workers: threads.saturating_sub(1),
        }
    }
}

impl<T: Send + 'static> Iterator for Ordered<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.tree.next_result(&mut self.unstarted_workers, || {
            let tree = self.tree.clone();
            self.workers.extend(try_spawn(move || tree.work_until_closed()));
        })
    }
}

impl<T> Drop for Ordered<T> {
    /// Waits for running tasks, so that what they hold (temporary files) is cleaned up.
    fn drop(&mut self) {
        self.tree.close();
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}

/// Like [`Ordered`], for work that borrows. `read` gets the results, and may stop early.
pub(crate) fn read_scoped<T: Send, R>(
    threads: usize,
    work: Vec<Work<'_, T>>,
    monitor: Monitor,
    read: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let tree = &Tree::new(threads, work, monitor);
    let mut unstarted_workers = threads.saturating_sub(1);
    thread::scope(|scope| {
        let _closer = CloseOnDrop(tree);
        read(&mut std::iter::from_fn(|| {
            tree.next_result(&mut unstarted_workers, || {
                let _ = thread::Builder::new().spawn_scoped(scope, || tree.work_until_closed());
            })
        }))
    })
}

/// A scope waits for its threads, so they must be told to end even if the reader panics.
struct CloseOnDrop<'t, 'a, T>(&'t Tree<'a, T>);

impl<T> Drop for CloseOnDrop<'_, '_, T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// What the reader and the workers have in common.
struct Tree<'a, T> {
    state: Mutex<TreeState<'a, T>>,
    changed: Condvar,
    lookahead: usize,
    budget: u64,
    monitor: Monitor,
}

struct TreeState<'a, T> {
    /// In reverse, so that the next result is popped from the end.
    slots: Vec<Slot<'a, T>>,
    memory_in_use: u64,
    tickets: u64,
    sleepers: usize,
    is_closed: bool,
}

type Locked<'t, 'a, T> = MutexGuard<'t, TreeState<'a, T>>;

impl<'a, T> Tree<'a, T> {
    fn new(threads: usize, mut work: Vec<Work<'a, T>>, monitor: Monitor) -> Self {
        let threads = threads.max(1);
        monitor.restart();
        monitor.add_fraction(divide_progress(1.0, &mut work));
        let state = TreeState {
            slots: work.into_iter().rev().map(|work| work.0).collect(),
            memory_in_use: 0,
            tickets: 0,
            sleepers: 0,
            is_closed: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            lookahead: LOOKAHEAD_PER_THREAD.saturating_mul(threads),
            budget: BUDGET_PER_THREAD.saturating_mul(threads as u64),
            monitor,
        }
    }

    /// Runs tasks until the next result is there.
    ///
    /// Workers start only once there is work for them, so small inputs never pay for any. If
    /// `start_worker` gets no thread from the system, the reader does the work.
    fn next_result(
        &self,
        unstarted_workers: &mut usize,
        mut start_worker: impl FnMut(),
    ) -> Option<T> {
        let mut state = self.lock();
        while !self.monitor.is_cancelled() {
            match state.slots.pop()? {
                Slot::Done(value) => {
                    // The lookahead has moved on, and may have reached another task.
                    if state.sleepers > 0 && self.near_tasks(&state).next().is_some() {
                        self.changed.notify_all();
                    }
                    return Some(value);
                }
                Slot::Panicked(panic) => resume_unwind(panic),
                unfinished => state.slots.push(unfinished),
            }
            if *unstarted_workers > 0 {
                let spare_tasks = self.near_tasks(&state).count().saturating_sub(1);
                for _ in 0..spare_tasks.min(*unstarted_workers) {
                    *unstarted_workers -= 1;
                    start_worker();
                }
            }
            state = self.run_or_sleep(state);
        }
        None
    }

    fn work_until_closed(&self) {
        let mut state = self.lock();
        while !state.is_closed && !self.monitor.is_cancelled() {
            state = self.run_or_sleep(state);
        }
    }

    fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }

    fn lock(&self) -> Locked<'_, 'a, T> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The index of each waiting task that is within the lookahead, earliest first.
    fn near_tasks(&self, state: &TreeState<'a, T>) -> impl Iterator<Item = usize> {
        let near = (0..state.slots.len()).rev().take(self.lookahead);
        near.filter(|&index| state.slots[index].waiting_task().is_some())
    }

    /// The index of the earliest waiting task, if there is memory for it.
    fn runnable_task(&self, state: &TreeState<'a, T>) -> Option<usize> {
        let index = self.near_tasks(state).next()?;
        let &Task { memory, waits_for_reader, .. } = state.slots[index].waiting_task()?;
        if waits_for_reader && index + 1 < state.slots.len() {
            return None;
        }
        let in_use = state.memory_in_use;
        let fits = in_use == 0 || memory == 0 || in_use.saturating_add(memory) <= self.budget;
        fits.then_some(index)
    }

    fn run_or_sleep<'t>(&'t self, mut state: Locked<'t, 'a, T>) -> Locked<'t, 'a, T> {
        if let Some(index) = self.runnable_task(&state) {
            return self.run(state, index);
        }
        state.sleepers += 1;
        state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        state
    }

    /// Runs the task at `index` without the lock, and puts what it returns in its place.
    fn run<'t>(&'t self, mut state: Locked<'t, 'a, T>, index: usize) -> Locked<'t, 'a, T> {
        state.tickets += 1;
        let ticket = state.tickets;
        let slot = std::mem::replace(&mut state.slots[index], Slot::Running { ticket });
        let Slot::Waiting(task) = slot else { unreachable!("the slot was waiting") };
        state.memory_in_use += task.memory;
        drop(state);

        let mut meter = Meter::new(self.monitor.clone(), task.fraction);
        let mut children = catch_unwind(AssertUnwindSafe(|| (task.run)(&mut meter)))
            .unwrap_or_else(|panic| vec![Work(Slot::Panicked(panic))]);
        self.monitor.add_fraction(divide_progress(meter.into_fraction(), &mut children));

        let mut state = self.lock();
        state.memory_in_use -= task.memory;
        // Other tasks have ended meanwhile, so the slot has moved.
        if let Some(index) = state.slots.iter().rposition(|slot| slot.has_ticket(ticket)) {
            state.slots.splice(index..=index, children.into_iter().rev().map(|work| work.0));
        }
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
        state
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    fn count(start: u32, len: u32) -> Work<'static, u32> {
        let half = len / 2;
        match len {
            1 => Work::done(start),
            _ => Work::task(0, move || vec![count(start, half), count(start + half, len - half)]),
        }
    }

    #[test]
    fn the_order_is_the_same_for_any_number_of_threads() {
        for threads in [1, 2, 7] {
            assert!(Ordered::new(threads, vec![count(0, 5000)], Monitor::default()).eq(0..5000));
        }
    }

    #[test]
    fn tasks_over_the_budget_run_alone() {
        static RUNNING: AtomicU32 = AtomicU32::new(0);
        let huge = |_| {
            Work::task(100 * BUDGET_PER_THREAD, || {
                let others = RUNNING.fetch_add(1, SeqCst);
                thread::yield_now();
                RUNNING.fetch_sub(1, SeqCst);
                vec![Work::done(others)]
            })
        };
        assert_eq!(
            Ordered::new(4, (0..200).map(huge).collect(), Monitor::default()).max(),
            Some(0)
        );
    }

    #[test]
    fn work_far_ahead_of_the_reader_is_not_started() {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let task = |_| Work::task(0, || vec![Work::done(STARTED.fetch_add(1, SeqCst))]);
        Ordered::new(2, (0..10_000).map(task).collect(), Monitor::default()).next();
        assert!(STARTED.load(SeqCst) as usize <= 2 * LOOKAHEAD_PER_THREAD + 1);
    }

    #[test]
    fn scoped_work_borrows_and_may_be_left_unread() {
        let numbers: Vec<u32> = (0..1000).collect();
        let work = numbers.iter().map(|number| Work::task(0, move || vec![Work::done(*number)]));
        let first: Vec<_> =
            read_scoped(4, work.collect(), Monitor::default(), |all| all.take(10).collect());
        assert_eq!(first, numbers[..10]);
    }

    #[test]
    #[should_panic = "in a task"]
    fn a_panic_in_scoped_work_reaches_the_reader() {
        let work = (0..8).map(|_| Work::<()>::task(0, || panic!("in a task"))).collect();
        read_scoped(4, work, Monitor::default(), |all| all.count());
    }
}
