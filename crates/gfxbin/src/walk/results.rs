//! The stream that a walk returns.

use std::marker::PhantomData;

use super::Survey;
use super::task::{AnyResult, Event, Steps};
use crate::base::parallel::Ordered;
use crate::base::{Monitor, Result};

/// The results of a [`Walk`](super::Walk), in file order. Dropping it stops the walk.
pub struct Results<T> {
    events: Ordered<Event>,
    tally: Tally,
    kind: PhantomData<fn() -> T>,
}

impl<T: Send + 'static> Results<T> {
    /// `steps` must come from [`WalkWork<T>`](super::WalkWork).
    pub(super) fn new(threads: usize, steps: Steps<'static>, monitor: Monitor) -> Self {
        let events = Ordered::new(threads, steps, monitor.clone());
        Self { events, tally: Tally::new(monitor), kind: PhantomData }
    }

    /// What the walk has passed so far. It is complete once the iterator has ended.
    pub fn survey(&self) -> &Survey {
        &self.tally.survey
    }
}

impl<T: Send + 'static> Iterator for Results<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        Some(self.tally.next_result(&mut self.events)?.map(AnyResult::open))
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

    pub fn next_result(
        &mut self,
        events: &mut dyn Iterator<Item = Event>,
    ) -> Option<Result<AnyResult>> {
        for event in events {
            if let Some(result) = self.record(event) {
                self.input_is_empty &= result.is_ok();
                return Some(result);
            }
        }
        self.monitor.take()?.check().err().map(Err)
    }

    /// Returns what the reader is to get of `event`.
    fn record(&mut self, event: Event) -> Option<Result<AnyResult>> {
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
