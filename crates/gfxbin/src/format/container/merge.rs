//! Stacking layers into one file system, by the rules of the OCI specification's "Image Layer".

use std::sync::Arc;

use foldhash::HashMap;

use crate::base::{Result, limits};
use crate::format::archive::{Entry, EntryKind};

const WHITEOUT_PREFIX: &[u8] = b".wh.";
const OPAQUE_WHITEOUT: &[u8] = b".wh..wh..opq";
/// As on Linux, a path that takes more symbolic links than this leads nowhere.
const MOST_LINKS_IN_PATH: usize = 40;
const ROOT: usize = 0;

/// An entry, by its layer's place in the stack and its own in the layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EntryId {
    pub layer: usize,
    pub index: usize,
}

/// What the merged file system has of one entry.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    /// Its real path; `None` if it is hidden. A file that is left only under the name of a hard
    /// link has that name, and the link has none.
    pub path: Option<Arc<str>>,
    /// For a hard link, the entry with the contents.
    pub file: Option<EntryId>,
    /// What would show, from lower layers, without this entry.
    pub covered: Covered,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Covered {
    #[default]
    Nothing,
    /// A file, a link or a device.
    File,
    Directory,
}

struct Node<'a> {
    parent: usize,
    kind: NodeKind<'a>,
    /// The highest layer that has it, or anything under it.
    layer: usize,
    covered: Covered,
    /// A directory can be in many layers.
    entries: Vec<EntryId>,
}

enum NodeKind<'a> {
    Directory {
        children: HashMap<&'a [u8], usize>,
        /// No layer below this one has anything left in it.
        lowest_layer: usize,
    },
    SymbolicLink(&'a [u8]),
    /// With the entry that has its contents.
    File(EntryId),
}

/// The file system so far. Nodes that have been replaced or removed stay, out of reach.
struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    layer: usize,
    placements: Vec<Vec<Placement>>,
}

/// A placement for each entry of each of `layers`, which are lowest first.
pub(crate) fn merge(layers: &[&[Entry]]) -> Result<Vec<Vec<Placement>>> {
    let placements = layers.iter().map(|layer| vec![Placement::default(); layer.len()]).collect();
    let mut tree = Tree { nodes: Vec::new(), layer: 0, placements };
    tree.add_node(ROOT, tree.new_directory(), Covered::Nothing);
    for (layer, entries) in layers.iter().enumerate() {
        tree.layer = layer;
        for (index, entry) in entries.iter().enumerate() {
            tree.apply(entry, EntryId { layer, index });
            limits::ARCHIVE_ENTRIES.check(tree.nodes.len() as u64)?;
        }
    }
    tree.place_what_is_visible()?;
    tree.name_files_after_links();
    Ok(tree.placements)
}

#[cfg(feature = "edit")]
pub(crate) fn is_whiteout(path: &[u8]) -> bool {
    components(path).next_back().is_some_and(|name| name.starts_with(WHITEOUT_PREFIX))
}

/// The path of the entry that hides `path` in all lower layers.
#[cfg(feature = "edit")]
pub(crate) fn whiteout_for(path: &[u8]) -> Vec<u8> {
    let mut parts: Vec<_> = components(path).map(<[u8]>::to_vec).collect();
    if let Some(name) = parts.last_mut() {
        name.splice(..0, WHITEOUT_PREFIX.iter().copied());
    }
    parts.join(&b'/')
}

fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

impl<'a> Tree<'a> {
    fn apply(&mut self, entry: &'a Entry, id: EntryId) {
        let mut path = components(&entry.path);
        let Some(name) = path.next_back().filter(|&name| name != b"..") else { return };
        let kind = match &entry.kind {
            EntryKind::Directory => self.new_directory(),
            EntryKind::SymbolicLink(target) => NodeKind::SymbolicLink(target),
            EntryKind::HardLink(target) => self.linked(target, id),
            EntryKind::File | EntryKind::Sparse | EntryKind::Other => NodeKind::File(id),
        };
        let directory = self.made_directory(path);
        if name == OPAQUE_WHITEOUT {
            self.clear_lower(directory);
        } else if let Some(hidden) = name.strip_prefix(WHITEOUT_PREFIX) {
            self.white_out(directory, hidden);
        } else {
            let node = self.put(directory, name, kind);
            self.nodes[node].entries.push(id);
            self.placements[id.layer][id.index].covered = self.nodes[node].covered;
        }
    }

