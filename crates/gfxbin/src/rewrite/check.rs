//! Reading a result back before it is used.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use twox_hash::XxHash3_128;

use super::Aim;
use super::archive::all_members;
use super::package::WrittenTar;
use super::source::Source;
use crate::analysis::verify::{Check, Finding, Severity, VerifyQuery, verify};
use crate::base::{Error, ErrorKind, Result, Step};
use crate::format::host::wrappers;
use crate::image::{Image, ImageSet};
use crate::io::{Bytes, Rope};
use crate::target::TargetId;
use crate::walk::{FileFormat, Walk};

/// What a result must hold.
pub(super) enum Expected {
    /// These entries, in all its bundles together.
    Entries {
        entries: Vec<EntrySummary>,
        aim: Aim,
    },
    /// The members that it had, but for those at the indices in `removed`. Each of the `changed`
    /// has been checked.
    Members {
        format: FileFormat,
        changed: HashSet<usize>,
        removed: HashSet<usize>,
    },
    /// Anything that is not damaged.
    Readable,
    Tar(WrittenTar),
}

/// What is compared of a bundle's entry.
pub(super) struct EntrySummary {
    id: Option<Arc<str>>,
    size: u64,
    /// Of its bytes, if they are new and will not be verified.
    digest: Option<u128>,
}

impl EntrySummary {
    pub fn of(entry: &Image) -> Self {
        Self { id: entry.id().map(Arc::from), size: entry.size(), digest: None }
    }

    pub fn with_size(self, size: u64) -> Self {
        Self { size, ..self }
    }

    pub fn with_contents(self, contents: &Rope) -> Self {
        let mut hasher = XxHash3_128::new();
        contents.parts().iter().for_each(|part| hasher.write(part));
        Self { size: contents.len(), digest: Some(hasher.finish_128()), ..self }
    }

    fn describes(&self, entry: &Image) -> Result<bool> {
        let has_contents = match self.digest {
            Some(digest) => digest == XxHash3_128::oneshot(&entry.data()?),
            None => true,
        };
        Ok(has_contents && self.id.as_deref() == entry.id() && self.size == entry.size())
    }
}

impl Expected {
    pub fn check(&self, before: &Source, written: Bytes) -> Result<()> {
        let after = before.with_data(written);
        let outcome = match self {
            Self::Entries { entries, aim } => check_code_file(before, &after, entries, *aim),
            Self::Members { format, changed, removed } => {
                check_archive(before, &after, *format, changed, removed)
            }
            Self::Tar(written) => written.check(&after.node, after.threads),
            Self::Readable => after.walk().image_sets().try_for_each(|set| set.map(drop)),
        };
        outcome.map_err(|error| {
            if matches!(error.kind(), ErrorKind::Io(_)) {
                return error;
            }
            let cause = format_args!("the result failed its check, so it is not used: {error}");
            before.locate(Error::new(error.kind(), cause).caused_by(error.clone()))
        })
    }
}

fn ensure(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Malformed, fault)) }
}

/// `after` must have the members of `before` but the `removed`, and only the `changed` may differ.
fn check_archive(
    before: &Source,
    after: &Source,
    format: FileFormat,
    changed: &HashSet<usize>,
    removed: &HashSet<usize>,
) -> Result<()> {
    let mut old_members: Vec<_> = all_members(before, format)?.into_iter().enumerate().collect();
    old_members.retain(|(index, _)| !removed.contains(index));
    let new_members = all_members(after, format)?;
    let old_names = old_members.iter().map(|(_, member)| member.name());
    ensure(old_names.eq(new_members.iter().map(|member| member.name())), "its members differ")?;

    for ((index, old), new) in old_members.iter().zip(&new_members) {
        if changed.contains(index) {
            new.stored()?.open_uncharged()?;
            continue;
        }
        let old = old.stored()?.node.data;
        let new = new.stored()?.node.data;
        ensure(*old == *new, "a member has changed by accident")?;
        old.release();
        new.release();
    }
    // The index is made anew, and cannot list what only a linker plugin can read.
    let is_complete = indexed_symbols(before.data()).is_subset(&indexed_symbols(after.data()));
    ensure(is_complete, "the archive's index would lose symbols")
}

/// The names in the symbol index of an `ar` archive.
fn indexed_symbols(archive: &[u8]) -> HashSet<&[u8]> {
    let Ok(Some(symbols)) = ArchiveFile::parse(archive).and_then(|file| file.symbols()) else {
        return HashSet::new();
    };
    symbols.map_while(Result::ok).map(|symbol| symbol.name()).collect()
}

