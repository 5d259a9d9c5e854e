//! The siblings of a solid archive's members, and of the files of a container image.
//!
//! A sibling may come before or after the member that asks for it, so it takes further passes.
//! None is made until somebody asks.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::{Entries, Solid};
use crate::base::parallel::Meter;
use crate::base::{Result, Span};
use crate::format::archive::Entry;
use crate::image::{LARGEST_SIDECAR, SIDECAR_EXTENSION, Siblings};
use crate::io::Bytes;
use crate::io::spool::Spool;
use crate::walk::allowance::Allowance;

/// The files of one archive, or of all the layers of an image.
pub(crate) struct Catalog {
    solids: Vec<Solid>,
    files: OnceLock<BTreeMap<Arc<str>, Stored>>,
    /// Each code object can ask for one, so they are all fetched in one pass.
    sidecars: OnceLock<HashMap<Stored, Bytes>>,
    /// For the passes that fetch any other file.
    allowance: Arc<Allowance>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stored {
    solid: usize,
    span: Span,
}

struct MemberSiblings {
    catalog: Arc<Catalog>,
    name: Arc<str>,
}

impl Catalog {
    /// For at least one archive.
    pub fn of(solids: Vec<Solid>) -> Arc<Self> {
        let allowance = Arc::new(solids[0].file.allowance.renewed());
        Arc::new(Self { solids, files: OnceLock::new(), sidecars: OnceLock::new(), allowance })
    }

    /// For `layers` whose entries are known.
    #[cfg(feature = "packages")]
    pub fn of_listed(layers: Vec<Solid>, entries: &[&[Entry]]) -> Arc<Self> {
        let catalog = Self::of(layers);
        catalog.files.get_or_init(|| catalog.files_among(entries));
        catalog
    }

    pub fn siblings_of(self: &Arc<Self>, name: Arc<str>) -> Arc<dyn Siblings> {
        Arc::new(MemberSiblings { catalog: self.clone(), name })
    }

    fn files(&self) -> &BTreeMap<Arc<str>, Stored> {
        self.files.get_or_init(|| {
            let listings = self.solids.iter().map(|solid| solid.list(Meter::default()).entries);
            self.files_among(&Vec::from_iter(listings))
        })
    }

    /// Where a name is there twice, the later member counts, as it does when it is unpacked.
    fn files_among(&self, entries: &[impl AsRef<[Entry]>]) -> BTreeMap<Arc<str>, Stored> {
        let mut files = BTreeMap::new();
        for (solid, entries) in entries.iter().enumerate() {
            for (index, entry) in
                entries.as_ref().iter().enumerate().filter(|(_, entry)| entry.is_file())
            {
                if let Some(name) = self.solids[solid].name_of(index, entry) {
                    files.insert(name, Stored { solid, span: entry.contents });
                }
            }
        }
        files
    }

    fn open(&self, name: &str, file: Stored) -> Option<Bytes> {
        let solid = &self.solids[file.solid];
        if solid.codec.is_some() && is_sidecar(name, file) {
            let sidecars = self.sidecars.get_or_init(|| self.read_sidecars().unwrap_or_default());
            if let Some(contents) = sidecars.get(&file) {
                return Some(contents.clone());
            }
        }
        Entries::new(solid, self.allowance.clone(), Meter::default()).ok()?.read(file.span).ok()
    }

    /// Those that have the stem of another file.
    fn read_sidecars(&self) -> Result<HashMap<Stored, Bytes>> {
        let (sidecars, others): (Vec<_>, Vec<_>) =
            self.files().iter().partition(|(name, file)| is_sidecar(name, **file));
        let stems: HashSet<_> = others.iter().map(|(name, _)| stem(name)).collect();
        let sidecars = sidecars.into_iter().filter(|(name, _)| stems.contains(stem(name)));
        let mut wanted: Vec<Stored> = sidecars.map(|(_, file)| *file).collect();
        wanted.sort_by_key(|file| (file.solid, file.span.offset));

        let mut spool = Spool::default();
        let mut spans = Vec::new();
        for files in wanted.chunk_by(|a, b| a.solid == b.solid) {
            let mut entries = self.solids[files[0].solid].entries_again(Meter::default())?;
            for &file in files {
                // The walk reports damage when it comes to it.
                let Ok(contents) = entries.read(file.span) else { break };
                spans.push((file, spool.append(&contents)?));
            }
        }
        let all = spool.into_bytes()?;
        spans.into_iter().map(|(file, span)| Ok((file, all.slice(span, "")?))).collect()
    }
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// A short `word` in every mix of letter cases.
fn spellings(word: &str) -> Vec<String> {
    let mut spellings = vec![String::new()];
    for letter in word.chars() {
        let mut cases = vec![letter.to_ascii_lowercase(), letter.to_ascii_uppercase()];
        cases.dedup();
        let longer = spellings
            .iter()
            .flat_map(|start| cases.iter().map(move |case| format!("{start}{case}")));
        spellings = longer.collect();
    }
    spellings
}

fn is_sidecar(name: &str, file: Stored) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case(SIDECAR_EXTENSION))
        && file.span.size <= LARGEST_SIDECAR
}

impl Siblings for MemberSiblings {
    fn own_name(&self) -> &Path {
        (*self.name).as_ref()
    }

    fn namesakes(&self, extension: &str) -> Vec<PathBuf> {
        let Some((stem, _)) = self.name.rsplit_once('.') else { return Vec::new() };
        let names = spellings(extension).into_iter().map(|spelling| format!("{stem}.{spelling}"));
        let mut namesakes: Vec<_> =
            names.filter_map(|name| self.catalog.files().get_key_value(&*name)).collect();
        namesakes.sort_by_key(|(_, file)| std::cmp::Reverse((file.solid, file.span.offset)));
        namesakes.into_iter().map(|(name, _)| PathBuf::from(&**name)).collect()
    }

    fn open(&self, name: &Path, largest: u64) -> Option<Bytes> {
        let name = name.to_str()?;
        let file = self.catalog.files().get(name).filter(|file| file.span.size <= largest)?;
        self.catalog.open(name, *file)
    }
}

impl fmt::Debug for MemberSiblings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MemberSiblings({:?})", self.name)
    }
}
