//! What was seen of an input, as plain data.
//!
//! A library's answer can depend on files anywhere in its package, and a compressed package is read
//! once, from start to end. So each file is noted as it passes, and the answers are worked out after.

mod companions;
mod host;
mod links;
mod observer;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

pub(super) use self::host::{Host, Marker};
use self::observer::Observer;
pub(crate) use self::observer::store_of;
use super::{Answer, SupportQuery};
use crate::base::{Error, Location};
use crate::format::stores::tensile::Index;
use crate::install::{GpuName, Place, Store};
use crate::target::TargetFilter;
use crate::walk::{Input, Survey, Walk};

/// All that the answers to one [`SupportQuery`] depend on.
#[derive(Clone, Debug)]
pub(crate) struct Inventory {
    pub(super) query: SupportQuery,
    pub(super) sightings: Vec<Sighting>,
    pub(super) errors: Vec<Error>,
    pub(super) survey: Survey,
    /// The inputs, as they were spelled.
    pub(super) named: HashSet<PathBuf>,
    pub(super) is_filtered: bool,
}

/// Something that bears on an answer.
#[derive(Clone, Debug)]
pub(super) struct Sighting {
    pub location: Location,
    /// The file that it is in.
    pub place: Place,
    /// Whether it is outside the input, and was read because something in the input leads to it.
    pub is_companion: bool,
    pub seen: Seen,
}

#[derive(Clone, Debug)]
pub(super) enum Seen {
    Code(Code),
    /// An index of a Tensile store. Only an intact master or shard for the query's GPUs is read.
    Index(Store, Option<Arc<Index>>),
    Host(Host),
    /// A link in a package, and where it leads.
    Link(Place),
}

/// A bundle, a bare image, or an archive or a database of a store.
#[derive(Clone, Debug)]
pub(super) struct Code {
    /// What it would say on its own, for each GPU of the query.
    pub answers: Vec<Answer>,
    pub holder: Holder,
    /// How many of its images the target filter keeps.
    pub kept_images: usize,
}

/// What some code answers with.
#[derive(Clone, Debug)]
pub(super) enum Holder {
    /// Nothing: it is a bundle that the runtime is given.
    Bundle,
    /// The other images in its host file, among which the program chooses.
    Embedded,
    /// The rest of this store, in which its name says that it is for these GPUs.
    Store(Store, Option<GpuName>),
    /// What other kpack archives hold under this key, which names one bundle of one library.
    Kpack(String),
}

impl Inventory {
    /// Reads the input, and the files on the disk that its libraries lead to.
    pub fn take(walk: &Walk, query: &SupportQuery) -> Self {
        let targets = walk.target_filter();
        let observer = Arc::new(Observer::new(query.clone(), targets.clone()));
        // The walk runs without its filter, so that it hides no gap.
        let everything = walk.clone().targets(TargetFilter::default()).unhashed();
        let mut inventory = Self {
            query: query.clone(),
            sightings: Vec::new(),
            errors: Vec::new(),
            survey: Survey::default(),
            named: walk.inputs().iter().map(|input| input.to_string().into()).collect(),
            is_filtered: !targets.is_empty() || !query.filter.texts().is_empty(),
        };
        inventory.survey = inventory.add(&everything, &observer, false);
        inventory.add_companions_of_members(&everything, &observer);
        links::follow(&mut inventory.sightings);
        let own = inventory.sightings.iter().filter(|sighting| !sighting.is_companion);
        let codes = own.filter_map(Sighting::code);
        inventory.survey.kept = codes.map(|code| code.kept_images).sum();

        let companions = companions::on_disk(&inventory, &observer.places);
        if !companions.is_empty() {
            let inputs = companions.into_iter().map(Input::Path).collect();
            inventory.add(&everything.over(inputs), &observer, true);
        }
        inventory
    }

    /// What would be seen if the files on the disk that are `touched` gave way to `replacements`.
    pub fn edited(&self, is_touched: impl Fn(&Path) -> bool, replacements: Self) -> Self {
        let mut edited = self.clone();
        edited.sightings.retain(|sighting| !is_touched(sighting.location.path()));
        edited.sightings.extend(replacements.sightings);
        edited.errors.retain(|error| !error.location().is_some_and(|at| is_touched(at.path())));
        edited.errors.extend(replacements.errors);
        edited
    }

    /// A member that is named alone still finds its store, and its kpack archives, in its package.
    fn add_companions_of_members(&mut self, walk: &Walk, observer: &Arc<Observer>) {
        let members = walk.inputs().iter().filter_map(Input::member_path);
        let packages: BTreeSet<_> = members
            .filter_map(
                |member| if let Input::Path(path) = member.package { Some(path) } else { None },
            )
            .collect();
        if packages.is_empty() || !self.sightings.iter().any(companions::are_needed_by) {
            return;
        }
        let passed: HashSet<_> = self.sightings.iter().map(|it| it.place.clone()).collect();
        self.add(&walk.over(packages.into_iter().map(Input::Path).collect()), observer, true);
        self.sightings
            .retain(|it| !it.is_companion || (it.host().is_none() && !passed.contains(&it.place)));
    }

    fn add(&mut self, walk: &Walk, observer: &Arc<Observer>, is_companion: bool) -> Survey {
        let watcher = Box::new(observer.clone());
        let observer = observer.clone();
        let mut results = walk.stream_sets_watched(Some(watcher), move |set| observer.set(set));
        for result in &mut results {
            match result {
                Ok(observation) => {
                    let sighting = observation.sighting;
                    self.sightings.extend(sighting.map(|seen| Sighting { is_companion, ..seen }));
                    self.errors.extend(observation.damage);
                }
                Err(error) => self.errors.push(error),
            }
        }
        results.survey().clone()
    }
}

impl Sighting {
    pub fn code(&self) -> Option<&Code> {
        if let Seen::Code(code) = &self.seen { Some(code) } else { None }
    }

    pub fn host(&self) -> Option<&Host> {
        if let Seen::Host(host) = &self.seen { Some(host) } else { None }
    }

    pub fn leads_to_code(&self) -> bool {
        matches!(self.seen, Seen::Index(..))
            || self.host().is_some_and(|host| !host.store_folders.is_empty())
    }

    /// What its code says on its own for the query's GPU of this index.
    pub fn answer(&self, gpu: usize) -> Option<&Answer> {
        self.code()?.answers.get(gpu)
    }
}
