//! Settling what leaves a directory or a package, once each of its files has been planned.
//!
//! A file that is to go may yet be needed, under the name of a link or for the sake of other files.
//! One that does go takes with it the links that lead to it, and the folders that it leaves empty.

use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::engine::Engine;
use super::plan::{Fate, Plan};
use super::{FileOutcome, Policy, Proposal, Standing};
use crate::base::platform::path_text;
use crate::base::{Location, Step};

/// As on Linux, a path that takes more symbolic links than this leads nowhere.
const MOST_LINKS_IN_PATH: usize = 40;

/// One name in a directory or a package.
pub(super) struct Entry<Report, New> {
    /// From the top of the directory, or as the package spells it.
    pub path: PathBuf,
    pub kind: Kind,
    pub plan: Plan<Report, New>,
}

pub(super) enum Kind {
    File,
    Folder,
    /// The target counts from the link's folder or, if it is absolute, from the top of the listing.
    SymbolicLink(PathBuf),
    /// Another name of the file at this path.
    HardLink(PathBuf),
    /// Anything else. It always stays.
    Other,
}

impl<Report, New> Entry<Report, New> {
    /// For all but files, whose fate follows from that of the files.
    pub fn unplanned(path: PathBuf, kind: Kind) -> Self {
        Self { path, kind, plan: Plan::unchanged(Vec::new()) }
    }

    pub fn goes(&self) -> bool {
        self.plan.fate.is_drop()
    }

    /// GNU tar stores a file that it is given twice as a hard link to its own name.
    fn is_link_to_itself(&self) -> bool {
        matches!(&self.kind, Kind::HardLink(file) if plain(file) == plain(&self.path))
    }
}

/// The reports of all `entries`, in order.
pub(super) fn take_reports<Report, New>(entries: &mut [Entry<Report, New>]) -> Vec<Report> {
    entries.iter_mut().flat_map(|entry| entry.plan.reports.drain(..)).collect()
}

/// A link, by its index in the listing, and the path that it leads to in the end.
struct Link {
    index: usize,
    target: PathBuf,
}

impl<P: Policy> Engine<'_, P> {
    /// Makes final the fate of each of `entries`, which are all that `container` holds.
    pub(super) fn settle<New>(&self, container: &Location, entries: &mut [Entry<P::Report, New>]) {
        if !entries.iter().any(Entry::goes) {
            return;
        }
        let paths: Vec<PathBuf> = entries.iter().map(|entry| plain(&entry.path)).collect();
        let links = resolved_links(entries, &paths);
        let needed = self.needed_by_links(container, entries, &paths, &links);
        let shared = names_that_stay_too(entries, &paths);
        self.review(container, entries, |index| {
            let path = &*paths[index];
            shared.contains(path) || path.ancestors().any(|path| needed.contains(path))
        });

        // Each round removes the links to what has gone, which may leave more folders empty.
        for _ in 0..MOST_LINKS_IN_PATH {
            let gone = gone_paths(entries, &paths);
            let mut has_dropped_link = false;
            for Link { index, target } in &links {
                let link = &mut entries[*index];
                if !link.goes() && gone.contains(&**target) {
                    link.plan.fate = Fate::Drop;
                    has_dropped_link = true;
                    if !link.is_link_to_itself() {
                        let location = location_in(container, &link.path);
                        link.plan.reports.push(self.policy.report(FileOutcome::removed(&location)));
                    }
                }
            }
            for (entry, path) in entries.iter_mut().zip(&paths) {
                if matches!(entry.kind, Kind::Folder) && gone.contains(&**path) {
                    entry.plan.fate = Fate::Drop;
                }
            }
            if !has_dropped_link {
                break;
            }
        }
    }

    /// The files and folders that would lose something, and that the policy needs under a link's name.
    fn needed_by_links<'l, New>(
        &self,
        container: &Location,
        entries: &[Entry<P::Report, New>],
        paths: &[PathBuf],
        links: &'l [Link],
    ) -> HashSet<&'l Path> {
        let at_stake = with_folders_above(entries, paths, |entry, _| entry.goes());
        let mut needed = HashSet::default();
        for Link { index, target } in links.iter().filter(|link| at_stake.contains(&*link.target)) {
            let link = location_in(container, &entries[*index].path);
            if self.policy.needs_link(&link, &location_in(container, target)) {
                needed.insert(&**target);
            }
        }
        needed
    }

    /// Lets the policy see all files together, and keeps those that it or a link needs after all.
    fn review<New>(
        &self,
        container: &Location,
        entries: &mut [Entry<P::Report, New>],
        is_linked: impl Fn(usize) -> bool,
    ) {
        let mut proposals = Vec::with_capacity(entries.len());
        for (index, entry) in entries.iter_mut().enumerate() {
            let standing = match entry.goes() {
                false => Standing::Stays,
                true if is_linked(index) => Standing::Linked,
                true => Standing::Goes,
            };
            proposals.push(Proposal {
                path: &entry.path,
                standing,
                reports: &mut entry.plan.reports,
            });
        }
        self.policy.review(container, &mut proposals);

        let standings: Vec<_> = proposals.iter().map(|proposal| proposal.standing).collect();
        for (entry, standing) in entries.iter_mut().zip(standings) {
            if entry.goes() && standing != Standing::Goes {
                entry.plan.fate = Fate::Keep;
            }
        }
    }
}

