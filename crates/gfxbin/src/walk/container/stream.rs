//! Walking an image. Its layers are listed and merged first, and then read for what is left of them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::{Container, ImageFiles};
use crate::base::Result;
use crate::base::parallel::Meter;
use crate::base::platform::path_text;
use crate::format::archive::{Entry, EntryKind};
use crate::format::container::{self, Blob, Blobs, MARKERS, Stack};
use crate::io::spool::SPOOL_IN_MEMORY;
use crate::walk::Node;
use crate::walk::node::Discovery;
use crate::walk::solid::Catalog;
use crate::walk::task::Steps;
use crate::walk::walker::Walker;

/// An image, and the entries of each of its layers once some task has listed them.
struct Listed {
    container: Container,
    entries: Vec<OnceLock<Result<Vec<Entry>>>>,
    threads: usize,
}

impl Listed {
    fn entries(&self, layer: usize, meter: Meter) -> &Result<Vec<Entry>> {
        self.entries[layer]
            .get_or_init(|| self.container.layer(layer, self.threads)?.list(meter).whole())
    }
}

impl<'a> Walker<'a> {
    pub(in crate::walk) fn container(self: &Arc<Self>, container: Container) -> Steps<'a> {
        let sizes: Vec<_> =
            container.layout.layers.iter().map(|blob| blob.data.len() as u64).collect();
        let others = other_files(&container);
        let entries = sizes.iter().map(|_| OnceLock::new()).collect();
        let listed = Arc::new(Listed { container, entries, threads: self.threads });

        let mut steps = Vec::new();
        for (layer, &size) in sizes.iter().enumerate() {
            let listed = listed.clone();
            let task = self.later_metered(SPOOL_IN_MEMORY, move |_, meter| {
                listed
                    .entries(layer, meter.take())
                    .as_ref()
                    .map(|_| Vec::new())
                    .map_err(Clone::clone)
            });
            steps.push(task.weighing(size));
        }
        let stacks = listed.container.layout.stacks.iter().enumerate();
        for (index, stack) in stacks.filter(|(_, stack)| !stack.layers.is_empty()) {
            let size = stack.layers.iter().map(|&layer| sizes[layer]).fold(0, u64::saturating_add);
            let listed = listed.clone();
            let task = self.later(0, move |walker| {
                walker.file_system(&listed, &listed.container.layout.stacks[index])
            });
            steps.push(task.weighing(size));
        }
        for file in others {
            steps.push(self.later(0, |walker| Ok(walker.file(file?))));
        }
        steps
    }

    fn file_system(self: &Arc<Self>, listed: &Listed, stack: &Stack) -> Result<Steps<'a>> {
        let entries =
            stack.layers.iter().map(|&layer| listed.entries(layer, Meter::default()).as_deref());
        // Without every layer it is not known what is hidden. The damage has been reported.
        let Ok(entries) = entries.collect::<Result<Vec<_>, _>>() else { return Ok(Vec::new()) };
        let layers = listed.container.file_system(stack, &entries, self.threads)?.layers;
        let catalog = Catalog::of_listed(layers.clone(), &entries);

        let mut steps = Vec::new();
        for (layer, entries) in layers.into_iter().zip(entries) {
            let mut entries = entries.iter().enumerate();
            let shows_anything = entries.any(|(index, entry)| {
                entry.kind != EntryKind::Directory && layer.name_of(index, entry).is_some()
            });
            // A member's name does not tell its layer.
            let is_included = self.scope.search().is_some()
                || self.scope.includes(&layer.file.location, layer.codec.is_some());
            if shows_anything && is_included {
                steps.push(self.solid(layer, catalog.clone()));
            }
        }
        Ok(steps)
    }
}

/// The files that are read as they are: artifacts, and what a tar file has beside the image.
fn other_files(container: &Container) -> Vec<Result<Node>> {
    let layout = &container.layout;
    let mut blobs: Vec<Result<Blob>> = layout.artifacts.iter().cloned().map(Ok).collect();
    if let ImageFiles::Tar(files) = &container.files {
        let layers: HashSet<&str> = layout.layers.iter().map(|layer| &*layer.path).collect();
        let paths = files
            .entries
            .iter()
            .filter(|entry| entry.is_file())
            .filter_map(|entry| files.path_of(entry));
        let beside = paths.filter(|path| !is_part_of_image(path) && !layers.contains(&**path));
        blobs.extend(beside.filter_map(|path| container.files.find(&path).transpose()));
    }
    let node = |blob: Blob| Node {
        discovery: Discovery::InPackage,
        siblings: None,
        ..container.node_of(&blob)
    };
    blobs.into_iter().map(|blob| blob.map(node)).collect()
}

/// A blob that no manifest names is left over from an earlier image, and is not read.
fn is_part_of_image(path: &str) -> bool {
    container::is_blob_path(path) || container::TOP_FILES.contains(&path)
}

/// Takes the files of each image out of those of a directory, and returns the images.
pub(crate) fn take_image_folders(files: &mut Vec<Result<PathBuf>>) -> Vec<Result<Container>> {
    let marked = files.iter().flatten().filter(|path| is_marker(path));
    let mut folders: Vec<PathBuf> = marked.filter_map(|path| Some(path.parent()?.into())).collect();
    folders.sort();
    folders.dedup();

    let mut images = Vec::new();
    let mut image_folders = HashSet::default();
    let mut layers = HashSet::default();
    for folder in &folders {
        let Some(image) = Container::in_folder(folder).transpose() else { continue };
        let blobs = image.iter().flat_map(|image| &image.layout.layers);
        layers.extend(blobs.map(|layer| folder.join(&layer.path)));
        image_folders.insert(&**folder);
        images.push(image);
    }
    if !images.is_empty() {
        let is_taken = |path: &PathBuf| layers.contains(path) || is_in_image(path, &image_folders);
        files.retain(|path| !path.as_ref().is_ok_and(is_taken));
    }
    images
}

fn is_marker(path: &Path) -> bool {
    // Nearly every path fails the first test, which takes none apart.
    let bytes = path.as_os_str().as_encoded_bytes();
    MARKERS.iter().any(|marker| bytes.ends_with(marker.as_bytes()) && path.ends_with(marker))
}

fn is_in_image(path: &Path, folders: &HashSet<&Path>) -> bool {
    let folder = path.ancestors().skip(1).find(|folder| folders.contains(folder));
    let relative = folder.and_then(|folder| path.strip_prefix(folder).ok());
    relative.is_some_and(|relative| is_part_of_image(&path_text(relative)))
}
