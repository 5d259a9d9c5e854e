//! What a writer may replace: nothing that it reads, and no GPU code with another kind of file.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Content;
use crate::base::platform::{self, FileId, file_id};
use crate::base::{Error, Location, Result, Uri};
use crate::format::archive::{Storage, ar};
use crate::format::elf;
use crate::image::SIDECAR_EXTENSION;
use crate::io::overwrite::{OutputIsInput, ReplacedFile};
use crate::io::{Bytes, directory};
use crate::walk::{Input, Walk, namesakes_on_disk};

/// Everything that one job reads, against which its outputs are checked before any work.
///
/// Files are told apart by what they are, so a hard or symbolic link is no disguise. An output that
/// does not exist yet costs one `stat`.
///
/// ```
/// use gfxbin::Input;
/// use gfxbin::plumbing::{Content, Guard};
///
/// # std::env::set_current_dir("../..")?;
/// let guard = Guard::new().reading([Input::from("README.md")]);
/// assert!(guard.check("new.html", Content::Page).is_ok());
/// assert!(guard.check("examples/../README.md", Content::Page).is_err());
/// assert!(guard.check("examples/libdemo.so", Content::CodeObject).is_err());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Guard {
    inputs: Vec<Input>,
    files: OnceLock<InputFiles>,
}

/// The files that some inputs lead to, each with the name by which it is read.
#[derive(Debug, Default)]
struct InputFiles {
    named: HashMap<FileId, String>,
    /// In a directory, or beside a code object.
    unnamed: HashMap<FileId, String>,
}

impl Guard {
    /// A guard for a job that reads nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds to what the job reads: paths of files or directories, or any other [`Input`].
    pub fn reading(mut self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Self {
        self.inputs.extend(inputs.into_iter().map(Into::into));
        self.files = OnceLock::new();
        self
    }

    /// Fails if writing `content` to `output` would lose something.
    ///
    /// A file of the same kind may be replaced, so that a job can be run again. Devices and pipes
    /// always pass, since they are written to and never replaced.
    pub fn check(&self, output: impl AsRef<Path>, content: Content) -> Result<()> {
        let output = output.as_ref();
        let Some(ReplacedFile { id, path }) = ReplacedFile::at(output) else { return Ok(()) };
        let old = Bytes::open(&path)?;
        let old_content = Content::of(&old);

        // A search of a directory passes an earlier page, but takes nothing from it.
        let is_earlier_page = content == Content::Page && old_content == Content::Page;
        let files = self.files();
        let searched = files.unnamed.get(&id).filter(|_| !is_earlier_page);
        if let Some(input) = files.named.get(&id).or(searched) {
            return Err(OutputIsInput::error(output, input));
        }

        if content.may_replace(old_content) {
            return Ok(());
        }
        let loss = if holds_gpu_code(old) {
            "GPU code"
        } else if content.is_text() && old_content.is_binary() {
            "a binary"
        } else {
            return Ok(());
        };
        let cause = format_args!(
            "{content} would replace {loss}; choose another name, or remove the file first"
        );
        Err(Error::invalid(cause).within(&Location::of_file(output, 0)))
    }

    /// The half of [`Guard::check`] that needs no content: fails if the job reads `output`.
    pub fn check_not_read(&self, output: impl AsRef<Path>) -> Result<()> {
        let output = output.as_ref();
        let Some(ReplacedFile { id, .. }) = ReplacedFile::at(output) else { return Ok(()) };
        let files = self.files();
        match files.named.get(&id).or(files.unnamed.get(&id)) {
            Some(input) => Err(OutputIsInput::error(output, input)),
            None => Ok(()),
        }
    }

    fn files(&self) -> &InputFiles {
        self.files.get_or_init(|| InputFiles::of(&self.inputs))
    }
}

impl InputFiles {
    fn of(inputs: &[Input]) -> Self {
        let mut files = Self::default();
        let mut seen = HashSet::new();
        for input in inputs {
            match &input.outermost() {
                Input::Path(root) if root.is_dir() => {
                    for path in directory::files(root, &mut seen).into_iter().flatten() {
                        files.add_companions(&path);
                        add_file(&mut files.unnamed, &path);
                    }
                }
                Input::Path(path) | Input::Uri(Uri::File { path, .. }) => {
                    add_file(&mut files.named, path);
                    files.add_companions(path);
                }
                Input::Stdin => {
                    files.named.extend(platform::stdin_id().map(|id| (id, input.to_string())));
                }
                Input::Uri(Uri::Memory { .. }) | Input::Memory(..) | Input::WithSidecar { .. } => {}
            }
        }
        files
    }

    /// Adds what is read along with `path`: a thin archive's members, or a code object's JSON.
    fn add_companions(&mut self, path: &Path) {
        let start = start_of(path);
        if ar::is_thin(&start) {
            for member in thin_members(path) {
                add_file(&mut self.named, &member);
            }
        } else if elf::is_amdgpu(&start) {
            for sidecar in namesakes_on_disk(path, SIDECAR_EXTENSION) {
                add_file(&mut self.unnamed, &sidecar);
            }
        }
    }
}

/// Adds the file at `path`, if there is one.
fn add_file(files: &mut HashMap<FileId, String>, path: &Path) {
    if let Ok(id) = file_id(path) {
        files.insert(id, platform::path_text(path).into());
    }
}

/// As much of a regular file as an ELF header takes. Looking into a pipe would take its bytes from
/// the job.
fn start_of(path: &Path) -> Vec<u8> {
    const ELF_HEADER_SIZE: u64 = 64;
    let mut start = Vec::new();
    if path.is_file() {
        // The job itself reports a file that cannot be read.
        let _ =
            File::open(path).and_then(|file| file.take(ELF_HEADER_SIZE).read_to_end(&mut start));
    }
    start
}

/// The files that the thin archive at `path` leads to.
fn thin_members(path: &Path) -> Vec<PathBuf> {
    let Ok(archive) = Bytes::open(path) else { return Vec::new() };
    let members = ar::members(&archive).into_iter().flatten();
    let paths = members.filter_map(|member| match member.storage {
        Storage::External(name) => Some(path.with_file_name("").join(name)),
        _ => None,
    });
    paths.collect()
}

/// Damage counts too, since nobody can say what the damaged part holds.
fn holds_gpu_code(data: Bytes) -> bool {
    let mut sets = Walk::new(Input::Memory(String::new(), data)).image_sets();
    sets.next().is_some() || !sets.survey().moved.is_empty()
}