/// The names that an archive has both for a file that is to go and for something that stays.
/// Without the one, unpacking would give the other, to that name or to a hard link.
fn names_that_stay_too<'p, R, N>(
    entries: &[Entry<R, N>],
    paths: &'p [PathBuf],
) -> HashSet<&'p Path> {
    let named = entries.iter().zip(paths.iter().map(PathBuf::as_path));
    let going: HashSet<_> =
        named.clone().filter(|(entry, _)| entry.goes()).map(|(_, path)| path).collect();
    let staying = named.filter(|(entry, _)| !entry.goes() && !entry.is_link_to_itself());
    staying.map(|(_, path)| path).filter(|path| going.contains(path)).collect()
}

/// The files and links that go, and the folders, listed or not, in which nothing else is left.
fn gone_paths<'p, R, N>(entries: &[Entry<R, N>], paths: &'p [PathBuf]) -> HashSet<&'p Path> {
    let mut gone = with_folders_above(entries, paths, |entry, _| entry.goes());
    // A folder that loses nothing stays, even if it is empty: that is somebody's wish.
    let staying = with_folders_above(entries, paths, |entry, path| {
        let loses_something = matches!(entry.kind, Kind::Folder) && gone.contains(path);
        !entry.goes() && !loses_something && !entry.is_link_to_itself()
    });
    gone.retain(|path| !staying.contains(path));
    // In an image, a file can have the name of a lower layer's folder, whose whiteouts stay.
    let files = entries.iter().zip(paths).filter(|(entry, _)| !matches!(entry.kind, Kind::Folder));
    gone.extend(files.filter(|(entry, _)| entry.goes()).map(|(_, path)| &**path));
    gone
}

/// The paths of the chosen entries, and of all folders above them but the top.
fn with_folders_above<'p, R, N>(
    entries: &[Entry<R, N>],
    paths: &'p [PathBuf],
    is_chosen: impl Fn(&Entry<R, N>, &Path) -> bool,
) -> HashSet<&'p Path> {
    let mut found = HashSet::default();
    for (_, path) in entries.iter().zip(paths).filter(|(entry, path)| is_chosen(entry, path)) {
        for path in path.ancestors().filter(|path| !path.as_os_str().is_empty()) {
            if !found.insert(path) {
                break;
            }
        }
    }
    found
}

/// The links that lead to a path inside the listing.
fn resolved_links<R, N>(entries: &[Entry<R, N>], paths: &[PathBuf]) -> Vec<Link> {
    let mut targets = HashMap::default();
    for (entry, path) in entries.iter().zip(paths).filter(|(entry, _)| !entry.is_link_to_itself()) {
        match &entry.kind {
            Kind::SymbolicLink(target) => targets.insert(&**path, target.clone()),
            Kind::HardLink(file) => targets.insert(&**path, Path::new("/").join(file)),
            _ => None,
        };
    }
    let mut links = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let mut links_left = MOST_LINKS_IN_PATH;
        if matches!(entries[index].kind, Kind::SymbolicLink(_) | Kind::HardLink(_))
            && let Some(target) = follow(PathBuf::new(), path, &targets, &mut links_left)
        {
            links.push(Link { index, target });
        }
    }
    links
}

/// Where `path` leads from the folder `here`; `None` if it leaves the listing or goes in circles.
fn follow(
    mut here: PathBuf,
    path: &Path,
    targets: &HashMap<&Path, PathBuf>,
    links_left: &mut usize,
) -> Option<PathBuf> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => here.clear(),
            Component::ParentDir => here = here.parent()?.to_owned(),
            Component::Normal(name) => {
                here.push(name);
                if let Some(target) = targets.get(&*here) {
                    *links_left = links_left.checked_sub(1)?;
                    here.pop();
                    here = follow(here, target, targets, links_left)?;
                }
            }
        }
    }
    Some(here)
}

/// `usr/lib` for `./usr/lib/` and `/usr/lib`.
fn plain(path: &Path) -> PathBuf {
    let mut parts = path.components();
    // Paths compare by their components, so only the start needs work.
    while let Some(Component::CurDir | Component::RootDir) = parts.clone().next() {
        parts.next();
    }
    parts.as_path().to_owned()
}

/// The location of a name that is not opened.
pub(super) fn location_in(container: &Location, path: &Path) -> Location {
    if container.is_real_file() && container.path().is_dir() {
        return Location::of_file(&container.path().join(path), 0);
    }
    container.part(Default::default()).then(Step::Member(path_text(path).into()))
}
