//! What becomes of the entries of each layer, so that the merged file system is as was planned.

use super::members::Members;
use super::tar::{Edit, Edits};
use crate::base::Result;
use crate::format::archive::tar::write::file_headers;
use crate::format::archive::{Entry, EntryKind};
use crate::format::container::{Covered, EntryId, Placement, Stack, is_whiteout, whiteout_for};
use crate::io::Bytes;
use crate::rewrite::Aim;
use crate::rewrite::listing::Kind;
use crate::rewrite::plan::Fate;

/// What a file system needs of an entry. Where several have the layer, the greatest need counts.
#[derive(Clone, Default)]
enum Need {
    #[default]
    Nothing,
    /// Only that what it covers stays hidden.
    Whiteout,
    AsItIs,
    New(Bytes),
}

impl Need {
    fn rank(&self) -> u8 {
        match self {
            Self::Nothing => 0,
            Self::Whiteout => 1,
            Self::AsItIs => 2,
            Self::New(_) => 3,
        }
    }
}

/// For each layer of a layout, and each of its entries.
pub(super) struct Needs(Vec<Vec<Need>>);

/// One of an image's file systems. Its slices have an item for each layer of the stack.
pub(super) struct Merged<'a> {
    pub stack: &'a Stack,
    pub entries: &'a [&'a [Entry]],
    pub placements: &'a [Vec<Placement>],
}

impl Merged<'_> {
    /// Tells `members` what the layers' own names do not: where hard links lead in the end, and
    /// which folders have a whiteout in them, and so cannot go.
    pub fn complete<R>(&self, members: &mut Members<R>) {
        for (entry, origin) in members.entries.iter_mut().zip(&members.origins) {
            let file = self.placement(origin.id).file;
            if let Some(path) = file.and_then(|file| self.placement(file).path.as_deref()) {
                entry.kind = Kind::HardLink(path.into());
            }
        }
        for (id, entry) in self.all_entries().filter(|(_, entry)| is_whiteout(&entry.path)) {
            members.add(id, &Entry { kind: EntryKind::Other, ..entry.clone() }, &entry.name());
        }
    }

    fn all_entries(&self) -> impl Iterator<Item = (EntryId, &Entry)> {
        self.entries.iter().enumerate().flat_map(|(layer, entries)| {
            entries.iter().enumerate().map(move |(index, entry)| (EntryId { layer, index }, entry))
        })
    }

    fn placement(&self, id: EntryId) -> &Placement {
        &self.placements[id.layer][id.index]
    }
}

impl Needs {
    pub fn new(layers: &[Vec<Entry>]) -> Self {
        Self(layers.iter().map(|entries| vec![Need::Nothing; entries.len()]).collect())
    }

    /// Adds the needs of a file system whose `members` have been settled.
    pub fn add<R>(&mut self, merged: &Merged, members: &Members<R>, aim: Aim) {
        let mut fates: Vec<_> =
            merged.entries.iter().map(|layer| vec![None; layer.len()]).collect();
        for (entry, origin) in members.entries.iter().zip(&members.origins) {
            fates[origin.id.layer][origin.id.index] = Some(&entry.plan.fate);
        }
        let fate_of = |id: EntryId| fates[id.layer][id.index];
        for (id, entry) in merged.all_entries() {
            let placement = merged.placement(id);
            // A hidden hard link may lend its name to the file, or be what another link names.
            let fate = fate_of(id).or_else(|| placement.file.and_then(fate_of));
            let has_contents = entry.is_file() || placement.file.is_some();
            let need = match fate {
                Some(Fate::Replace(contents)) if entry.is_file() => Need::New(contents.clone()),
                Some(Fate::Drop) if placement.covered != Covered::Nothing => Need::Whiteout,
                Some(Fate::Drop) => Need::Nothing,
                Some(_) => Need::AsItIs,
                // A base layer that kept its digest is worth more to an edit than the bytes it hides.
                None if !has_contents || aim == Aim::Substitute => Need::AsItIs,
                // What hides it may be a directory, which would be joined with the one below.
                None if placement.covered == Covered::Directory => Need::Whiteout,
                None => Need::Nothing,
            };
            let known = &mut self.0[merged.stack.layers[id.layer]][id.index];
            if need.rank() > known.rank() {
                *known = need;
            }
        }
    }

    /// The edits to the layout's layer at `layer`, which has these `entries`.
    pub fn edits(&self, layer: usize, entries: &[Entry]) -> Result<Edits> {
        let mut edits = Edits::new();
        for (index, (need, entry)) in self.0[layer].iter().zip(entries).enumerate() {
            let edit = match need {
                Need::AsItIs => continue,
                Need::Nothing => Edit::Drop,
                Need::New(contents) => Edit::Replace(contents.clone()),
                Need::Whiteout => Edit::Substitute {
                    headers: file_headers(&whiteout_for(&entry.path), 0)?,
                    contents: Bytes::empty(),
                },
            };
            edits.insert(index, edit);
        }
        Ok(edits)
    }
}
