//! Planning the members of a tar file, or of all the layers of an image, as they stream past.

use std::path::PathBuf;
use std::sync::Arc;

use super::ledgers::{Changes, Ledger};
use super::tar::{Edit, Edits};
use crate::base::parallel::Meter;
use crate::base::{Result, Span};
use crate::format::archive::{self, EntryKind};
use crate::format::container::EntryId;
use crate::io::Bytes;
use crate::io::spool::{SPOOL_IN_MEMORY, Spool};
use crate::rewrite::Policy;
use crate::rewrite::engine::{Engine, LARGEST_TASK, Level, unsupported};
use crate::rewrite::listing::{Entry, Kind, take_reports};
use crate::rewrite::plan::{Fate, Plan};
use crate::rewrite::source::{Source, threads_for_part};
use crate::walk::{Catalog, Node, Sieve, Solid};

/// Files are read until they add up to [`SPOOL_IN_MEMORY`] or to this many, and are then planned.
const MOST_FILES_IN_BATCH: usize = 4096;

/// Every name in an archive or a file system, with its plan.
pub(super) struct Members<Report> {
    pub entries: Vec<Entry<Report, Bytes>>,
    /// One for each of `entries`.
    pub origins: Vec<Origin>,
    pub ledgers: Vec<Ledger>,
}

/// Where a member is stored.
pub(super) struct Origin {
    pub id: EntryId,
    pub size: u64,
}

/// Members that are being planned. Their new contents wait in one temporary file.
struct Planning<Report> {
    members: Members<Report>,
    batch: Vec<(usize, Node)>,
    batch_size: u64,
    new_contents: Spool,
    new_spans: Vec<(usize, Span)>,
}

impl<P: Policy> Engine<'_, P> {
    /// The final plans for all of one tar file.
    pub(super) fn settled_members(
        &self,
        solid: &Solid,
        meter: Meter,
    ) -> Result<Members<P::Report>> {
        let mut members = self.planned_members(std::slice::from_ref(solid), meter)?;
        self.settle(&solid.file.location, &mut members.entries);
        members.update_ledgers().map_err(|error| solid.file.locate(error))?;
        Ok(members)
    }

    /// What is proposed for each member of `layers` that is not hidden. There is at least one layer.
    pub(super) fn planned_members(
        &self,
        layers: &[Solid],
        meter: Meter,
    ) -> Result<Members<P::Report>> {
        let mut planning = Planning {
            members: Members { entries: Vec::new(), origins: Vec::new(), ledgers: Vec::new() },
            batch: Vec::new(),
            batch_size: 0,
            new_contents: self.scratch_for(layers[0].file.location.path()),
            new_spans: Vec::new(),
        };
        let catalog = Catalog::of(layers.to_vec());
        let meters = meter.divide(layers.iter().map(|layer| layer.file.size()));
        for (layer, (solid, meter)) in layers.iter().zip(meters).enumerate() {
            let mut entries = solid.entries(meter)?;
            let mut sieve = Sieve::new(solid.clone(), true);
            while let Some(entry) = entries.next_entry()? {
                let index = entries.index();
                let Some(name) = solid.name_of(index, &entry) else { continue };
                let at = planning.members.add(EntryId { layer, index }, &entry, &name);
                let contents = match entry.kind {
                    EntryKind::File if needs_sifting(solid, &entry, &name) => {
                        sieve.read(&mut entries, entry.contents)?
                    }
                    EntryKind::File => Some(entries.read(entry.contents)?),
                    EntryKind::Sparse => {
                        let reports = &mut planning.members.entries[at].plan.reports;
                        reports.extend(self.skip_sparse(solid, &entry, name));
                        continue;
                    }
                    _ => None,
                };
                let Some(contents) = contents else { continue };
                planning.members.ledgers.extend(Ledger::of(at, &name, &contents));

                let mut file = solid.member(solid.location_of(&entry, name.clone()), contents);
                file.siblings = Some(catalog.siblings_of(name));
                planning.batch_size += file.size();
                planning.batch.push((at, file));
                if planning.batch_size > SPOOL_IN_MEMORY
                    || planning.batch.len() >= MOST_FILES_IN_BATCH
                {
                    self.plan_batch(&mut planning, solid.threads)?;
                }
            }
            entries.finish()?;
            self.plan_batch(&mut planning, solid.threads)?;
        }

        let Planning { mut members, new_contents, new_spans, .. } = planning;
        let new_contents = new_contents.into_bytes()?;
        for (at, span) in new_spans {
            members.entries[at].plan.fate = Fate::Replace(new_contents.slice(span, "the member")?);
        }
        Ok(members)
    }

    /// What the policy says of a sparse file, which is copied unread.
    fn skip_sparse(
        &self,
        solid: &Solid,
        entry: &archive::Entry,
        name: Arc<str>,
    ) -> Option<P::Report> {
        let file = solid.member(solid.location_of(entry, name), Bytes::empty());
        self.policy.skip(&file, &file.locate(unsupported("it is stored as a sparse file")), true)
    }

    fn plan_batch(&self, planning: &mut Planning<P::Report>, threads: usize) -> Result<()> {
        let total = std::mem::take(&mut planning.batch_size);
        let plans = self.try_map(
            Level { threads, shows_progress: false },
            std::mem::take(&mut planning.batch),
            |(_, file)| file.size().min(LARGEST_TASK),
            |(at, file)| {
                let threads = threads_for_part(threads, file.size(), total);
                Ok((at, self.plan_member(&Source::new(file, threads))?))
            },
        )?;
        for (at, mut plan) in plans {
            if let Fate::Replace(contents) = &plan.fate {
                planning.new_spans.push((at, planning.new_contents.append_all(contents)?));
                plan.fate = Fate::Keep;
            }
            planning.members.entries[at].plan = plan;
        }
        Ok(())
    }
}

