//! Debian and conda packages. Each has one tar file of contents, and one that describes them.

use std::collections::HashSet;
use std::path::Path;

use super::PLANNING_SHARE;
use super::ledgers::{Changes, Ledger};
use super::members::Members;
use super::tar::{Edit, Edits};
use crate::base::parallel::Meter;
use crate::base::{Result, Span};
use crate::format::archive::ledger::without_gone_paths;
use crate::format::archive::{Storage, conda, deb, zip};
use crate::io::Bytes;
use crate::rewrite::Policy;
use crate::rewrite::archive::{all_members, zip_replacement};
use crate::rewrite::check::Expected;
use crate::rewrite::engine::{Engine, unsupported};
use crate::rewrite::listing::Kind;
use crate::rewrite::plan::{Fate, Plan};
use crate::rewrite::source::Source;
use crate::walk::{ArchiveMember, FileFormat, Node, Solid};

/// The member of a package that is one of its two tar files.
struct Part {
    index: usize,
    solid: Solid,
}

/// What becomes of a package's two parts.
struct NewParts<Report> {
    /// The new contents of each member that changes, in order.
    members: Vec<(usize, Bytes)>,
    reports: Vec<Report>,
}

/// What a file of the describing part becomes; `None` if it stays.
type Describe<Report> = fn(&Members<Report>, &Changes, &str, &Bytes) -> Result<Option<Bytes>>;

impl<P: Policy> Engine<'_, P> {
    /// `None` if it has no files that can be read.
    pub(super) fn plan_deb(&self, source: &Source) -> Result<Option<Plan<P::Report>>> {
        let members = all_members(source, FileFormat::Ar)?;
        let Some(data) = part(source, &members, |name| name.starts_with("data.tar"))? else {
            return Ok(None);
        };
        let control = part(source, &members, |name| name.starts_with("control.tar"))?;
        let control = control
            .ok_or_else(|| unsupported("the package has no control.tar that can be read"))?;
        let new = self.plan_parts(source, &data, &control, describe_for_debian)?;
        if new.members.is_empty() {
            return Ok(Some(Plan::unchanged(new.reports)));
        }
        if let Some(signature) = members.iter().find(|member| deb::is_signature(member.name())) {
            return Err(Self::breaks_signature(signature.name()));
        }
        let spans = new
            .members
            .iter()
            .map(|(index, contents)| (span_of(&members[*index]), contents.clone().into()));
        let contents = deb::with_members(source.data(), &Vec::from_iter(spans))?;
        Ok(Some(Plan::replaced(contents, new.expected(FileFormat::Ar), new.reports)))
    }

    /// `None` for any other zip file.
    pub(super) fn plan_conda(&self, source: &Source) -> Result<Option<Plan<P::Report>>> {
        let members = all_members(source, FileFormat::Zip)?;
        let Some(info) = part(source, &members, |name| conda::is_part(name, "info"))? else {
            return Ok(None);
        };
        let Some(pkg) = part(source, &members, |name| conda::is_part(name, "pkg"))? else {
            return Ok(None);
        };
        let new = self.plan_parts(source, &pkg, &info, describe_for_conda)?;
        if new.members.is_empty() {
            return Ok(Some(Plan::unchanged(new.reports)));
        }
        let mut edits = zip::Edits::default();
        for (index, contents) in &new.members {
            edits.replace(zip_replacement(members[*index].header(), contents.clone())?);
        }
        Ok(Some(Plan::replaced(
            edits.apply(source.data())?,
            new.expected(FileFormat::Zip),
            new.reports,
        )))
    }

    fn plan_parts(
        &self,
        package: &Source,
        contents: &Part,
        description: &Part,
        describe: Describe<P::Report>,
    ) -> Result<NewParts<P::Report>> {
        let mut meter = self.meter_for(package);
        let mut files =
            self.settled_members(&contents.solid, meter.split_off(1, PLANNING_SHARE))?;
        let mut new = NewParts { members: Vec::new(), reports: files.take_reports() };
        let edits = files.edits();
        if edits.is_empty() {
            return Ok(new);
        }
        let new_description = description_edits(&description.solid, &files, describe)?;
        new.members.push((contents.index, self.checked_tar(&contents.solid, &edits, meter)?));
        if !new_description.is_empty() {
            let written =
                self.checked_tar(&description.solid, &new_description, Meter::default())?;
            new.members.push((description.index, written));
        }
        new.members.sort_by_key(|(index, _)| *index);
        Ok(new)
    }

    fn checked_tar(&self, solid: &Solid, edits: &Edits, meter: Meter) -> Result<Bytes> {
        self.checked_contents(solid, self.write_tar(solid, edits, meter)?)
    }
}

