//! Finding an image's files by the paths that its manifests give.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::base::platform::path_text;
use crate::base::{Result, Step};
use crate::format::archive::{Entry, EntryKind};
use crate::format::container::{Blob, Blobs, MARKERS};
use crate::io::directory::canonical_or_given;
use crate::walk::Node;

/// Docker stores a repeated layer as one link.
const MOST_LINKS: usize = 8;

pub(crate) enum ImageFiles {
    Tar(Box<TarFiles>),
    Folder(PathBuf),
}

pub(crate) struct TarFiles {
    archive: Node,
    pub entries: Vec<Entry>,
    /// The folder that the image is in, with its `/`, or nothing.
    pub prefix: String,
    by_path: HashMap<String, usize>,
}

impl ImageFiles {
    /// `None` unless a file that marks an image is at the top, or in a folder that has all files.
    pub fn in_tar(archive: &Node, entries: Vec<Entry>) -> Option<Self> {
        let markers = entries.iter().filter_map(|entry| folder_marked_by(&entry.path));
        let folder = joined("", &String::from_utf8_lossy(markers.min_by_key(|path| path.len())?))?;
        let prefix = if folder.is_empty() { folder } else { folder + "/" };
        let mut files =
            TarFiles { archive: archive.clone(), entries, prefix, by_path: HashMap::default() };
        for (index, entry) in files.entries.iter().enumerate() {
            match files.path_of(entry) {
                Some(path) => files.by_path.insert(path, index),
                None if entry.is_file() => return None,
                None => None,
            };
        }
        Some(Self::Tar(Box::new(files)))
    }
}

impl TarFiles {
    /// The path of `entry` from the top of the image.
    pub fn path_of(&self, entry: &Entry) -> Option<String> {
        self.in_image(&entry.path)
    }

    fn in_image(&self, path: &[u8]) -> Option<String> {
        let path = joined("", &String::from_utf8_lossy(path))?;
        path.strip_prefix(&self.prefix).map(String::from)
    }

    /// The file that `path` leads to, and its own path.
    pub fn follow(&self, path: &str) -> Option<(&Entry, String)> {
        let mut path = joined("", path)?;
        for _ in 0..=MOST_LINKS {
            let entry = &self.entries[*self.by_path.get(&path)?];
            path = match &entry.kind {
                EntryKind::File => return Some((entry, path)),
                EntryKind::HardLink(target) => self.in_image(target)?,
                EntryKind::SymbolicLink(target) => {
                    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                    joined(folder, &String::from_utf8_lossy(target))?
                }
                _ => return None,
            };
        }
        None
    }
}

impl Blobs for ImageFiles {
    fn find(&self, path: &str) -> Result<Option<Blob>> {
        match self {
            Self::Tar(files) => {
                let Some((entry, path)) = files.follow(path) else { return Ok(None) };
                let name = entry.name();
                let file = files.archive.part(entry.contents, format_args!("member {name}"))?;
                let location = file.location.then(Step::Member(name));
                Ok(Some(Blob { path, data: file.data, location }))
            }
            Self::Folder(folder) => {
                let path = joined("", path).filter(|path| folder.join(path).is_file());
                let Some(path) = path else { return Ok(None) };
                let path = real_path_under(folder, &path).unwrap_or(path);
                let Node { data, location, .. } = Node::open(&folder.join(&path))?;
                Ok(Some(Blob { path, data, location }))
            }
        }
    }
}

/// `None` if a link leads out of `folder`.
fn real_path_under(folder: &Path, path: &str) -> Option<String> {
    let real = folder.join(path).canonicalize().ok()?;
    let relative = real.strip_prefix(canonical_or_given(folder)).ok()?;
    Some(path_text(relative).into_owned())
}

/// The folder that the file at `path` would make an image of.
fn folder_marked_by(path: &[u8]) -> Option<&[u8]> {
    let folder = MARKERS.iter().find_map(|marker| path.strip_suffix(marker.as_bytes()))?;
    matches!(folder, [] | [.., b'/']).then_some(folder)
}

/// `path` from `folder`, without `.` and `..`; `None` if it leads above the top.
fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ if part.ends_with(':') => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
