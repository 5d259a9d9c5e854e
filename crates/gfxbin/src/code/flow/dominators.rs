//! Which blocks lie on every path to which, by Lengauer and Tarjan's algorithm.
//!
//! Blocks are named here by their places in the search's preorder.

use std::ops::Range;

use super::search::{Lists, Search};

pub(super) struct Dominators<'s> {
    search: &'s Search,
    /// In a preorder of the dominator tree, the places of each block and of all that it dominates.
    subtrees: Vec<Range<usize>>,
}

impl<'s> Dominators<'s> {
    pub fn new(search: &'s Search, predecessors: &Lists<usize>) -> Self {
        let immediate = immediate_dominators(search, predecessors);
        let mut sizes = vec![1; immediate.len()];
        for (node, &dominator) in immediate.iter().enumerate().rev() {
            if dominator != node {
                sizes[dominator] += sizes[node];
            }
        }
        // A dominator comes before its children, and hands each the next part of its own range.
        let mut subtrees = Vec::with_capacity(sizes.len());
        let mut free = vec![0; sizes.len()];
        for (node, &dominator) in immediate.iter().enumerate() {
            let start = if dominator == node { node } else { free[dominator] };
            free[dominator] += sizes[node];
            free[node] = start + 1;
            subtrees.push(start..start + sizes[node]);
        }
        Self { search, subtrees }
    }

    pub fn dominates(&self, dominator: usize, block: usize) -> bool {
        let subtree = |block: usize| &self.subtrees[self.search.visits[block].own];
        subtree(dominator).contains(&subtree(block).start)
    }
}

/// A root is its own.
fn immediate_dominators(search: &Search, predecessors: &Lists<usize>) -> Vec<usize> {
    let count = search.preorder.len();
    let mut forest = Forest::new(count);
    let mut immediate = Vec::from_iter(0..count);
    // For each node, a linked list of those whose semidominator it is.
    let mut first_waiting = vec![None; count];
    let mut next_waiting = vec![None; count];
    for (node, &block) in search.preorder.iter().enumerate().rev() {
        let parent = search.visits[block].parent;
        if parent == node {
            continue;
        }
        for &from in predecessors.of(block).iter().filter(|&&from| search.is_one_tree(from, block))
        {
            let least = forest.least_on_path(search.visits[from].own);
            forest.semidominators[node] =
                forest.semidominators[node].min(forest.semidominators[least]);
        }
        next_waiting[node] = first_waiting[forest.semidominators[node]].replace(node);
        forest.ancestors[node] = Some(parent);

        let mut waiting = first_waiting[parent].take();
        while let Some(waiter) = waiting {
            let least = forest.least_on_path(waiter);
            let is_deferred = forest.semidominators[least] < forest.semidominators[waiter];
            immediate[waiter] = if is_deferred { least } else { parent };
            waiting = next_waiting[waiter];
        }
    }
    for node in 0..count {
        if immediate[node] != forest.semidominators[node] {
            immediate[node] = immediate[immediate[node]];
        }
    }
    immediate
}

/// The part of the search tree that has been processed, with its paths compressed.
struct Forest {
    ancestors: Vec<Option<usize>>,
    semidominators: Vec<usize>,
    /// The node with the least semidominator between each node and its ancestor.
    least: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    fn new(count: usize) -> Self {
        Self {
            ancestors: vec![None; count],
            semidominators: (0..count).collect(),
            least: (0..count).collect(),
            path: Vec::new(),
        }
    }

    /// The node with the least semidominator from `start` up to, but without, its root.
    fn least_on_path(&mut self, start: usize) -> usize {
        let mut top = start;
        while let Some(ancestor) = self.ancestors[top].filter(|&up| self.ancestors[up].is_some()) {
            self.path.push(top);
            top = ancestor;
        }
        while let Some(node) = self.path.pop() {
            if self.semidominators[self.least[top]] < self.semidominators[self.least[node]] {
                self.least[node] = self.least[top];
            }
            self.ancestors[node] = self.ancestors[top];
            top = node;
        }
        self.least[start]
    }
}
