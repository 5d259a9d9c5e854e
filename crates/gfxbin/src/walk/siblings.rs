//! The siblings of a file on the disk or in memory. Those of a member are in [`super::member`].

use std::path::{Path, PathBuf};

use crate::image::{SIDECAR_EXTENSION, Siblings};
use crate::io::Bytes;

#[derive(Debug)]
pub(super) struct InDirectory {
    file: PathBuf,
}

impl InDirectory {
    pub fn new(file: &Path) -> Self {
        Self { file: file.to_owned() }
    }
}

/// `file` with `extension` in lower case, and in upper case.
pub(crate) fn namesakes_on_disk(file: &Path, extension: &str) -> [PathBuf; 2] {
    [extension.to_ascii_lowercase(), extension.to_ascii_uppercase()]
        .map(|extension| file.with_extension(extension))
}

impl Siblings for InDirectory {
    fn own_name(&self) -> &Path {
        &self.file
    }

    fn namesakes(&self, extension: &str) -> Vec<PathBuf> {
        namesakes_on_disk(self.own_name(), extension).into()
    }

    fn open(&self, name: &Path, largest: u64) -> Option<Bytes> {
        let metadata = name.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > largest {
            return None;
        }
        Bytes::open(name).ok()
    }
}

/// The only sibling of a code object in memory.
#[derive(Debug)]
pub(super) struct Sidecar {
    pub own_name: PathBuf,
    pub contents: Bytes,
}

impl Sidecar {
    fn name(&self) -> PathBuf {
        self.own_name.with_extension(SIDECAR_EXTENSION)
    }
}

impl Siblings for Sidecar {
    fn own_name(&self) -> &Path {
        &self.own_name
    }

    fn namesakes(&self, extension: &str) -> Vec<PathBuf> {
        vec![self.own_name.with_extension(extension)]
    }

    fn open(&self, name: &Path, largest: u64) -> Option<Bytes> {
        (name == self.name() && self.contents.len() as u64 <= largest)
            .then(|| self.contents.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::walk::{FileFormat, Node, members_of};

    const FILES: [(&str, &[u8]); 3] = [("b.co", b"code"), ("b.JSON", b"{}"), ("a.dat", b"index")];

    #[track_caller]
    fn assert_sees_the_others(file: &Node, directory: &Path) {
        let siblings = file.siblings.as_deref().unwrap();
        let index = directory.join("a.dat");
        assert_eq!(siblings.own_name(), directory.join("b.co"));
        assert!(siblings.namesakes("json").contains(&directory.join("b.JSON")));
        assert_eq!(*siblings.open(&index, 5).unwrap(), *b"index");
        assert!(siblings.open(&index, 4).is_none());
        assert!(siblings.open(&directory.join("a"), 5).is_none());
    }

    #[test]
    fn a_file_sees_its_directory() {
        let folder = tempfile::tempdir().unwrap();
        for (name, contents) in FILES {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
        assert_sees_the_others(&Node::open(&folder.path().join("b.co")).unwrap(), folder.path());
    }

    #[test]
    fn code_in_memory_sees_only_its_sidecar() {
        let code = Node::with_sidecar("<tile>", b"code".to_vec().into(), b"{}".to_vec().into());
        let siblings = code.siblings.unwrap();
        assert_eq!(*siblings.open(&siblings.namesakes("json")[0], 2).unwrap(), *b"{}");
        assert!(siblings.open(&siblings.namesakes("dat")[0], 2).is_none());
    }

    #[test]
    fn a_member_sees_its_archive() {
        let zip = Node::in_memory("input", gfxbin_testkit::zip(true, &FILES).into());
        let first = members_of(&zip, FileFormat::Zip).remove(0).unwrap();
        assert_sees_the_others(&first.stored().unwrap().open().unwrap(), Path::new(""));
    }
}
