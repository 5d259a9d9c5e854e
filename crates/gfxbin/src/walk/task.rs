//! The tasks of a walk, and what they tell its reader.
//!
//! The walker does not know the type of the results, or it would be compiled again for each. Only
//! [`WalkWork`] makes an [`AnyResult`], and only the reader of that same type opens it.

use std::any::Any;
use std::marker::PhantomData;

use super::Moved;
use crate::base::parallel::Work;
use crate::base::{Error, Result};
use crate::io::FileState;
use crate::target::TargetId;

/// A task, or something that one has to tell.
pub(super) type WalkStep<'a> = Work<'a, Event>;
pub(super) type Steps<'a> = Vec<WalkStep<'a>>;

pub(super) enum Event {
    Result(Result<AnyResult>),
    /// An image set, with the target of each image and the number that the filter kept.
    Passed {
        targets: Vec<Option<TargetId>>,
        kept: usize,
    },
    Moved(Moved),
    /// Everything in this file has been read, so it is time to see that it stood still.
    EndOfFile(FileState),
    EndOfInput(String),
}

impl WalkStep<'_> {
    pub(super) fn error(error: Error) -> Self {
        Self::done(Event::Result(Err(error)))
    }
}

/// One result, on its way to the reader.
pub(crate) struct AnyResult(Box<dyn Any + Send>);

impl AnyResult {
    pub(super) fn new<T: Send + 'static>(value: T) -> Self {
        Self(Box::new(value))
    }

    pub(super) fn open<T: 'static>(self) -> T {
        *self.0.downcast().expect("a walk's work and its reader have one type")
    }
}

/// A step that leads to results of type `T`.
pub(crate) struct WalkWork<'a, T>(WalkStep<'a>, PhantomData<T>);

impl<'a, T: Send + 'static> WalkWork<'a, T> {
    /// A result for the walk's reader.
    pub fn ready(result: Result<T>) -> Self {
        Self(WalkStep::done(Event::Result(result.map(AnyResult::new))), PhantomData)
    }

    /// A task that holds about `memory` bytes while it runs.
    pub fn task(memory: u64, run: impl FnOnce() -> Vec<Self> + Send + 'a) -> Self {
        Self(WalkStep::task(memory, || Self::steps(run())), PhantomData)
    }

    pub(super) fn steps(work: Vec<Self>) -> Steps<'a> {
        work.into_iter().map(|work| work.0).collect()
    }
}
