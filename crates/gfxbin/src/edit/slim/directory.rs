//! Slimming a directory: into a copy that is renamed into place whole, or in place.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use walkdir::WalkDir;

use super::job::{Job, Source, share};
use super::{Destination, FileReport, Report};
use crate::edit::output::{Closed, Staged, StagedDirectory};
use crate::platform::{self, file_id};
use crate::{Error, ErrorKind, Location, Result};

/// What a directory holds, as paths from it. Links are never followed.
#[derive(Default)]
struct Tree {
    /// Parents first, starting with the directory itself.
    directories: Vec<(PathBuf, fs::Metadata)>,
    symbolic_links: Vec<PathBuf>,
    files: Vec<File>,
    /// Pipes, sockets and devices.
    others: Vec<PathBuf>,
}

#[derive(Clone)]
struct File {
    path: PathBuf,
    size: u64,
    hard_links: Vec<PathBuf>,
}

struct Outcome {
    size: u64,
    reports: Vec<FileReport>,
    written: Option<Closed>,
}

pub(super) fn slim(job: &Arc<Job>, root: &Path, destination: &Destination) -> Result<Report> {
    let tree = Tree::read(root)?;
    let copy = match destination {
        Destination::Path(output) => Some((start_copy(&tree, root, output)?, output)),
        _ => None,
    };
    let target = copy.as_ref().map_or(root, |(staged, _)| staged.path()).to_owned();
    let size_before = tree.files.iter().map(|file| file.size).sum();

    let (from, to, copies_all) = (root.to_owned(), target.clone(), copy.is_some());
    let tasks = tree.files.iter().map(|file| (file.size.min(64 << 20), file.clone()));
    let outcomes = job.each((job.threads, 0), tasks, move |job, file| {
        let mut source =
            Source::open(&from.join(&file.path), share(job.threads, file.size, size_before))?;
        source.depth = 1;
        let plan = job.plan(&source)?;
        let writes = copies_all || (job.writes && plan.change.is_some());
        let written = writes.then(|| plan.stage(job, &source, &to.join(&file.path))).transpose()?;
        Ok(Outcome { size: plan.size(&source), reports: plan.files, written })
    })?;
    let size_after = outcomes.iter().map(|outcome| outcome.size).sum();
    let (files, written): (Vec<_>, Vec<_>) =
        outcomes.into_iter().map(|o| (o.reports, o.written)).unzip();
    let report = Report { size_before, size_after, files: files.concat() };
    job.choice.check_outcome(&report.files).map_err(|e| e.within(&Location::of_file(root, 0)))?;

    for (file, written) in tree.files.iter().zip(written) {
        let Some(written) = written else { continue };
        written.commit()?;
        for link in &file.hard_links {
            relink(&target.join(&file.path), &target.join(link))?;
        }
    }
    if let Some((staged, output)) = copy {
        // Last, since a directory's mode may forbid writing to it.
        for (path, metadata) in tree.directories.iter().rev() {
            platform::copy_mode(metadata, &target.join(path)).map_err(at(&output.join(path)))?;
        }
        staged.rename(output)?;
    }
    Ok(report)
}

impl Tree {
    fn read(root: &Path) -> Result<Self> {
        let (mut tree, mut seen) = (Self::default(), HashMap::<_, usize>::new());
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(root).to_owned();
                Error::io(&path, error.into_io_error().unwrap_or(io::ErrorKind::Other.into()))
            })?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
            let read = if entry.depth() == 0 { fs::metadata } else { fs::symlink_metadata };
            let metadata = read(entry.path()).map_err(at(entry.path()))?;
            if metadata.is_dir() {
                tree.directories.push((path, metadata));
            } else if metadata.is_symlink() {
                tree.symbolic_links.push(path);
            } else if !metadata.is_file() {
                tree.others.push(path);
            } else {
                match seen.entry(file_id(entry.path()).map_err(at(entry.path()))?) {
                    Entry::Occupied(first) => tree.files[*first.get()].hard_links.push(path),
                    Entry::Vacant(slot) => {
                        slot.insert(tree.files.len());
                        tree.files.push(File {
                            path,
                            size: metadata.len(),
                            hard_links: Vec::new(),
                        });
                    }
                }
            }
        }
        Ok(tree)
    }
}

/// Makes a temporary directory beside `output`, with all of `tree` but its files.
fn start_copy(tree: &Tree, root: &Path, output: &Path) -> Result<StagedDirectory> {
    let refuse = |cause| Err(Error::invalid(cause).within(&Location::of_file(output, 0)));
    let is_empty = || fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_none());
    if output.is_symlink() || (output.exists() && !is_empty()) {
        return refuse("it exists already; give a new or empty directory, or use --in-place");
    }
    let parent = std::path::absolute(output).map_err(at(output))?.with_file_name("");
    let real = |path: &Path| path.canonicalize().map_err(at(path));
    if real(&parent)?.starts_with(real(root)?) {
        return refuse("the output cannot be inside the input");
    }
    if let Some(other) = tree.others.first() {
        let cause = "a pipe, socket or device cannot be copied; use --in-place";
        let location = Location::of_file(&root.join(other), 0);
        return Err(Error::new(ErrorKind::Unsupported, cause).within(&location));
    }
    let staged = StagedDirectory::create(&parent).map_err(at(output))?;
    for (path, _) in tree.directories.iter().skip(1) {
        fs::create_dir(staged.path().join(path)).map_err(at(&output.join(path)))?;
    }
    for path in &tree.symbolic_links {
        let link = platform::copy_link(&root.join(path), &staged.path().join(path));
        link.map_err(at(&output.join(path)))?;
    }
    Ok(staged)
}

/// Makes `link` another name of `file`, in one step.
fn relink(file: &Path, link: &Path) -> Result<()> {
    let stage = || {
        let (_, staged) = Staged::create(&link.with_file_name(""))?;
        fs::remove_file(staged.path())?;
        fs::hard_link(file, staged.path()).map(|()| staged)
    };
    stage().map_err(at(link))?.rename(link)
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io(path, error)
}
