//! Taking files, links and folders out of a directory.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::io_error_at;
use crate::base::Result;
use crate::io::staged::Staged;

/// What leaves a directory.
#[derive(Default)]
pub(super) struct Removal {
    /// Each file, by all its names.
    pub files: Vec<Vec<PathBuf>>,
    pub symbolic_links: Vec<PathBuf>,
    /// Parents first.
    pub folders: Vec<PathBuf>,
}

impl Removal {
    /// Links come first, so that none is left to dangle by a crash.
    pub fn names(&self) -> impl Iterator<Item = &PathBuf> {
        self.symbolic_links.iter().chain(self.files.iter().flatten())
    }

    /// The folders that lose a name.
    pub fn parents(&self) -> BTreeSet<&Path> {
        self.names().filter_map(|name| name.parent()).collect()
    }

    /// Fails if a folder may not be changed. Only trying tells, what with ACLs and mounts.
    pub fn check_allowed(&self) -> Result<()> {
        for folder in self.parents() {
            Staged::create(folder).map_err(io_error_at(folder))?;
        }
        Ok(())
    }

    pub fn remove_names(&self) -> Result<()> {
        self.names().try_for_each(|name| fs::remove_file(name).map_err(io_error_at(name)))
    }

    pub fn remove_folders(&self) {
        for folder in self.folders.iter().rev() {
            // One that is a mount point, or has just got a new file, does no harm by staying.
            let _ = fs::remove_dir(folder);
        }
    }
}
