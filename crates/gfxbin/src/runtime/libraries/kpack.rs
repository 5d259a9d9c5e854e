//! A library that kpack has split: each of its bundles is a key in an archive that it leads to.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::alternatives::{Among, speaking_for, together};
use super::{Asked, Library};
use crate::install::Place;
use crate::runtime::inventory::{Holder, Marker, Sighting};
use crate::runtime::modes::usual_mode;
use crate::runtime::{Answer, Fit, Reason};
use crate::target::TargetId;

/// Every kpack archive that was seen, by its place as text.
pub(super) struct Archives<'a> {
    by_place: BTreeMap<String, Archive<'a>>,
    /// For each archive, the libraries of the input that lead to it.
    claims: HashMap<&'a Place, HashSet<&'a str>>,
}

struct Archive<'a> {
    place: &'a Place,
    targets: HashSet<&'a TargetId>,
    bundles: HashMap<&'a str, &'a Sighting>,
}

/// An archive that a search path leads to.
struct Lead<'s, 'a> {
    archive: &'s Archive<'a>,
    /// The target ID that it takes to come there, if the path has a place for one.
    target: Option<&'s str>,
}

impl<'a> Archives<'a> {
    pub fn of(sightings: &'a [Sighting]) -> Self {
        let mut by_place = BTreeMap::new();
        for sighting in sightings {
            let Some(key) = key_of(sighting) else { continue };
            let archive = by_place.entry(sighting.place.to_string()).or_insert_with(|| Archive {
                place: &sighting.place,
                targets: HashSet::default(),
                bundles: HashMap::default(),
            });
            archive.targets.extend(sighting.answer(0).into_iter().flat_map(|it| &it.available));
            archive.bundles.insert(key, sighting);
        }
        let archives = Self { by_place, claims: HashMap::default() };
        let mut claims = HashMap::<_, HashSet<_>>::default();
        for marker in sightings.iter().filter_map(marker_of) {
            for lead in archives.leads(marker) {
                claims.entry(lead.archive.place).or_default().insert(&*marker.key);
            }
        }
        Self { claims, ..archives }
    }

    /// Whether a library of the input answers for this bundle of an archive.
    pub fn is_claimed(&self, bundle: &Sighting) -> bool {
        let claims = self.claims.get(&bundle.place);
        claims.zip(key_of(bundle)).is_some_and(|(claims, key)| claims.contains(library_of(key)))
    }

    /// A row for each bundle of `host`, or one for all if no archive opens. None if it is not split.
    pub fn answers(&self, host: &Sighting, asked: Asked) -> Vec<Answer> {
        let Some(marker) = marker_of(host) else { return Vec::new() };
        let leads = self.leads(marker);
        let device = usual_mode(asked.gpu);
        let opened: Vec<_> = leads.iter().filter(|lead| lead.is_opened_by(&device)).collect();
        // The first that has the target is final, whether or not it has the key.
        let fitting = opened.iter().filter_map(|lead| Some((lead.archive.fit(&device)?, lead)));
        let chosen = fitting.min_by_key(|(fit, _)| *fit).map(|(_, lead)| lead.archive);

        let mut answers = Vec::new();
        for index in bundle_indices(marker, &leads) {
            let key = format!("{}#{index}", marker.key);
            let own = match chosen {
                Some(archive) => archive.answer(&key, asked).cloned().ok_or_else(|| {
                    Reason::NoKey { archive: archive.place.name().to_owned(), key: key.clone() }
                }),
                None if opened.is_empty() => Err(moved_away(marker, asked.gpu)),
                None => Err(Reason::NoCode { gpu: asked.gpu.clone() }),
            };
            let own = own.unwrap_or_else(|reason| Answer::gap(&host.location, asked.gpu, reason));
            let all = leads.iter().filter_map(|lead| lead.archive.answer(&key, asked));
            answers.push(Answer {
                file: host.location.file(),
                bundle: usize::try_from(index).ok(),
                count: 1,
                ..speaking_for(&own, &Vec::from_iter(all))
            });
        }
        if opened.is_empty() {
            let whole = speaking_for(&answers[0], &Vec::from_iter(&answers));
            return vec![Answer { bundle: None, ..whole }];
        }
        answers
    }

