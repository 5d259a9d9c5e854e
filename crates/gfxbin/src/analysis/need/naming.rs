//! The GPUs that a file's name, or the name of a folder above it, speaks of.

use std::path::{Path, PathBuf};

use crate::base::Location;
use crate::install::{Audience, GpuName, Place, Places, StoreFile};
use crate::walk::Input;

/// What the path of a file says of who uses it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Naming {
    Silent,
    /// Its library opens it for no other GPU.
    Only(GpuName),
    /// It is named after these, by no rule that is known.
    Hints(Vec<GpuName>),
}

/// Reads the paths of the files in some inputs.
pub(crate) struct Namer {
    /// What these directories are called, or are in, says nothing of any one file in them.
    roots: Vec<PathBuf>,
    places: Places,
}

impl Naming {
    pub fn gpus(&self) -> &[GpuName] {
        match self {
            Self::Silent => &[],
            Self::Only(gpu) => std::slice::from_ref(gpu),
            Self::Hints(gpus) => gpus,
        }
    }
}

impl Namer {
    pub fn new(inputs: &[Input]) -> Self {
        let roots = inputs.iter().filter_map(|input| match input {
            Input::Path(path) if path.is_dir() => Some(path.clone()),
            _ => None,
        });
        Self { roots: roots.collect(), places: Places::default() }
    }

    pub fn place(&self, file: &Location) -> Place {
        self.places.of(file)
    }

    pub fn naming(&self, file: &Location) -> Naming {
        // This is all that most files cost.
        let on_disk = file.path().to_string_lossy();
        if !on_disk.contains("gfx") && !file.members().any(|name| name.contains("gfx")) {
            return Naming::Silent;
        }
        match StoreFile::at(&self.place(file)).audience {
            Audience::Only(gpu) => Naming::Only(gpu),
            Audience::All => Naming::Silent,
            Audience::Contents | Audience::Uncertain(_) => hints_in(self.own_path(file)),
        }
    }

    /// The path in the innermost archive, or else in the input.
    fn own_path<'a>(&self, file: &'a Location) -> &'a Path {
        if let Some(member) = file.members().next_back() {
            return member.as_ref();
        }
        let path = file.path();
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root).ok());
        inside.or(path.file_name().map(Path::new)).unwrap_or(path)
    }
}

/// The innermost part of `path` that names a GPU speaks for it.
fn hints_in(path: &Path) -> Naming {
    let mut parts = path.iter().rev().map(|part| GpuName::all_in(&part.to_string_lossy()));
    parts.find(|gpus| !gpus.is_empty()).map_or(Naming::Silent, Naming::Hints)
}
