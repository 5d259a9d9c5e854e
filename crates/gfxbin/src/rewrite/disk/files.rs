//! Planning each file of a directory, and writing those that are needed beside their destination.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::stage::Written;
use super::tree::DirectoryTree;
use crate::base::Result;
use crate::base::platform::FileId;
use crate::io::FileState;
use crate::rewrite::Policy;
use crate::rewrite::engine::{Engine, LARGEST_TASK, Level};
use crate::rewrite::plan::{Fate, Plan};
use crate::rewrite::source::{Source, threads_for_part};

/// A file of this size is worth a task of its own, and perhaps several threads.
const LARGE_FILE: u64 = 1 << 18;
/// A task for each small file would cost more than reading it.
const MOST_FILES_IN_TASK: usize = 64;
/// Enough to keep all threads busy to the end.
const TASKS_FOR_THREAD: usize = 16;

/// A file, with all its names in the directory.
pub(super) struct TreeFile<'t, Report> {
    pub path: &'t Path,
    pub hard_links: Vec<&'t Path>,
    pub size: u64,
    /// `Replace` has the new size.
    pub plan: Plan<Report, u64>,
    pub written: Option<Box<Written>>,
    /// From before it was read, if it is to go.
    pub state: Option<FileState>,
}

/// What the first look at a name gives.
struct Opened<'t, Report> {
    id: Option<FileId>,
    file: TreeFile<'t, Report>,
}

impl<P: Policy> Engine<'_, P> {
    /// With a `copy`, every file that is not to go is written there. Else only those that change are.
    pub(super) fn stage_files<'t>(
        &self,
        tree: &'t DirectoryTree,
        copy: Option<&Path>,
    ) -> Result<Vec<TreeFile<'t, P::Report>>> {
        let level = Level { threads: self.threads, shows_progress: true };
        let batch = tree.files.len() / (TASKS_FOR_THREAD * self.threads);
        let batches = self.try_map(
            level,
            tree.files.chunks(batch.clamp(1, MOST_FILES_IN_TASK)),
            |_| LARGE_FILE,
            |paths| paths.iter().map(|path| self.stage_if_small(&tree.root, path, copy)).collect(),
        )?;
        let mut files = join_hard_links(batches);

        let total = files.iter().map(|file| file.size).sum();
        self.try_map(
            level,
            files.iter_mut().filter(|file| file.size >= LARGE_FILE),
            |file| file.size.min(LARGEST_TASK),
            |file| {
                let threads = threads_for_part(self.threads, file.size, total);
                self.stage_file(file, &Source::open(&tree.root.join(file.path), threads)?, copy)
            },
        )?;
        Ok(files)
    }

    /// A large file waits until it is known how large the others are, and which of them it is.
    fn stage_if_small<'t>(
        &self,
        root: &Path,
        path: &'t Path,
        copy: Option<&Path>,
    ) -> Result<Opened<'t, P::Report>> {
        let original = root.join(path);
        if self.policy.passes_over(path)
            && let Some(state) = FileState::of(&original)
            && state.metadata().len() < LARGE_FILE
        {
            let mut file = TreeFile::unchanged(path, state.metadata().len());
            if let Some(copy) = copy {
                self.copy_unchanged(&mut file, root, copy)?;
            }
            return Ok(Opened { id: Some(state.id()), file });
        }
        let source = Source::open(&original, 1)?;
        let mut file = TreeFile::unchanged(path, source.node.size());
        if file.size < LARGE_FILE {
            self.stage_file(&mut file, &source, copy)?;
        }
        Ok(Opened { id: source.state.as_ref().map(FileState::id), file })
    }

    /// Writes `file` as it is from `root` into `copy`.
    pub(super) fn copy_unchanged(
        &self,
        file: &mut TreeFile<P::Report>,
        root: &Path,
        copy: &Path,
    ) -> Result<()> {
        let source = Source::open(&root.join(file.path), 1)?;
        file.written = Some(Box::new(self.stage(&source, None, &copy.join(file.path))?));
        Ok(())
    }

    fn stage_file(
        &self,
        file: &mut TreeFile<P::Report>,
        source: &Source,
        copy: Option<&Path>,
    ) -> Result<()> {
        let plan = self.plan(source)?;
        let written = match (&plan.fate, copy) {
            (Fate::Keep, Some(copy)) => Some(self.stage(source, None, &copy.join(file.path))?),
            (Fate::Replace(change), Some(copy)) => {
                Some(self.stage(source, Some(change), &copy.join(file.path))?)
            }
            (Fate::Replace(change), None) if self.writes() => {
                Some(self.stage(source, Some(change), source.node.location.path())?)
            }
            _ => None,
        };
        file.written = written.map(Box::new);
        file.state = source.state.clone().filter(|_| plan.fate.is_drop());
        file.plan = plan.try_map(|change| Ok(change.contents.len()))?;
        Ok(())
    }
}

/// Each file once, as it was planned under its first name.
fn join_hard_links<R>(batches: Vec<Vec<Opened<R>>>) -> Vec<TreeFile<R>> {
    let count = batches.iter().map(Vec::len).sum();
    let mut files: Vec<TreeFile<R>> = Vec::with_capacity(count);
    let mut indices = HashMap::<FileId, usize>::with_capacity_and_hasher(count, Default::default());
    for Opened { id, file } in batches.into_iter().flatten() {
        let index = id.map_or(files.len(), |id| *indices.entry(id).or_insert(files.len()));
        match files.get_mut(index) {
            Some(first) => first.hard_links.push(file.path),
            None => files.push(file),
        }
    }
    files
}

impl<'t, Report> TreeFile<'t, Report> {
    fn unchanged(path: &'t Path, size: u64) -> Self {
        let plan = Plan::unchanged(Vec::new());
        Self { path, hard_links: Vec::new(), size, plan, written: None, state: None }
    }

    pub fn size_after(&self) -> u64 {
        self.plan.size_after(self.size, |size| *size)
    }

    pub fn names_under(&self, root: &Path) -> Vec<PathBuf> {
        [self.path].iter().chain(&self.hard_links).map(|name| root.join(name)).collect()
    }
}