fn check_code_file(
    before: &Source,
    after: &Source,
    expected: &[EntrySummary],
    aim: Aim,
) -> Result<()> {
    let sets: Vec<ImageSet> = after.walk().image_sets().collect::<Result<_>>()?;
    check_wrappers(before, after, &sets)?;
    // `verify` passes nothing that has no code, and here that is what was asked for.
    let has_code = sets.iter().any(|set| set.images().next().is_some());

    // Each set is let go in turn, since comparing its bytes may inflate it.
    let mut expected = expected.iter();
    let mut is_as_kept = true;
    for set in sets {
        let ImageSet::Bundle(bundle) = set else { continue };
        for entry in &bundle.entries {
            is_as_kept &= expected.next().map_or(Ok(false), |kept| kept.describes(entry))?;
        }
    }
    ensure(is_as_kept && expected.next().is_none(), "its bundles do not hold what was kept")?;

    if !has_code || aim == Aim::Substitute {
        return Ok(());
    }
    match new_faults(&before.walk(), &after.walk(), VerifyQuery::default()).next() {
        Some(fault) => Err(Error::new(ErrorKind::Malformed, fault?)),
        None => Ok(()),
    }
}

/// Each wrapper must lead to a bundle, and wrappers must be in the same order of bundles as before.
fn check_wrappers(before: &Source, after: &Source, new_sets: &[ImageSet]) -> Result<()> {
    let old_targets = wrapper_targets(before)?;
    let new_targets = wrapper_targets(after)?;
    let is_same_order = ranks(&old_targets) == ranks(&new_targets);
    ensure(is_same_order, "a wrapper leads to another bundle than before")?;

    for (old, new) in old_targets.into_iter().zip(new_targets) {
        let Some((old, new)) = old.zip(new) else { continue };
        let starts_set =
            new_sets.binary_search_by_key(&new, |set| set.location().span().offset).is_ok();
        let is_as_before = magic_at(before, old) == magic_at(after, new);
        ensure(starts_set || is_as_before, "a wrapper leads to no bundle")?;
    }
    Ok(())
}

/// The offset that each wrapper points at, where that is in the file.
fn wrapper_targets(file: &Source) -> Result<Vec<Option<u64>>> {
    Ok(wrappers::read(file.data())?.iter().map(|wrapper| wrapper.target).collect())
}

fn magic_at(file: &Source, offset: u64) -> Option<&[u8; 4]> {
    file.data().get(offset as usize..)?.first_chunk()
}

/// For each target, how many different ones come before it in the file.
fn ranks(targets: &[Option<u64>]) -> Vec<Option<usize>> {
    let mut sorted: Vec<u64> = targets.iter().flatten().copied().collect();
    sorted.sort_unstable();
    sorted.dedup();
    targets.iter().map(|target| sorted.binary_search(&(*target)?).ok()).collect()
}

/// The faults that `verify` finds `after` an edit, beyond as many like them as there were `before`.
pub(crate) fn new_faults(
    before: &Walk,
    after: &Walk,
    query: VerifyQuery,
) -> impl Iterator<Item = Result<Finding>> {
    let mut excuses: Option<HashMap<FaultIdentity, usize>> = None;
    faults(after, query.clone()).filter(move |fault| {
        let excuses = excuses.get_or_insert_with(|| count_alike(faults(before, query.clone())));
        let left = excuses.get_mut(&FaultIdentity::of(fault)).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_none()
    })
}

fn count_alike(faults: impl Iterator<Item = Result<Finding>>) -> HashMap<FaultIdentity, usize> {
    let mut counts = HashMap::new();
    for fault in faults {
        *counts.entry(FaultIdentity::of(&fault)).or_default() += 1;
    }
    counts
}

fn faults(walk: &Walk, query: VerifyQuery) -> impl Iterator<Item = Result<Finding>> + use<> {
    verify(walk, query)
        .filter(|fault| !matches!(fault, Ok(finding) if finding.severity == Severity::Note))
}

/// What makes two faults the same. Offsets and figures change as things move, so they are no part.
#[derive(PartialEq, Eq, Hash)]
enum FaultIdentity {
    Finding {
        check: Check,
        kind: &'static str,
        target: Option<TargetId>,
        kernel: Option<String>,
    },
    /// Something could not be checked, in the entry that these steps lead to.
    Unchecked {
        kind: Discriminant<ErrorKind>,
        entries: Vec<Step>,
    },
}

impl FaultIdentity {
    fn of(fault: &Result<Finding>) -> Self {
        match fault {
            Ok(finding) => Self::Finding {
                check: finding.check,
                kind: finding.kind,
                target: finding.target.clone(),
                kernel: finding.kernel.clone(),
            },
            Err(error) => {
                let steps = error.location().into_iter().flat_map(|location| location.steps());
                let entries = steps.filter(|step| matches!(step, Step::Entry(_))).cloned();
                Self::Unchecked { kind: discriminant(&error.kind()), entries: entries.collect() }
            }
        }
    }
}
