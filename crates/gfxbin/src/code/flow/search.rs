//! A depth-first search of the blocks, and their edges turned round.

use super::blocks::Block;

/// For each node of a graph, a list of values.
pub(super) struct Lists<T> {
    /// Where each list starts, and then where the last ends.
    starts: Vec<usize>,
    values: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `pairs` of a node and a value by node. Each list keeps their order.
    pub fn new(nodes: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 2];
        for (node, _) in pairs.clone() {
            starts[node + 2] += 1;
        }
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        // Filling a list moves the entry after its node's up from its start to its end.
        let mut values = vec![T::default(); starts[nodes + 1]];
        for (node, value) in pairs {
            values[starts[node + 1]] = value;
            starts[node + 1] += 1;
        }
        starts.pop();
        Self { starts, values }
    }

    #[inline]
    pub fn of(&self, node: usize) -> &[T] {
        &self.values[self.starts[node]..self.starts[node + 1]]
    }
}

pub(super) fn predecessors(blocks: &[Block]) -> Lists<usize> {
    let edges = blocks.iter().enumerate().flat_map(|(from, block)| {
        let taken = block.taken.filter(|&taken| Some(taken) != block.next);
        [block.next, taken].into_iter().flatten().map(move |to| (to, from))
    });
    Lists::new(blocks.len(), edges)
}

/// The search starts from each entry, and then from each block that it has not found yet.
pub(super) struct Search {
    /// The blocks in the order in which they were found.
    pub preorder: Vec<usize>,
    /// By block.
    pub visits: Vec<Visit>,
    /// Tree by tree, each block before those that it leads to, except along a cycle.
    pub reverse_postorder: Vec<usize>,
    /// How many blocks were found from the entries.
    pub reachable: usize,
}

/// Places in [`Search::preorder`].
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub own: usize,
    /// That of the block from which it was found; its own for a root.
    pub parent: usize,
    /// That of the root of its tree.
    pub root: usize,
    /// The one after those of all that was found from it.
    pub end: usize,
}

const UNSEEN: usize = usize::MAX;

impl Search {
    pub fn new(blocks: &[Block], entries: &[usize]) -> Self {
        let mut search = Self {
            preorder: Vec::with_capacity(blocks.len()),
            visits: vec![Visit { own: UNSEEN, parent: 0, root: 0, end: 0 }; blocks.len()],
            reverse_postorder: Vec::with_capacity(blocks.len()),
            reachable: 0,
        };
        entries.iter().for_each(|&entry| search.start_at(entry, blocks));
        search.reachable = search.preorder.len();
        (0..blocks.len()).for_each(|block| search.start_at(block, blocks));
        search
    }

    fn start_at(&mut self, start: usize, blocks: &[Block]) {
        if self.visits[start].own != UNSEEN {
            return;
        }
        let root = self.preorder.len();
        let mut path = vec![start];
        self.enter(start, root, root);
        while let Some(&block) = path.last() {
            // Taking the branch first puts the next block first in the reverse order.
            let mut successors = [blocks[block].taken, blocks[block].next].into_iter().flatten();
            if let Some(successor) = successors.find(|&next| self.visits[next].own == UNSEEN) {
                self.enter(successor, self.visits[block].own, root);
                path.push(successor);
            } else {
                self.visits[block].end = self.preorder.len();
                self.reverse_postorder.push(block);
                path.pop();
            }
        }
        self.reverse_postorder[root..].reverse();
    }

    fn enter(&mut self, block: usize, parent: usize, root: usize) {
        self.visits[block] = Visit { own: self.preorder.len(), parent, root, end: 0 };
        self.preorder.push(block);
    }

    /// Whether the edge closes a cycle.
    pub fn is_retreating(&self, from: usize, to: usize) -> bool {
        (self.visits[to].own..self.visits[to].end).contains(&self.visits[from].own)
    }

    /// Whether two blocks were found from the same root. Code that no entry reaches may branch into
    /// the middle of a loop, and does not make it any less of one.
    pub fn is_one_tree(&self, one: usize, other: usize) -> bool {
        self.visits[one].root == self.visits[other].root
    }
}