    /// What the search paths lead to for any GPU, in the order in which they are tried.
    fn leads(&self, marker: &Marker) -> Vec<Lead<'_, 'a>> {
        let mut leads = Vec::new();
        for pattern in marker.archives.iter().map(Place::to_string) {
            let Some((prefix, suffix)) = pattern.split_once(Marker::ANY_TARGET) else {
                let archive = self.by_place.get(&pattern);
                leads.extend(archive.map(|archive| Lead { archive, target: None }));
                continue;
            };
            let start = leads.len();
            for (place, archive) in self.by_place.range(prefix.to_owned()..) {
                let Some(rest) = place.strip_prefix(prefix) else { break };
                let target = rest.strip_suffix(suffix).filter(|target| !target.contains('/'));
                leads.extend(target.map(|target| Lead { archive, target: Some(target) }));
            }
            // Both features, then `sramecc`, then `xnack`, then neither: that is by length.
            leads[start..].sort_by_key(|lead| std::cmp::Reverse(lead.target.map(str::len)));
        }
        leads
    }
}

impl Lead<'_, '_> {
    fn is_opened_by(&self, device: &TargetId) -> bool {
        self.target.is_none_or(|text| {
            let target = TargetId::from_stored(text);
            target.as_str() == text && fit_of(&target, device).is_some()
        })
    }
}

impl Archive<'_> {
    fn fit(&self, device: &TargetId) -> Option<Fit> {
        self.targets.iter().filter_map(|target| fit_of(target, device)).min()
    }

    fn answer(&self, key: &str, asked: Asked) -> Option<&Answer> {
        self.bundles.get(key)?.answer(asked.index)
    }
}

/// HIP asks kpack for the processor and its generic target, and never for SPIR-V.
fn fit_of(target: &TargetId, device: &TargetId) -> Option<Fit> {
    Fit::of(target, device).filter(|&fit| fit != Fit::Spirv)
}

/// Those of the library's wrappers or, if they cannot be read, of the archives. There is one at least.
fn bundle_indices(marker: &Marker, leads: &[Lead]) -> BTreeSet<u64> {
    let mut indices = BTreeSet::from_iter(marker.bundles.iter().copied());
    if indices.is_empty() {
        let keys = leads.iter().flat_map(|lead| lead.archive.bundles.keys());
        let own = keys.filter_map(|key| key.strip_prefix(&marker.key)?.strip_prefix('#'));
        indices.extend(own.filter_map(|index| index.parse::<u64>().ok()).chain([0]));
    }
    indices
}

fn moved_away(marker: &Marker, gpu: &TargetId) -> Reason {
    let paths = marker.search_paths.iter();
    let archives = paths.map(|path| path.replacen(Marker::ANY_TARGET, gpu.processor_name(), 1));
    Reason::MovedAway { archives: archives.collect() }
}

/// With no library to say which archive is opened, any of them will do for each key.
pub(super) fn without_library(library: &Library, name: &str, asked: Asked) -> Vec<Answer> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for part in &library.parts {
        let index = key_of(part).and_then(|key| key.rsplit_once('#')?.1.parse::<usize>().ok());
        by_key.entry(index).or_default().extend(part.answer(asked.index));
    }
    let mut answers = Vec::new();
    for (bundle, alternatives) in by_key {
        let answer = together(alternatives, Among::Files(name));
        answers.extend(answer.map(|answer| Answer { bundle, ..answer }));
    }
    answers
}

/// `lib/a.so` of `lib/a.so#0`.
pub(super) fn library_of(key: &str) -> &str {
    key.rsplit_once('#').map_or(key, |(library, _)| library)
}

fn key_of(sighting: &Sighting) -> Option<&str> {
    if let Holder::Kpack(key) = &sighting.code()?.holder { Some(key) } else { None }
}

fn marker_of(sighting: &Sighting) -> Option<&Marker> {
    sighting.host()?.marker.as_ref()
}
