//! Sorting what was seen into libraries, each of which answers by its own rule.

mod alternatives;
mod aotriton;
mod kpack;
mod naming;
mod tensile;

use foldhash::{HashMap, HashSet};

use self::alternatives::{Among, together};
use self::kpack::Archives;
use super::inventory::{Holder, Host, Inventory, Seen, Sighting};
use super::{Answer, Reason};
use crate::install::{Layout, Place, RocmLibrary, Store};
use crate::target::TargetId;

/// A host file or a store, with what was seen of it.
pub(super) struct Library<'a> {
    pub identity: Identity,
    /// The layout of a store.
    pub layout: Option<Layout>,
    /// Whether the input holds some of it, or a library that uses it.
    is_in_input: bool,
    /// Whether the input holds the library that uses this store.
    has_owner: bool,
    /// The folder that a host file cannot work without, if there is none.
    missing_store: Option<Layout>,
    parts: Vec<&'a Sighting>,
}

/// What tells a library from all others, whatever it is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    File(Place),
    /// Tensile's layouts count as one, since a folder need not say whose it is.
    Store(Store),
    /// What the kpack archives of a folder hold for a library that is not in the input.
    Archived {
        folder: Place,
        key: String,
    },
}

impl Identity {
    fn of_store(layout: Layout, folder: &Place) -> Self {
        let layout = if layout.is_tensile() { Layout::Tensile } else { layout };
        Self::Store(Store { layout, folder: folder.clone() })
    }

    /// The objects of a static library are one library.
    fn of_file(place: &Place) -> Self {
        Self::File(place.archive().filter(|it| naming::is_static(it)).unwrap_or(place).clone())
    }
}

/// One GPU of a query.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub index: usize,
    pub gpu: &'a TargetId,
}

/// The libraries of an inventory, in file order.
pub(super) struct Libraries<'a> {
    all: Vec<Library<'a>>,
    indices: HashMap<Identity, usize>,
    archives: Archives<'a>,
}

impl<'a> Libraries<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let archives = Archives::of(&inventory.sightings);
        let mut libraries = Self { all: Vec::new(), indices: HashMap::default(), archives };
        for sighting in &inventory.sightings {
            libraries.add(sighting);
        }
        let hosts = inventory.sightings.iter().filter(|sighting| !sighting.is_companion);
        for sighting in hosts {
            if let Some(host) = sighting.host() {
                libraries.join_store(&sighting.place, host);
            }
        }
        libraries
    }

    pub fn iter(&self) -> impl Iterator<Item = &Library<'a>> {
        self.all.iter().filter(|library| library.is_in_input)
    }

    /// A row for each bundle that the runtime is given, and one for all that a program chooses from.
    pub fn answers(&self, library: &Library, name: &str, asked: Asked) -> Vec<Answer> {
        let answer = match (&library.identity, library.layout) {
            (Identity::Archived { .. }, _) => return kpack::without_library(library, name, asked),
            (_, None) => return self.host_answers(library, asked),
            (_, Some(Layout::Aotriton)) => aotriton::answer(library, name, asked),
            (_, Some(layout)) if layout.is_tensile() => tensile::answer(library, name, asked),
            (_, Some(_)) => together(library.code(asked), Among::Files(name)),
        };
        Vec::from_iter(answer)
    }

    fn host_answers(&self, library: &Library, asked: Asked) -> Vec<Answer> {
        let mut answers = Vec::new();
        for file in library.parts.chunk_by(|a, b| a.place == b.place) {
            let mut embedded = Vec::new();
            for part in file {
                match &part.seen {
                    Seen::Code(code) if matches!(code.holder, Holder::Embedded) => {
                        embedded.push(&code.answers[asked.index]);
                    }
                    Seen::Code(code) => answers.push(code.answers[asked.index].clone()),
                    Seen::Host(host) => {
                        let lack = library.missing_store.map(|layout| lack_of_store(layout, host));
                        answers.extend(lack.map(|why| Answer::gap(&part.location, asked.gpu, why)));
                        answers.extend(self.archives.answers(part, asked));
                    }
                    Seen::Index(..) | Seen::Link(_) => {}
                }
            }
            answers.extend(together(embedded, Among::Embedded));
        }
        answers
    }

    fn add(&mut self, sighting: &'a Sighting) {
        let store = match &sighting.seen {
            Seen::Index(store, _) => Some(store),
            Seen::Link(_) => return,
            Seen::Code(code) if let Holder::Store(store, _) = &code.holder => Some(store),
            Seen::Code(_) | Seen::Host(_) => None,
        };
        let identity = match (store, sighting.code().map(|code| &code.holder)) {
            (Some(store), _) => Identity::of_store(store.layout, &store.folder),
            (_, Some(Holder::Kpack(_))) if self.archives.is_claimed(sighting) => return,
            (_, Some(Holder::Kpack(key))) => Identity::Archived {
                folder: sighting.place.folder(),
                key: kpack::library_of(key).to_owned(),
            },
            _ => Identity::of_file(&sighting.place),
        };
        let index = *self.indices.entry(identity.clone()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Library {
                identity,
                layout: store.map(|store| store.layout),
                is_in_input: false,
                has_owner: false,
                missing_store: None,
                parts: Vec::new(),
            });
        }
        let library = &mut self.all[index];
        library.is_in_input |= !sighting.is_companion;
        library.parts.push(sighting);
    }

    /// Finds the store of a library such as librocblas, which then follows that library's rule.
    fn join_store(&mut self, file: &Place, host: &Host) {
        let Some(layout) = host.library.and_then(RocmLibrary::layout) else { return };
        let mut stores = host.store_folders.iter().map(|folder| Identity::of_store(layout, folder));
        let found = stores.find_map(|store| self.indices.get(&store).copied());
        match found.or_else(|| self.versioned_store(layout, host)) {
            Some(index) => {
                let store = &mut self.all[index];
                store.is_in_input = true;
                store.has_owner = true;
                store.layout = Some(layout);
            }
            None => self.all[self.indices[&Identity::of_file(file)]].missing_store = Some(layout),
        }
    }

    fn versioned_store(&self, layout: Layout, host: &Host) -> Option<usize> {
        self.all.iter().position(|library| match &library.identity {
            Identity::Store(store) if library.layout == Some(layout) => {
                store.unversioned_folder().is_some_and(|it| host.store_folders.contains(&it))
            }
            _ => false,
        })
    }
}

