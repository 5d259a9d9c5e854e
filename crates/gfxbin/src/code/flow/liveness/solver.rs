//! The least solution of a problem in which sets flow along edges and are joined by union.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bits::{SCALAR_WORDS, Sets};
use crate::code::flow::search::Lists;

/// What flows along an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Cargo {
    #[default]
    All,
    /// The wave goes this way, but none of its active lanes does.
    Scalars,
    /// Lanes go this way, but not the wave.
    Vectors,
}

/// An edge, seen from the node that sets leave by it.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub to: u32,
    pub cargo: Cargo,
}

/// Grows `arriving` until each node's has what leaves every node with a link to it. What leaves a
/// node is what arrives there, without `removed` and with `added`.
///
/// `order` has every node once, and the fewer links go against it the better. Each round keeps to
/// it, and visits only the nodes whose sets have grown. So the visits of a node are bounded by the
/// bits in a set, however deep the loops are.
pub(super) fn solve(
    arriving: &mut Sets,
    links: &Lists<Link>,
    added: &Sets,
    removed: Option<&Sets>,
    order: &[usize],
) {
    let mut solver = Solver {
        leaving: vec![0; arriving.words],
        arriving,
        links,
        added,
        removed,
        ranks: vec![0; order.len()],
        is_due: vec![true; order.len()],
        this_round: BinaryHeap::new(),
        next_round: BinaryHeap::new(),
    };
    for (rank, &node) in order.iter().enumerate() {
        solver.ranks[node] = rank;
    }
    order.iter().for_each(|&node| solver.visit(node));
    while !solver.next_round.is_empty() {
        std::mem::swap(&mut solver.this_round, &mut solver.next_round);
        while let Some(Reverse(rank)) = solver.this_round.pop() {
            solver.visit(order[rank]);
        }
    }
}

struct Solver<'a> {
    arriving: &'a mut Sets,
    links: &'a Lists<Link>,
    added: &'a Sets,
    removed: Option<&'a Sets>,
    leaving: Vec<u64>,
    /// By node, its position in the order.
    ranks: Vec<usize>,
    is_due: Vec<bool>,
    this_round: BinaryHeap<Reverse<usize>>,
    next_round: BinaryHeap<Reverse<usize>>,
}

impl Solver<'_> {
    fn visit(&mut self, node: usize) {
        self.is_due[node] = false;
        let words = self.leaving.len();
        let arrived = self.arriving.get(node);
        let added = self.added.get(node);
        let removed = self.removed.map(|removed| removed.get(node));
        for word in 0..words {
            self.leaving[word] = arrived[word] & !removed.map_or(0, |set| set[word]) | added[word];
        }
        for link in self.links.of(node) {
            let to = link.to as usize;
            let carried = match link.cargo {
                Cargo::All => 0..words,
                Cargo::Scalars => 0..SCALAR_WORDS,
                Cargo::Vectors => SCALAR_WORDS..words,
            };
            let set = self.arriving.get_mut(to);
            let mut news = 0;
            for word in carried {
                news |= self.leaving[word] & !set[word];
                set[word] |= self.leaving[word];
            }
            if news != 0 && !std::mem::replace(&mut self.is_due[to], true) {
                let is_ahead = self.ranks[to] > self.ranks[node];
                let round = if is_ahead { &mut self.this_round } else { &mut self.next_round };
                round.push(Reverse(self.ranks[to]));
            }
        }
    }
}
