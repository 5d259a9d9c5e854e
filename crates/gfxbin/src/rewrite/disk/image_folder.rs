//! Rewriting a container image that is a folder: into a copy, or in place.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::copy::TreeCopy;
use super::in_place::commit_durably;
use super::removal::Removal;
use super::stage::Pending;
use super::tree::DirectoryTree;
use crate::base::Result;
use crate::base::platform::path_text;
use crate::format::archive::tar::write::{END_SIZE, file_headers, padding};
use crate::format::container::{BlobChange, Blobs, TOP_FILES};
use crate::io::{Bytes, Rope};
use crate::rewrite::engine::Engine;
use crate::rewrite::package::ImagePlan;
use crate::rewrite::source::Source;
use crate::rewrite::{ChangedFile, Outcome, Policy, WriteMode};
use crate::walk::Container;

/// A file of the new folder.
struct NewFile {
    /// The file whose owner and mode it gets.
    original: PathBuf,
    contents: Bytes,
    has_changed: bool,
    /// The symbolic links that led to it under its old name. They become hard links.
    links: Vec<String>,
}

impl<P: Policy> Engine<'_, P> {
    pub fn rewrite_image_folder(
        &self,
        root: &Path,
        image: &Container,
    ) -> Result<Outcome<P::Report>> {
        let tree = DirectoryTree::read(root)?;
        let copy = match self.mode {
            WriteMode::CopyTo(output) => Some(TreeCopy::start(&tree, output, P::VERB)?),
            WriteMode::InPlace | WriteMode::DryRun => None,
        };
        let ImagePlan { changes, reports } =
            self.plan_image(image, self.threads, self.whole_meter())?;
        self.policy.approve(&reports).map_err(|error| image.top.locate(error))?;

        let size_of = |files: &BTreeMap<_, NewFile>| {
            files.values().map(|file| file.contents.len() as u64).sum()
        };
        let size_before = size_of(&new_files(&tree, image, &BTreeMap::new())?);
        let files = new_files(&tree, image, &changes)?;
        let mut outcome = Outcome::new(size_before, size_of(&files), reports);
        if !self.writes() {
            return Ok(outcome);
        }
        if !changes.is_empty() {
            // The policy reads the result before any of it has its name, so it gets it as one file.
            let contents = self.in_one_piece(&as_tar(&tree, image, &files)?, root)?;
            let changed = vec![ChangedFile { path: root.to_owned(), contents: Some(contents) }];
            let confirmed = self.policy.confirm(&root.into(), &outcome.reports, changed);
            confirmed.map_err(|error| image.top.locate(error))?;
        }

        let destination = copy.as_ref().map_or(root, TreeCopy::path);
        let pending = self.stage_image(&files, destination, copy.is_some())?;
        let mut removal = Removal::default();
        if let Some(copy) = copy {
            pending.into_iter().try_for_each(Pending::commit)?;
            let links = files.values().flat_map(|file| &file.links);
            removal.symbolic_links = links.map(|link| root.join(link)).collect();
            copy.finish(&tree, &removal)?;
        } else {
            let gone = changes.keys().filter(|path| !files.contains_key(*path));
            removal.files = gone.map(|path| vec![root.join(path)]).collect();
            commit_durably(pending, &mut outcome.caveats)?;
            removal.remove_names()?;
        }
        Ok(outcome)
    }

    /// The blobs come before the files that name them, so that a crash leaves a whole image.
    fn stage_image(
        &self,
        files: &BTreeMap<String, NewFile>,
        destination: &Path,
        is_copy: bool,
    ) -> Result<Vec<Pending>> {
        let mut files =
            Vec::from_iter(files.iter().filter(|(_, file)| file.has_changed || is_copy));
        files.sort_by_key(|(path, _)| TOP_FILES.contains(&path.as_str()));
        let mut pending = Vec::new();
        for (path, file) in files {
            let names = Vec::from_iter(
                [path].into_iter().chain(&file.links).map(|name| destination.join(name)),
            );
            let written = match file.has_changed {
                true => {
                    self.stage_record(&file.original, &file.contents.clone().into(), &names[0])?
                }
                false => self.stage(&Source::open(&file.original, 1)?, None, &names[0])?,
            };
            pending.push(Pending { names, written });
        }
        Ok(pending)
    }
}

/// The files that the folder has after these `changes`, by their paths.
fn new_files(
    tree: &DirectoryTree,
    image: &Container,
    changes: &BTreeMap<String, BlobChange>,
) -> Result<BTreeMap<String, NewFile>> {
    let mut files = BTreeMap::new();
    for path in tree.files.iter().filter(|path| !changes.contains_key(&*path_text(path))) {
        let original = tree.root.join(path);
        let contents = Bytes::open(&original)?;
        files.insert(
            path_text(path).into(),
            NewFile { original, contents, has_changed: false, links: Vec::new() },
        );
    }
    for (old_path, change) in changes {
        if let BlobChange::Replace { path, contents } = change {
            let original = tree.root.join(old_path);
            let file = NewFile {
                original,
                contents: contents.clone(),
                has_changed: true,
                links: Vec::new(),
            };
            files.insert(path.clone(), file);
        }
    }
    for link in tree.symbolic_links.iter().map(|link| path_text(&link.path).into_owned()) {
        if let Some(blob) = image.files.find(&link)?
            && let Some(BlobChange::Replace { path, .. }) = changes.get(&blob.path)
            && *path != blob.path
            && let Some(file) = files.get_mut(path)
        {
            file.links.push(link);
        }
    }
    Ok(files)
}

/// The new image as a tar file, with a copy of each file that a link leads to.
fn as_tar(
    tree: &DirectoryTree,
    image: &Container,
    files: &BTreeMap<String, NewFile>,
) -> Result<Rope> {
    let mut members: Vec<_> =
        files.iter().map(|(path, file)| (path.clone(), file.contents.clone())).collect();
    let moved: HashSet<_> = files.values().flat_map(|file| &file.links).collect();
    for link in tree
        .symbolic_links
        .iter()
        .map(|link| path_text(&link.path).into_owned())
        .filter(|link| !moved.contains(link))
    {
        if let Some(blob) = image.files.find(&link)? {
            members.push((
                link,
                files.get(&blob.path).map_or(blob.data, |file| file.contents.clone()),
            ));
        }
    }
    let mut tar = Rope::default();
    for (path, contents) in members {
        let size = contents.len() as u64;
        tar.push(file_headers(path.as_bytes(), size)?);
        tar.push(contents);
        tar.push(padding(size));
    }
    tar.push(vec![0; END_SIZE as usize]);
    Ok(tar)
}