    /// What the hard link `id` to `target` is.
    fn linked(&mut self, target: &'a [u8], id: EntryId) -> NodeKind<'a> {
        let mut path = components(target);
        let name = path.next_back().unwrap_or_default();
        let directory = self.resolve(path, |tree, directory, name| tree.child(directory, name));
        let node = directory.and_then(|directory| self.child(directory, name));
        match node.map(|node| &self.nodes[node].kind) {
            Some(&NodeKind::File(file)) => {
                self.placements[id.layer][id.index].file = Some(file);
                NodeKind::File(file)
            }
            Some(&NodeKind::SymbolicLink(target)) => NodeKind::SymbolicLink(target),
            _ => NodeKind::File(id),
        }
    }

    /// The directory at `path`, made if it is not there, and counted as part of this layer.
    fn made_directory(&mut self, path: impl DoubleEndedIterator<Item = &'a [u8]>) -> usize {
        let directory = self.resolve(path, |tree, directory, name| {
            let link = tree.child(directory, name).filter(|&node| tree.is_link(node));
            link.or_else(|| Some(tree.put(directory, name, tree.new_directory())))
        });
        // Under links that go in circles, nothing can be reached.
        directory.unwrap_or_else(|| self.add_node(ROOT, self.new_directory(), Covered::Nothing))
    }

    /// Follows `path` and the links in it, none of which leads above the root. `step` finds a name.
    fn resolve(
        &mut self,
        path: impl DoubleEndedIterator<Item = &'a [u8]>,
        step: impl Fn(&mut Self, usize, &'a [u8]) -> Option<usize>,
    ) -> Option<usize> {
        let mut pending: Vec<_> = path.rev().collect();
        let mut links_left = MOST_LINKS_IN_PATH;
        let mut here = ROOT;
        while let Some(name) = pending.pop() {
            let next =
                if name == b".." { self.nodes[here].parent } else { step(self, here, name)? };
            let NodeKind::SymbolicLink(target) = self.nodes[next].kind else {
                here = next;
                continue;
            };
            links_left = links_left.checked_sub(1)?;
            pending.extend(components(target).rev());
            if target.starts_with(b"/") {
                here = ROOT;
            }
        }
        Some(here)
    }

    /// Puts a node in the place of any other of that name. Only two directories are joined.
    fn put(&mut self, directory: usize, name: &'a [u8], kind: NodeKind<'a>) -> usize {
        let mut covered = Covered::Nothing;
        if let Some(index) = self.child(directory, name) {
            let old = &mut self.nodes[index];
            let was_directory = matches!(old.kind, NodeKind::Directory { .. });
            if was_directory && matches!(kind, NodeKind::Directory { .. }) {
                old.layer = self.layer;
                return index;
            }
            covered = match was_directory {
                true => Covered::Directory,
                false if old.layer < self.layer => Covered::File,
                false => old.covered,
            };
        }
        let node = self.add_node(directory, kind, covered);
        if let NodeKind::Directory { children, .. } = &mut self.nodes[directory].kind {
            children.insert(name, node);
        }
        node
    }

    /// A whiteout hides only what lower layers have, wherever it stands in its own.
    fn white_out(&mut self, directory: usize, name: &[u8]) {
        let Some(node) = self.child(directory, name) else { return };
        if self.nodes[node].layer == self.layer {
            return self.clear_lower(node);
        }
        if let NodeKind::Directory { children, .. } = &mut self.nodes[directory].kind {
            children.remove(name);
        }
    }

    /// Removes all that lower layers have under `directory`.
    fn clear_lower(&mut self, directory: usize) {
        let layer = self.layer;
        let mut pending = vec![directory];
        while let Some(node) = pending.pop() {
            let NodeKind::Directory { children, lowest_layer } = &mut self.nodes[node].kind else {
                continue;
            };
            if *lowest_layer == layer {
                continue;
            }
            let mut children = std::mem::take(children);
            children.retain(|_, child| self.nodes[*child].layer == layer);
            pending.extend(children.values());
            self.nodes[node].kind = NodeKind::Directory { children, lowest_layer: layer };
        }
    }

    fn place_what_is_visible(&mut self) -> Result<()> {
        let mut pending = vec![(ROOT, Arc::<str>::from(""))];
        while let Some((node, path)) = pending.pop() {
            // Through links, a short name can stand for a path of any length.
            limits::ENTRY_PATH.check(path.len() as u64)?;
            let Node { entries, kind, .. } = &self.nodes[node];
            for id in entries {
                self.placements[id.layer][id.index].path = Some(path.clone());
            }
            let NodeKind::Directory { children, .. } = kind else { continue };
            let separator = if node == ROOT { "" } else { "/" };
            for (name, &child) in children {
                let name = String::from_utf8_lossy(name);
                pending.push((child, [&path, separator, &name].concat().into()));
            }
        }
        Ok(())
    }

    /// Gives each hidden file the name of its first hard link that is not hidden.
    fn name_files_after_links(&mut self) {
        for layer in 0..self.placements.len() {
            for index in 0..self.placements[layer].len() {
                if let Some(file) = self.placements[layer][index].file
                    && self.placements[file.layer][file.index].path.is_none()
                {
                    let path = self.placements[layer][index].path.take();
                    self.placements[file.layer][file.index].path = path;
                }
            }
        }
    }

    fn child(&self, directory: usize, name: &[u8]) -> Option<usize> {
        let NodeKind::Directory { children, .. } = &self.nodes[directory].kind else { return None };
        children.get(name).copied()
    }

    fn is_link(&self, node: usize) -> bool {
        matches!(self.nodes[node].kind, NodeKind::SymbolicLink(_))
    }

    fn new_directory(&self) -> NodeKind<'a> {
        NodeKind::Directory { children: HashMap::default(), lowest_layer: self.layer }
    }

    fn add_node(&mut self, parent: usize, kind: NodeKind<'a>, covered: Covered) -> usize {
        self.nodes.push(Node { parent, kind, layer: self.layer, covered, entries: Vec::new() });
        self.nodes.len() - 1
    }
}
