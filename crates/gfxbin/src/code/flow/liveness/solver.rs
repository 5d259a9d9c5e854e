//! The least solution of a problem in which sets flow along edges and are joined by union.

use std::collections::VecDeque;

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
/// `order` has every node once. A node is visited again only if its set has grown, so the visits of
/// each are bounded by the bits in a set, however deep the loops are.
pub(super) fn solve(
    arriving: &mut Sets,
    links: &Lists<Link>,
    added: &Sets,
    removed: Option<&Sets>,
    order: impl Iterator<Item = usize>,
) {
    let words = arriving.words;
    let mut queue = VecDeque::from_iter(order);
    let mut is_queued = vec![true; queue.len()];
    let mut leaving = vec![0; words];
    while let Some(node) = queue.pop_front() {
        is_queued[node] = false;
        for (word, bits) in leaving.iter_mut().enumerate() {
            let removed = removed.map_or(0, |removed| removed.get(node)[word]);
            *bits = arriving.get(node)[word] & !removed | added.get(node)[word];
        }
        for link in links.of(node) {
            let to = link.to as usize;
            let carried = match link.cargo {
                Cargo::All => 0..words,
                Cargo::Scalars => 0..SCALAR_WORDS,
                Cargo::Vectors => SCALAR_WORDS..words,
            };
            let mut news = 0;
            for (bits, more) in
                arriving.get_mut(to)[carried.clone()].iter_mut().zip(&leaving[carried])
            {
                news |= more & !*bits;
                *bits |= more;
            }
            if news != 0 && !is_queued[to] {
                is_queued[to] = true;
                queue.push_back(to);
            }
        }
    }
}
