//! Giving a package with links the answers that it would have once it is installed.

use foldhash::HashMap;

use super::{Code, Holder, Host, Seen, Sighting};
use crate::install::{Audience, Layout, Links, Place, RocmLibrary, Role, StoreFile};

/// Puts what each link in a store leads to in that link's place, and leads each library to the
/// real folder of its store. Of the links themselves, only those that name a library stay.
pub(super) fn follow(sightings: &mut Vec<Sighting>) {
    let mut links = Links::default();
    for sighting in &*sightings {
        if let Seen::Link(target) = &sighting.seen {
            links.insert(sighting.place.clone(), target.clone());
        }
    }
    if links.is_empty() {
        return;
    }
    let mut by_place = HashMap::<&Place, Vec<&Seen>>::default();
    for sighting in &*sightings {
        by_place.entry(&sighting.place).or_default().push(&sighting.seen);
    }
    let mut stand_ins = Vec::new();
    for link in sightings.iter().filter(|sighting| is_link(sighting)) {
        let file = StoreFile::at(&link.place);
        if matches!(file.role, Role::Code | Role::Index) {
            let real = by_place.get(&links.real(&link.place));
            let seen = as_file(&file, real.map_or(&[], Vec::as_slice));
            stand_ins.extend(seen.into_iter().map(|seen| Sighting { seen, ..link.clone() }));
        }
    }

    sightings.retain(|it| !is_link(it) || RocmLibrary::named(it.place.name()).is_some());
    sightings.append(&mut stand_ins);
    for sighting in sightings {
        if let Seen::Host(host) = &mut sighting.seen {
            follow_to_folders(host, &links);
        }
    }
}

fn is_link(sighting: &Sighting) -> bool {
    matches!(sighting.seen, Seen::Link(_))
}

/// What would be seen of `file` if it had the contents of which `real` was seen.
fn as_file(file: &StoreFile, real: &[&Seen]) -> Vec<Seen> {
    if file.role == Role::Index {
        let index = real.iter().find_map(|seen| match seen {
            Seen::Index(_, index) => index.clone(),
            _ => None,
        });
        return vec![Seen::Index(file.store.clone(), index)];
    }
    let gpus = if let Audience::Only(gpus) = &file.audience { Some(gpus) } else { None };
    let copies = real.iter().filter_map(|seen| {
        let Seen::Code(code) = seen else { return None };
        let holder = match file.store.layout {
            Layout::Kpack => code.holder.clone(),
            _ => Holder::Store(file.store.clone(), gpus.cloned()),
        };
        Some(Seen::Code(Code { answers: code.answers.clone(), holder, kept_images: 0 }))
    });
    copies.collect()
}

fn follow_to_folders(host: &mut Host, links: &Links) {
    for folder in &mut host.store_folders {
        *folder = links.real(folder);
    }
    for archive in host.marker.iter_mut().flat_map(|marker| &mut marker.archives) {
        *archive = links.real(&archive.folder()).join(archive.name());
    }
}
