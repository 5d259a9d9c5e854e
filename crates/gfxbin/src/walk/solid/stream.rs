//! Walking a solid archive. One task inflates a few members, and leaves two: one that reads those,
//! and one that inflates the next few meanwhile.

use std::sync::Arc;

use super::sift::Sieve;
use super::{Catalog, Entries, Solid};
use crate::base::{Error, Location, Result};
use crate::format::Format;
use crate::format::archive::{Entry, EntryKind};
use crate::io::Bytes;
use crate::io::spool::SPOOL_IN_MEMORY;
use crate::walk::task::{Steps, WalkStep};
use crate::walk::walker::Walker;
use crate::walk::{FileFormat, Node};

/// A task takes members until they and their headers add up to this.
const BATCH_SIZE: u64 = 1 << 20;
/// The hard links of a cpio archive are given with no bytes read, so their count has a cap too.
const BATCH_ENTRIES: usize = 1024;
/// Linux makes no link to a longer path. cpio stores the target as the link's contents.
const LONGEST_TARGET: u64 = 4096;

/// A pass that one task hands on to the next.
struct Stream {
    solid: Solid,
    entries: Entries,
    catalog: Arc<Catalog>,
    sieve: Sieve,
    /// A member that is too large for memory, and whose turn has not come.
    large: Option<(Entry, Node)>,
    /// Whether a temporary file of the same package may still be in use.
    has_spooled: bool,
}

/// What a batch holds.
enum Found {
    File(Node),
    /// A large file that was searched on the way, and was not kept.
    Passed(Node),
    /// A link, and its target.
    Link(Location, String),
    Damage(Error),
}

/// Why a batch ends.
enum Pause {
    Full,
    BeforeLargeMember,
    End,
}

impl<'a> Walker<'a> {
    /// A task that walks `solid`, whose files `catalog` has.
    pub(in crate::walk) fn solid(
        self: &Arc<Self>,
        solid: Solid,
        catalog: Arc<Catalog>,
    ) -> WalkStep<'a> {
        let size = solid.file.size();
        let task = self.later_metered(SPOOL_IN_MEMORY, move |walker, meter| {
            // In a plain archive, the work is in the tasks for the members.
            let meter = if solid.codec.is_some() { meter.take() } else { meter.split_off(0, 1) };
            Ok(walker.next_batch(Stream {
                entries: solid.entries(meter)?,
                sieve: Sieve::new(solid.clone(), walker.watcher.is_some()),
                has_spooled: solid.overlay.is_some(),
                large: None,
                catalog,
                solid,
            }))
        });
        task.weighing(size)
    }

    fn next_batch(self: &Arc<Self>, mut stream: Stream) -> Steps<'a> {
        let start = stream.entries.position();
        let mut batch = Vec::new();
        let pause = self.fill_batch(&mut stream, &mut batch);
        let end = stream.entries.position();
        let left = stream.solid.file.size().saturating_sub(end);

        let mut steps = Vec::new();
        if !batch.is_empty() {
            steps.push(self.later(0, |walker| Ok(walker.batch(batch))).weighing(end - start));
        }
        // One temporary file is freed before the next is made.
        let waits = stream.has_spooled && matches!(pause, Ok(Pause::BeforeLargeMember));
        let next = match pause {
            Err(error) => WalkStep::error(error),
            Ok(Pause::End) => self.later(0, |_| stream.entries.finish().map(|()| Vec::new())),
            Ok(_) => self.later(SPOOL_IN_MEMORY, |walker| Ok(walker.next_batch(stream))),
        };
        steps.push(if waits { next.after_earlier_results() } else { next }.weighing(left));
        steps
    }

    fn fill_batch(&self, stream: &mut Stream, batch: &mut Vec<Found>) -> Result<Pause> {
        if let Some((entry, member)) = stream.large.take() {
            batch.push(self.large_member(stream, &entry, member)?);
            return Ok(Pause::Full);
        }
        let start = stream.entries.position();
        while stream.entries.position() - start < BATCH_SIZE && batch.len() < BATCH_ENTRIES {
            let Some(entry) = stream.entries.next_entry()? else { return Ok(Pause::End) };
            let Some(name) = stream.solid.name_of(stream.entries.index(), &entry) else { continue };
            let location = stream.solid.location_of(&entry, name.clone());
            if !self.scope.includes(&location, false) {
                continue;
            }
            match entry.kind {
                EntryKind::File => {
                    let mut member = stream.solid.member(location, Bytes::empty());
                    member.siblings = Some(stream.catalog.siblings_of(name));
                    if stream.solid.codec.is_some() && entry.contents.size > SPOOL_IN_MEMORY {
                        stream.large = Some((entry, member));
                        return Ok(Pause::BeforeLargeMember);
                    }
                    member.data = stream.entries.read(entry.contents)?;
                    batch.push(Found::File(member));
                }
                EntryKind::Sparse => {
                    let cause = format_args!("{} is stored as a sparse file", name.escape_debug());
                    let error = Error::unsupported(entry.contents.offset, cause);
                    batch.push(Found::Damage(stream.solid.unpacked().locate(error)));
                }
                EntryKind::SymbolicLink(target) if !target.is_empty() => {
                    batch.push(Found::Link(location, String::from_utf8_lossy(&target).into()));
                }
                EntryKind::SymbolicLink(_) if entry.contents.size <= LONGEST_TARGET => {
                    let target = stream.entries.read(entry.contents)?;
                    batch.push(Found::Link(location, String::from_utf8_lossy(&target).into()));
                }
                EntryKind::HardLink(target) => {
                    let target = format!("/{}", String::from_utf8_lossy(&target));
                    batch.push(Found::Link(location, target));
                }
                EntryKind::SymbolicLink(_) | EntryKind::Directory | EntryKind::Other => {}
            }
        }
        Ok(Pause::Full)
    }

    fn large_member(&self, stream: &mut Stream, entry: &Entry, member: Node) -> Result<Found> {
        let name = member.location.members().last().unwrap_or_default();
        let is_needed = self.scope.names(&member.location)
            || self.watcher.as_ref().is_some_and(|watcher| watcher.needs_contents(name));
        let contents = if is_needed {
            Some(stream.entries.read(entry.contents)?)
        } else {
            stream.sieve.read(&mut stream.entries, entry.contents)?
        };
        stream.has_spooled |= contents.is_some();
        Ok(match contents {
            Some(data) => Found::File(Node { data, ..member }),
            None => Found::Passed(member),
        })
    }

    fn batch(self: &Arc<Self>, batch: Vec<Found>) -> Steps<'a> {
        let mut steps = Vec::new();
        for found in batch {
            steps.extend(match found {
                Found::File(file) => self.file(file),
                Found::Passed(file) => {
                    self.watch(|watcher| watcher.file(&file, FileFormat::Image(Format::Unknown)))
                }
                Found::Link(link, target) if self.scope.names(&link) => {
                    let cause = format_args!("it is a link to {target}; give that member instead");
                    vec![WalkStep::error(Error::invalid(cause).within(&link))]
                }
                Found::Link(link, target) => self.watch(|watcher| watcher.link(&link, &target)),
                Found::Damage(error) => vec![WalkStep::error(error)],
            });
        }
        steps
    }
}
