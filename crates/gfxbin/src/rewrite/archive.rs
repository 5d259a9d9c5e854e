//! Rewriting the members of `ar` archives and zip files.

use std::collections::{HashMap, HashSet};

use super::Policy;
use super::check::Expected;
use super::engine::{Engine, LARGEST_TASK, Level, unsupported};
use super::listing::{Entry, Kind, take_reports};
use super::plan::{Fate, Plan};
use super::source::{Source, threads_for_part};
use crate::base::{Error, Result, parallel};
use crate::format::archive::wheel::{self, RowChange};
use crate::format::archive::zip::{self, Checksums, Encoding, Replacement};
use crate::format::archive::{Member, ar};
use crate::io::Bytes;
use crate::walk::{ArchiveMember, FileFormat, members_of};

impl<P: Policy> Engine<'_, P> {
    pub fn plan_ar(&self, archive: &Source) -> Result<Plan<P::Report>> {
        let members = all_members(archive, FileFormat::Ar)?;
        if members.iter().any(|member| member.external_path().is_some()) {
            if !archive.is_input {
                return Ok(Plan::unchanged(Vec::new()));
            }
            return Err(unsupported(format_args!(
                "a thin archive holds no code of its own; {} the directory of its members",
                P::VERB
            )));
        }
        let mut entries = self.plan_members(archive, FileFormat::Ar, &members, |_, new| Ok(new))?;
        let reports = take_reports(&mut entries);
        if entries.iter().all(|entry| entry.plan.fate.is_keep()) {
            return Ok(Plan::unchanged(reports));
        }

        let expected = expected_members(FileFormat::Ar, &entries);
        let mut new_members = Vec::new();
        for (member, entry) in members.iter().zip(entries) {
            let contents = match entry.plan.fate {
                Fate::Replace(contents) => contents,
                _ => member.stored()?.node.data,
            };
            new_members.push((member.name(), contents));
        }
        Ok(Plan::replaced(ar::write(&new_members)?, expected, reports))
    }

    pub fn plan_zip(&self, archive: &Source) -> Result<Plan<P::Report>> {
        let members = all_members(archive, FileFormat::Zip)?;
        let mut entries = self.plan_members(archive, FileFormat::Zip, &members, zip_replacement)?;
        // Like any other store, one that is left with nothing goes. What holds it settles that.
        if archive.is_removable && !entries.is_empty() && entries.iter().all(Entry::goes) {
            return Ok(Plan { fate: Fate::Drop, reports: take_reports(&mut entries) });
        }

        let others = zip::folders_and_links(archive.data())?;
        entries.extend(others.iter().map(|other| {
            let kind = other.target.clone().map_or(Kind::Folder, Kind::SymbolicLink);
            Entry::unplanned(other.member.name.as_ref().into(), kind)
        }));
        self.settle(&archive.node.location, &mut entries);
        let reports = take_reports(&mut entries);
        if entries.iter().all(|entry| entry.plan.fate.is_keep()) {
            return Ok(Plan::unchanged(reports));
        }
        if let Some(signature) = members.iter().find(|member| wheel::is_signature(member.name())) {
            return Err(Self::breaks_signature(signature.name()));
        }

        update_records(&members, &mut entries)?;
        let expected = expected_members(FileFormat::Zip, &entries[..members.len()]);
        let headers = members.iter().map(ArchiveMember::header);
        let headers = headers.chain(others.iter().map(|other| &other.member));
        let mut edits = zip::Edits::default();
        for (member, entry) in headers.zip(entries) {
            match entry.plan.fate {
                Fate::Keep => {}
                Fate::Drop => edits.remove(member),
                Fate::Replace(replacement) => edits.replace(replacement),
            }
        }
        Ok(Plan::replaced(edits.apply(archive.data())?, expected, reports))
    }

    /// The refusal of a package that its member `signature` signs.
    pub fn breaks_signature(signature: &str) -> Error {
        let verb = P::VERB;
        unsupported(format_args!(
            "{signature} signs it, and would no longer; {verb} it before signing"
        ))
    }

    /// Plans and checks each member, and has `store` prepare those that change for the archive.
    fn plan_members<T: Send>(
        &self,
        archive: &Source,
        format: FileFormat,
        members: &[ArchiveMember],
        store: fn(&Member, Bytes) -> Result<T>,
    ) -> Result<Vec<Entry<P::Report, T>>> {
        // Every member will be needed, so an archive that is past the limit is refused at once.
        let inflated =
            members.iter().map(ArchiveMember::inflated_size).fold(0, u64::saturating_add);
        archive.node.allowance.check_room_for(inflated)?;

        // Who links with a static library is not known, and neither is what they look for in it.
        let is_removable = format != FileFormat::Ar;
        let total = members.iter().map(ArchiveMember::size).fold(0, u64::saturating_add);
        self.try_map(
            Level::inside(archive),
            members,
            |member| member.size().min(LARGEST_TASK),
            |member| {
                let threads = threads_for_part(archive.threads, member.size(), total);
                let stored = member.stored()?;
                if !self.policy.looks_into(&stored.node.location) {
                    return Ok(Entry::unplanned(member.name().into(), Kind::File));
                }
                let source = Source::new(stored.open()?, threads);
                let plan = self.plan_member(&Source { is_removable, ..source })?;
                let plan = plan.try_map(|contents| store(member.header(), contents))?;
                Ok(Entry { path: member.name().into(), kind: Kind::File, plan })
            },
        )
    }
}

/// The members, or the first error: an archive is rewritten only if all of it is understood.
pub(super) fn all_members(archive: &Source, format: FileFormat) -> Result<Vec<ArchiveMember>> {
    members_of(&archive.node, format).into_iter().collect()
}

/// Makes a wheel's `RECORD` true of `entries`, which start with one for each of `members`.
fn update_records<R>(
    members: &[ArchiveMember],
    entries: &mut [Entry<R, Replacement>],
) -> Result<()> {
    let mut changes = HashMap::new();
    for entry in &*entries {
        let change = match &entry.plan.fate {
            Fate::Keep => continue,
            Fate::Drop => RowChange::Gone,
            Fate::Replace(replacement) => RowChange::New(replacement.digest),
        };
        changes.insert(entry.path.to_string_lossy().into_owned(), change);
    }
    for (member, entry) in members.iter().zip(entries) {
        if wheel::is_record(member.name()) {
            let old = member.stored()?.open_uncharged()?.data;
            let new = wheel::updated_record(&old, |path| {
                Ok(changes.get(path).copied().unwrap_or(RowChange::None))
            })?;
            entry.plan.fate = Fate::Replace(zip_replacement(member.header(), new.into())?);
        }
    }
    Ok(())
}

fn expected_members<R, T>(format: FileFormat, members: &[Entry<R, T>]) -> Expected {
    let mut changed = HashSet::new();
    let mut removed = HashSet::new();
    for (index, member) in members.iter().enumerate() {
        match member.plan.fate {
            Fate::Keep => false,
            Fate::Drop => removed.insert(index),
            Fate::Replace(_) => changed.insert(index),
        };
    }
    Expected::Members { format, changed, removed }
}

/// `data` as the new contents of a zip file's `member`, stored by the member's own method.
pub(super) fn zip_replacement(member: &Member, data: Bytes) -> Result<Replacement> {
    let encoding = Encoding::of(member)?;
    let (encoded, checksums) =
        parallel::join(data.len() as u64, || encoding.encode(&data), || Checksums::of(&data));
    Ok(Replacement::from_parts(encoding, encoded?, checksums))
}
