//! The files on the disk that an input's libraries would open, and that the walk did not pass.
//!
//! They are outside the input, as when only a library is named, or are links to files in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::{Holder, Inventory, Marker, Seen, Sighting};
use crate::install::{Layout, Place, Places, Role, StoreFile};

/// The deepest store has its files in `PACK/FAMILY/KERNEL`.
const DEEPEST_SUBFOLDER: usize = 3;

pub(super) fn on_disk(inventory: &Inventory, places: &Places) -> Vec<PathBuf> {
    let mut folders = HashSet::default();
    let mut patterns = HashSet::default();
    for sighting in &inventory.sightings {
        folders.extend(own_tensile_folder(sighting));
        if let Some(host) = sighting.host().filter(|host| host.is_on_disk) {
            folders.extend(&host.store_folders);
            patterns.extend(host.marker.iter().flat_map(|marker| &marker.archives));
        }
    }
    let mut files = BTreeSet::new();
    for folder in folders {
        add_store_files(folder, folder, DEEPEST_SUBFOLDER, &mut files);
    }
    files.extend(patterns.into_iter().flat_map(|pattern| archives(pattern.path())));
    if files.is_empty() {
        return Vec::new();
    }

    let damaged = inventory.errors.iter().filter_map(|error| error.location());
    let locations = inventory.sightings.iter().map(|sighting| &sighting.location).chain(damaged);
    let passed: HashSet<Place> = locations.map(|at| places.on_disk(at.path())).collect();
    files.into_iter().filter(|file| !passed.contains(&places.on_disk(file))).collect()
}

/// Whether the answer for `sighting` depends on other files.
pub(super) fn are_needed_by(sighting: &Sighting) -> bool {
    let is_split = sighting.host().is_some_and(|host| host.marker.is_some());
    let is_in_tensile_store = sighting.code().is_some_and(
        |code| matches!(&code.holder, Holder::Store(store, _) if store.layout.is_tensile()),
    );
    is_split || is_in_tensile_store || sighting.leads_to_code()
}

/// An index leads to other files, and code is of no use to a library without its index.
fn own_tensile_folder(sighting: &Sighting) -> Option<&Place> {
    let store = match &sighting.seen {
        Seen::Index(store, _) => store,
        Seen::Code(code) => match &code.holder {
            Holder::Store(store, _) if store.layout != Layout::Tensile => store,
            _ => return None,
        },
        _ => return None,
    };
    let is_on_disk = sighting.location.is_on_disk();
    (store.layout.is_tensile() && is_on_disk).then_some(&store.folder)
}

/// A folder that cannot be listed has no files, for the library as for us.
fn add_store_files(store: &Place, folder: &Place, depth: usize, files: &mut BTreeSet<PathBuf>) {
    for entry in fs::read_dir(folder.path()).into_iter().flatten().flatten() {
        let place = folder.join(entry.file_name());
        let Ok(metadata) = place.path().metadata() else { continue };
        if metadata.is_dir() && depth > 0 {
            add_store_files(store, &place, depth - 1, files);
        } else if metadata.is_file() {
            let file = StoreFile::at(&place);
            if file.store.folder == *store && matches!(file.role, Role::Code | Role::Index) {
                files.insert(place.path().to_owned());
            }
        }
    }
}

/// The archives of every GPU, so that a no can tell which are there.
fn archives(pattern: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = glob::Pattern::escape(&pattern.to_string_lossy());
    let paths = glob::glob(&pattern.replacen(Marker::ANY_TARGET, "*", 1));
    paths.into_iter().flatten().flatten().filter(|path| path.is_file())
}