impl<Report> NewParts<Report> {
    fn expected(&self, format: FileFormat) -> Expected {
        let changed = self.members.iter().map(|(index, _)| *index).collect();
        Expected::Members { format, changed, removed: HashSet::new() }
    }
}

/// The first of `members` that `is_named` so, if it is a tar file.
fn part(
    package: &Source,
    members: &[ArchiveMember],
    is_named: fn(&str) -> bool,
) -> Result<Option<Part>> {
    let Some(index) = members.iter().position(|member| is_named(member.name())) else {
        return Ok(None);
    };
    let file: Node = members[index].stored()?.open()?.deeper()?;
    let solid = Solid::of(&file, FileFormat::of(&file.data), package.threads);
    Ok(solid.filter(|solid| solid.format == FileFormat::Tar).map(|solid| Part { index, solid }))
}

fn span_of(member: &ArchiveMember) -> Span {
    match member.header().storage {
        Storage::Plain { span, .. } | Storage::Compressed { span, .. } => span,
        Storage::External(_) => Span::default(),
    }
}

fn description_edits<R>(solid: &Solid, files: &Members<R>, describe: Describe<R>) -> Result<Edits> {
    let changes = Changes::among(&files.entries);
    let mut edits = Edits::new();
    let mut entries = solid.entries(Meter::default())?;
    while let Some(entry) = entries.next_entry()? {
        if entry.is_file() {
            let new = describe(files, &changes, &entry.name(), &entries.read(entry.contents)?);
            if let Some(new) = new.map_err(|error| solid.file.locate(error))? {
                edits.insert(entries.index(), Edit::Replace(new));
            }
        }
    }
    entries.finish()?;
    Ok(edits)
}

fn describe_for_debian<R>(
    files: &Members<R>,
    changes: &Changes,
    name: &str,
    old: &Bytes,
) -> Result<Option<Bytes>> {
    let new = match name {
        "control" => deb::updated_control(old, installed_growth(files)),
        "md5sums" => deb::updated_md5sums(old, |path| changes.of(Path::new(path))),
        "conffiles" => without_gone_paths(old, |line| line, |path| changes.of(Path::new(path))),
        _ => return Ok(None),
    };
    Ok(Some(new.into()))
}

fn describe_for_conda<R>(
    _: &Members<R>,
    changes: &Changes,
    name: &str,
    old: &Bytes,
) -> Result<Option<Bytes>> {
    Ledger::of(0, name, old).map_or(Ok(None), |ledger| ledger.updated(changes))
}

/// In KiB, as dpkg-gencontrol counts.
fn installed_growth<R>(files: &Members<R>) -> i64 {
    let mut growth = 0;
    for (entry, origin) in files.entries.iter().zip(&files.origins) {
        let before = match entry.kind {
            Kind::HardLink(_) => continue,
            Kind::File => deb::installed_size(Some(origin.size)),
            _ => deb::installed_size(None),
        };
        let after = match &entry.plan.fate {
            Fate::Keep => before,
            Fate::Drop => 0,
            Fate::Replace(contents) => deb::installed_size(Some(contents.len() as u64)),
        };
        growth += after as i64 - before as i64;
    }
    growth
}
