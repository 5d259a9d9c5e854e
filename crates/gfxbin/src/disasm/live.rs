//! The live registers of the function that is being listed.

use super::Listing;
use super::layout::ListedFunction;
use crate::code::{DetachedFunction, LiveRegisters, LiveSets};

/// It borrows nothing, so a task can hand it on to the next.
pub(super) struct LiveTable {
    /// That of each instruction, in order.
    addresses: Vec<u64>,
    sets: LiveSets,
}

impl LiveTable {
    /// `None` for code that no function owns, or that cannot be followed.
    pub fn of(listing: &Listing, listed: &ListedFunction) -> Option<Self> {
        let section = &listing.layout.sections[listed.section];
        let start = section.bytes.start + section.symbols[listed.symbols.start].code().start;
        let function = longest_at(&listing.functions, start)?.attach(&listing.data);
        let graph = function.graph().ok()??;
        let steps = 0..graph.steps().len();
        let distance = (start - section.bytes.start) as u64;
        // A listing counts from the section's address also where symbols do not.
        let shift = section.address.wrapping_add(distance).wrapping_sub(function.address);
        Some(Self {
            addresses: steps.clone().map(|step| graph.address(step).wrapping_add(shift)).collect(),
            sets: graph.liveness().sets_of(steps),
        })
    }

    pub fn before(&self, address: u64) -> Option<LiveRegisters<'_>> {
        Some(self.sets.get(self.addresses.binary_search(&address).ok()?))
    }
}

/// `functions` are in the order of their starts, and then of their ends.
fn longest_at(functions: &[DetachedFunction], start: usize) -> Option<&DetachedFunction> {
    let up_to = &functions[..functions.partition_point(|function| function.bytes().start <= start)];
    up_to.last().filter(|function| function.bytes().start == start)
}