fn lack_of_store(layout: Layout, host: &Host) -> Reason {
    if host.hides_its_kernels {
        return Reason::Unread { format: "the kernels inside an AOTriton from before 0.8" };
    }
    Reason::NoStore { folder: layout.installed_folder() }
}

impl<'a> Library<'a> {
    /// Whether its kernels are the runtime's own.
    pub fn is_runtime(&self) -> bool {
        let mut hosts = self.parts.iter().filter_map(|part| part.host()?.library);
        hosts.any(RocmLibrary::is_runtime)
    }

    /// Whether this gap is no mere part: rocBLAS aborts the process, and an install without its
    /// kpack archives is not whole.
    pub fn is_stopped_by(&self, gap: &Reason) -> bool {
        match gap {
            Reason::NoIndex { .. } => self.layout == Some(Layout::Rocblas),
            Reason::NoStore { .. } => self.missing_store == Some(Layout::Rocblas),
            other => matches!(other, Reason::MovedAway { .. }),
        }
    }

    /// What each piece of its code says on its own.
    fn code(&self, asked: Asked) -> impl Iterator<Item = &'a Answer> {
        self.parts.iter().filter_map(move |part| part.answer(asked.index))
    }
}

/// The file names of the ROCm libraries that the input needs and does not hold, sorted.
pub(super) fn absent_libraries(inventory: &Inventory) -> Vec<String> {
    let mut held = HashSet::default();
    let mut needed = Vec::new();
    for sighting in inventory.sightings.iter().filter(|sighting| !sighting.is_companion) {
        if matches!(sighting.seen, Seen::Host(_) | Seen::Link(_)) {
            held.insert(sighting.place.name().to_ascii_lowercase());
        }
        if let Some(host) = sighting.host() {
            held.extend(host.own_name.as_deref().map(str::to_ascii_lowercase));
            needed.extend(&host.needed);
        }
    }
    needed.sort();
    // Inserting also leaves out a second spelling of the same name.
    needed.into_iter().filter(|name| held.insert(name.to_ascii_lowercase())).cloned().collect()
}