/// A large file with no GPU code is only copied, unless its name may give it to one GPU.
fn needs_sifting(solid: &Solid, entry: &archive::Entry, name: &str) -> bool {
    let may_be_in_store = name.contains("Tensile") || name.to_ascii_lowercase().contains("gfx");
    solid.codec.is_some() && entry.contents.size > SPOOL_IN_MEMORY && !may_be_in_store
}

impl<Report> Members<Report> {
    /// Adds a member that stays as it is, and returns its index.
    pub fn add(&mut self, id: EntryId, entry: &archive::Entry, name: &str) -> usize {
        let path_of = |bytes| PathBuf::from(&*String::from_utf8_lossy(bytes));
        let kind = match &entry.kind {
            EntryKind::File => Kind::File,
            EntryKind::Directory => Kind::Folder,
            EntryKind::SymbolicLink(target) => Kind::SymbolicLink(path_of(target)),
            EntryKind::HardLink(target) => Kind::HardLink(path_of(target)),
            EntryKind::Sparse | EntryKind::Other => Kind::Other,
        };
        self.entries.push(Entry { path: name.into(), kind, plan: Plan::unchanged(Vec::new()) });
        self.origins.push(Origin { id, size: entry.contents.size });
        self.entries.len() - 1
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        take_reports(&mut self.entries)
    }

    /// Whether it had files, and is left with only folders.
    pub fn is_emptied(&self) -> bool {
        let mut files = self.entries.iter().filter(|entry| !matches!(entry.kind, Kind::Folder));
        self.entries.iter().any(Entry::goes) && files.all(Entry::goes)
    }

    /// What changes, if these are the members of one archive.
    pub fn edits(&self) -> Edits {
        let members = self.origins.iter().zip(&self.entries);
        members
            .filter_map(|(origin, entry)| Some((origin.id.index, Edit::of(&entry.plan.fate)?)))
            .collect()
    }

    /// Makes each list of files among the members true of the others.
    pub fn update_ledgers(&mut self) -> Result<()> {
        let mut changes = Changes::among(&self.entries);
        // Other lists have the hash of a `RECORD`, but it has none of theirs.
        self.ledgers.sort_by_key(|ledger| !ledger.is_record());
        for ledger in &self.ledgers {
            let entry = &mut self.entries[ledger.index];
            if entry.plan.fate.is_keep()
                && let Some(contents) = ledger.updated(&changes)?
            {
                changes.replace(&entry.path, contents.clone());
                entry.plan.fate = Fate::Replace(contents);
            }
        }
        Ok(())
    }
}
