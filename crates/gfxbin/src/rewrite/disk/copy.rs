//! The copy of a directory, which is built under a temporary name and put in place when it is whole.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::removal::Removal;
use super::tree::{DirectoryTree, TreeDirectory, TreeLink};
use super::{invalid_output, io_error_at};
use crate::base::{Error, ErrorKind, Location, Result, platform};
use crate::io::destination::real_path;
use crate::io::overwrite::OutputIsInput;
use crate::io::staged::StagedDirectory;
use crate::rewrite::Guard;

pub(super) struct TreeCopy {
    staged: StagedDirectory,
    /// The real path of the output.
    output: PathBuf,
    /// An empty directory that exists is filled and not replaced, since it may be a mount point or
    /// somebody's working directory.
    fills_existing: bool,
}

impl TreeCopy {
    /// Makes the folders of `tree`, so that a bad `output` is known before any work.
    /// Errors call the edit `verb`.
    pub fn start(tree: &DirectoryTree, output: &Path, verb: &str) -> Result<Self> {
        let real = real_path(output);
        let fills_existing = real.symlink_metadata().is_ok();
        if fills_existing && !is_empty_directory(&real) {
            return Err(exists_already(tree, output, verb));
        }
        if real.starts_with(real_path(&tree.root)) {
            return Err(invalid_output(output, "the output cannot be inside the input"));
        }
        if let Some(other) = tree.others.first() {
            let cause = format_args!(
                "a pipe, socket or device cannot be copied; {verb} the directory in place"
            );
            let location = Location::of_file(&tree.root.join(other), 0);
            return Err(Error::new(ErrorKind::Unsupported, cause).within(&location));
        }

        let nearest = real.ancestors().find(|path| path.symlink_metadata().is_ok());
        let staged =
            StagedDirectory::create(nearest.unwrap_or(&real)).map_err(io_error_at(output))?;
        for TreeDirectory { path, .. } in tree.directories.iter().skip(1) {
            fs::create_dir(staged.path().join(path)).map_err(io_error_at(&output.join(path)))?;
        }
        Ok(Self { staged, output: real, fills_existing })
    }

    /// Where the files go meanwhile.
    pub fn path(&self) -> &Path {
        self.staged.path()
    }

    /// Adds the symbolic links, leaves out what goes, and puts the copy in its place.
    pub fn finish(self, tree: &DirectoryTree, removal: &Removal) -> Result<()> {
        let output = &self.output;
        let gone: HashSet<_> = removal.symbolic_links.iter().chain(&removal.folders).collect();
        let goes = |path: &Path| gone.contains(&tree.root.join(path));
        for TreeLink { path, .. } in tree.symbolic_links.iter().filter(|link| !goes(&link.path)) {
            let link = platform::copy_link(&tree.root.join(path), &self.path().join(path));
            link.map_err(io_error_at(&output.join(path)))?;
        }
        for TreeDirectory { path, .. } in tree.directories.iter().rev().filter(|d| goes(&d.path)) {
            fs::remove_dir(self.path().join(path)).map_err(io_error_at(&output.join(path)))?;
        }

        if self.fills_existing {
            for entry in fs::read_dir(self.path()).map_err(io_error_at(output))? {
                let entry = entry.map_err(io_error_at(output))?;
                let destination = output.join(entry.file_name());
                fs::rename(entry.path(), &destination).map_err(io_error_at(&destination))?;
            }
        } else {
            fs::create_dir_all(output.with_file_name("")).map_err(io_error_at(output))?;
            self.staged.rename(output)?;
        }
        // Last, since a directory's mode may forbid writing to it or moving it.
        let made = tree.directories.iter().skip(usize::from(self.fills_existing));
        for TreeDirectory { path, metadata } in made.rev().filter(|made| !goes(&made.path)) {
            let copy = output.join(path);
            platform::copy_properties(&tree.root.join(path), metadata, &copy)
                .map_err(io_error_at(&copy))?;
        }
        Ok(())
    }
}

fn is_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// Has the detail [`OutputIsInput`] if `output` is one of the files that are read.
fn exists_already(tree: &DirectoryTree, output: &Path, verb: &str) -> Error {
    let cause =
        format_args!("it exists already; give a new or empty directory, or {verb} in place");
    let error = invalid_output(output, cause);
    let refusal = Guard::new().reading([&tree.root]).check_not_read(output).err();
    match refusal.as_ref().and_then(Error::detail::<OutputIsInput>) {
        Some(detail) => error.caused_by(detail.clone()),
        None => error,
    }
}
