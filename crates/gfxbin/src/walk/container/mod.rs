//! Opening a container image, as a tar file or a folder, and reading it as its merged file system.

mod files;
mod stream;

use std::path::Path;
use std::sync::Arc;

pub(crate) use files::ImageFiles;
#[cfg(feature = "edit")]
pub(crate) use files::TarFiles;
pub(crate) use stream::take_image_folders;

use super::solid::{Overlay, Solid};
use super::{FileFormat, Node};
use crate::base::parallel::Meter;
use crate::base::platform::path_text;
use crate::base::{Error, ErrorKind, Location, Result, Step};
use crate::format::archive::{Entry, tar};
use crate::format::container::{self, Blob, Layout, Placement, Stack};
use crate::io::Bytes;

/// A tar file with this many entries before its first blob is not expected to be an image.
const MOST_ENTRIES_BEFORE_BLOB: usize = 16;

/// What `docker save` writes, or an OCI layout.
pub(crate) struct Container {
    /// The tar file or, without any bytes, the folder.
    pub top: Node,
    pub files: ImageFiles,
    pub layout: Layout,
}

/// One of an image's file systems, with its layers from the lowest up.
pub(crate) struct FileSystem {
    /// What its files are members of.
    pub location: Location,
    /// Each shows only what no higher one hides.
    pub layers: Vec<Solid>,
    #[cfg_attr(not(feature = "edit"), expect(dead_code, reason = "reading needs only the paths"))]
    pub placements: Vec<Vec<Placement>>,
}

impl Container {
    /// `None` if `solid` is no image. A compressed one is inflated whole, since its manifests can
    /// be anywhere, and its layers are in no order.
    pub fn in_archive(solid: &Solid) -> Result<Option<Self>> {
        if solid.format != FileFormat::Tar {
            return Ok(None);
        }
        let mut plain = solid.clone();
        if let Some(codec) = solid.codec {
            if !starts_like_image(solid) {
                return Ok(None);
            }
            plain.file = solid.file.inflate_whole_file(codec)?.deeper()?;
            plain.codec = None;
        }
        let listing = plain.list(Meter::default());
        let Some(files) = ImageFiles::in_tar(&plain.file, listing.entries) else { return Ok(None) };
        match (Layout::read(&files), listing.failure) {
            (Ok(None), _) => Ok(None),
            (_, Some(damage)) => Err(damage),
            (layout, None) => Ok(layout?.map(|layout| Self { top: plain.file, files, layout })),
        }
    }

    /// `None` if `folder` is no image.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        let files = ImageFiles::Folder(folder.to_owned());
        let Some(layout) = Layout::read(&files)? else { return Ok(None) };
        let size = layout.layers.iter().map(|layer| layer.data.len() as u64).sum();
        let mut top = Node::new(Bytes::empty(), Location::of_file(folder, size));
        top.allowance = Arc::new(super::allowance::Allowance::for_file_of(size));
        Ok(Some(Self { top: top.deeper()?, files, layout }))
    }

    /// The real path of the image folder that `file` is a blob of, if it is one.
    #[cfg(feature = "edit")]
    pub fn folder_around(file: &Path) -> Result<Option<std::path::PathBuf>> {
        let file = crate::io::directory::canonical_or_given(file);
        if !container::is_blob_path(&path_text(&file)) {
            return Ok(None);
        }
        // No layout has a deeper path than `blobs/ALGORITHM/HASH`.
        for folder in file.ancestors().skip(1).take(3) {
            if Self::in_folder(folder)?.is_some() {
                return Ok(Some(folder.to_owned()));
            }
        }
        Ok(None)
    }

    pub fn node_of(&self, blob: &Blob) -> Node {
        self.top.leading_to(blob.data.clone(), blob.location.clone())
    }

    /// The layer at `index` in the layout, with all that it holds.
    pub fn layer(&self, index: usize, threads: usize) -> Result<Solid> {
        let file = self.node_of(&self.layout.layers[index]).deeper()?;
        let codec = match FileFormat::of(&file.data) {
            FileFormat::Compressed(codec) => Some(codec),
            FileFormat::Tar => None,
            // A layer with no files has no header.
            _ if file.data.iter().take(tar::BLOCK_SIZE).all(|&byte| byte == 0) => None,
            _ => {
                let cause = "the layer is no tar file, plain or compressed";
                return Err(file.locate(Error::new(ErrorKind::Malformed, cause)));
            }
        };
        Ok(Solid { file, codec, format: FileFormat::Tar, threads, overlay: None })
    }

    /// Merges the layers of `stack`, whose `entries` are given in its order.
    pub fn file_system(
        &self,
        stack: &Stack,
        entries: &[&[Entry]],
        threads: usize,
    ) -> Result<FileSystem> {
        let mut location = self.top.location.clone();
        if let Some(label) = &stack.label {
            location = location.then(Step::Member(label.as_str().into()));
        }
        // Manifests can name one layer any number of times, and each time is work.
        let count: usize = entries.iter().map(|layer| layer.len()).sum();
        self.top.charge(count as u64 * tar::BLOCK_SIZE as u64)?;
        let placements = container::merge(entries).map_err(|error| error.within(&location))?;

        let mut layers = Vec::new();
        for (&index, placements) in stack.layers.iter().zip(&placements) {
            let paths = placements.iter().map(|placement| placement.path.clone()).collect();
            let overlay = Some(Overlay { image: location.clone(), paths });
            layers.push(Solid { overlay, ..self.layer(index, threads)? });
        }
        Ok(FileSystem { location, layers, placements })
    }
}

/// Whether the first file, but for an image's few fixed names, is named as a blob is.
fn starts_like_image(solid: &Solid) -> bool {
    let solid = Solid { threads: 1, ..solid.clone() };
    let Ok(mut entries) = solid.entries_again(Meter::default()) else { return false };
    let entries = std::iter::from_fn(|| entries.next_entry().ok()?).take(MOST_ENTRIES_BEFORE_BLOB);
    let mut names = entries.filter(Entry::is_file).map(|entry| entry.name());
    let is_fixed =
        |name: &str| container::TOP_FILES.contains(&name.rsplit('/').next().unwrap_or(name));
    names.find(|name| !is_fixed(name)).is_some_and(|name| container::is_blob_path(&name))
}
