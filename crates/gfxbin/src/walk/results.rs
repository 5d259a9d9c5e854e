//! The stream that a walk returns.

use super::{Moved, Survey};
use crate::base::parallel::{Ordered, Work};
use crate::base::{Monitor, Result};
use crate::io::FileState;
use crate::target::TargetId;

/// The results of a [`Walk`](super::Walk), in file order. Dropping it stops the walk.
pub struct Results<T> {
    events: Ordered<Event<T>>,
    tally: Tally,
}

/// A task of a walk, or something that one has to tell.
pub(crate) type WalkWork<'a, T> = Work<'a, Event<T>>;

impl<T> WalkWork<'_, T> {
    /// A result for the walk's reader.
    pub fn ready(result: Result<T>) -> Self {
        Self::done(Event::Result(result))
    }
}

pub(crate) enum Event<T> {
    Result(Result<T>),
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

impl<T: Send + 'static> Results<T> {
    pub(super) fn new(threads: usize, work: Vec<WalkWork<'static, T>>, monitor: Monitor) -> Self {
        Self { events: Ordered::new(threads, work, monitor.clone()), tally: Tally::new(monitor) }
    }

    /// What the walk has passed so far. It is complete once the iterator has ended.
    pub fn survey(&self) -> &Survey {
        &self.tally.survey
    }
}

impl<T: Send + 'static> Iterator for Results<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.tally.next_result(&mut self.events)
    }
}

/// Turns a walk's events into its results and its survey.
pub(super) struct Tally {
    /// Taken when the events end, so that a cancellation is reported once.
    monitor: Option<Monitor>,
    survey: Survey,
    /// Whether the current input has given no code and no error so far.
    input_is_empty: bool,
}

impl Tally {
    pub fn new(monitor: Monitor) -> Self {
        Self { monitor: Some(monitor), survey: Survey::default(), input_is_empty: true }
    }

    pub fn next_result<T>(
        &mut self,
        events: &mut (impl Iterator<Item = Event<T>> + ?Sized),
    ) -> Option<Result<T>> {
        for event in events {
            if let Some(result) = self.record(event) {
                self.input_is_empty &= result.is_ok();
                return Some(result);
            }
        }
        self.monitor.take()?.check().err().map(Err)
    }

    /// Returns what the reader is to get of `event`.
    fn record<T>(&mut self, event: Event<T>) -> Option<Result<T>> {
        match event {
            Event::Result(result) => return Some(result),
            Event::EndOfFile(state) => return state.check().err().map(Err),
            Event::Passed { targets, kept } => {
                self.input_is_empty &= targets.is_empty();
                self.survey.images += targets.len();
                self.survey.kept += kept;
                self.survey.targets.extend(targets.into_iter().flatten());
            }
            Event::Moved(moved) => {
                self.input_is_empty = false;
                self.survey.moved.push(moved);
            }
            Event::EndOfInput(name) => {
                if self.input_is_empty {
                    self.survey.empty_inputs.push(name);
                }
                self.input_is_empty = true;
            }
        }
        None
    }
}
