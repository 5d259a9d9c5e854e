//! What a library is called: its path, in the input's own spelling where that says enough.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::{Identity, Library};
use crate::base::Location;
use crate::base::platform::path_text;
use crate::install::{Place, Store};

impl Library<'_> {
    /// `named` are the inputs, as they were spelled.
    pub fn name(&self, named: &HashSet<PathBuf>) -> String {
        let first = self.parts.iter().find(|part| !part.is_companion).unwrap_or(&self.parts[0]);
        let location = &first.location;
        match &self.identity {
            Identity::File(file) => file_at(location, depth(file)),
            Identity::Archived { folder, key } => {
                format!("{}!{key}", folder_of(location, &first.place, folder, 1))
            }
            Identity::Store(store) => {
                let is_one_file = self.parts.iter().all(|part| part.place == first.place);
                let is_named = first.place.archive().is_none()
                    && (named.contains(location.path()) || !location.is_on_disk());
                if is_one_file && (is_named || store.layout.is_cache()) {
                    return location.file();
                }
                folder_of(location, &first.place, &store.folder, telling_names(store))
            }
        }
    }
}

pub(super) fn is_static(archive: &Place) -> bool {
    archive.name().ends_with(".a") || archive.name().ends_with(".lib")
}

/// How many of the last names of a store's folder it takes to say whose it is.
fn telling_names(store: &Store) -> usize {
    match store.layout.is_tensile() && store.folder.name() == "library" {
        true if store.unversioned_folder().is_some() => 3,
        true => 2,
        false => 1,
    }
}

/// `folder`, which is above `file`, which is at `location`. It has at least `telling` real names.
fn folder_of(location: &Location, file: &Place, folder: &Place, telling: usize) -> String {
    if let Some(archive) = folder.archive() {
        let archive = file_at(location, depth(archive));
        let path = path_text(folder.path());
        return if path.is_empty() { archive } else { format!("{archive}!{path}") };
    }
    let on_disk = archives_around(file).last().unwrap_or(file);
    let steps_up = on_disk.path().iter().count().saturating_sub(folder.path().iter().count());
    let spelled = location.path().ancestors().nth(steps_up);
    let spelled =
        spelled.filter(|path| last_names(path, telling) == last_names(folder.path(), telling));
    path_text(spelled.unwrap_or(folder.path())).into_owned()
}

fn last_names(path: &Path, count: usize) -> PathBuf {
    path.iter().rev().take(count).collect()
}

/// The file that is `depth` archives deep on the way to `location`.
fn file_at(location: &Location, depth: usize) -> String {
    let path = path_text(location.path()).into_owned();
    location.members().take(depth).fold(path, |name, member| name + "!" + member)
}

fn depth(place: &Place) -> usize {
    archives_around(place).count()
}

fn archives_around(place: &Place) -> impl Iterator<Item = &Place> {
    std::iter::successors(place.archive(), |archive| archive.archive())
}
