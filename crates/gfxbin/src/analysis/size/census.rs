//! The files that a walk passes, which tell what its images cannot.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::analysis::need::{Namer, Naming, Traces};
use crate::format::Format;
use crate::install::{Audience, GpuName, Role, Store, StoreFile};
use crate::target::{TargetFilter, TargetId};
use crate::walk::{Discovery, FileFormat, Node, Onlooker, Walk};

/// Notes the files of a walk, whatever else that walk is run for.
pub struct Census {
    pub(super) namer: Namer,
    targets: TargetFilter,
    seen: Mutex<SeenFiles>,
}

#[derive(Default)]
pub(super) struct SeenFiles {
    /// By name.
    pub data: BTreeMap<String, DataFile>,
    /// The size of each file that is all GPU code, and that could be removed.
    pub code_sizes: HashMap<String, u64>,
    pub traces: Traces,
}

/// An index or a database with no code, which its library opens for one GPU only.
#[derive(Clone, Debug)]
pub struct DataFile {
    /// The path, with any members after a `!`.
    pub file: String,
    /// The GPU, or the family of them, that it is named after.
    pub target: TargetId,
    /// Its size, not counting any compression by a package.
    pub size: u64,
    pub(super) name: GpuName,
    pub(super) store: Store,
}

impl Census {
    /// An empty census of `walk`.
    pub fn of(walk: &Walk) -> Arc<Self> {
        let namer = Namer::new(walk.inputs());
        Arc::new(Self { namer, targets: walk.target_filter().clone(), seen: Mutex::default() })
    }

    /// `walk`, made to fill this census as it runs.
    pub fn along(self: &Arc<Self>, walk: &Walk) -> Walk {
        walk.clone().seen_by(self.clone())
    }

    /// Those that the walk's target filter keeps, by name.
    pub fn data_files(&self) -> Vec<DataFile> {
        let seen = self.seen();
        seen.data
            .values()
            .filter(|file| self.targets.matches(Some(&file.target)))
            .cloned()
            .collect()
    }

    pub(super) fn seen(&self) -> MutexGuard<'_, SeenFiles> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn data_file(&self, file: &Node) -> Option<DataFile> {
        let Naming::Only(_) = self.namer.naming(&file.location) else { return None };
        let StoreFile {
            store,
            role: Role::Index | Role::Tuning,
            audience: Audience::Only(name),
            ..
        } = StoreFile::at(&self.namer.place(&file.location))
        else {
            return None;
        };
        let target = TargetId::from_stored(name.as_str());
        Some(DataFile {
            file: file.location.file(),
            target,
            size: file.location.span().size,
            name,
            store,
        })
    }
}

impl Onlooker for Census {
    fn file(&self, file: &Node, format: FileFormat) {
        let location = &file.location;
        let path = location.members().next_back().map_or(location.path(), AsRef::as_ref);
        if let Some(trace) = Traces::of_file(path, || self.namer.place(location)) {
            self.seen().traces.add(trace);
        }
        if let Some(data) = self.data_file(file) {
            // A compressed file comes before what it inflates to.
            self.seen().data.entry(data.file.clone()).or_insert(data);
        } else if is_code_file(format) && !matches!(file.discovery, Discovery::Named) {
            self.seen().code_sizes.insert(location.file(), location.span().size);
        }
    }
}

fn is_code_file(format: FileFormat) -> bool {
    use FileFormat::{Aks2, Bundles, Image, Kpack, Sqlite, TextBundle};
    matches!(format, Image(Format::Elf) | Bundles | TextBundle { .. } | Kpack | Aks2 | Sqlite)
}
