//! The loads that may be under way at one point of a function.

use gfxbin_isa::{Access, Counter, Event, Family, Raise, Wait};

use crate::analysis::verify::code::fault::shared_register;

/// A request that has yet to write its registers, as one counter sees it.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub step: u32,
    pub destination: Access,
    pub raise: Raise,
    /// The fewest requests, on any path, that must finish after it. A wait for this count, or a
    /// lower one, shows that it has finished.
    pub followers: u8,
    /// The same with the flat requests of gfx9, which keep no order. Only a full counter goes by it.
    pub age: u8,
}

impl Load {
    /// The same for loads that differ only in their steps, followers and ages.
    fn key(&self) -> u64 {
        let Self { destination, raise, .. } = self;
        let [low, high] = (destination.first.index() as u16).to_le_bytes();
        let half = destination.half.map_or(0, |half| 1 + half as u8);
        let counter = raise.counter as u8;
        let event = raise.event as u8;
        let order = u8::from(raise.is_in_order);
        u64::from_le_bytes([0, order, event, counter, half, destination.count, low, high])
    }

    /// Whether `access` has any of the bits that this writes.
    pub fn is_touched_by(&self, access: &Access) -> bool {
        let halves = self.destination.half.zip(access.half);
        shared_register(&self.destination, access).is_some()
            && halves.is_none_or(|(loaded, touched)| loaded == touched)
    }

    fn shares_queue_with(&self, later: Raise) -> bool {
        // On these, all kinds of request are in one queue.
        let is_vector_memory = matches!(later.counter, Counter::Vm | Counter::Load);
        self.raise.counter == later.counter
            && !matches!(later.event, Event::Scalar | Event::Message)
            && (is_vector_memory || self.raise.event == later.event)
    }

    /// Whether a later request of this kind writes its registers after this one does.
    pub fn writes_before(&self, later: Raise, family: Family) -> bool {
        let keeps_order = match later.event {
            Event::Scalar | Event::Message => false,
            // gfx12 counts these off in order, but writes their results as they arrive.
            Event::Load | Event::Sample | Event::Bvh => family < Family::Rdna4,
            _ => true,
        };
        keeps_order && self.raise.event == later.event
    }
}

/// In the order of their [keys](Load::key). Those differ, so the count of registers bounds their number.
#[derive(Clone, Default)]
pub(super) struct Loads(Vec<Load>);

impl Loads {
    pub fn as_slice(&self) -> &[Load] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn wait(&mut self, Wait { counter, count, .. }: Wait) {
        self.wait_for(counter, count);
    }

    pub fn wait_for(&mut self, counter: Counter, count: u32) {
        self.0.retain(|load| load.raise.counter != counter || u32::from(load.followers) < count);
    }

    pub fn finish(&mut self, has_finished: impl Fn(&Load) -> bool) {
        self.0.retain(|load| !has_finished(load));
    }

    /// Takes in a new request. A full counter holds that back until the oldest has finished.
    pub fn follow_with(&mut self, raise: Raise, family: Family) {
        let full = raise.counter.max(family);
        self.0.retain_mut(|load| {
            if !load.shares_queue_with(raise) {
                return true;
            }
            load.followers += u8::from(load.raise.is_in_order && raise.is_in_order);
            load.age += 1;
            u32::from(load.age) < full
        });
    }

    /// Adds a load, unless one like it is at least as late. Returns whether it did.
    pub fn add(&mut self, load: Load) -> bool {
        let known = match self.0.binary_search_by_key(&load.key(), Load::key) {
            Ok(index) => &mut self.0[index],
            Err(index) => {
                self.0.insert(index, load);
                return true;
            }
        };
        if known.followers <= load.followers && known.age <= load.age {
            return false;
        }
        let latest = if load.followers <= known.followers { load } else { *known };
        *known = Load { age: known.age.min(load.age), ..latest };
        true
    }

    /// Adds the loads of another path. Returns whether anything changed.
    pub fn merge(&mut self, other: &Self) -> bool {
        if self.is_empty() {
            self.0.extend(&other.0);
            return !other.is_empty();
        }
        other.0.iter().fold(false, |has_changed, &load| self.add(load) | has_changed)
    }
}
